"""Writing events to the outbox, in the transaction that causes them."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from crowdroute.db.records import Task
from crowdroute.db.tables import deliveries
from crowdroute.db.transaction import Row
from crowdroute.schemas.fields import from_micros, to_json
from crowdroute.schemas.webhooks import EventType
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project

LOW = 0.9  # of the budget is spent

_OF_STATUS: dict[str, EventType] = {"done": "task.done", "open": "task.reopened", "review": "task.review"}


def of_tasks(project: Project, changed: Sequence[Task]) -> None:
    """Each has a new result."""
    listeners, rows = project.setup.wiring.listeners, []
    for task in changed if listeners else ():
        if (type := _OF_STATUS.get(task.status)) and type in listeners:
            state = beliefs.state_of(project.setup, task)
            del state["belief"]  # with many labels, it would be most of the log
            rows += _rows(project, listeners[type], type, state)
    project.tx.insert_many(deliveries, rows)


def of_lease(project: Project, lease: Row) -> None:
    _emit(project, "assignment.created", {}, assignment=lease.number)


def of_suspension(project: Project, worker: int, suspension: str) -> None:
    _emit(project, "worker.suspended", {"suspension": suspension}, worker=worker)


def milestones(project: Project) -> list[EventType] | None:
    """Those that hold now, if anyone is listening."""
    if not project.setup.wiring.listeners:
        return None
    ledger, budget = project.ledger, project.ledger.budget
    holds: dict[EventType, bool] = {
        "budget.low": budget is not None and ledger.spent >= LOW * budget,
        "budget.spent": budget is not None and budget - ledger.spent < project.setup.least_price,
        "project.finished": bool(ledger.tasks) and not (ledger.open or ledger.importing),
    }
    return [type for type in holds if holds[type]]


def of_milestones(project: Project, before: list[EventType]) -> None:
    ledger = project.ledger
    for type in milestones(project) or ():
        if type not in before:
            counts = {name: getattr(ledger, name) for name in ("tasks", "open", "done", "review", "answers")}
            money = {"spent": from_micros(ledger.spent), "budget": ledger.budget and from_micros(ledger.budget)}
            _emit(project, type, counts | money)


def send(project: Project, webhook: int, type: str, assignment: int | None = None) -> Row:
    """To one webhook, whatever it listens to."""
    [row] = _rows(project, [webhook], type, {}, assignment=assignment)
    return project.tx.insert(deliveries, **row, tried_at=None, reply_status=None, error=None)


def _emit(project: Project, type: EventType, data: dict[str, Any], **about: int) -> None:
    if listening := project.setup.wiring.listeners.get(type):
        project.tx.insert_many(deliveries, _rows(project, listening, type, data, **about))


def _rows(
    project: Project,
    webhooks: Iterable[int],
    type: str,
    data: dict[str, Any],
    worker: int | None = None,
    assignment: int | None = None,
) -> list[dict[str, Any]]:
    shared = {"project": project.pk, "type": type, "data": to_json(data), "worker": worker, "assignment": assignment}
    shared |= {"status": "pending", "attempts": 0, "due_at": project.now, "created_at": project.now}
    return [
        shared | {"number": project.ledger.next_delivery(), "webhook": webhook, "nonce": secrets.token_hex(12)}
        for webhook in webhooks
    ]
