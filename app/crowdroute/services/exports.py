"""Results and answers as rows, read a page at a time so that memory stays flat."""

from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import constant, spanned
from crowdroute.db.tables import SPAN, answers, tasks
from crowdroute.db.transaction import Row
from crowdroute.schemas.answers import AnswerQuery, AnswerView
from crowdroute.schemas.fields import Page, from_json, from_micros, to_json
from crowdroute.services import beliefs
from crowdroute.services.project import Project
from crowdroute.services.service import Service
from crowdroute.services.setup import Setup

PAGE = 1_000

RESULT_COLUMNS = ("task", "label", "confidence", "status", "reason", "decided_by", "answers")
ANSWER_COLUMNS = ("task", "worker", "label", "yes", "principal_set", "counted", "late", "paid", "created_at", "meta")

Rows = list[tuple[Any, ...]]
Reader = Callable[[Project, int], tuple[Rows, int]]  # the rows after a number, and the last number among them

_TASK_ID = sa.select(tasks.c.id).where(tasks.c.number == answers.c.task)
ANSWERS = sa.select(answers, _TASK_ID.scalar_subquery().label("task_id"))


def _after(query: sa.Select[Any], table: sa.Table) -> sa.Select[Any]:
    query = query.where(spanned(table))
    return query.order_by(table.c.number).limit(constant(PAGE))


_RESULTS = _after(Task.select(), tasks)
_REPLIES = _after(ANSWERS.where(answers.c.reply.is_not(None)), answers)
_CORRECTION = sa.select(answers.c.supersedes).where(spanned(answers), answers.c.supersedes.is_not(None))


def search_answers(project: Project, query: AnswerQuery) -> Page[AnswerView]:
    found = ANSWERS
    if query.task is not None:
        found = found.where(answers.c.task == project.task(query.task, "task").number)
    if (worker := project.worker_named(query.worker)) is not None:
        found = found.where(answers.c.worker == worker)
    rows, cursor = project.page(found, answers, query)
    return Page(items=[answer_view(project.setup, row) for row in rows], next_cursor=cursor)


def results(service: Service, project_id: str) -> AsyncIterator[Rows]:
    return _pages(service, project_id, _results)


async def standing_answers(service: Service, project_id: str) -> AsyncIterator[Rows]:
    """Every answer but skips and corrected slips, as they stood when the export began."""
    last = await service.read(project_id, lambda project: project.ledger.base + project.ledger.last_answer)
    async for rows in _pages(service, project_id, partial(_answers, last)):
        yield rows


async def _pages(service: Service, project_id: str, reader: Reader) -> AsyncIterator[Rows]:
    after = 0
    while True:
        rows, last = await service.read(project_id, lambda project, after=after: reader(project, after))  # type: ignore[misc]
        if last == after:
            return
        yield rows
        after = last


def _results(project: Project, after: int) -> tuple[Rows, int]:
    found = project.tx.records(Task, _RESULTS, **project.ledger.span(after))
    rows: Rows = []
    for task in found:
        label, confidence = beliefs.result_of(project.setup, task)
        rows.append(
            (task.id, project.setup.name(label), confidence, task.status, task.reason, task.truth_source, task.answers)
        )
    return rows, found[-1].number if found else after


def _answers(last: int, project: Project, after: int) -> tuple[Rows, int]:
    setup = project.setup
    found = [row for row in project.tx.all(_REPLIES, **project.ledger.span(after)) if row.number <= last]
    corrected_since = {number for (number,) in project.tx.tuples(_CORRECTION, **project.ledger.span(last))}
    rows = [
        (
            row.task_id,
            setup.workers[row.worker].id,
            *_said(setup, row),
            to_json(setup.names(row.principal_set)),
            bool(row.counted) and not row.void,
            bool(row.late),
            from_micros(row.price if row.paid else 0),
            datetime.fromtimestamp(row.created_at, UTC).isoformat(),
            row.meta,
        )
        for row in found
        if not row.superseded or row.number in corrected_since
    ]
    return rows, found[-1].number if found else after


def _said(setup: Setup, row: Row) -> tuple[str | None, bool | None]:
    """The answer's `label` and `yes`."""
    if row.reply is None:
        return None, None
    return (None, bool(row.reply)) if row.principal_set else (setup.labels[row.reply], None)


def answer_view(setup: Setup, row: Row) -> AnswerView:
    label, yes = _said(setup, row)
    return AnswerView(
        **row._asdict()
        | {
            "id": row.number % SPAN,
            "task": row.task_id,
            "worker": setup.workers[row.worker].id,
            "label": label,
            "yes": yes,
            "principal_set": setup.names(row.principal_set),
            "counted": row.counted and not row.void,
            "voided": row.void is not None,
            "skip": row.reply is None,
            "reason": row.skip_reason,
            "price": from_micros(row.price),
            "paid": from_micros(row.price if row.paid and not row.superseded else 0),
            "guidelines_version": row.guidelines,
            "meta": from_json(row.meta),
        }
    )
