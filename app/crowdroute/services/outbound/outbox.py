"""Taking deliveries out to be sent.

Taking one only puts off its next try, so one whose replica dies is sent again by any other.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import pydantic_core
import sqlalchemy as sa

from crowdroute.db.sql import among, constant, matches, packed
from crowdroute.db.tables import SPAN, deliveries, projects, webhooks
from crowdroute.db.transaction import Row, Transaction
from crowdroute.schemas.assignments import Question
from crowdroute.services import signing
from crowdroute.services.leasing import assignments, leases
from crowdroute.services.outbound import events, prompts
from crowdroute.services.outbound.webhooks import STANDING, find
from crowdroute.services.project import Caller, Project

CLAIM_MARGIN = 5  # seconds past its timeout, after which a try is taken to have died with its replica

_NEXT_DUE = (
    sa.select(deliveries.c.due_at)
    .where(deliveries.c.webhook == webhooks.c.number, deliveries.c.project == webhooks.c.project)
    .where(deliveries.c.due_at.is_not(None))
    .order_by(deliveries.c.due_at)
    .limit(constant(1))
    .scalar_subquery()
)
_IS_AWAKE = sa.or_(webhooks.c.model.is_(None), webhooks.c.rests_until <= sa.bindparam("now"))
_IS_DUE = sa.and_(~webhooks.c.paused, _IS_AWAKE, sa.bindparam("now") >= _NEXT_DUE)
_MAY_DISPATCH = sa.and_(webhooks.c.worker.is_not(None), projects.c.open > constant(0))
_PROJECTS = (
    STANDING.with_only_columns(projects.c.id)
    .join_from(webhooks, projects)
    .where(projects.c.deleted_at.is_(None), sa.or_(_MAY_DISPATCH, _IS_DUE))
    .distinct()
)
_WEBHOOKS = STANDING.where(matches(webhooks, "project"), _IS_DUE)
_DUE = (
    sa.select(deliveries)
    .where(matches(deliveries, "webhook", "project"), deliveries.c.due_at <= sa.bindparam("now"))
    .order_by(deliveries.c.due_at)
    .limit(sa.bindparam("most"))
)
_TAKE = (
    deliveries.update()
    .where(among(deliveries.c.number, "numbers"))
    .values(due_at=sa.bindparam("until"), tried_at=sa.bindparam("now"), attempts=deliveries.c.attempts + constant(1))
)


class Letter(NamedTuple):
    delivery: int
    webhook: int
    url: str
    secrets: list[str]
    seconds: float
    id: str
    body: bytes | prompts.Chat


def projects_with_mail(tx: Transaction, now: float) -> list[str]:
    """And those that may have work to dispatch."""
    return tx.scalars(_PROJECTS, now=now)


def take(project: Project, under_way: Mapping[int, int]) -> list[Letter]:
    """Those that are due. `under_way` counts, by webhook, what this replica is sending already."""
    letters = []
    for webhook in project.tx.all(_WEBHOOKS, project=project.pk, now=project.now):
        if (room := webhook.concurrency - under_way.get(webhook.number, 0)) > 0:
            due = project.tx.all(_DUE, project=project.pk, webhook=webhook.number, now=project.now, most=room)
            letters += _take(project, webhook, due if webhook.worker is None else _still_leased(project, webhook, due))
    return letters


def ping(project: Project, id: int) -> Letter:
    webhook = find(project, id)
    [letter] = _take(project, webhook, [events.send(project, id, "ping")])
    return letter


def message_id(row: Row) -> str:
    return f"msg_{row.nonce}"


def bodies(project: Project, rows: Sequence[Row]) -> list[dict[str, Any]]:
    found = leases.all_numbered(project, [row.assignment for row in rows])
    tasks = list(project.tasks_numbered({lease.task for lease in found}).values()) if found else []
    views = assignments.views(project, [lease._replace(status="open") for lease in found], tasks) if found else []
    leased = {lease.number: view.model_dump(mode="json") for lease, view in zip(found, views, strict=True)}
    return [
        {
            "type": row.type,
            "timestamp": datetime.fromtimestamp(row.created_at, UTC),
            "project": project.ledger.id,
            "sequence": row.number % SPAN,
            "data": leased[row.assignment] if row.assignment else _data(project, row),
        }
        for row in rows
    ]


def _data(project: Project, row: Row) -> Any:
    return json.loads(row.data) | ({} if row.worker is None else {"worker": project.setup.workers[row.worker].id})


def _still_leased(project: Project, endpoint: Row, due: list[Row]) -> list[Row]:
    """A worker is sent nothing that they could no longer answer, and a paused model nothing that it would bill."""
    found = leases.all_numbered(project, [row.assignment for row in due])
    statuses = {lease.number: lease.status for lease in found}
    if endpoint.model and project.setup.workers[endpoint.worker].paused:
        leases.release(project, held := [lease for lease in found if lease.status == "open"], "returned")
        statuses |= {lease.number: "returned" for lease in held}
    for row in due:
        if (status := statuses.get(row.assignment, "open")) != "open":
            error = None if status in ("answered", "skipped") else f"Its lease was {status} first."
            ended = {"status": "failed" if error else "delivered", "due_at": None, "error": error}
            project.tx.update(deliveries, number=row.number, **ended)
    return [row for row in due if statuses.get(row.assignment, "open") == "open"]


def _take(project: Project, webhook: Row, due: list[Row]) -> list[Letter]:
    until = project.now + webhook.timeout_seconds + CLAIM_MARGIN
    project.tx.run(_TAKE, numbers=packed(row.number for row in due), until=until, now=project.now)
    with project.acting_as(project.caller if webhook.worker is None else Caller("worker", worker=webhook.worker)):
        contents = bodies(project, due)
    to = (webhook.number, webhook.url, signing.in_force(webhook, project.now), webhook.timeout_seconds)
    write = partial(_chat, project, webhook) if webhook.model else pydantic_core.to_json
    return [Letter(row.number, *to, message_id(row), write(body)) for row, body in zip(due, contents, strict=True)]


def _chat(project: Project, endpoint: Row, body: dict[str, Any]) -> prompts.Chat:
    settings, assignment = project.setup.wiring.models[endpoint.worker].settings, body["data"]
    return prompts.chat(settings, Question(**assignment["question"]), assignment["data"])
