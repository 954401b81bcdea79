"""Deliveries that were genuine and could not be applied. They are kept until they are replayed or discarded."""

import hashlib
from collections.abc import Iterable
from functools import partial

import sqlalchemy as sa

from crowdroute.db.sql import among, in_order, matches, packed, spanned, unindexed
from crowdroute.db.tables import SPAN, quarantine
from crowdroute.db.transaction import Row
from crowdroute.errors import CrowdrouteError, NotFound, Unavailable
from crowdroute.schemas.answers import Receipt
from crowdroute.schemas.faults import sentence_of
from crowdroute.schemas.fields import Page, Paging, from_json, to_json
from crowdroute.schemas.inboxes import Amendment, Noted, QuarantinedView, Replayed
from crowdroute.services.inbound.parcels import Parcel
from crowdroute.services.project import Caller, Project
from crowdroute.services.service import Service

MOST = 100_000  # in a project. Past it, senders are told to try again, which they do for days
BATCH = 25  # replayed in a transaction

_WAITING = quarantine.c.amendment.is_(None)
_ALL = sa.select(quarantine).where(_WAITING)
_NUMBERED = _ALL.where(matches(quarantine, "number"))
_NEXT = in_order(_ALL, quarantine, BATCH)
_ALIKE = sa.select(quarantine.c.number, quarantine.c.amendment).where(
    matches(quarantine, "digest"), unindexed(quarantine.c.number).between(sa.bindparam("after"), sa.bindparam("end"))
)
_DELETE = quarantine.delete().where(matches(quarantine, "number"))
_WITHDRAW = quarantine.delete().where(spanned(quarantine), matches(quarantine, "inbox", "task", "worker"), _WAITING)
_ERASE = quarantine.delete().where(
    spanned(quarantine), sa.or_(among(quarantine.c.task, "tasks"), among(quarantine.c.worker, "workers"))
)
_ERASE_WAITING = _ERASE.where(_WAITING)


def apply_or_keep(project: Project, parcel: Parcel) -> Receipt | Noted:
    earlier = _copy_of(project, parcel)
    amended = parcel.amended(from_json(earlier.amendment)) if earlier and earlier.amendment else parcel
    try:
        receipt = amended.apply(project)
    except CrowdrouteError as refusal:
        return keep(project, parcel, sentence_of(refusal))
    if earlier and not earlier.amendment:  # its sender has tried again, after the cause was fixed
        _drop(project, earlier.number)
    return receipt


def keep(project: Project, parcel: Parcel, reason: str) -> Noted:
    if (row := _copy_of(project, parcel)) is None:
        if project.ledger.quarantined >= MOST:
            raise Unavailable(f"The quarantine is full, with {MOST:,} deliveries. This one was refused: {reason}")
        project.ledger.quarantined += 1
        row = project.tx.insert(
            quarantine,
            number=project.ledger.next_delivery(),
            inbox=parcel.inbox,
            delivery=parcel.id,
            digest=_digest(parcel),
            body=parcel.body,
            task=parcel.named("task"),
            worker=parcel.named("worker"),
            reason=reason,
            created_at=parcel.received_at,
        )
    return Noted(outcome="quarantined", id=row.number % SPAN, reason=reason)


def search(project: Project, paging: Paging) -> Page[QuarantinedView]:
    rows, cursor = project.page(_ALL, quarantine, paging)
    views = [
        QuarantinedView(**row._asdict() | {"id": row.number % SPAN, "body": row.body.decode(errors="replace")})
        for row in rows
    ]
    return Page(items=views, next_cursor=cursor)


def replay(project: Project, id: int, amendment: Amendment) -> Receipt:
    return _replay(project, _find(project, id), amendment)


async def replay_all(service: Service, project_id: str) -> Replayed:
    """In the order of arrival. Those that still cannot be applied stay, with today's reason."""
    after, applied = 0, 0
    while True:
        after, more, remaining = await service.write(project_id, partial(_replay_batch, after))
        applied += more
        if not after:
            return Replayed(applied=applied, remaining=remaining)


def discard(project: Project, id: int) -> None:
    _drop(project, _find(project, id).number)


def erase(project: Project, tasks: Iterable[str], workers: Iterable[str]) -> None:
    names = {"tasks": packed(tasks), "workers": packed(workers)}
    project.ledger.quarantined -= project.tx.run(_ERASE_WAITING, **names, **project.ledger.span())
    project.tx.run(_ERASE, **names, **project.ledger.span())


def withdraw(project: Project, inbox: str, task: str, worker: str) -> None:
    """What this worker had said of this task, since they now say otherwise."""
    if project.ledger.quarantined:
        pair = {"inbox": inbox, "task": task, "worker": worker}
        project.ledger.quarantined -= project.tx.run(_WITHDRAW, **pair, **project.ledger.span())


def _replay_batch(after: int, project: Project) -> tuple[int, int, int]:
    """Returns where to go on from, or zero; how many it applied; and how many are left."""
    rows, before = project.tx.all(_NEXT, **project.ledger.span(after)), project.ledger.quarantined
    for row in rows:
        try:
            _replay(project, row, Amendment())
        except CrowdrouteError as refusal:
            project.tx.update(quarantine, number=row.number, reason=sentence_of(refusal))
    left = project.ledger.quarantined
    return rows[-1].number if len(rows) == BATCH else 0, before - left, left


def _replay(project: Project, row: Row, amendment: Amendment) -> Receipt:
    changes = amendment.model_dump(exclude_none=True)
    parcel = Parcel(row.inbox, row.delivery, row.body, row.created_at, changes)
    with project.acting_as(Caller("inbox")):
        receipt = parcel.apply(project)
    if changes:
        named = {field: parcel.named(field) for field in ("task", "worker")}
        project.tx.update(quarantine, number=row.number, amendment=to_json(changes), **named)
        project.ledger.quarantined -= 1
    else:
        _drop(project, row.number)
    return receipt


def _find(project: Project, id: int) -> Row:
    if id >= SPAN or (row := project.tx.first(_NUMBERED, number=project.ledger.base + id)) is None:
        raise NotFound(f"The quarantine has no delivery {id}.")
    return row


def _copy_of(project: Project, parcel: Parcel) -> Row | None:
    if not project.ledger.last_delivery:
        return None
    return project.tx.first(_ALIKE, digest=_digest(parcel), **project.ledger.span())


def _drop(project: Project, number: int) -> None:
    project.ledger.quarantined -= project.tx.run(_DELETE, number=number)


def _digest(parcel: Parcel) -> str:
    return hashlib.sha256(parcel.inbox.encode() + parcel.body).hexdigest()
