"""Answers as the API shows them."""

import sqlalchemy as sa

from crowdroute.db.tables import SPAN, answers, tasks
from crowdroute.db.transaction import Row
from crowdroute.schemas.answers import AnswerQuery, AnswerView
from crowdroute.schemas.fields import Page, from_json, from_micros
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Setup

_TASK_ID = sa.select(tasks.c.id).where(tasks.c.number == answers.c.task)
ANSWERS = sa.select(answers, _TASK_ID.scalar_subquery().label("task_id"))


def search(project: Project, query: AnswerQuery) -> Page[AnswerView]:
    found = ANSWERS
    if query.task is not None:
        found = found.where(answers.c.task == project.task(query.task, "task").number)
    if (worker := project.worker_named(query.worker)) is not None:
        found = found.where(answers.c.worker == worker)
    rows, cursor = project.page(found, answers, query)
    return Page(items=[view(project.setup, row) for row in rows], next_cursor=cursor)


def said(setup: Setup, row: Row) -> tuple[str | None, bool | None]:
    """The answer's `label` and `yes`."""
    if row.reply is None:
        return None, None
    return (None, bool(row.reply)) if row.principal_set else (setup.labels[row.reply], None)


def view(setup: Setup, row: Row) -> AnswerView:
    label, yes = said(setup, row)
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
