"""Golden tasks: slipping them in, and acting on the answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import sqlalchemy as sa

from crowdroute.core import gold
from crowdroute.core.arrays import Flags
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import answers, assignments, tasks, workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.workers import GoldRecord
from crowdroute.services import crowd, leases
from crowdroute.services.project import Project
from crowdroute.services.settling import move, settle
from crowdroute.services.setup import Setup, Worker

RECENT = 200  # answers by which a golden task is judged


def _never_had(table: sa.Table) -> sa.ColumnElement[bool]:
    had = sa.select(constant(1)).where(table.c.task == tasks.c.number, matches(table, "worker"))
    return had.limit(constant(1)).scalar_subquery().is_(None)


_SOUND = sa.and_(tasks.c.truth_source == constant("gold"), unindexed(tasks.c.status) == constant("done"))
_GOLD = sa.select(tasks.c.number).where(spanned(tasks), tasks.c.truth_source == constant("gold"))
_FIRST = _GOLD.order_by(tasks.c.number).limit(constant(1))
_NTH = _FIRST.offset(sa.bindparam("skipped"))
_UNMET = _FIRST.where(_SOUND, among(unindexed(tasks.c.queue), "queues"), _never_had(assignments), _never_had(answers))
_UNMET_CANDIDATE = _UNMET.where(among(unindexed(tasks.c.id), "ids"))
_DROPPED = sa.select(assignments.c.task).where(
    among(assignments.c.task, "tasks"),
    matches(assignments, "worker"),
    sa.or_(assignments.c.status == constant("returned"), assignments.c.status == constant("expired")),
)
_MET_BY = sa.union(*(sa.select(table.c.worker).where(matches(table, "task")) for table in (assignments, answers)))

_ANSWERS = sa.select(answers.c.number, answers.c.worker, answers.c.reply, answers.c.principal_set).where(
    answers.c.counted, ~answers.c.superseded
)
_TRUTH = sa.select(tasks.c.truth).where(tasks.c.number == answers.c.task, _SOUND).scalar_subquery()
_RECORDS = (
    _ANSWERS.add_columns(_TRUTH.label("truth"))
    .where(among(answers.c.worker, "workers"), answers.c.gold == constant(True), spanned(answers))
    .order_by(answers.c.worker, answers.c.number)
)
_OF_TASK = (
    _ANSWERS.where(matches(answers, "task"), answers.c.void.is_(None))
    .order_by(unindexed(answers.c.number).desc())
    .limit(constant(RECENT))
)

_STANDING = sa.select(
    workers.c.number, workers.c.watched, workers.c.answers, workers.c.gold_leases, workers.c.judged_after
)
_OF_CROWD = _STANDING.where(matches(workers, "project"))
_CONVICTED = _OF_CROWD.where(workers.c.suspension != constant("by_admin"))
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
    if roll >= gold.rate(project.setup.settings.gold_rate, standing.watched):
        return None
    # From a random place, since gold is often uploaded a label at a time.
    [start] = project.tx.all(_NTH, skipped=project.rng.randrange(project.ledger.gold), **project.ledger.span())
    number = _unmet(project, worker, start.number - 1, candidates) or _unmet(project, worker, 0, candidates)
    return project.task_numbered(number) if number else None


def giveaways(project: Project, worker: Worker, found: Sequence[Task]) -> set[int]:
    """The tasks that the worker has held and let go. Gold never comes back, so one that did would be known as real."""
    if project.ledger.gold and (started := [task.number for task in found if task.started]):
        return {number for (number,) in project.tx.tuples(_DROPPED, tasks=packed(started), worker=worker.number)}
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

    verdict, suspension = _judge(project, worker)
    edits = {"project": project.pk, "number": worker.number, "watched": verdict.watched}
    if verdict.spamming and not worker.suspended:
        crowd.save(project, [], [edits | {"suspension": suspension}])
    else:
        project.tx.update(workers, **edits)


def reconsider(project: Project, changed: Sequence[Task]) -> None:
    """After known labels have changed: reinstate those whom the old ones had convicted."""
    if project.setup.suspended.any() and any(task.answers for task in changed):
        convicted = project.tx.all(_CONVICTED, project=project.pk)
        cleared = [row.number for row in convicted if not _judge(project, project.setup.workers[row.number])[0].suspect]
        crowd.save(project, [], [{"project": project.pk, "number": number, "suspension": None} for number in cleared])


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
            exhausted=bool(project.ledger.gold) and not _unmet(project, setup.workers[number]),
        )
        for number in numbers
    }


def _records(project: Project, numbers: Iterable[int], after: int = 0) -> dict[int, list[Row]]:
    """Answers to tasks that were golden when they were answered, and are sound gold now. Voided ones stay on record."""
    by_worker = defaultdict(list)
    for row in project.tx.all(_RECORDS, workers=packed(numbers), **project.ledger.span(after)):
        if row.truth is not None:
            by_worker[row.worker].append(row)
    return by_worker


def _unmet(project: Project, worker: Worker, after: int = 0, candidates: list[str] | None = None) -> int | None:
    """The next golden task that the worker could be given."""
    parameters = {"worker": worker.number, "queues": packed(worker.queues), "ids": packed(candidates or ())}
    found = project.tx.first(
        _UNMET if candidates is None else _UNMET_CANDIDATE, **parameters, **project.ledger.span(after)
    )
    return found.number if found else None


def _expected(setup: Setup, answer: Row, truth: int | None) -> int | None:
    return int(setup.mask(answer.principal_set)[truth]) if answer.principal_set else truth
