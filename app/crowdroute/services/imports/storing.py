"""Staging a checked file, accepting it, and applying it."""

import asyncio
import json
import time
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import imports, projects, staged
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, CrowdrouteError, NotFound, Unavailable
from crowdroute.schemas.fields import Page, Paging
from crowdroute.schemas.files import Import, ImportQuery
from crowdroute.services.answering import sweeps
from crowdroute.services.imports import spool
from crowdroute.services.imports.checking import same_project
from crowdroute.services.imports.steps import STEPS, Rows, Step
from crowdroute.services.project import Project, page
from crowdroute.services.service import Service

STRETCH_SECONDS = 0.5  # that batches may share a transaction. A third as long makes a large import a sixth slower
ABANDONED_SECONDS = 3600  # far longer than staging takes

_ONE = sa.select(imports).where(matches(imports, "project", "number"))
_LAST = sa.select(sa.func.max(imports.c.number)).where(matches(imports, "project"))
_STORING = (
    sa.select(imports)
    .where(matches(imports, "project"), imports.c.status == constant("storing"))
    .order_by(imports.c.number)
    .limit(constant(1))
)
_STALE = (imports.c.status == constant("staging"), imports.c.created_at < sa.bindparam("before"))
_STAGING = sa.select(imports.c.number).where(matches(imports, "project"), *_STALE)
_WITH_STALE = sa.select(projects.c.id).join(imports).where(projects.c.deleted_at.is_(None), *_STALE).distinct()
_NEXT = sa.select(staged).where(matches(staged, "project", "upload")).order_by(staged.c.number).limit(constant(1))
_DROP_ALL = staged.delete().where(matches(staged, "project", "upload"))
_DROP = _DROP_ALL.where(matches(staged, "number"))


async def accept(service: Service, project_id: str, query: ImportQuery, plan: spool.Plan, path: Path) -> int:
    """Returns the import's id, once nothing can keep it from being applied."""
    id = await service.write_batch(project_id, partial(_begin, query, plan))
    groups = spool.read(path)
    while group := await asyncio.to_thread(lambda: next(groups, None)):
        await service.write_batch(project_id, partial(_stage, plan, id, group))
    await service.write_batch(project_id, partial(_accept, plan, id))
    return id


async def finish(service: Service, project_id: str) -> None:
    """Apply every import that has been accepted."""

    def stretch(project: Project) -> bool:
        """A commit rewrites every page touched, so batches share one for as long as no worker is about."""
        end = time.monotonic() + STRETCH_SECONDS
        while (more := _step(project)) and not (project.ledger.leases or service.is_busy(project_id)):
            if time.monotonic() > end:
                break
        return more

    more = True
    while more:
        try:
            more = await service.write_batch(project_id, stretch)
        except Unavailable:
            raise
        except CrowdrouteError:
            more = await service.write(project_id, partial(_step, careful=True))


def dry_run(query: ImportQuery, plan: spool.Plan, now: float) -> Import:
    unchanged = plan.rows - plan.created - plan.updated
    state = {"id": None, "status": "checked", "progress": 0, "unchanged": unchanged, "created_at": now}
    return Import.model_validate(vars(plan) | {"kind": query.kind, "name": query.name} | state)


def read(project: Project, id: int) -> Import:
    row = project.tx.first(_ONE, project=project.pk, number=id)
    if row is None or row.status not in ("storing", "stored"):
        raise NotFound(f"This project has no import {id}.")
    return _view(project, row)


def search(project: Project, paging: Paging) -> Page[Import]:
    found = sa.select(imports).where(imports.c.project == project.pk, imports.c.status.like("stor%"))
    rows, cursor = page(project.tx, found, imports.c.number, paging)
    return Page(items=[_view(project, row) for row in rows], next_cursor=cursor)


def abandon(project: Project, before: float) -> None:
    """Drop the imports that began before then, and were never accepted."""
    for id in project.tx.scalars(_STAGING, project=project.pk, before=before):
        project.tx.run(_DROP_ALL, project=project.pk, upload=id)
        project.tx.update(imports, project=project.pk, number=id, status="abandoned", notes="[]")


async def prune(service: Service) -> None:
    before = service.clock() - ABANDONED_SECONDS
    for row in await service.query(lambda tx: tx.all(_WITH_STALE, before=before)):
        await service.write(row.id, partial(abandon, before=before))


def _begin(query: ImportQuery, plan: spool.Plan, project: Project) -> int:
    last = project.tx.scalar(_LAST, project=same_project(project, plan.project).pk)
    id: int = (last or 0) + 1
    row = {"kind": query.kind, "name": query.name, "status": "staging", "notes": json.dumps(plan.notes)}
    counts = dict.fromkeys(("created", "updated", "overtaken", "stored", "version"), 0)
    counts |= {"rows": plan.rows, "batches": plan.batches}
    project.tx.insert(imports, project=project.pk, number=id, created_at=project.now, **row, **counts)
    return id


def _stage(plan: spool.Plan, id: int, group: list[spool.Staged], project: Project) -> None:
    _still_staging(same_project(project, plan.project), id)
    project.tx.load(staged, spool.Staged._fields, group, project=project.pk, upload=id)


def _accept(plan: spool.Plan, id: int, project: Project) -> None:
    _still_staging(same_project(project, plan.project), id)
    project.tx.update(imports, project=project.pk, number=id, status="storing")
    project.ledger.importing += 1


def _still_staging(project: Project, id: int) -> None:
    if project.tx.all(_ONE, project=project.pk, number=id)[0].status != "staging":
        raise Conflict("The import was dropped, by an erasure or for taking too long. Nothing was stored.")


def _step(project: Project, careful: bool = False) -> bool:
    """Returns whether there is more to do. If `careful`, it leaves out the rows that would now be refused."""
    ledger = project.ledger
    job = project.tx.first(_STORING, project=project.pk) if ledger.importing else None
    if job is None:
        return False
    batch = project.tx.first(_NEXT, project=project.pk, upload=job.number)
    if batch is None:
        project.tx.update(imports, project=project.pk, number=job.number, status="stored")
        ledger.importing -= 1
        if job.version and not project.setup.learns:  # a refit would leave its beliefs alone
            sweeps.request(project, "all")
        return bool(ledger.importing)
    rows = spool.unpack(batch.rows)
    kept = [row for row in rows if _passes(project, batch.step, [row])] if careful else rows
    counts, own = STEPS[batch.step](project, kept), batch.step == job.kind
    project.tx.run(_DROP, project=project.pk, upload=job.number, number=batch.number)
    project.tx.update(
        imports,
        project=project.pk,
        number=job.number,
        stored=job.stored + 1,
        created=job.created + counts.created * own,
        updated=job.updated + counts.updated * own,
        overtaken=job.overtaken + len(rows) - len(kept),
        version=ledger.imported if batch.step == "answers" else job.version,
    )
    return True


def _passes(project: Project, step: Step, rows: Rows) -> bool:
    try:
        STEPS[step](project.rehearsal(), rows)
    except CrowdrouteError:
        return False
    return True


def _view(project: Project, row: Row) -> Import:
    learning = row.version and (project.ledger.published < row.version or project.ledger.sweep)
    status = "storing" if row.status == "storing" else "learning" if learning else "done"
    unchanged = 0 if status == "storing" else max(row.rows - row.created - row.updated - row.overtaken, 0)
    shown = {"id": row.number, "status": status, "unchanged": unchanged, "notes": json.loads(row.notes)}
    return Import(**row._asdict() | shown, progress=row.stored / row.batches if row.batches else 1)
