"""Creating and managing webhooks."""

from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import deliveries, webhooks
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, Invalid, NotFound
from crowdroute.schemas.fields import Page, Paging, from_json, to_json
from crowdroute.schemas.webhooks import (
    MAX_WEBHOOKS,
    IssuedWebhook,
    NewWebhook,
    Rotation,
    WebhookChange,
    WebhookView,
)
from crowdroute.services import signing
from crowdroute.services.project import Project, page

HEALTHY = {"failures": 0, "error": None, "rests_until": 0}
STANDING = sa.select(webhooks).where(webhooks.c.url.is_not(None))

_OF_PROJECT = STANDING.where(matches(webhooks, "project"))
_ADDRESSED = webhooks.c.model.is_(None)
_NUMBERED = _OF_PROJECT.where(matches(webhooks, "number"), _ADDRESSED)
_LAST = sa.select(sa.func.max(webhooks.c.number)).where(matches(webhooks, "project"))
_GIVE_UP = (
    deliveries.update()
    .where(deliveries.c.webhook == sa.bindparam("of"), deliveries.c.project == sa.bindparam("pk"))
    .where(deliveries.c.due_at.is_not(None))
    .values(status=constant("failed"), due_at=sa.null(), error=constant("The webhook was deleted."))
)


def create(project: Project, new: NewWebhook) -> IssuedWebhook:
    worker = project.worker_named(new.worker)
    return IssuedWebhook(**_fields(project, add(project, worker, _columns(new, worker))))


def add(project: Project, worker: int | None, columns: dict[str, Any]) -> Row:
    others = project.tx.all(_OF_PROJECT, project=project.pk)
    if len(others) >= MAX_WEBHOOKS:
        raise Conflict(f"A project can have at most {MAX_WEBHOOKS:,} webhooks. Delete one first.")
    for other in others:
        if worker is not None and other.worker == worker:
            what = "is a language model" if other.model else f"has an endpoint, webhook {other.number}"
            raise Conflict(f"{project.setup.workers[worker].id!r} already {what}. Change that.", "worker")
    last = project.tx.scalar(_LAST, project=project.pk)
    row = project.tx.insert(
        webhooks,
        **columns | {"worker": worker} | signing.fresh() | HEALTHY,
        project=project.pk,
        number=(last or 0) + 1,
        created_at=project.now,
    )
    project.revise()
    return row


def change(project: Project, id: int, fields: WebhookChange) -> WebhookView:
    columns = _columns(fields, find(project, id).worker)
    save(project, id, {name: columns[name] for name in fields.model_fields_set} | HEALTHY)
    return read(project, id)


def rotate(project: Project, id: int, rotation: Rotation) -> IssuedWebhook:
    save(project, id, signing.rotated(find(project, id), project.now + rotation.grace_seconds))
    return IssuedWebhook(**_fields(project, find(project, id)))


def delete(project: Project, id: int) -> None:
    remove(project, find(project, id).number)


def remove(project: Project, id: int) -> None:
    save(project, id, {"url": None, "error": None} | signing.fresh())
    project.tx.run(_GIVE_UP, pk=project.pk, of=id)


def delete_endpoints(project: Project, workers: set[int]) -> None:
    for row in project.tx.all(_OF_PROJECT, project=project.pk):
        if row.worker in workers:
            remove(project, row.number)


def read(project: Project, id: int) -> WebhookView:
    return WebhookView(**_fields(project, find(project, id)))


def search(project: Project, paging: Paging) -> Page[WebhookView]:
    rows, cursor = page(
        project.tx, STANDING.where(webhooks.c.project == project.pk, _ADDRESSED), webhooks.c.number, paging
    )
    return Page(items=[WebhookView(**_fields(project, row)) for row in rows], next_cursor=cursor)


def find(project: Project, id: int) -> Row:
    if (row := project.tx.first(_NUMBERED, project=project.pk, number=id)) is None:
        raise NotFound(f"This project has no webhook {id}.")
    return row


def save(project: Project, id: int, columns: dict[str, Any]) -> None:
    project.tx.update(webhooks, project=project.pk, number=id, **columns)
    project.revise()


def _columns(fields: WebhookChange, worker: int | None) -> dict[str, Any]:
    if fields.events and worker is not None:
        raise Invalid("A worker's endpoint is sent their assignments, and no events.", "events")
    return fields.model_dump() | {"events": to_json(fields.events)}


def _fields(project: Project, row: Row) -> dict[str, Any]:
    worker = None if row.worker is None else project.setup.workers[row.worker].id
    return {**row._asdict(), "id": row.number, "worker": worker, "events": from_json(row.events)}
