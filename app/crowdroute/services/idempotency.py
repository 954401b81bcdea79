"""A request repeated under its key gets its first reply again, and changes nothing."""

import hashlib
import json
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import requests
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Invalid
from crowdroute.services.leasing import assignments
from crowdroute.services.project import Project

M = TypeVar("M", bound=BaseModel)

KEPT_SECONDS = 7 * 86_400  # longer than webhook senders go on retrying
_PRUNED_AT_ONCE = 1000
_FIELDS = {"worker": True, "data": True}
_ERASABLE: Any = {"next": _FIELDS, "assignments": {"__all__": _FIELDS}}  # read anew, so no copy outlives an erasure

_RECALL = sa.select(requests.c.fingerprint, requests.c.reply).where(matches(requests, "project", "key"))
_OLDEST = (
    sa.select(requests.c.created_at)
    .where(requests.c.created_at < sa.bindparam("before"))
    .order_by(requests.c.created_at)
)
_PRUNE = requests.delete().where(requests.c.created_at.in_(_OLDEST.limit(constant(_PRUNED_AT_ONCE))))


def recall(project: Project, key: str | None, request: BaseModel, kind: type[M]) -> M | None:
    stored = key and project.tx.first(_RECALL, project=project.pk, key=_scoped(project, key, request))
    if not stored:
        return None
    if stored.fingerprint != _fingerprint(request):
        raise Invalid(f"The idempotency key {key!r} was already used for a different request.", "Idempotency-Key")
    reply = json.loads(stored.reply)
    for assignment in filter(None, [reply.get("next"), *reply.get("assignments", ())]):
        assignment |= assignments.erasable(project, assignment["id"])
    return kind.model_validate(reply)


def remember(project: Project, key: str | None, request: BaseModel, reply: BaseModel) -> None:
    if key:
        project.tx.insert(
            requests,
            project=project.pk,
            key=_scoped(project, key, request),
            fingerprint=_fingerprint(request),
            reply=reply.model_dump_json(exclude=_ERASABLE),
            created_at=project.now,
        )


def prune(tx: Transaction, now: float) -> bool:
    """Returns whether there may be more."""
    return tx.run(_PRUNE, before=now - KEPT_SECONDS) >= _PRUNED_AT_ONCE


def _scoped(project: Project, key: str, request: BaseModel) -> str:
    """Each worker has keys of their own, so that none can recall another's reply, or the admin's."""
    return f"{type(request).__name__} {project.caller.worker} {key}"


def _fingerprint(request: BaseModel) -> str:
    fields = request.model_dump(exclude_defaults=True, exclude={"idempotency_key"})
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
