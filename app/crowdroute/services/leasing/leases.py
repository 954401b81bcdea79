"""The life of an assignment, and the money that it holds."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from crowdroute.db import tables
from crowdroute.db.conditions import OPEN_LEASE
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import SPAN, assignments, workers
from crowdroute.db.transaction import Row
from crowdroute.errors import NotFound
from crowdroute.schemas.assignments import AssignmentStatus
from crowdroute.schemas.fields import to_json
from crowdroute.services.answering.settling import settle
from crowdroute.services.leasing import comparisons, pricing
from crowdroute.services.outbound import events
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker

_BY_NUMBER = sa.select(assignments).where(matches(assignments, "number"))
_BY_NUMBERS = sa.select(assignments).where(among(assignments.c.number, "numbers"))
_OPEN = sa.select(assignments).where(spanned(assignments), OPEN_LEASE)
_OF_WORKER = _OPEN.where(matches(assignments, "worker"))
_DUE = _OPEN.where(assignments.c.expires_at <= sa.bindparam("now"))
_ON_TASKS = sa.select(assignments).where(among(assignments.c.task, "tasks"), unindexed(assignments.c.status) == "open")
_NEXT_EXPIRY = _OPEN.with_only_columns(sa.func.min(assignments.c.expires_at))
_WAITING = (
    matches(tables.tasks, "project"),
    tables.tasks.c.waits_until.is_not(None),
    tables.tasks.c.status == constant("open"),
)
_WAITED = Task.select().where(*_WAITING, tables.tasks.c.waits_until <= sa.bindparam("now")).limit(constant(200))
_NEXT_WAIT = (
    sa.select(tables.tasks.c.waits_until).where(*_WAITING).order_by(tables.tasks.c.waits_until).limit(constant(1))
)


def public_id(lease: Row) -> str:
    return f"{lease.number % SPAN}-{lease.nonce}"


def numbered(project: Project, number: int) -> Row | None:
    return project.tx.first(_BY_NUMBER, number=number)


def all_numbered(project: Project, numbers: Sequence[int | None]) -> list[Row]:
    wanted = list(filter(None, numbers))
    return project.tx.all(_BY_NUMBERS, numbers=packed(wanted)) if wanted else []


def find(project: Project, id: str, *field: str | int) -> Row:
    """To a worker's token, another worker's assignment does not exist."""
    if parts := re.fullmatch(r"([0-9]{1,12})-\w+", id):
        lease = numbered(project, project.ledger.base + int(parts[1]))
        if lease and public_id(lease) == id and project.caller.worker in (None, lease.worker):
            return lease
    raise NotFound(f"This project has no assignment {id!r}.", *field)


def grant(project: Project, task: Task, worker: Worker, why: dict[str, Any]) -> Row:
    """Take a slot of the task and reserve the price. The caller settles the task."""
    ledger = project.ledger
    ledger.last_assignment += 1
    if task.unchecked is not None:
        why |= {"checks": task.unchecked}
    ledger.leases += 1
    price = pricing.of_lease(project, task, worker)
    ledger.reserved += _held(project, worker.number, price)
    task.hold(worker.number)
    task.started = True
    if project.setup.has_last_resort:  # it takes a new turn, since its last slot may now be theirs
        task.offer = None
    lease = project.tx.insert(
        assignments,
        number=ledger.base + ledger.last_assignment,
        nonce=secrets.token_hex(4),
        task=task.number,
        worker=worker.number,
        guidelines=project.setup.guidelines.version,
        principal_set=worker.principal_set,
        swapped=comparisons.toss(project, task),
        price=price,
        status="open",
        why=to_json(why),
        created_at=project.now,
        expires_at=project.ledger.watch(project.now + project.setup.settings.lease_seconds),
    )
    events.of_lease(project, lease)
    if model := project.setup.wiring.models.get(worker.number):
        events.send(project, model.webhook, "assignment.created", lease.number)
    return lease


def _held(project: Project, worker: int, price: int) -> int:
    """A participant's price was reserved when they joined."""
    return price if project.setup.workers[worker].link is None else 0


def held_by(project: Project, worker: int) -> list[Row]:
    return project.tx.all(_OF_WORKER, worker=worker, **project.ledger.span())


def prolong(project: Project, lease: Row, until: float) -> None:
    project.tx.update(assignments, number=lease.number, expires_at=project.ledger.watch(until))


def close(project: Project, leases: Sequence[Row], tasks: dict[int, Task], status: AssignmentStatus) -> None:
    """Free the slot and the money of those that are open. The caller settles the tasks."""
    for lease in leases:
        if lease.status == "open":
            project.ledger.leases -= 1
            project.ledger.reserved -= _held(project, lease.worker, lease.price)
            tasks[lease.task].let_go(lease.worker)
            tasks[lease.task].offer = None  # so that it takes a new turn, and this worker's search meets it again
    rows = ({"number": lease.number, "status": status} for lease in leases)
    project.tx.update_many(assignments, rows)


def release(project: Project, leases: Sequence[Row], status: AssignmentStatus) -> None:
    tasks = project.tasks_numbered({lease.task for lease in leases})
    close(project, leases, tasks, status)
    settle(project, list(tasks.values()), "lease")


def forfeit(project: Project, lease: Row) -> None:
    """It expires now."""
    project.tx.update(assignments, number=lease.number, expires_at=project.now)
    release(project, [lease], "expired")


def cancel(project: Project, tasks: Sequence[Task]) -> None:
    """End every lease on these tasks. The caller settles them."""
    if held := {task.number: task for task in tasks if task.holders}:
        close(project, project.tx.all(_ON_TASKS, tasks=packed(held)), held, "cancelled")


def expiry_due(project: Project) -> bool:
    return project.ledger.next_expiry is not None and project.ledger.next_expiry <= project.now


def expire(project: Project) -> None:
    """Runs ahead of any use case that would otherwise see an overdue lease, so none waits for a background job."""
    if overdue := project.tx.all(_DUE, now=project.now, **project.ledger.span()):
        release(project, overdue, "expired")
        lapses = {lease.worker: lease.expires_at for lease in overdue}
        rows = ({"project": project.pk, "number": worker, "lapsed_at": time} for worker, time in lapses.items())
        project.tx.update_many(workers, rows)
    settle(project, project.tx.records(Task, _WAITED, project=project.pk, now=project.now), "lease")
    deadlines = project.tx.scalars(_NEXT_EXPIRY, **project.ledger.span())
    deadlines += project.tx.scalars(_NEXT_WAIT, project=project.pk)
    project.ledger.next_expiry = min((time for time in deadlines if time is not None), default=None)
