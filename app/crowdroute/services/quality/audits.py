"""The random audit: only known labels can reveal an error that the whole crowd shares."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core import audit
from crowdroute.db.conditions import STARTED, UNCANCELLED
from crowdroute.db.records import Ledger, Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import audits, contents, draws, tasks
from crowdroute.db.transaction import Row, Transaction
from crowdroute.schemas.fields import from_json, to_json
from crowdroute.schemas.quality import AuditSample, AuditTask, SampleRequest
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project


class Draw(NamedTuple):
    last_answer: int
    chances: list[float]
    tasks: list[tuple[int, int]]  # numbers, with their labels


_DRAWN = sa.select(audits.c.task).where(audits.c.task == tasks.c.number).scalar_subquery().is_not(None)
_POPULATION = sa.select(tasks.c.number, tasks.c.label).where(
    spanned(tasks), STARTED, UNCANCELLED, tasks.c.label.is_not(None), tasks.c.truth.is_(None), ~_DRAWN
)
_PREDICTED = sa.select(tasks.c.number, tasks.c.prediction).where(
    spanned(tasks),
    UNCANCELLED,
    tasks.c.prediction.is_not(None),
    tasks.c.answers == constant(0),
    tasks.c.truth.is_(None),
    ~_DRAWN,
)
_IN_PROJECT = sa.and_(audits.c.task > sa.bindparam("after"), audits.c.task < sa.bindparam("end"))
_SAMPLE = (
    sa.select(audits)
    .join_from(audits, tasks, tasks.c.number == unindexed(audits.c.task))
    .where(_IN_PROJECT, UNCANCELLED)
)
_ALL_COUNTED = _SAMPLE.where(audits.c.counted)
_COUNTED = _ALL_COUNTED.where(tasks.c.truth.is_not(None), tasks.c.answers > constant(0)).order_by(audits.c.task)
_UNCOUNTED = (
    _SAMPLE.add_columns(tasks.c.id, tasks.c.truth, contents.c.data)
    .join_from(audits, contents, contents.c.task == unindexed(audits.c.task))
    .where(~audits.c.counted)
    .order_by(audits.c.draw, audits.c.position)
)
_ENTRIES = sa.select(audits).where(among(audits.c.task, "tasks"))
_FORGET = audits.delete().where(among(audits.c.task, "tasks"))
_DRAWS = sa.select(draws).where(matches(draws, "project")).order_by(draws.c.number)
_DRAW_COUNT = sa.select(sa.func.count()).where(matches(draws, "project"))


def draw(project: Project, request: SampleRequest) -> Draw | None:
    """Reads every answered task, so it is kept out of the transaction that `offer` writes in."""
    if pending(project):
        return None
    found = project.tx.tuples(_POPULATION if request.of == "crowd" else _PREDICTED, **project.ledger.span())
    if request.of == "model":
        found = [(number, beliefs.from_bytes(prediction).argmax()) for number, prediction in found]
    population = np.array(found, dtype=np.int64).reshape(-1, 2)
    rng = project.noise()
    chosen, chances = audit.draw(population[:, 1], request.size, request.balance, rng)
    by_label = np.pad(
        chances, (0, len(project.setup.labels) - len(chances)), constant_values=1 / max(len(population), 1)
    )
    return Draw(project.ledger.last_answer, by_label.tolist(), population[chosen].tolist())


def offer(project: Project, drawn: Draw | None) -> AuditSample:
    """The tasks that await a ruling. A new draw is taken up only when there are none, so asking again is safe."""
    if drawn and drawn.tasks and not pending(project):
        taken = entries(project, [number for number, _ in drawn.tasks])
        new = [(number, label, at) for at, (number, label) in enumerate(drawn.tasks) if number not in taken]
        _add(project, drawn.last_answer, drawn.chances, new)
    return AuditSample(tasks=[AuditTask(task=row.id, data=from_json(row.data)) for row in pending(project)])


def drop_pending(project: Project) -> None:
    project.tx.run(_FORGET, tasks=packed(row.task for row in project.tx.all(_UNCOUNTED, **project.ledger.span())))


def entries(project: Project, numbers: list[int]) -> dict[int, Row]:
    """Those of the tasks that are in the sample."""
    return {row.task: row for row in project.tx.all(_ENTRIES, tasks=packed(numbers))}


def record(project: Project, ruled: list[Task], withdrawn: list[Row]) -> None:
    """Follow the rulings just saved. `ruled` are those marked as audits, which we need not have drawn."""
    sampled = entries(project, [task.number for task in ruled])
    if own := [(task.number, task.label or 0, None) for task in ruled if task.number not in sampled]:
        _add(project, project.ledger.last_answer, None, own)
    project.tx.run(_FORGET, tasks=packed(row.task for row in withdrawn if row.position is None))
    project.tx.update_many(audits, [{"task": row.task, "counted": False} for row in withdrawn])
    # A drawn task that was ruled on for another reason, such as review, counts only once the audit has reached its
    # place in the order. Sooner would fill a partial audit with hard tasks, and never would leave them out.
    uncounted = project.tx.all(_UNCOUNTED, **project.ledger.span())
    reached = takewhile(lambda row: row.truth is not None, uncounted)
    counted = {row.task for row in reached} | sampled.keys()
    project.tx.update_many(audits, [{"task": number, "counted": True} for number in counted])
    if own or counted or withdrawn:
        project.note_change()


def load_sample(tx: Transaction, ledger: Ledger) -> tuple[list[Row], list[Row]]:
    """The audited tasks that count, in order, and all the draws."""
    return tx.all(_COUNTED, **ledger.span()), tx.all(_DRAWS, project=ledger.pk)


def counted_tasks(tx: Transaction, ledger: Ledger) -> list[int]:
    """With answers or without."""
    return [row.task for row in tx.all(_ALL_COUNTED, **ledger.span())]


def pending(project: Project) -> list[Row]:
    return [row for row in project.tx.all(_UNCOUNTED, **project.ledger.span()) if row.truth is None]


def _add(
    project: Project, last_answer: int, chances: list[float] | None, new: Sequence[tuple[int, int, int | None]]
) -> None:
    number = project.tx.scalar(_DRAW_COUNT, project=project.pk)
    project.tx.insert(
        draws,
        project=project.pk,
        number=number,
        last_answer=last_answer,
        chances=to_json(chances),
        created_at=project.now,
    )
    rows = [
        {"task": task, "draw": number, "label": label, "position": at, "counted": at is None} for task, label, at in new
    ]
    project.tx.insert_many(audits, rows)
