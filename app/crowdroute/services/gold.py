"""Golden tasks: slipping them in, and acting on the answers."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from crowdroute.core import gold
from crowdroute.core.arrays import Flags
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import answers, assignments, tasks, workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.workers import GoldRecord
from crowdroute.services import beliefs, crowd, leases
from crowdroute.services.project import Project
from crowdroute.services.settling import move, settle
from crowdroute.services.setup import Setup, Worker

CHOICE = 64  # each is drawn from so many that the worker has not had, so that workers meet them in different orders
RECENT = 200  # answers by which a golden task is judged


def _never_had(table: sa.Table) -> sa.ColumnElement[bool]:
    had = sa.select(constant(1)).where(table.c.task == tasks.c.number, matches(table, "worker"))
    return had.limit(constant(1)).scalar_subquery().is_(None)


_SOUND = sa.and_(tasks.c.truth_source == constant("gold"), unindexed(tasks.c.status) == constant("done"))
_UNMET = (
    sa.select(tasks.c.number)
    .where(spanned(tasks), _SOUND, among(unindexed(tasks.c.queue), "queues"))
    .where(_never_had(assignments), _never_had(answers))
    .order_by(tasks.c.number)
    .limit(sa.bindparam("limit"))
)
_UNMET_CANDIDATES = _UNMET.where(among(unindexed(tasks.c.id), "ids"))
_MET_BY = sa.union(*(sa.select(table.c.worker).where(matches(table, "task")) for table in (assignments, answers)))

_ANSWERS = sa.select(answers.c.number, answers.c.worker, answers.c.reply, answers.c.principal_set).where(
    beliefs.COUNTED
)
_TRUTH = sa.select(tasks.c.truth).where(tasks.c.number == answers.c.task, _SOUND).scalar_subquery()
_RECORDS = (
    _ANSWERS.add_columns(_TRUTH.label("truth"))
    .where(among(answers.c.worker, "workers"), answers.c.gold == constant(True), spanned(answers))
    .order_by(answers.c.worker, answers.c.number)
)
_OF_TASK = _ANSWERS.where(matches(answers, "task")).order_by(unindexed(answers.c.number).desc()).limit(constant(RECENT))

_STANDING = sa.select(
    workers.c.number, workers.c.watched, workers.c.answers, workers.c.gold_leases, workers.c.judged_after
)
_OF_CROWD = _STANDING.where(matches(workers, "project"), workers.c.answers > constant(0))
_OF_WORKER = _STANDING.where(matches(workers, "project", "number"))
_COUNT_LEASE = (
    workers.update()
    .where(matches(workers, "project", "number"))
    .values(gold_leases=workers.c.gold_leases + constant(1))
)


def slip_in(project: Project, worker: Worker, candidates: list[str] | None) -> Task | None:
    """A golden task to take the place of a real one, by chance, so that no count of answers gives it away."""
    if not project.ledger.gold or (roll := project.rng.random()) >= gold.rate(
        project.setup.settings.gold_rate, watched=True
    ):
        return None
    [standing] = project.tx.all(_OF_WORKER, project=project.pk, number=worker.number)
    unmet = (
        _unmet(project, worker, CHOICE, candidates)
        if roll < gold.rate(project.setup.settings.gold_rate, standing.watched)
        else []
    )
    return project.task_numbered(project.rng.choice(unmet)) if unmet else None


def owed(project: Project, task: Task) -> Flags:
    """For a push: the workers who have had less than their share of gold, and never this task."""
    setup = project.setup
    standings = project.tx.all(_OF_CROWD, project=project.pk)
    short = setup.these_workers(
        row.number
        for row in standings
        if row.gold_leases < gold.rate(setup.settings.gold_rate, row.watched) * row.answers
    )
    return short & ~setup.these_workers(number for (number,) in project.tx.tuples(_MET_BY, task=task.number))


def grant(project: Project, task: Task, worker: Worker) -> Row:
    project.tx.run(_COUNT_LEASE, project=project.pk, number=worker.number)
    return leases.grant(project, task, worker, {"mode": "gold", "confidence": 1, "gain": 0, "considered": 1})


def assess(project: Project, task: Task, worker: Worker) -> None:
    """After an answer to a golden task: doubt the task if good workers keep failing it, then judge the worker."""
    setup = project.setup
    if task.status == "done" and not task.confirmed:
        recent = project.tx.all(_OF_TASK, task=task.number)
        right = np.array([row.reply == _expected(setup, row, task.truth) for row in recent], dtype=bool)
        if gold.is_flawed(right, setup.learned.accuracy[[row.worker for row in recent]]):
            move(project, task, "review", "disputed_gold")
            settle(project, [task], "answer")

    [standing] = project.tx.all(_OF_WORKER, project=project.pk, number=worker.number)
    record = _records(project, [worker.number], standing.judged_after)[worker.number]
    record = [row for row in record if bool(row.principal_set) == bool(worker.principal_set)]
    said = np.array([row.reply for row in record], dtype=np.int64)
    expected = np.array([_expected(setup, row, row.truth) for row in record], dtype=np.int64)
    verdict = gold.judge(said, expected, 2 if worker.principal_set else len(setup.labels))
    edits: dict[str, object] = {"watched": verdict.watched}
    if verdict.spamming and not worker.suspended:
        suspension = "same_answer" if np.bincount(said).max() >= 0.9 * len(said) else "random_answers"
        crowd.save(project, [], [{"project": project.pk, "number": worker.number, "suspension": suspension, **edits}])
    else:
        project.tx.update(workers, project=project.pk, number=worker.number, **edits)


def records(project: Project, numbers: list[int]) -> dict[int, GoldRecord]:
    setup, answered = project.setup, _records(project, numbers)
    return {
        number: GoldRecord(
            answers=len(answered[number]),
            right=sum(row.reply == _expected(setup, row, row.truth) for row in answered[number]),
            exhausted=bool(project.ledger.gold) and not _unmet(project, setup.workers[number], 1),
        )
        for number in numbers
    }


def _records(project: Project, numbers: Iterable[int], after: int = 0) -> dict[int, list[Row]]:
    """Answers to tasks that were golden when they were answered, and are sound gold now."""
    by_worker = defaultdict(list)
    for row in project.tx.all(_RECORDS, workers=packed(numbers), **project.ledger.span(after)):
        if row.truth is not None:
            by_worker[row.worker].append(row)
    return by_worker


def _unmet(project: Project, worker: Worker, limit: int, candidates: list[str] | None = None) -> list[int]:
    parameters = {"worker": worker.number, "queues": packed(worker.queues), "limit": limit, **project.ledger.span()}
    query = _UNMET if candidates is None else _UNMET_CANDIDATES
    return [number for (number,) in project.tx.tuples(query, ids=packed(candidates or ()), **parameters)]


def _expected(setup: Setup, answer: Row, truth: int | None) -> int | None:
    return int(setup.mask(answer.principal_set)[truth]) if answer.principal_set else truth
