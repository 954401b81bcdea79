"""Reading, replaying and pruning what was sent."""

from functools import partial
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import constant, in_order, matches, unindexed
from crowdroute.db.tables import SPAN, deliveries, projects
from crowdroute.db.transaction import Row, Transaction
from crowdroute.errors import Conflict, NotFound
from crowdroute.schemas.fields import Page
from crowdroute.schemas.webhooks import DeliveryDetail, DeliveryQuery, DeliveryStatus, DeliveryView, Requeued
from crowdroute.services.outbound import outbox, webhooks
from crowdroute.services.project import Project
from crowdroute.services.service import Service

KEPT_DAYS: dict[DeliveryStatus, int] = {"delivered": 7, "failed": 30, "pending": 30}
BATCH = 1_000

_NUMBERED = sa.select(deliveries).where(matches(deliveries, "number"))
_FIRST = in_order(sa.select(deliveries.c.number).where(deliveries.c.status == sa.bindparam("were")), deliveries, BATCH)
_LAST_OF_BATCH = sa.select(sa.func.max(_FIRST.subquery().c.number))
_REQUEUE = deliveries.update().values(status=constant("pending"), attempts=constant(0), due_at=sa.bindparam("now"))
_REQUEUE_ONE = _REQUEUE.where(deliveries.c.number == sa.bindparam("which"))
_REQUEUE_BATCH = _REQUEUE.where(
    deliveries.c.number.in_(_FIRST),
    unindexed(deliveries.c.webhook) == sa.bindparam("of"),
    deliveries.c.type != constant("ping"),
)
_PRUNE = deliveries.delete().where(deliveries.c.number.in_(_FIRST), deliveries.c.created_at < sa.bindparam("before"))
_SENDERS = sa.select(projects.c.pk, projects.c.id).where(projects.c.last_delivery > constant(0))


def search(project: Project, query: DeliveryQuery) -> Page[DeliveryView]:
    found = sa.select(deliveries)
    if query.status:
        found = found.where(deliveries.c.status == constant(query.status))
    if query.webhook:
        found = found.where(unindexed(deliveries.c.webhook) == query.webhook)
    rows, cursor = project.page(found, deliveries, query, newest_first=True)
    return Page(items=[DeliveryView(**_fields(row)) for row in rows], next_cursor=cursor)


def read(project: Project, id: int) -> DeliveryDetail:
    row = _find(project, id)
    [body] = outbox.bodies(project, [row])
    return DeliveryDetail(**_fields(row), message_id=outbox.message_id(row), body=body)


def replay(project: Project, id: int) -> DeliveryDetail:
    row = _find(project, id)
    _check_replayable(project, row.webhook)
    project.tx.run(_REQUEUE_ONE, which=row.number, now=project.now)
    return read(project, id)


async def replay_all(service: Service, project_id: str, webhook: int) -> Requeued:
    """All of a webhook's that have not been delivered: those that wait for a retry, and those that were given up."""
    total = 0
    for status in ("pending", "failed"):
        after: int | None = 0
        while after is not None:
            after, count = await service.write(project_id, partial(_requeue, webhook, status, after))
            total += count
    return Requeued(deliveries=total)


async def prune(service: Service) -> None:
    for pk, id in await service.query(lambda tx: tx.tuples(_SENDERS)):
        for status, days in KEPT_DAYS.items():
            while await service.transact(id, partial(_prune, pk, status, service.clock() - days * 86_400)):
                pass


def _prune(pk: int, status: DeliveryStatus, before: float, tx: Transaction) -> bool:
    """Returns whether there may be more."""
    return tx.run(_PRUNE, after=pk * SPAN, end=(pk + 1) * SPAN, were=status, before=before) == BATCH


def _requeue(webhook: int, status: str, after: int, project: Project) -> tuple[int | None, int]:
    _check_replayable(project, webhook)
    batch: dict[str, Any] = {"were": status, **project.ledger.span(after)}
    last = project.tx.scalar(_LAST_OF_BATCH, **batch)
    return last, project.tx.run(_REQUEUE_BATCH, of=webhook, now=project.now, **batch)


def _check_replayable(project: Project, webhook: int) -> None:
    if (row := webhooks.find(project, webhook)).paused:
        raise Conflict("This webhook is paused. Resume it first.")
    if row.worker is not None:
        raise Conflict("An assignment is not replayed. Dispatch asks for another answer if its task still needs one.")


def _find(project: Project, id: int) -> Row:
    if id >= SPAN or (row := project.tx.first(_NUMBERED, number=project.ledger.base + id)) is None:
        raise NotFound(f"This project has no delivery {id}. It may have been pruned.")
    return row


def _fields(row: Row) -> dict[str, Any]:
    return {**row._asdict(), "id": row.number % SPAN}
