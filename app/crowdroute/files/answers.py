"""What a table of answers, or of known labels, means. Whatever is ambiguous in one is refused, never guessed at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdroute.errors import Invalid
from crowdroute.files import label_studio, mturk, wide
from crowdroute.files.cells import check_labels, cleaned, flags, principal_sets
from crowdroute.files.layout import Layout, Roles, assign, named, needs_of, require
from crowdroute.files.sheet import Hints, Needs, Sheet
from crowdroute.files.table import EMPTY_CELL, Column, Flags, Table, first_alike, is_empty

EXPORT_COLUMNS = ("task", "worker", "label", "yes", "principal_set", "counted", "late", "paid", "created_at", "meta")
ROLES: Roles = {
    "task": ("task", "task_id"),
    "worker": ("worker", "worker_id", "annotator"),
    "label": ("label",),
    **named("yes", "principal_set", "counted", "group"),
}
TRUTH_ROLES: Roles = {"task": ("task", "task_id", "id"), "label": ("label", "gold", "truth")}

_REQUIRED = ("task", "worker", "label")


def needs(hints: Hints) -> Needs:
    task, *others = needs_of(ROLES, _REQUIRED, hints)
    return [task if "task" in hints.columns else [*task, "id"], *others, [*label_studio.MARKS, *mturk.MARKS]]


def layout(sheet: Sheet, hints: Hints, labels: Sequence[str]) -> Layout:
    """Of answers in any shape. It has the columns of a long file."""
    for tool in (label_studio, mturk):
        if tool.recognises(sheet):
            return tool.read(sheet, hints, labels)  # type: ignore[no-any-return]
    exported = sheet.has("yes", "principal_set", "counted")
    roles = {**ROLES, **named("late", "created_at")} if exported else ROLES
    places = {} if hints.wide else assign(sheet, roles, hints)
    if not places.keys() & {"worker", "label"}:
        task = assign(sheet, {"task": TRUTH_ROLES["task"]}, hints)
        require(sheet, task, ["task"] * hints.wide)
        if task and (found := wide.read(sheet, task["task"], hints, labels)):
            return found
    require(sheet, places, _REQUIRED, "" if "worker" in places else ". If each worker has a column, pass --wide")
    return Layout(sheet, places, [sheet.place(each) for each in (*hints.show, *hints.hide)], exported)


def truth_layout(sheet: Sheet, hints: Hints) -> Layout:
    places = assign(sheet, TRUTH_ROLES, hints)
    require(sheet, places, list(TRUTH_ROLES))
    return Layout(sheet, places)


@dataclass(frozen=True)
class AnswerSheet:
    """The answers that count, one a row. A row either names a label, or says yes or no to a principal set."""

    task: Column
    worker: Column
    label: Column  # empty for a yes/no answer
    principal_set: Column  # empty for the others
    yes: Flags
    sets: dict[str, list[str]]  # the labels in each text of `principal_set`
    groups: dict[str, str]  # of the workers who have one
    verbatim: bool  # whether spaces around a text are part of it

    @property
    def labels(self) -> set[str]:
        return set(self.label.texts).union(*self.sets.values()) - {""}


def read_answers(found: Layout, labels: Sequence[str] = (), repeatable: bool = False) -> AnswerSheet:
    """If `labels` are given, no other is allowed. Unless workers are `repeatable`, a repeated row counts once."""
    return answers_in(answered(found, found.whole(), labels), labels, repeatable, found.verbatim)


def answers_in(table: Table, labels: Sequence[str], repeatable: bool, verbatim: bool) -> AnswerSheet:
    if "counted" in table:
        table = table.keep((unsaid := table["counted"].where(is_empty)) | flags(table, "counted", ~unsaid))
    sets, groups = check(table, labels, verbatim), _groups(table)
    if not (verbatim or repeatable):  # the service has already refused every repeat but a repeatable worker's
        table = _without_repeats(table, sets)
    yes = flags(table, "yes", ~table["yes"].where(is_empty))
    columns = table["task"], table["worker"], table["label"], table["principal_set"]
    return AnswerSheet(*columns, yes, sets, groups, verbatim)


def answered(found: Layout, table: Table, labels: Sequence[str]) -> Table:
    """Cleaned, and less the rows in which another tool's export only tells of a task."""
    table = table.keep(~table["worker"].where(is_empty)) if found.origin else table
    return cleaned(table, found.verbatim, labels).with_blank("yes", "principal_set")


