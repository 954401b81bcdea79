"""From tables of answers and known labels to a dataset, for the commands and functions that need no service."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdroute.core.arrays import Ints
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset, Declarations
from crowdroute.errors import Invalid, TooLarge
from crowdroute.files.answers import AnswerSheet, read_truths
from crowdroute.files.sheet import some
from crowdroute.files.table import Column, Table

MOST_FOUND_LABELS = 1_000  # as in a project; more are likely free text, and every task holds a number for each

Note = Callable[[str], None]


class Names(NamedTuple):
    """What a dataset's numbers stand for."""

    tasks: NDArray[Any]  # of strings, packed, in a quarter of a list's memory
    workers: list[str]
    labels: list[str]
    groups: dict[str, str]  # by worker


def build(
    source: str, sheet: AnswerSheet, tables: dict[str, Table], given: Sequence[str], note: Note
) -> tuple[Dataset, Names]:
    """`tables` may have "gold" and "audit". Without `given` labels, they are those that are found."""
    if not sheet.task.texts:
        raise Invalid(f"{source} has no answers that count below its header.")
    truths = dict(zip(tables, read_truths(list(tables.values()), given, sheet.verbatim), strict=True))
    for kind, table in tables.items():
        if not truths[kind]:
            note(f"{table.source} has no rows below its header.")
    known = truths.get("gold", {}) | truths.get("audit", {})

    labels = sorted(set(given) - {""}) or _found_labels(source, sheet, set(known.values()), note)
    if len(labels) == 1:
        if sheet.sets:
            raise Invalid(f"{labels[0]!r} is the only label, so a no means nothing. Name each label with --label.")
        note(f"{labels[0]!r} is the only label. Confidences suppose one other; name each label with --label.")
        labels.append("")  # stands for whatever else a worker could have said
    task = sheet.task
    if unanswered := [id for id in known if not task.holds(id)]:
        note(f"Tasks with a known label have no answers, and teach nothing: {some(unanswered)}.")
        task = task.including(unanswered)
    names = Names(np.array(task.texts, np.dtypes.StringDType()), sheet.worker.texts, labels, sheet.groups)
    return _dataset(sheet, task, names, known, list(truths.get("audit", ()))), names


def _found_labels(source: str, sheet: AnswerSheet, known: set[str], note: Note) -> list[str]:
    labels = sorted(sheet.labels | known)
    if len(labels) > MOST_FOUND_LABELS:
        raise TooLarge(
            f"{source}, column label: there are {len(labels):,} different labels, and at most {MOST_FOUND_LABELS:,} "
            "are taken from the files. Is it the right column?"
        )
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(label.strip(" \"'").casefold().removesuffix(".0"), []).append(label)
    if alike := [label for same in spellings.values() if len(same) > 1 for label in same]:
        note(f"These look alike, but count as different labels: {some(alike)}.")
    if unused := sorted(known - sheet.labels):
        note(f"These known labels are in no answer: {some(unused)}.")
    if len(labels) > 1 and not any(sheet.label.texts):
        note(f"Only labels that were asked about can be found: {some(labels)}. If there are others, use --label.")
    return labels


def _dataset(sheet: AnswerSheet, task: Column, names: Names, truths: dict[str, str], audited: list[str]) -> Dataset:
    label_at = {label: at for at, label in enumerate(names.labels)}
    asked = sorted({tuple(labels) for labels in sheet.sets.values()})
    questions = np.zeros((len(asked), len(names.labels)), bool)
    for row, labels in zip(questions, asked, strict=True):
        row[[label_at[label] for label in labels]] = True
    question_at = {text: bisect_left(asked, tuple(labels)) for text, labels in sheet.sets.items()}

    worker = sheet.worker.codes.astype(np.int64)
    question, reply = _numbered(sheet.principal_set, question_at, NAMED), _numbered(sheet.label, label_at, 0)
    yes_no = np.flatnonzero(question != NAMED)
    reply[yes_no] = sheet.yes[yes_no]
    if not asked:
        question = np.broadcast_to(np.int64(NAMED), len(worker))  # takes no memory

    # A file does not say which of a worker's principal sets is the current one, and a fit needs only the answers'.
    sets, one = np.zeros((len(names.workers), len(names.labels)), bool), np.full(len(names.workers), NAMED)
    np.maximum.at(one, worker[yes_no], question[yes_no])
    sets[one != NAMED] = questions[one[one != NAMED]]
    group_at = {group: at for at, group in enumerate(sorted(set(names.groups.values())))}
    group = np.array([group_at.get(names.groups.get(id, ""), UNGROUPED) for id in names.workers])

    known, audit = np.full(len(names.tasks), UNKNOWN), np.zeros(len(names.tasks))
    known[[bisect_left(task.texts, id) for id in truths]] = [label_at[label] for label in truths.values()]
    audit[[bisect_left(task.texts, id) for id in audited]] = 1
    declared = Declarations(np.full(len(names.workers), np.nan), sets, group)
    return Dataset(Answers(task.codes.astype(np.int64), worker, reply, question), questions, declared, known, audit)


def _numbered(column: Column, numbers: dict[str, int], otherwise: int) -> Ints:
    return np.array([numbers.get(text, otherwise) for text in column.texts], np.int64)[column.codes]
