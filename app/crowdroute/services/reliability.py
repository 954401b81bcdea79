"""Reading workers: how reliable they are, how much they have done, and what they have earned."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from crowdroute.core.arrays import Floats
from crowdroute.db.sql import constant, matches, spanned
from crowdroute.db.tables import answers, workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.fields import Page, Paging, from_micros
from crowdroute.schemas.workers import Earnings, EarningsQuery, WorkerDetail, WorkerView
from crowdroute.services import beliefs, crowd, judging
from crowdroute.services.project import Project, page

RECENT = 2_000  # answers that a confusion matrix is counted from
LEAST_CELL = 0.05  # expected answers; smaller cells are left out of it

_RECENT = (
    sa.select(answers.c.task, answers.c.reply, answers.c.principal_set)
    .where(matches(answers, "worker"), spanned(answers), beliefs.COUNTED)
    .order_by(answers.c.number.desc())
    .limit(constant(RECENT))
)


def read(project: Project, id: str) -> WorkerDetail:
    setup = project.setup
    number = setup.worker(id).number
    [view] = _views(project, crowd.rows(project, [number]))
    errs_with = [setup.workers[other].id for other in setup.learned.errs_with(number)]
    return WorkerDetail(**dict(view), errs_with=errs_with, confusion=_confusion(project, number))


def search(project: Project, paging: Paging) -> Page[WorkerView]:
    rows, cursor = page(project.tx, _everyone(project), workers.c.number, paging)
    return Page(items=_views(project, rows), next_cursor=cursor)


def busiest(project: Project, offset: int, limit: int) -> list[WorkerView]:
    query = _everyone(project).order_by(workers.c.answers.desc(), workers.c.number).offset(offset).limit(limit)
    return _views(project, project.tx.all(query))


def earnings(project: Project, query: EarningsQuery) -> Page[Earnings]:
    found = _everyone(project)
    if (number := project.worker_named(query.worker)) is not None:
        found = found.where(workers.c.number == number)
    rows, cursor = page(project.tx, found, workers.c.number, query)
    items = [Earnings(worker=row.id, answers=row.answers, earned=from_micros(row.earned)) for row in rows]
    return Page(items=items, next_cursor=cursor)


def _everyone(project: Project) -> sa.Select[Row]:
    return sa.select(workers).where(workers.c.project == project.pk)


def _views(project: Project, rows: Sequence[Row]) -> list[WorkerView]:
    learned, records = project.setup.learned, judging.records(project, [row.number for row in rows])

    def view(row: Row) -> WorkerView:
        checked, former = float(learned.checked[row.number]), float(learned.former_accuracy[row.number])
        shown = {
            "cost": from_micros(row.cost),
            "earned": from_micros(row.earned),
            "owed": from_micros(row.earned - row.paid_out),
            "inherited_accuracy": row.inherited,
            "principal_set": project.setup.names(row.principal_set),
            "group": row.error_group,
            "queues": json.loads(row.queues),
            "suspended": row.suspension is not None,
            "accuracy": float(learned.accuracy[row.number]) if checked else None,
            "accuracy_interval": learned.interval(row.number) if checked else None,
            "former_accuracy": None if math.isnan(former) else former,
            "checked_answers": checked,
            "gold": records[row.number],
            "seconds_an_answer": math.expm1(row.log_seconds / row.timed) if row.timed else None,
        }
        return WorkerView(**row._asdict() | shown)

    return [view(row) for row in rows]


def _confusion(project: Project, worker: int) -> dict[str, dict[str, float]]:
    """An answer that stands alone is left out, since it would only agree with itself."""
    setup = project.setup
    recent = project.tx.all(_RECENT, worker=worker, **project.ledger.span())
    tasks = project.tasks_numbered({row.task for row in recent})
    columns: dict[str, Floats] = defaultdict(lambda: np.zeros(len(setup.labels)))
    for row in recent:
        task = tasks[row.task]
        if task.truth is not None or task.answers > 1:
            said = ("no", "yes")[row.reply] if row.principal_set else setup.labels[row.reply]
            columns[said] += beliefs.belief_of(setup, task)
    matrix: dict[str, dict[str, float]] = defaultdict(dict)
    for said, column in columns.items():
        for truth in np.flatnonzero(column >= LEAST_CELL):
            matrix[setup.labels[truth]][said] = round(float(column[truth]), 2)
    return matrix
