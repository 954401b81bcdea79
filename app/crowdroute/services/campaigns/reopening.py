"""Labelling tasks afresh. Their earlier answers stay on record, and paid, but are no longer evidence."""

from functools import partial
from typing import Any

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, packed, spanned, unindexed
from crowdroute.db.tables import answers, assignments, tasks
from crowdroute.errors import Invalid
from crowdroute.schemas.tasks import Reopened, Reopening
from crowdroute.services.answering import beliefs, sweeps
from crowdroute.services.answering.settling import move, settle
from crowdroute.services.campaigns import forecasts
from crowdroute.services.campaigns.catalogue import matching
from crowdroute.services.project import Project
from crowdroute.services.service import Service

_STANDING = answers.update().where(among(answers.c.task, "tasks"), ~answers.c.superseded)
_SET_ASIDE = _STANDING.where(answers.c.reply.is_not(None)).values(counted=False, uncounted_reason="reopened")
_RELEASE = _STANDING.values(released=True)
_RELEASE_LEASES = (
    assignments.update()
    .where(among(assignments.c.task, "tasks"), unindexed(assignments.c.status) != constant("open"))
    .values(status="reopened")
)


async def reopen(service: Service, project_id: str, request: Reopening) -> Reopened:
    """In short transactions. If it is cut short, the same request takes the rest."""
    numbers, preview = await service.read(project_id, partial(_survey, request))
    if not request.dry_run:
        preview.tasks = 0
        for start in range(0, len(numbers), sweeps.BATCH):
            batch = numbers[start : start + sweeps.BATCH]
            preview.tasks += await service.write_batch(project_id, partial(_reopen, request, batch))
    return preview


def _survey(request: Reopening, project: Project) -> tuple[list[int], Reopened]:
    found = _matching(project, request).with_only_columns(tasks.c.number)
    if request.tasks is None:
        numbers = project.tx.scalars(found.where(spanned(tasks)), **project.ledger.span())
    else:
        named = packed(task.number for task in project.tasks_named(request.tasks, "tasks"))
        numbers = project.tx.scalars(found.where(among(tasks.c.number, "numbers")), numbers=named)
    numbers.sort()
    return numbers, Reopened(**dict(forecasts.afresh(project, numbers, request.same_workers)), tasks=len(numbers))


def _matching(project: Project, request: Reopening) -> sa.Select[Any]:
    if request.status == "cancelled" or request.decided_by:
        detail = "Only tasks that rest on their answers are reopened. Bring a task back, or withdraw its label, first."
        raise Invalid(detail, "decided_by" if request.decided_by else "status")
    undone = tasks.c.answers > 0
    if request.same_workers:  # who may have skipped it
        undone |= (tasks.c.replies > 0) & (unindexed(tasks.c.status) == constant("review"))
    found = matching(project, request).where(undone, tasks.c.truth.is_(None), ~tasks.c.erased)
    return found if request.status else found.where(unindexed(tasks.c.status).in_(map(constant, ("done", "review"))))


def _reopen(request: Reopening, numbers: list[int], project: Project) -> int:
    still = _matching(project, request).where(among(tasks.c.number, "numbers"))
    batch = project.tx.records(Task, still, numbers=packed(numbers))
    for statement in (_SET_ASIDE, _RELEASE, _RELEASE_LEASES) if request.same_workers else (_SET_ASIDE,):
        project.tx.run(statement, tasks=packed(task.number for task in batch))
    for task in batch:
        project.ledger.answers -= task.answers
        task.answers = task.waiting = 0
        task.finished_under = task.waits_until = None
        beliefs.outdate(project, task)
        move(project, task, "open")
    settle(project, batch, "reopen")
    return len(batch)
