"""From files of answers and known labels to a dataset."""

import sys
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdroute.core.arrays import Ints
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset, Declarations
from crowdroute.errors import Invalid, TooLarge
from crowdroute.files import delimited, disk, workers
from crowdroute.files.answers import (
    ANSWER_COLUMNS,
    OPTIONAL_COLUMNS,
    TRUTH_COLUMNS,
    AnswerSheet,
    read_answers,
    read_truths,
)
from crowdroute.files.table import Column, Table

MOST_FOUND_LABELS = 1_000  # as in a project; more are likely free text, and every task holds a number for each


class Sources(NamedTuple):
    answers: Path
    gold: Path | None = None
    audit: Path | None = None
    labels: Sequence[str] = ()
    repeatable: bool = False
    encoding: str | None = None


class Names(NamedTuple):
    """What a dataset's numbers stand for."""

    tasks: NDArray[Any]  # of strings, packed, in a quarter of a list's memory
    workers: list[str]
    labels: list[str]
    groups: dict[str, str]  # by worker


def load(sources: Sources) -> tuple[Dataset, Names]:
    def table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
        return delimited.read(disk.read(path), str(path), required, optional, sources.encoding)

    sheet = read_answers(table(sources.answers, ANSWER_COLUMNS, OPTIONAL_COLUMNS), sources.labels, sources.repeatable)
    if not sheet.task.texts:
        raise Invalid(f"{sources.answers} has no answers that count below its header.")
    paths = {kind: path for kind, path in (("gold", sources.gold), ("audit", sources.audit)) if path}
    tables = [table(path, TRUTH_COLUMNS) for path in paths.values()]
    truths = dict(zip(paths, read_truths(tables, sources.labels, sheet.verbatim), strict=True))
    for kind, path in paths.items():
        if not truths[kind]:
            note(f"{path} has no rows below its header.")
    known = truths.get("gold", {}) | truths.get("audit", {})

    labels = sorted(set(sources.labels) - {""}) or _found_labels(sources.answers, sheet, set(known.values()))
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


def load_workers(path: Path, needed: str, labels: Sequence[str], encoding: str | None) -> dict[str, workers.Profile]:
    others = [name for name in workers.OPTIONAL_COLUMNS if name != needed] if labels else []
    table = delimited.read(disk.read(path), str(path), ("worker", needed), others, encoding)
    return workers.read_workers(table, labels, [needed])


def _found_labels(source: Path, sheet: AnswerSheet, known: set[str]) -> list[str]:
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


def some(texts: list[str]) -> str:
    return ", ".join(map(repr, texts[:6])) + (f" and {len(texts) - 6:,} more" if len(texts) > 6 else "")


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)
