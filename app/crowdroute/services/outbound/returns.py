"""What comes of a try: a delivery that is done or due again, and from a worker, an answer or a lost lease."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from crowdroute.db.sql import among, matches, packed, unindexed
from crowdroute.db.tables import deliveries, webhooks
from crowdroute.db.transaction import Row
from crowdroute.errors import CrowdrouteError, TooLarge
from crowdroute.schemas import faults
from crowdroute.schemas.answers import Submission
from crowdroute.schemas.fields import MAX_WORKER_BODY_BYTES
from crowdroute.schemas.webhooks import WorkerReply
from crowdroute.services.answering import answers
from crowdroute.services.leasing import leases
from crowdroute.services.outbound import model_replies
from crowdroute.services.outbound.model_replies import ModelReply
from crowdroute.services.outbound.webhooks import HEALTHY, STANDING
from crowdroute.services.project import Caller, Project

FIRST_RETRY = 5  # seconds
LONGEST_RETRY = 6 * 3600
TRIES = 20  # which take about three days
DOWN_AFTER = 3  # failures in a row, a worker's endpoint is rested
LONGEST_REST = 300

_BUSY = (429, 503)
_GONE = 410
_DELIVERIES = sa.select(deliveries).where(
    among(deliveries.c.number, "numbers"), unindexed(deliveries.c.project) == sa.bindparam("project")
)
_WEBHOOKS = STANDING.where(matches(webhooks, "project"), among(webhooks.c.number, "numbers"))


class Return(NamedTuple):
    delivery: int
    status: int | None = None  # of the reply, if there was one
    error: str | None = None
    body: bytes | None = b""  # None if it was too long
    retry_after: float | None = None
    said: ModelReply | None = None  # by a language model
    is_final: bool = False  # trying again cannot help that model


class _Outcome(NamedTuple):
    webhook: Row  # as the try leaves it
    error: str | None
    wait: float | None  # seconds, if it is to be tried again


def backoff(failures: int, longest: float) -> float:
    return min(FIRST_RETRY * 3.0 ** min(failures - 1, TRIES), longest)


def record(project: Project, returns: Sequence[Return]) -> None:
    if not returns:
        return
    tx, numbers = project.tx, packed(each.delivery for each in returns)
    rows = {row.number: row for row in tx.all(_DELIVERIES, numbers=numbers, project=project.pk)}
    stored = tx.all(_WEBHOOKS, project=project.pk, numbers=packed({row.webhook for row in rows.values()}))
    receivers, edits = {webhook.number: webhook for webhook in stored}, []
    for each in returns:
        if (row := rows.get(each.delivery)) and (webhook := receivers.get(row.webhook)):
            receivers[row.webhook], error, wait = (_of_model if webhook.model else _of_post)(
                project, webhook, row, each
            )
            if row.status == "pending" or not error:
                edits.append({"number": row.number, "reply_status": each.status, **_state(project, error, wait)})
    tx.update_many(deliveries, edits)
    for before in stored:
        if (after := receivers[before.number]) != before:
            health = {name: getattr(after, name) for name in (*HEALTHY, "usage")}
            tx.update(webhooks, project=project.pk, number=after.number, paused=bool(after.paused), **health)


def _of_post(project: Project, webhook: Row, row: Row, result: Return) -> _Outcome:
    if webhook.worker is not None and row.assignment:
        error, wait = _of_assignment(project, row, result)
    else:
        error, wait = result.error, _of_event(project, row, result)
    return _Outcome(_health(project, webhook, result, error, wait), error, wait)


def _of_event(project: Project, row: Row, result: Return) -> float | None:
    """How long to wait, if it is to be tried again."""
    if not result.error or row.attempts >= TRIES or row.type == "ping":
        return None
    wait = backoff(row.attempts, LONGEST_RETRY) * project.rng.uniform(0.8, 1)
    return min(max(wait, result.retry_after or 0), LONGEST_RETRY)


def _of_assignment(project: Project, row: Row, result: Return) -> tuple[str | None, float | None]:
    """What went wrong, and how long to wait if the worker keeps the lease."""
    lease = leases.numbered(project, row.assignment)
    assert lease is not None
    error = result.error or _answer(project, lease, result)
    if not error or lease.status != "open":
        return error, None
    if result.status == 429 or (result.status in _BUSY and result.retry_after is not None):
        wait = max(result.retry_after or backoff(row.attempts, LONGEST_REST), 1)
        if project.now + wait < lease.expires_at:
            return error, wait
    leases.forfeit(project, lease)
    return error, None


def _of_model(project: Project, before: Row, row: Row, result: Return) -> _Outcome:
    endpoint, lease, stop = before, leases.numbered(project, row.assignment), result.error if result.is_final else None
    try:
        if result.said:
            endpoint, stop = model_replies.take(project, endpoint, lease, result.said)
    except CrowdrouteError as refusal:
        result = result._replace(error=faults.sentence_of(refusal))
    error, wait = _of_assignment(project, row, result._replace(status=None) if stop else result)
    if stop:
        model_replies.pause(project, endpoint.worker)
        return _Outcome(endpoint._replace(error=stop), error, wait)
    if not project.setup.workers[endpoint.worker].paused:  # or a reply that was on its way would hide the reason
        endpoint = _health(project, endpoint, result._replace(status=None), error, wait)
    asked = min(result.retry_after or wait or 0, LONGEST_RETRY) if result.status in _BUSY else 0
    rest = max(endpoint.rests_until, before.rests_until, project.now + asked if asked else 0)  # for all of its calls
    return _Outcome(endpoint._replace(rests_until=rest), error, wait)


def _answer(project: Project, lease: Row, result: Return) -> str | None:
    """Take the answer in the reply, unless it is to come later. Returns why it was refused."""
    if result.status == 202 or result.body == b"":
        return None
    try:
        if result.body is None:
            raise TooLarge(f"It must be at most {MAX_WORKER_BODY_BYTES // 2**20} MiB.")
        said = faults.checked(WorkerReply, faults.json_of(result.body)).model_dump()
        said["reason"] = said["reason"] if said["skip"] else None
        with project.acting_as(Caller("dispatch")):
            answers.submit(project, faults.checked(Submission, said | {"assignment": leases.public_id(lease)}))
    except CrowdrouteError as refusal:
        return f"The reply was refused. {faults.sentence_of(refusal)}"[:1000]
    return None


def _state(project: Project, error: str | None, wait: float | None) -> dict[str, Any]:
    if wait is not None:
        return {"status": "pending", "error": error, "due_at": project.now + wait}
    return {"status": "failed" if error else "delivered", "error": error, "due_at": None}


def _health(project: Project, webhook: Row, result: Return, error: str | None, wait: float | None) -> Row:
    if not error:
        return webhook._replace(**HEALTHY)
    if webhook.worker is not None and wait is not None:  # it is busy, and not down
        return webhook
    if webhook.rests_until > project.now:  # tries that were under way together are one failure
        return webhook._replace(error=error)
    failures = webhook.failures + 1
    is_down = webhook.worker is not None and failures >= DOWN_AFTER
    rest = backoff(failures - DOWN_AFTER + 1, LONGEST_REST) if is_down else 0
    paused = webhook.paused or result.status == _GONE
    return webhook._replace(failures=failures, error=error, rests_until=rest and project.now + rest, paused=paused)
