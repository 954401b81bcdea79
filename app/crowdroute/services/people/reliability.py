"""Reading workers: how reliable they are, how much they have done, and what they have earned."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core.arrays import Ints, expit, logit
from crowdroute.db.tables import workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.fields import Page, Paging, from_micros
from crowdroute.schemas.workers import Earnings, EarningsQuery, TopicRecord, WorkerDetail, WorkerView
from crowdroute.services.people import crowd, participants
from crowdroute.services.people.portraits import Portrait
from crowdroute.services.people.roster import Roster
from crowdroute.services.project import Project, page
from crowdroute.services.quality import judging


class Standing(NamedTuple):
    worker: WorkerView
    is_known: bool  # enough of their answers have been checked for their accuracy to be shown
    is_doubtful: bool


def read(project: Project, id: str) -> WorkerDetail:
    setup = project.setup
    number = setup.worker(id).number
    [view] = _views(project, crowd.rows(project, [number]))
    errs_with = [setup.workers[other].id for other in setup.learned.errs_with(number)]
    return WorkerDetail(
        **dict(view),
        topics=topics(project, number),
        group_accuracy=setup.learned.group_accuracy(number),
        errs_with=errs_with,
        confusion=Portrait(project, number).confusion(),
    )


def topics(project: Project, worker: int) -> list[TopicRecord]:
    """Best first."""
    setup, records = project.setup, []
    for subject, at in setup.learning.subjects.items():
        shifts, checked = setup.learning.competence(at, len(setup.workers))
        accuracy = float(expit(logit(setup.learned.accuracy[worker]) + shifts[worker]))
        records.append(
            TopicRecord(topic=setup.learning.name_of(subject or ""), accuracy=accuracy, checked_answers=checked[worker])
        )
    return sorted(records, key=lambda record: -record.accuracy)


def search(project: Project, paging: Paging) -> Page[WorkerView]:
    rows, cursor = page(project.tx, _everyone(project), workers.c.number, paging)
    return Page(items=_views(project, rows), next_cursor=cursor)


def standings(project: Project, roster: Roster, numbers: Ints) -> list[Standing]:
    rows = {row.number: row for row in crowd.rows(project, numbers.tolist())}
    views = _views(project, [rows[number] for number in numbers.tolist()])
    return list(map(Standing, views, (~np.isnan(roster.accuracy[numbers])).tolist(), roster.doubtful[numbers].tolist()))


def earnings(project: Project, query: EarningsQuery) -> Page[Earnings]:
    found = _everyone(project)
    if (number := project.worker_named(query.worker)) is not None:
        found = found.where(workers.c.number == number)
    rows, cursor = page(project.tx, found, workers.c.number, query)
    items = [
        Earnings(
            worker=row.id,
            answers=row.answers,
            promised=row.link and participants.terms_of(project, row.link).promised,
            earned=from_micros(row.earned),
        )
        for row in rows
    ]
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
            "blind_spot": None if (spot := learned.blind_spots[row.number]) < 0 else project.setup.labels[spot],
            "checked_answers": checked,
            "gold": records[row.number],
            "seconds_an_answer": math.expm1(row.log_seconds / row.timed) if row.timed else None,
        }
        return WorkerView(**row._asdict() | shown)

    return [view(row) for row in rows]
