"""Acting on answers to golden tasks: suspending spammers, and disputing flawed gold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import sqlalchemy as sa

from crowdroute.core import gold
from crowdroute.core.arrays import Floats
from crowdroute.db.conditions import SOUND_GOLD
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import answers, tasks, workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.workers import GoldRecord
from crowdroute.services.answering.settling import move, settle
from crowdroute.services.leasing.gold import has_run_out
from crowdroute.services.people import crowd
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Setup, Worker

RECENT = 200  # answers by which a golden task is judged

_ANSWERS = sa.select(answers.c.number, answers.c.worker, answers.c.reply, answers.c.principal_set).where(
    answers.c.counted, ~answers.c.superseded
)
_OF_GOLD = [
    sa.select(column).where(tasks.c.number == answers.c.task, SOUND_GOLD).scalar_subquery().label(column.name)
    for column in (tasks.c.truth, tasks.c.finished_under)
]
_RECORDS = (
    _ANSWERS.add_columns(answers.c.guidelines, *_OF_GOLD)
    .where(among(answers.c.worker, "workers"), answers.c.gold == constant(True), spanned(answers))
    .order_by(answers.c.worker, answers.c.number)
)
_OF_TASK = (
    _ANSWERS.where(matches(answers, "task"), answers.c.void.is_(None))
    .order_by(unindexed(answers.c.number).desc())
    .limit(constant(RECENT))
)

_WORKERS = sa.select(workers.c.number, workers.c.judged_after).where(matches(workers, "project"))
_CONVICTED = _WORKERS.where(workers.c.suspension.not_in([constant("by_admin"), constant("erased")]))
_OF_WORKER = _WORKERS.where(matches(workers, "number"))


def assess(project: Project, task: Task, worker: Worker) -> None:
    """After an answer to a golden task: doubt the task if good workers keep failing it, then judge the worker."""
    setup = project.setup
    if task.status == "done" and not task.confirmed:
        recent = project.tx.all(_OF_TASK, task=task.number)
        right = np.array([row.reply == _expected(setup, row, task.truth) for row in recent], dtype=bool)
        if gold.is_flawed(right, setup.learned.accuracy[[row.worker for row in recent]]):
            move(project, task, "review", "disputed_gold")
            settle(project, [task], "answer")

    verdict, suspension = _judge(project, worker)
    project.tx.update(workers, project=project.pk, number=worker.number, watched=verdict.watched)
    if verdict.spamming and not worker.suspended:
        crowd.edit(project, {worker.number: {"suspension": suspension}})


def reconsider(project: Project, changed: Sequence[Task]) -> None:
    """After known labels have changed: reinstate those whom the old ones had convicted."""
    if project.setup.suspended.any() and any(task.answers for task in changed):
        convicted = project.tx.all(_CONVICTED, project=project.pk)
        cleared = [row.number for row in convicted if not _judge(project, project.setup.workers[row.number])[0].suspect]
        crowd.edit(project, {number: {"suspension": None} for number in cleared})


def _judge(project: Project, worker: Worker) -> tuple[gold.Verdict, str]:
    """The verdict, and the name that a suspension would have."""
    setup, [standing] = project.setup, project.tx.all(_OF_WORKER, project=project.pk, number=worker.number)
    record = _records(project, [worker.number], standing.judged_after)[worker.number]
    record = [row for row in record if bool(row.principal_set) == bool(worker.principal_set)]
    said = np.array([row.reply for row in record], dtype=np.int64)
    expected = np.array([_expected(setup, row, row.truth) for row in record], dtype=np.int64)
    habit = "same_answer" if np.bincount(said).max(initial=0) >= 0.9 * len(said) else "random_answers"
    return gold.judge(said, expected, 2 if worker.principal_set else len(setup.labels)), habit


def records(project: Project, numbers: list[int]) -> dict[int, GoldRecord]:
    setup, answered = project.setup, _records(project, numbers)
    return {
        number: GoldRecord(
            answers=len(answered[number]),
            right=sum(row.reply == _expected(setup, row, row.truth) for row in answered[number]),
            exhausted=has_run_out(project, setup.workers[number]),
        )
        for number in numbers
    }


def shares_right(project: Project) -> Floats:
    """Of each worker's answers to gold. NaN for those who have none."""
    shares = np.full(len(project.setup.workers), np.nan)
    for number, record in _records(project, range(len(shares))).items():
        shares[number] = np.mean([row.reply == _expected(project.setup, row, row.truth) for row in record])
    return shares


def _records(project: Project, numbers: Iterable[int], after: int = 0) -> dict[int, list[Row]]:
    """Answers to tasks that were golden when they were answered, and are sound gold now. Voided ones stay on record."""
    by_worker = defaultdict(list)
    for row in project.tx.all(_RECORDS, workers=packed(numbers), **project.ledger.span(after)):
        if row.truth is not None and _is_fair(project.setup, row):
            by_worker[row.worker].append(row)
    return by_worker


def _is_fair(setup: Setup, answer: Row) -> bool:
    """Not if the worker was not offered the gold's label, or named one that came after the gold."""
    to_worker, to_gold = map(setup.guidelines.offered, (answer.guidelines, answer.finished_under))
    is_new = to_gold is not None and not answer.principal_set and not to_gold[answer.reply]
    return not is_new and (to_worker is None or bool(to_worker[answer.truth]))


def _expected(setup: Setup, answer: Row, truth: int | None) -> int | None:
    return int(setup.mask(answer.principal_set)[truth]) if answer.principal_set else truth
