"""Creating and managing inboxes."""

import secrets
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import matches
from crowdroute.db.tables import inboxes
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, NotFound
from crowdroute.schemas.fields import Page, Paging, from_micros, to_micros
from crowdroute.schemas.inboxes import InboxView, IssuedInbox, NewInbox
from crowdroute.schemas.webhooks import Rotation
from crowdroute.services import signing
from crowdroute.services.project import Project, page

PATH = "/v1/inboxes"
MAX_INBOXES = 100

_DELETE = inboxes.delete().where(matches(inboxes, "project", "id"))


def create(project: Project, new: NewInbox, address: str) -> IssuedInbox:
    if len(project.setup.wiring.inboxes) >= MAX_INBOXES:
        raise Conflict(f"A project can have at most {MAX_INBOXES} inboxes. Delete one first.")
    row = project.tx.insert(
        inboxes,
        id=secrets.token_hex(12),
        project=project.pk,
        format=new.format,
        **signing.fresh(),
        worker_cost=to_micros(new.worker_cost) if new.register_workers else None,
        created_at=project.now,
    )
    project.revise()
    return IssuedInbox(**_fields(row, address))


def rotate(project: Project, id: str, rotation: Rotation, address: str) -> IssuedInbox:
    row = _find(project, id)
    project.tx.update(inboxes, number=row.number, **signing.rotated(row, project.now + rotation.grace_seconds))
    project.revise()
    return IssuedInbox(**_fields(_find(project, id), address))


def search(project: Project, paging: Paging, address: str) -> Page[InboxView]:
    rows, cursor = page(project.tx, sa.select(inboxes).where(inboxes.c.project == project.pk), inboxes.c.number, paging)
    return Page(items=[InboxView(**_fields(row, address)) for row in rows], next_cursor=cursor)


def delete(project: Project, id: str) -> None:
    """What it has quarantined stays."""
    project.tx.run(_DELETE, project=project.pk, id=_find(project, id).id)
    project.revise()


def _find(project: Project, id: str) -> Row:
    if id not in project.setup.wiring.inboxes:
        raise NotFound(f"This project has no inbox {id!r}.")
    return project.setup.wiring.inboxes[id]


def _fields(row: Row, address: str) -> dict[str, Any]:
    cost = None if row.worker_cost is None else from_micros(row.worker_cost)
    return {
        **row._asdict(),
        "url": f"{address}{PATH}/{row.id}",
        "register_workers": cost is not None,
        "worker_cost": cost,
    }
