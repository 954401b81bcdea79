"""Which tasks Label Studio should offer, and in what order.

A doubtful task is given room for one more annotation at a time. So Label Studio stops by itself after each, and buys
nothing unneeded even while this service is down.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import studio_tasks, tasks
from crowdroute.schemas.tasks import MAX_PRIORITY
from crowdroute.services.answering.settling import move, settle
from crowdroute.services.label_studio import twins
from crowdroute.services.label_studio.links import Link
from crowdroute.services.label_studio.twins import Twin
from crowdroute.services.leasing import leases
from crowdroute.services.project import Project
from crowdroute.services.state.setup import NO_QUEUE

BATCH = 200
AHEAD = 100  # fresh tasks are given a score. Each takes a request, and Label Studio offers the rest last, at random

_IN_PROJECT = (studio_tasks.c.task > sa.bindparam("after"), studio_tasks.c.task < sa.bindparam("end"))
_STALE = (
    Twin.select()
    .where(studio_tasks.c.stale == constant(True), *_IN_PROJECT)
    .order_by(studio_tasks.c.task)
    .limit(constant(BATCH))
)
_STATUS = sa.select(tasks.c.status).where(tasks.c.number == studio_tasks.c.task).scalar_subquery()
_MARK_UNFINISHED = (
    studio_tasks.update()
    .where(*_IN_PROJECT, _STATUS.in_([constant("open"), constant("review")]))
    .values(stale=constant(True))
)
_REMOTE = sa.select(studio_tasks.c.remote).where(studio_tasks.c.task == tasks.c.number).scalar_subquery()
_NEXT = (
    sa.select(tasks.c.number)
    .where(matches(tasks, "queue", "project"), tasks.c.offer == constant("fresh"), _REMOTE.is_not(None))
    .order_by(tasks.c.place)
    .limit(constant(AHEAD))
)


class Order(NamedTuple):
    task: int
    remote: int
    offer: tuple[int, bool] | None  # its overlap, and whether it is to count as labelled
    score: float | None
    demoted: bool  # it has a lower score there, which must go


def plan(project: Project, link: Link, parting: bool) -> tuple[list[Order], bool]:
    """The next orders, and whether there are more tasks to look at. A task is stale until it is seen to need none."""
    if project.ledger.is_digesting:
        return [], False
    setup = project.setup
    cheapest = min(setup.prices[setup.active], default=link.worker_cost)
    buying = parting or (not setup.settings.paused and bool(cheapest <= project.ledger.remaining))
    if buying != link.buying:
        link.buying = buying
        project.tx.run(_MARK_UNFINISHED, **project.ledger.span())
    stale = project.tx.records(Twin, _STALE, **project.ledger.span())
    fresh = project.tx.tuples(_NEXT, project=project.pk, queue=NO_QUEUE) if link.ordering else []
    ahead = {number for (number,) in fresh}
    found = twins.by_task(project, ahead) | {twin.task: twin for twin in stale}
    local = project.tasks_numbered(found)
    deleted = (local[number] for number, twin in found.items() if twin.remote is None)
    _cancel(project, list(filter(_is_wanted, deleted)))
    orders = []
    for number, twin in found.items():
        order = _order(link, local[number], twin, number in ahead)
        orders += [order] if order else []
        twin.stale = order is not None
    project.tx.save(list(found.values()))
    return orders, len(stale) == BATCH


def confirm(project: Project, done: Sequence[Order]) -> None:
    known = twins.by_task(project, (order.task for order in done))
    for order in done:
        twin = known[order.task]
        twin.overlap, twin.labeled = order.offer or (twin.overlap, twin.labeled)
        twin.score = twin.score if order.score is None else order.score
    project.tx.save(list(known.values()))


def _is_wanted(task: Task) -> bool:
    """Annotators are known only once they have worked, so someone may be left to ask after all."""
    return task.status == "open" or task.reason == "nobody_left"


def _order(link: Link, task: Task, twin: Twin, is_next: bool) -> Order | None:
    if twin.remote is None:
        return None
    if not (link.buying and _is_wanted(task)):
        return None if twin.labeled else Order(twin.task, twin.remote, (1, True), None, False)
    offer = (twin.annotations + 1, False)
    score = _score(task) if link.ordering and (task.started or is_next or twin.score is not None) else twin.score
    if offer == (twin.overlap, twin.labeled) and score == twin.score:
        return None
    demoted = score is not None and twin.score is not None and score > twin.score
    changes = (None if offer == (twin.overlap, twin.labeled) else offer, None if score == twin.score else score)
    return Order(twin.task, twin.remote, *changes, demoted)


def _score(task: Task) -> float:
    """From 0 to 1, and exact in a double: urgent tasks, then started ones, then by rank or in the order of upload."""
    rank = 2 * (MAX_PRIORITY - task.priority) + (not task.started)
    order = 2**30 + task.position if task.rank is None else task.rank + 1
    return (rank + order / 2**31) / 2**22


def _cancel(project: Project, gone: list[Task]) -> None:
    """Those that were deleted there. Their answers stay, as does a result that was reached."""
    for task in gone:
        move(project, task, "cancelled")
    leases.cancel(project, gone)
    settle(project, gone, "edit")
