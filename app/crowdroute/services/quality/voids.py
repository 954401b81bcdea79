"""Taking answers out of the evidence, and putting them back. What was paid for them stays paid."""

import sqlalchemy as sa

from crowdroute.db.conditions import COUNTED
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned
from crowdroute.db.tables import answers, tasks, voids
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, NotFound
from crowdroute.schemas.fields import Page, Paging
from crowdroute.schemas.quality import VoidRequest, VoidView
from crowdroute.services.answering import beliefs, sweeps
from crowdroute.services.answering.settling import settle
from crowdroute.services.project import Project, page
from crowdroute.services.state.setup import Worker

_ANSWER = sa.select(answers).where(matches(answers, "number"))
_OF_WORKER = sa.select(answers.c.number, answers.c.task, answers.c.counted).where(
    matches(answers, "worker"), spanned(answers), ~answers.c.superseded, answers.c.reply.is_not(None)
)
_STANDING = _OF_WORKER.where(answers.c.void.is_(None))
_VOIDED = _OF_WORKER.where(matches(answers, "void"))
_OF_PAIR = sa.select(answers.c.void).where(
    matches(answers, "task", "worker"), ~answers.c.superseded, answers.c.void.is_not(None)
)
_MARK = answers.update().where(among(answers.c.number, "numbers")).values(void=sa.bindparam("void"))
_COUNT = sa.select(sa.func.count()).where(answers.c.task == tasks.c.number, COUNTED).scalar_subquery()
_OUTDATE = (
    tasks.update()
    .where(among(tasks.c.number, "numbers"))
    .values(
        answers=_COUNT, passed=sa.null(), model_version=constant(beliefs.OUTDATED), rewritten=sa.bindparam("rewritten")
    )
)
_VOID = sa.select(voids).where(matches(voids, "project", "number"))
_IN_FORCE = (
    sa.select(voids).where(matches(voids, "project", "worker"), voids.c.undone_at.is_(None)).order_by(voids.c.number)
)
_LATEST = sa.select(voids).where(matches(voids, "project")).order_by(voids.c.number.desc()).limit(constant(1))


def void(project: Project, request: VoidRequest) -> VoidView:
    if request.worker is not None:
        worker = project.setup.worker(request.worker, "worker").number
        found = standing(project, worker)
    else:
        answer = _answer(project, request.answer or 0)
        worker, found = answer.worker, [] if answer.void else [answer]
    if not found and (same := [each for each in in_force(project, worker) if each.answer == request.answer]):
        return same[-1]  # a retry
    latest = project.tx.first(_LATEST, project=project.pk)
    record = project.tx.insert(
        voids,
        project=project.pk,
        number=latest.number + 1 if latest else 1,
        worker=worker,
        answer=request.answer,
        last_answer=project.ledger.last_answer,
        answers=len(found),
        reason=request.reason,
        created_at=project.now,
        undone_at=None,
    )
    _mark(project, found, record.number)
    return _view(project, record)


def undo(project: Project, id: int) -> VoidView:
    record = project.tx.first(_VOID, project=project.pk, number=id)
    if record is None:
        raise NotFound(f"This project has no void {id}.")
    record = record._replace(undone_at=record.undone_at or project.now)
    project.tx.update(voids, project=project.pk, number=id, undone_at=record.undone_at)
    freed = project.tx.all(_VOIDED, worker=record.worker, void=id, **project.ledger.span())
    for other in project.tx.all(_IN_FORCE, project=project.pk, worker=record.worker):
        covered = {row.number for row in freed if _covers(other, row.number - project.ledger.base)}
        project.tx.run(_MARK, numbers=packed(covered), void=other.number)
        freed = [row for row in freed if row.number not in covered]
    _mark(project, freed, None)
    return _view(project, record)


def lift(project: Project, task: Task, worker: Worker, reason: str) -> None:
    """Undo what took this worker's answer to this task out, if it had this reason."""
    for answer in project.tx.all(_OF_PAIR, task=task.number, worker=worker.number):
        if any(row.reason == reason for row in project.tx.all(_VOID, project=project.pk, number=answer.void)):
            undo(project, answer.void)


def standing(project: Project, worker: int) -> list[Row]:
    """The answers that voiding the worker would take."""
    return project.tx.all(_STANDING, worker=worker, **project.ledger.span())


def in_force(project: Project, worker: int) -> list[VoidView]:
    return [_view(project, row) for row in project.tx.all(_IN_FORCE, project=project.pk, worker=worker)]


def search(project: Project, paging: Paging) -> Page[VoidView]:
    rows, cursor = page(project.tx, sa.select(voids).where(voids.c.project == project.pk), voids.c.number, paging)
    return Page(items=[_view(project, row) for row in rows], next_cursor=cursor)


def _answer(project: Project, id: int) -> Row:
    answer = project.tx.first(_ANSWER, number=project.ledger.base + id)
    if answer is None:
        raise NotFound(f"This project has no answer {id}.", "answer")
    if answer.superseded or answer.reply is None:
        raise Conflict("This is a skip, or has been replaced by a later answer, so it is no evidence.", "answer")
    return answer


def _covers(void: Row, answer: int) -> bool:
    return bool(answer <= void.last_answer if void.answer is None else answer == void.answer)


def _mark(project: Project, found: list[Row], void: int | None) -> None:
    if not found:
        return
    ledger, affected = project.ledger, {row.task for row in found}
    project.note_change()
    project.tx.run(_MARK, numbers=packed(row.number for row in found), void=void)
    project.tx.run(_OUTDATE, numbers=packed(affected), rewritten=ledger.changes)
    ledger.answers += sum(row.counted for row in found) * (-1 if void else 1)
    if len(affected) <= sweeps.BATCH:
        settle(project, list(project.tasks_numbered(affected).values()), "void")
    else:
        sweeps.request(project, "all")


def _view(project: Project, row: Row) -> VoidView:
    return VoidView(**row._asdict() | {"id": row.number, "worker": project.setup.workers[row.worker].id})
