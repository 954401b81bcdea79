"""Uploading and changing workers."""

from collections.abc import Sequence
from typing import Any

from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, Invalid
from crowdroute.schemas.fields import Counts, to_json, to_micros
from crowdroute.schemas.workers import WorkerChange, WorkerDetail, WorkerUpload
from crowdroute.services.people import crowd, reliability
from crowdroute.services.project import Project, first_of_each
from crowdroute.services.state.setup import Setup

_COLUMN_OF = {"group": "error_group", "suspended": "suspension"}
_NO_RECORD = (
    {"watched": True, "gone": False}
    | dict.fromkeys(("answers", "skips", "earned", "timed", "log_seconds", "gold_leases", "judged_after"), 0)
    | dict.fromkeys(("answered_at", "day_answers", "lapsed_at", "imported", "paid_out", "paid_out_answers"), 0)
)


def upload(project: Project, items: Sequence[WorkerUpload], link: int | None = None) -> Counts:
    known = {row.id: row for row in crowd.rows(project, project.setup.known_workers(item.id for item in items))}
    new: list[dict[str, Any]] = []
    edits: dict[int, dict[str, Any]] = {}
    for index, item in first_of_each(items, "id"):
        if item.id in known:
            edits |= _edits(project, known[item.id], item, index)
        else:
            values = _columns(project.setup, item, index)
            _check_quality(project.setup, values, index)
            identity = {"project": project.pk, "number": len(project.setup.workers) + len(new), "id": item.id}
            new.append(identity | values | _NO_RECORD | {"link": link, "created_at": project.now})
    crowd.save(project, new, edits)
    return Counts(created=len(new), updated=len(edits), unchanged=len(items) - len(new) - len(edits))


def change(project: Project, id: str, fields: WorkerChange) -> WorkerDetail:
    [row] = crowd.rows(project, [project.setup.worker(id).number])
    crowd.edit(project, _edits(project, row, fields))
    return reliability.read(project, id)


def _columns(setup: Setup, fields: WorkerChange, *at: int) -> dict[str, Any]:
    positions = None
    if fields.principal_set is not None:
        positions = sorted(setup.position(name, *at, "principal_set", i) for i, name in enumerate(fields.principal_set))
        if len(positions) == len(setup.labels):
            detail = "A principal set must leave some label out, or the answer is always yes."
            raise Invalid(detail, *at, "principal_set")
    return {
        "cost": to_micros(fields.cost),
        "quality": fields.quality,
        "principal_set": to_json(positions),
        "error_group": fields.group,
        "repeatable": fields.repeatable,
        "last_resort": fields.last_resort,
        "queues": to_json(sorted(fields.queues)),
        "max_leases": fields.max_leases,
        "max_daily_answers": fields.max_daily_answers,
        "paused": fields.paused,
        "suspension": "by_admin" if fields.suspended else None,
    }


def _check_quality(setup: Setup, values: dict[str, Any], *at: int) -> None:
    chance = 1 / (2 if values["principal_set"] else len(setup.labels))
    if values["quality"] is not None and values["quality"] <= chance:
        raise Invalid(f"`quality` must be above {chance:.3g}, which this worker would get by guessing.", *at, "quality")


def _edits(project: Project, stored: Row, fields: WorkerChange, *at: int) -> crowd.Edits:
    given = {_COLUMN_OF.get(name, name) for name in fields.model_fields_set}
    if fields.suspended and stored.suspension:  # it keeps its first reason
        given.remove("suspension")
    values = _columns(project.setup, fields, *at)
    edits = {name: new for name, new in values.items() if name in given and new != getattr(stored, name)}
    _check_quality(project.setup, stored._asdict() | edits, *at)
    if stored.link is not None and edits.keys() & {"cost", "max_leases"}:
        raise Conflict("A participant was promised their terms when they joined, and those cannot change.", *at)
    if "quality" in edits:  # the later word stands
        edits["inherited"] = None
    if edits.get("suspension", "") is None:  # reinstated: judged afresh, and watched like a newcomer
        edits |= {"judged_after": project.ledger.base + project.ledger.last_answer, "watched": True}
    return {stored.number: edits} if edits else {}
