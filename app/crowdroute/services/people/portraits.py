"""One worker's latest answers, set against what their tasks came to."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core.arrays import Floats
from crowdroute.db.conditions import COUNTED
from crowdroute.db.records import Task
from crowdroute.db.sql import constant, matches, spanned
from crowdroute.db.tables import answers
from crowdroute.db.transaction import Row
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project

RECENT = 2_000  # answers
LEAST_CELL = 0.05  # expected answers; smaller cells are left out of a confusion matrix
PERIODS, LEAST_PERIOD = 12, 10  # answers are split into at most so many runs, of at least so many

_RECENT = (
    sa.select(answers.c.task, answers.c.reply, answers.c.principal_set, answers.c.created_at)
    .where(matches(answers, "worker"), spanned(answers), COUNTED)
    .order_by(answers.c.number.desc())
    .limit(constant(RECENT))
)


class Period(NamedTuple):
    until: float
    answers: int
    accuracy: float


class Disagreement(NamedTuple):
    task: str
    said: str
    result: str
    confidence: float
    decided_by: str | None
    time: float


class _Checked(NamedTuple):
    answer: Row
    task: Task
    belief: Floats


class Portrait:
    """An answer that stands alone is left out, since it would only agree with itself."""

    def __init__(self, project: Project, worker: int) -> None:
        self._setup = project.setup
        recent = project.tx.all(_RECENT, worker=worker, **project.ledger.span())
        tasks = project.tasks_numbered({row.task for row in recent})
        self._checked = [  # newest first
            _Checked(row, task, beliefs.belief_of(project.setup, task))
            for row in recent
            if (task := tasks[row.task]).truth is not None or task.answers > 1
        ]

    def confusion(self) -> dict[str, dict[str, float]]:
        """True label → reply → expected count."""
        labels = self._setup.labels
        columns: dict[str, Floats] = defaultdict(lambda: np.zeros(len(labels)))
        for answer, _, belief in self._checked:
            columns[("no", "yes")[answer.reply] if answer.principal_set else labels[answer.reply]] += belief
        matrix: dict[str, dict[str, float]] = defaultdict(dict)
        for said, column in columns.items():
            for truth in np.flatnonzero(column >= LEAST_CELL):
                matrix[labels[truth]][said] = round(float(column[truth]), 2)
        return matrix

    def trend(self) -> list[Period]:
        """Their expected share of right answers, in runs of equal length."""
        rows = np.array(
            [(each.answer.created_at, self._share(each.answer, each.belief)) for each in self._checked[::-1]]
        )
        count = min(len(rows) // LEAST_PERIOD, PERIODS)
        runs = np.array_split(rows, count) if count else []
        return [Period(float(run[-1, 0]), len(run), float(run[:, 1].mean())) for run in runs]

    def disagreements(self, most: int) -> list[Disagreement]:
        setup, found = self._setup, []
        for answer, task, _ in self._checked:
            label, confidence = beliefs.result_of(setup, task)
            if label is not None and not self._backs(answer, label):
                said = ("no", "yes")[answer.reply] if answer.principal_set else setup.labels[answer.reply]
                found.append(
                    Disagreement(task.id, said, setup.labels[label], confidence, task.truth_source, answer.created_at)
                )
            if len(found) == most:
                break
        return found

    def _share(self, answer: Row, belief: Floats) -> float:
        backed = self._setup.mask(answer.principal_set) == answer.reply if answer.principal_set else answer.reply
        return float(belief[backed].sum())

    def _backs(self, answer: Row, label: int) -> bool:
        return bool(answer.reply == (self._setup.mask(answer.principal_set)[label] if answer.principal_set else label))
