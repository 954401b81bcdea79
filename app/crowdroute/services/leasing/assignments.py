"""Showing assignments, and what can be done with one short of answering it."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from crowdroute.core.policies import POLICIES
from crowdroute.db.records import Task
from crowdroute.db.sql import constant
from crowdroute.db.tables import assignments
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, Forbidden
from crowdroute.schemas.assignments import Assignment, AssignmentQuery, Extension, Rival, Why
from crowdroute.schemas.fields import Page, from_micros
from crowdroute.services.leasing import comparisons, leases
from crowdroute.services.leasing.questions import question
from crowdroute.services.project import Project

_CAUSES = {
    "exploring": "might be the best, and was asked so that we find out.",
    "spread": "was not the first by merit, and was chosen to spread the work or to keep within a cap.",
    "loss": "was worth the price, where the policy's first choice was not.",
}


def read(project: Project, id: str) -> Assignment:
    return explained(project, [leases.find(project, id)])[0]


def search(project: Project, query: AssignmentQuery) -> Page[Assignment]:
    found = sa.select(assignments)
    if query.status != "any":
        found = found.where(assignments.c.status == constant(query.status))
    if (worker := project.worker_named(query.worker)) is not None:
        found = found.where(assignments.c.worker == worker)
    if query.task is not None:
        if not project.caller.is_staff:
            raise Forbidden("A worker's token cannot name tasks.", "task")
        found = found.where(assignments.c.task == project.task(query.task, "task").number)
    rows, cursor = project.page(found, assignments, query)
    return Page(items=explained(project, rows), next_cursor=cursor)


def extend(project: Project, id: str, extension: Extension) -> Assignment:
    lease = leases.find(project, id)
    usual = project.setup.settings.lease_seconds
    seconds = extension.seconds or usual
    if seconds > usual and not project.caller.is_staff:
        raise Forbidden(f"A worker's token may extend a lease by at most {usual:g} seconds.", "seconds")
    if not project.setup.active[lease.worker] and not project.caller.is_staff:
        raise Forbidden("A paused or suspended worker cannot extend a lease.")
    if lease.status != "open":
        raise Conflict(f"Only an open assignment can be extended, and this one is {lease.status}.")
    leases.prolong(project, lease, max(lease.expires_at, project.now + seconds))
    return read(project, id)


def hand_back(project: Project, id: str) -> Assignment:
    lease = leases.find(project, id)
    if lease.status in ("answered", "skipped"):
        raise Conflict(f"This assignment was already {lease.status}.")
    if lease.status == "open":
        leases.release(project, [lease], "returned")
    return read(project, id)


def views(project: Project, rows: Sequence[Row], tasks: Sequence[Task]) -> list[Assignment]:
    ids = {task.number: task.id for task in tasks}
    data, asked = project.data(ids), attrgetter("guidelines", "principal_set", "swapped")
    questions = {key: question(project.guidelines(key[0]), *key[1:]) for key in set(map(asked, rows))}
    is_staff = project.caller.is_staff
    return [
        Assignment(
            id=leases.public_id(row),
            task=ids[row.task] if is_staff else None,
            worker=project.setup.workers[row.worker].id,
            status=row.status,
            data=comparisons.shown(project, row, data[row.task]) if is_staff or row.status == "open" else None,
            question=questions[asked(row)],
            price=from_micros(row.price),
            expires_at=row.expires_at,
            swapped=bool(is_staff and row.swapped) or None,
        )
        for row in rows
    ]


def erasable(project: Project, id: str) -> dict[str, Any]:
    """An assignment's `worker` and `data`."""
    lease = leases.find(project, id)
    data = comparisons.shown(project, lease, project.data([lease.task])[lease.task])
    return {"worker": project.setup.workers[lease.worker].id, "data": data}


def explained(project: Project, rows: Sequence[Row]) -> list[Assignment]:
    shown = views(project, rows, list(project.tasks_numbered({row.task for row in rows}).values()))
    if project.caller.is_staff:
        for assignment, row in zip(shown, rows, strict=True):
            assignment.why = _why(project, assignment, json.loads(row.why))
    return shown


def _why(project: Project, assignment: Assignment, facts: dict[str, Any]) -> Why:
    if facts["mode"] == "gold":
        summary = f"A golden task, to test {assignment.worker!r}."
    elif facts["mode"] == "push":
        summary = f"Of {facts['considered']} worker(s) who could be asked, {assignment.worker!r} " + _merit(
            assignment, facts
        )
    else:
        summary = (
            f"{assignment.worker!r} asked for work. Of {facts['considered']} task(s) compared by priority, then "
            f"progress, then gain, this {'started' if facts['started'] else 'fresh'} one of priority "
            f"{facts['priority']} ranked high enough to be given."
        )
    if "checks" in facts:
        summary += f" The task was held open to check the answer of {project.setup.workers[facts['checks']].id!r}."
    rivals = [
        Rival(worker=project.setup.workers[number].id, gain=gain, cost=from_micros(cost))
        for number, gain, cost in facts.get("runners_up", ())
    ]
    return Why(**facts | {"summary": summary, "runners_up": rivals})


def _merit(assignment: Assignment, facts: dict[str, Any]) -> str:
    if "cause" in facts:
        return _CAUSES[facts["cause"]]
    free = not assignment.price and facts["policy"] in ("ibag", "lookahead")
    return f"offered {'the most gain among those who are free' if free else POLICIES[facts['policy']].rule}."
