"""What a table of answers, or of known labels, means. Whatever is ambiguous in one is refused, never guessed at."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from crowdroute.files.csv import unescape
from crowdroute.files.table import Column, Flags, Table, is_empty

ANSWER_COLUMNS = ("task", "worker", "label")
EXPORT_COLUMNS = ("yes", "principal_set", "counted")  # with all three, a file is the service's answers.csv
OPTIONAL_COLUMNS = (*EXPORT_COLUMNS, "group")
TRUTH_COLUMNS = ("task", "label")

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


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


def read_answers(table: Table, labels: Sequence[str] = (), repeatable: bool = False) -> AnswerSheet:
    """If `labels` are given, no other is allowed. Unless workers are `repeatable`, a repeated row counts once."""
    # The service has already refused every repeat but a repeatable worker's, and its ids may begin with a space.
    exported = all(name in table for name in EXPORT_COLUMNS)
    table = cleaned(table, exported)
    if "counted" in table:
        table = table.keep(flags(table, "counted", np.ones(len(table), bool)))
    table.require(("task", "worker"))
    blank = Column([""], np.zeros(len(table), np.int32))
    table = replace(table, columns={"yes": blank, "principal_set": blank} | table.columns)

    named, asked = ~table["label"].where(is_empty), ~table["yes"].where(is_empty)
    table.refuse(~named & ~asked, "label", "the cell is empty. Fill it in, or remove the row.")
    table.refuse(named & asked, "yes", "the row has a label too. An answer is one or the other.")
    has_set = ~table["principal_set"].where(is_empty)
    table.refuse(asked & ~has_set, "principal_set", "a yes or no needs the labels that were asked about.")
    table.refuse(named & has_set, "principal_set", "the answer to a principal set is a yes or no, not a label.")
    _check_labels(table, labels)
    sets, groups = principal_sets(table, labels, exported), _groups(table)
    if not (exported or repeatable):
        table = _without_repeats(table, sets)
    yes = flags(table, "yes", ~table["yes"].where(is_empty))
    return AnswerSheet(
        table["task"], table["worker"], table["label"], table["principal_set"], yes, sets, groups, exported
    )


def read_truths(tables: Sequence[Table], labels: Sequence[str] = (), verbatim: bool = False) -> list[dict[str, str]]:
    """Each table's label for each of its tasks. They must agree, within a table and between them."""
    first: dict[str, tuple[str, Table, int]] = {}
    truths: list[dict[str, str]] = []
    for table in (cleaned(each, verbatim) for each in tables):
        table.require(TRUTH_COLUMNS)
        _check_labels(table, labels)
        truths.append({})
        for row in range(len(table)):
            task, label = table["task"].text(row), table["label"].text(row)
            other, origin, at = first.setdefault(task, (label, table, row))
            if other != label:
                place = f"row {origin.numbers[at]}" + ("" if origin is table else f" of {origin.source}")
                raise table.fault(row, "label", f"task {task!r} is {label!r} here, but {other!r} in {place}.")
            truths[-1][task] = label
    return truths


def cleaned(table: Table, verbatim: bool) -> Table:
    if verbatim:
        return table.map(unescape)
    table = table.map(lambda text: unescape(text.strip()))
    return replace(table, columns=table.columns | {"label": table["label"].map(_plain)}) if "label" in table else table


def _plain(label: str) -> str:
    """One spelling for labels that differ only in how an accent or a space is encoded."""
    return unicodedata.normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ")


def flags(table: Table, name: str, rows: Flags) -> Flags:
    """A column of true and false, which these rows must fill."""
    unclear = table[name].where(lambda text: text.strip().lower() not in _FLAGS)
    table.refuse(rows & unclear, name, "{} is neither true nor false.")
    return table[name].where(lambda text: _FLAGS.get(text.strip().lower(), False))


def _check_labels(table: Table, labels: Sequence[str]) -> None:
    if labels:
        allowed = {"", *labels}
        table.refuse(table["label"].where(lambda text: text not in allowed), "label", "{} is not a given label.")


def principal_sets(table: Table, labels: Sequence[str], verbatim: bool) -> dict[str, list[str]]:
    column = table["principal_set"]
    sets = {text: _parse_set(text, verbatim) for text in column.texts if text}
    cause = '{} is not a list of labels, such as ["cat","dog"].'
    table.refuse(column.where(lambda text: sets.get(text) == []), "principal_set", cause)
    if allowed := set(labels):
        strange = column.where(lambda text: not allowed.issuperset(sets.get(text, ())))
        table.refuse(strange, "principal_set", "{} holds a label that was not given.")
    return sets


def _parse_set(text: str, verbatim: bool) -> list[str]:
    """Empty if it is not a JSON list of labels."""
    try:
        names = json.loads(text)
    except (ValueError, RecursionError):
        return []
    valid = isinstance(names, list) and all(isinstance(name, str) and name for name in names)
    return sorted(set(names if verbatim else map(_plain, names))) if valid else []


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
            raise table.fault(
                row,
                name,
                f"worker {worker.text(row)!r} answers task {task.text(row)!r} with {table[name].text(row)!r} here, "
                f"but with {table[name].text(first[row])!r} in row {table.numbers[first[row]]}. "
                "Remove one, or pass --repeatable to count both.",
            )
    return table.keep(first == np.arange(len(table)))


def first_alike(keys: NDArray[np.integer]) -> NDArray[np.int64]:
    """For each row, the first that has its key."""
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return first[index]
