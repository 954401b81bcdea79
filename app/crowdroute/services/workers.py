"""Uploading, changing and reading workers, and what they have earned."""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import among, matches, packed
from crowdroute.db.tables import workers
from crowdroute.db.transaction import Row
from crowdroute.errors import Invalid
from crowdroute.schemas.fields import Counts, Page, Paging, from_micros, to_json, to_micros
from crowdroute.schemas.workers import Earnings, EarningsQuery, WorkerChange, WorkerUpload, WorkerView
from crowdroute.services import sweeps
from crowdroute.services.project import Project, first_of_each, page
from crowdroute.services.setup import Setup, Worker

_BY_NUMBER = sa.select(workers).where(matches(workers, "project"), among(workers.c.number, "numbers"))
_ALL = sa.select(workers).where(matches(workers, "project"))

_AFFECT_TASKS = {"quality", "error_group", "principal_set", "repeatable", "queues"}


def upload(project: Project, items: Sequence[WorkerUpload]) -> Counts:
    known = {row.id: row for row in _rows(project, project.setup.known_workers(item.id for item in items))}
    new: list[dict[str, Any]] = []
    edits: list[dict[str, Any]] = []
    for index, item in first_of_each(items, "id"):
        if item.id in known:
            edits += _edits(project, known[item.id], item, index)
        else:
            values = _columns(project.setup, item, index)
            _check_quality(project.setup, values, index)
            identity = {"project": project.pk, "number": len(project.setup.workers) + len(new), "id": item.id}
            new.append(identity | values | {"answers": 0, "skips": 0, "earned": 0, "created_at": project.now})
    _save(project, new, edits)
    return Counts(created=len(new), updated=len(edits), unchanged=len(items) - len(new) - len(edits))


def change(project: Project, id: str, fields: WorkerChange) -> WorkerView:
    [row] = _rows(project, [project.setup.worker(id).number])
    _save(project, [], _edits(project, row, fields))
    return read(project, id)


def read(project: Project, id: str) -> WorkerView:
    [row] = _rows(project, [project.setup.worker(id).number])
    return _view(project.setup, row)


def search(project: Project, paging: Paging) -> Page[WorkerView]:
    rows, cursor = page(project.tx, sa.select(workers).where(workers.c.project == project.pk), workers.c.number, paging)
    return Page(items=[_view(project.setup, row) for row in rows], next_cursor=cursor)


def busiest(project: Project, offset: int, limit: int) -> list[WorkerView]:
    query = _ALL.order_by(workers.c.answers.desc(), workers.c.number).offset(offset).limit(limit)
    return [_view(project.setup, row) for row in project.tx.all(query, project=project.pk)]


def earnings(project: Project, query: EarningsQuery) -> Page[Earnings]:
    found = sa.select(workers).where(workers.c.project == project.pk)
    if (number := project.worker_named(query.worker)) is not None:
        found = found.where(workers.c.number == number)
    rows, cursor = page(project.tx, found, workers.c.number, query)
    items = [Earnings(worker=row.id, answers=row.answers, earned=from_micros(row.earned)) for row in rows]
    return Page(items=items, next_cursor=cursor)


def _rows(project: Project, numbers: list[int]) -> list[Row]:
    return project.tx.all(_BY_NUMBER, project=project.pk, numbers=packed(numbers))


def _columns(setup: Setup, fields: WorkerChange, *at: int) -> dict[str, Any]:
    positions = None
    if fields.principal_set is not None:
        positions = sorted(setup.position(name, *at, "principal_set", i) for i, name in enumerate(fields.principal_set))
        if len(positions) == len(setup.labels):
            raise Invalid(
                "A principal set must leave some label out, or the answer is always yes.", *at, "principal_set"
            )
    return {
        "cost": to_micros(fields.cost),
        "quality": fields.quality,
        "principal_set": to_json(positions),
        "error_group": fields.group,
        "repeatable": fields.repeatable,
        "queues": to_json(sorted(fields.queues)),
        "paused": fields.paused,
    }


def _check_quality(setup: Setup, values: dict[str, Any], *at: int) -> None:
    chance = 1 / (2 if values["principal_set"] else len(setup.labels))
    if values["quality"] is not None and values["quality"] <= chance:
        raise Invalid(f"`quality` must be above {chance:.3g}, which this worker would get by guessing.", *at, "quality")


def _edits(project: Project, stored: Row, fields: WorkerChange, *at: int) -> list[dict[str, Any]]:
    values = _columns(project.setup, fields, *at)
    given = {"error_group" if name == "group" else name for name in fields.model_fields_set}  # GROUP is taken in SQL
    edits = {name: new for name, new in values.items() if name in given and new != getattr(stored, name)}
    _check_quality(project.setup, stored._asdict() | edits, *at)
    return [{"project": project.pk, "number": stored.number, **edits}] if edits else []


def _save(project: Project, new: list[dict[str, Any]], edits: list[dict[str, Any]]) -> None:
    if not (new or edits):
        return
    project.tx.insert_many(workers, new)
    project.tx.update_many(workers, edits)
    crowd = dict(enumerate(project.setup.workers))
    for row in _rows(project, [each["number"] for each in new + edits]):
        crowd[row.number] = Worker.from_row(row)
    project.revise([crowd[number] for number in range(len(crowd))])
    edited = {name for edit in edits for name in edit}
    if edited & {"quality", "error_group"}:
        project.note_change()
        if not project.setup.learns:
            project.ledger.model_version += 1
    if edited & _AFFECT_TASKS:
        sweeps.request(project, "all")
    elif new:  # a task that had nobody left to ask may have someone now
        sweeps.request(project, "review")


def _view(setup: Setup, row: Row) -> WorkerView:
    checked = float(setup.learned.checked[row.number])
    return WorkerView(
        **row._asdict()
        | {
            "cost": from_micros(row.cost),
            "earned": from_micros(row.earned),
            "principal_set": setup.names(row.principal_set),
            "group": row.error_group,
            "queues": json.loads(row.queues),
            "accuracy": float(setup.learned.accuracy[row.number]) if checked else None,
            "checked_answers": checked,
        }
    )