def check(table: Table, labels: Sequence[str], verbatim: bool) -> dict[str, list[str]]:
    """That each row is an answer. Returns the labels in each principal set."""
    table.require(("task", "worker"))
    said, asked = ~table["label"].where(is_empty), ~table["yes"].where(is_empty)
    table.refuse(~said & ~asked, "label", EMPTY_CELL)
    table.refuse(said & asked, "yes", "the row has a label too. An answer is one or the other.")
    has_set = ~table["principal_set"].where(is_empty)
    table.refuse(asked & ~has_set, "principal_set", "a yes or no needs the labels that were asked about.")
    table.refuse(said & has_set, "principal_set", "the answer to a principal set is a yes or no, not a label.")
    check_labels(table, "label", labels)
    return principal_sets(table, labels, verbatim)


def read_truths(tables: Sequence[Table], labels: Sequence[str] = (), verbatim: bool = False) -> list[dict[str, str]]:
    """Each table's label for each of its tasks. They must agree, within a table and between them."""
    first: dict[str, tuple[str, Table, int]] = {}
    truths: list[dict[str, str]] = []
    for table in (cleaned(each, verbatim, labels) for each in tables):
        table.require(TRUTH_ROLES)
        check_labels(table, "label", labels)
        truths.append({})
        for row in range(len(table)):
            task, label = table["task"].text(row), table["label"].text(row)
            other, origin, at = first.setdefault(task, (label, table, row))
            if other != label:
                place = f"row {origin.numbers[at]}" + ("" if origin is table else f" of {origin.source}")
                raise table.fault(row, "label", f"task {task!r} is {label!r} here, but {other!r} in {place}.")
            truths[-1][task] = label
    return truths


def _groups(table: Table) -> dict[str, str]:
    """One row is enough to put a worker in a group."""
    if "group" not in table:
        return {}
    table = table.keep(~table["group"].where(is_empty))
    worker, group = table["worker"], table["group"]
    first = first_alike(worker.codes)
    if (clash := group.codes != group.codes[first]).any():
        row = int(clash.argmax())
        cause = f"worker {worker.text(row)!r} is in {group.text(row)!r} here, but in {group.text(first[row])!r}"
        raise table.fault(row, "group", f"{cause} in row {table.numbers[first[row]]}. A worker has one group.")
    return {worker.text(row): group.text(row) for row in np.unique(first).tolist()}


def _without_repeats(table: Table, sets: dict[str, list[str]]) -> Table:
    task, worker, asked = table["task"], table["worker"], table["principal_set"].map(lambda text: str(sets.get(text)))
    keys = (task.codes.astype(np.int64) * len(worker.texts) + worker.codes) * len(asked.texts) + asked.codes
    if np.diff(np.sort(keys)).all():  # far cheaper than finding the rows
        return table
    first, yes = first_alike(keys), flags(table, "yes", ~table["yes"].where(is_empty))
    for name, said in (("label", table["label"].codes), ("yes", yes)):
        if (clash := said != said[first]).any():
            row = int(clash.argmax())
            earlier, number = table[name].text(first[row]), int(table.numbers[first[row]])
            raise contradiction(table, row, name, earlier, number, "pass --repeatable")
    return table.keep(first == np.arange(len(table)))


def contradiction(table: Table, row: int, name: str, earlier: str, number: int, advice: str) -> Invalid:
    """A worker's answer differs from their `earlier` one, in the row of that `number`."""
    worker, task, said = (table[each].text(row) for each in ("worker", "task", name))
    cause = f"worker {worker!r} answers task {task!r} with {said!r} here, but with {earlier!r} in row {number}."
    return table.fault(row, name, f"{cause} Remove one, or {advice} to count both.")
