"""Forgetting: who a worker was, what a task showed, or a whole project."""

import asyncio
import secrets
from collections.abc import Collection
from functools import partial

import sqlalchemy as sa

from crowdroute.db import holdings
from crowdroute.db.sql import among, constant, matches, packed, spanned
from crowdroute.db.tables import answers, contents, credentials, participants, projects, voids
from crowdroute.errors import Conflict
from crowdroute.files.sheet import some
from crowdroute.schemas.fields import from_micros
from crowdroute.schemas.files import Erasure, ErasureRequest
from crowdroute.services.answering.settling import settle
from crowdroute.services.imports import storing
from crowdroute.services.inbound import quarantine
from crowdroute.services.leasing import leases
from crowdroute.services.outbound import webhooks
from crowdroute.services.people import crowd, payouts
from crowdroute.services.project import Project
from crowdroute.services.refitting import guiding
from crowdroute.services.service import Service

_PURGING = " purge"  # a key to write under that no project can have

_WORDS = (
    answers.update()
    .where(sa.or_(answers.c.meta.is_not(None), answers.c.skip_reason.is_not(None)))
    .values(meta=sa.null(), skip_reason=sa.null())
)
_WORDS_OF_WORKERS = _WORDS.where(among(answers.c.worker, "workers"), spanned(answers))
_WORDS_ON_TASKS = _WORDS.where(among(answers.c.task, "tasks"))
_CONTENT = contents.update().where(among(contents.c.task, "tasks")).values(data=None, meta=None, features=None)
_REASONS = (
    voids.update().where(voids.c.project == sa.bindparam("pk"), among(voids.c.worker, "workers")).values(reason=None)
)
_TOKENS = (
    credentials.update()
    .where(credentials.c.project == sa.bindparam("pk"), among(credentials.c.worker, "workers"))
    .values(name=None, revoked_at=sa.func.coalesce(credentials.c.revoked_at, sa.bindparam("now")))
)
_SUBMISSIONS = (
    participants.update()
    .where(participants.c.project == sa.bindparam("pk"), among(participants.c.worker, "workers"))
    .values(submission=None)
)
_WAYS_IN = [table.delete().where(matches(table, "project")) for table in holdings.WAYS_IN]
_DELETED = sa.select(projects.c.pk).where(projects.c.deleted_at <= sa.bindparam("now")).limit(constant(100))


def erase(project: Project, request: ErasureRequest) -> Erasure:
    """Answers and money stay on record, so that labels and totals do not change."""
    if project.ledger.importing:
        raise Conflict("An import is being stored, and could bring back what is erased. Try again once it is done.")
    numbers = {project.setup.worker(id, "workers", at).number for at, id in enumerate(request.workers)}
    tasks = project.tasks_named(request.tasks, "tasks")
    if not request.force:
        _refuse_if_owed(project, numbers)

    for statement in (_CONTENT, _WORDS_ON_TASKS):
        project.tx.run(statement, tasks=packed(task.number for task in tasks))
    for task in tasks:
        task.erased, task.topic = True, None
    if tasks and guiding.is_guided(project):  # whose vocabulary and anchors come from the content
        guiding.forget(project)
        project.revise()
    leases.cancel(project, tasks)
    settle(project, tasks, "edit")

    aliases = {project.setup.workers[number]: f"erased-{secrets.token_hex(6)}" for number in numbers}
    for statement in (_WORDS_OF_WORKERS, _REASONS, _TOKENS, _SUBMISSIONS):
        project.tx.run(statement, workers=packed(numbers), pk=project.pk, now=project.now, **project.ledger.span())
    crowd.edit(project, {worker.number: {"id": alias, "suspension": "erased"} for worker, alias in aliases.items()})
    webhooks.delete_endpoints(project, numbers)
    quarantine.erase(project, request.tasks, request.workers)
    storing.abandon(project, before=float("inf"))
    return Erasure(workers={worker.id: alias for worker, alias in aliases.items()}, tasks=len(tasks))


def delete(project: Project, force: bool) -> None:
    """It is gone at once, and its id is free. `purge` then clears its rows away."""
    if not force:
        _refuse_if_owed(project, range(len(project.setup.workers)))
    project.ledger.id = f" deleted {project.pk}"
    project.tx.update(projects, pk=project.pk, id=project.ledger.id, deleted_at=project.now)
    for statement in _WAYS_IN:
        project.tx.run(statement, project=project.pk)


async def purge(service: Service) -> None:
    """In short transactions, so that other projects' work goes on."""
    now = service.clock()
    for pk in await service.query(lambda tx: tx.scalars(_DELETED, now=now)):
        while await service.transact(_PURGING, partial(holdings.purge, pk=pk, now=now)):
            pass
        await scrub(service)


async def scrub(service: Service) -> None:
    await asyncio.to_thread(service.database.backend.scrub)


def _refuse_if_owed(project: Project, numbers: Collection[int]) -> None:
    if owed := {number: amount for number, amount in payouts.owed(project).items() if number in numbers}:
        ids, total = some([project.setup.workers[number].id for number in owed]), from_micros(sum(owed.values()))
        raise Conflict(
            f"No payout has covered {total:,} earned by {ids}. Make one without rounding, or pass --force (`force`)."
        )
