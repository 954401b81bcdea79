"""Slipping golden tasks in among the real ones."""

from collections.abc import Sequence

import sqlalchemy as sa

from crowdroute.core import gold
from crowdroute.core.arrays import Flags
from crowdroute.db.conditions import GOLDEN, SOUND_GOLD
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, in_order, matches, packed, unindexed
from crowdroute.db.tables import answers, assignments, tasks, workers
from crowdroute.db.transaction import Row
from crowdroute.services.leasing import leases
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker


def _never_had(table: sa.Table) -> sa.ColumnElement[bool]:
    had = sa.select(constant(1)).where(table.c.task == tasks.c.number, matches(table, "worker"))
    return had.limit(constant(1)).scalar_subquery().is_(None)


_FIRST = in_order(sa.select(tasks.c.number).where(GOLDEN), tasks, 1)
_NTH = _FIRST.offset(sa.bindparam("skipped"))
_UNMET = _FIRST.where(
    SOUND_GOLD, among(unindexed(tasks.c.queue), "queues"), _never_had(assignments), _never_had(answers)
)
_UNMET_CANDIDATE = _UNMET.where(among(unindexed(tasks.c.id), "ids"))
_DROPPED = sa.select(assignments.c.task).where(
    among(assignments.c.task, "tasks"),
    matches(assignments, "worker"),
    sa.or_(assignments.c.status == constant("returned"), assignments.c.status == constant("expired")),
)
_MET_BY = sa.union(*(sa.select(table.c.worker).where(matches(table, "task")) for table in (assignments, answers)))

_STANDING = sa.select(workers.c.number, workers.c.watched, workers.c.answers, workers.c.gold_leases)
_OF_CROWD = _STANDING.where(matches(workers, "project"))
_OF_WORKER = _STANDING.where(matches(workers, "project", "number"))
_COUNT_LEASE = (
    workers.update()
    .where(matches(workers, "project", "number"))
    .values(gold_leases=workers.c.gold_leases + constant(1))
)


def slip_in(project: Project, worker: Worker, candidates: list[str] | None) -> Task | None:
    """A golden task to take the place of a real one, by chance, so that no count of answers gives it away."""
    usual, roll = project.setup.settings.gold_rate, project.rng.random()
    if not project.ledger.gold or roll >= gold.rate(usual, watched=True):
        return None
    [standing] = project.tx.all(_OF_WORKER, project=project.pk, number=worker.number)
    if roll >= gold.rate(usual, standing.watched):
        return None
    return any_unmet(project, worker, candidates)


def any_unmet(project: Project, worker: Worker, candidates: list[str] | None = None) -> Task | None:
    """From a random place, since gold is often uploaded a label at a time."""
    if not project.ledger.gold:
        return None
    [start] = project.tx.all(_NTH, skipped=project.rng.randrange(project.ledger.gold), **project.ledger.span())
    number = _unmet(project, worker, start.number - 1, candidates) or _unmet(project, worker, 0, candidates)
    return project.task_numbered(number) if number else None


def giveaways(project: Project, worker: Worker, found: Sequence[Task]) -> set[int]:
    """The tasks that the worker has held and let go. Gold never comes back, so one that did would be known as real."""
    if project.ledger.gold and (started := [task.number for task in found if task.started]):
        return set(project.tx.scalars(_DROPPED, tasks=packed(started), worker=worker.number))
    return set()


def owed(project: Project, task: Task) -> Flags:
    """For a push: the workers who have had less than their share of gold, and never this task."""
    setup = project.setup
    standings = project.tx.all(_OF_CROWD, project=project.pk)
    short = setup.these_workers(
        row.number
        for row in standings
        if row.gold_leases < gold.rate(setup.settings.gold_rate, row.watched) * (row.answers + 1)
    )
    return short & ~setup.these_workers(project.tx.scalars(_MET_BY, task=task.number))


def grant(project: Project, task: Task, worker: Worker) -> Row:
    project.tx.run(_COUNT_LEASE, project=project.pk, number=worker.number)
    return leases.grant(project, task, worker, {"mode": "gold", "confidence": 1, "gain": 0, "considered": 1})


def has_run_out(project: Project, worker: Worker) -> bool:
    return bool(project.ledger.gold) and not _unmet(project, worker)


def _unmet(project: Project, worker: Worker, after: int = 0, candidates: list[str] | None = None) -> int | None:
    """The next golden task that the worker could be given."""
    parameters = {"worker": worker.number, "queues": packed(worker.queues), "ids": packed(candidates or ())}
    found = project.tx.first(
        _UNMET if candidates is None else _UNMET_CANDIDATE, **parameters, **project.ledger.span(after)
    )
    return found.number if found else None
