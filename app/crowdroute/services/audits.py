"""The random audit: only known labels can reveal an error that the whole crowd shares."""

import json
from typing import Any

import numpy as np
import sqlalchemy as sa

from crowdroute.core import audit
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import audits, contents, fits, tasks
from crowdroute.schemas.fields import from_json
from crowdroute.schemas.quality import (
    AgreementReport,
    AuditReport,
    AuditSample,
    AuditTask,
    Estimate,
    LabelQuality,
    SampleRequest,
)
from crowdroute.services.project import Project
from crowdroute.services.sweeps import STARTED

Draw = list[tuple[int, float]]  # task numbers with their sampling weights

_IN_PROJECT = sa.and_(audits.c.task > sa.bindparam("after"), audits.c.task < sa.bindparam("end"))

_LIVE = unindexed(tasks.c.status) != constant("cancelled")
_DRAWN = sa.select(audits.c.task).where(audits.c.task == tasks.c.number).scalar_subquery().is_not(None)
_POPULATION = sa.select(tasks.c.number, tasks.c.label).where(
    spanned(tasks), STARTED, _LIVE, tasks.c.answers > constant(0), tasks.c.truth.is_(None), ~_DRAWN
)
_ENTRIES = sa.select(audits.c.task, audits.c.ruled).where(among(audits.c.task, "tasks"))
_SAMPLE = (
    sa.select(audits.c.ruled)
    .join_from(audits, tasks, tasks.c.number == unindexed(audits.c.task))
    .where(_IN_PROJECT, _LIVE)
)
_COUNTS = _SAMPLE.add_columns(sa.func.count().label("tasks")).group_by(audits.c.ruled)
_PENDING = (
    _SAMPLE.add_columns(tasks.c.id, contents.c.data)
    .join_from(audits, contents, contents.c.task == unindexed(audits.c.task))
    .where(~audits.c.ruled)
    .order_by(audits.c.created_at, audits.c.position)
)
_FINDINGS = sa.select(fits.c.findings).where(matches(fits, "project"))


def draw(project: Project, request: SampleRequest) -> Draw:
    """Reads every answered task, so it is kept out of the transaction that `offer` writes in."""
    if counts(project)[1]:
        return []
    numbers, labels = np.array(project.tx.tuples(_POPULATION, **project.ledger.span()), dtype=np.int64).reshape(-1, 2).T
    chosen, weights = audit.draw(
        labels, request.size, request.balance, np.random.default_rng(project.rng.getrandbits(64))
    )
    return list(zip(numbers[chosen].tolist(), weights.tolist(), strict=True))


def offer(project: Project, drawn: Draw) -> AuditSample:
    """The tasks that await a ruling. A new draw is taken up only when there are none, so asking again is safe."""
    if not counts(project)[1]:
        taken = entries(project, [number for number, _ in drawn])
        fresh = [(position, *entry) for position, entry in enumerate(drawn) if entry[0] not in taken]
        project.tx.insert_many(audits, [_row(project, number, weight, False, at) for at, number, weight in fresh])
    pending = project.tx.all(_PENDING, **project.ledger.span())
    return AuditSample(tasks=[AuditTask(task=row.id, data=from_json(row.data)) for row in pending])


def entries(project: Project, numbers: list[int]) -> dict[int, bool]:
    """Those of the tasks that are in the sample, each with whether it has had its audit ruling."""
    return {number: bool(ruled) for number, ruled in project.tx.tuples(_ENTRIES, tasks=packed(numbers))}


def record(project: Project, ruled: dict[int, bool], sampled: dict[int, bool]) -> None:
    """A task that we did not draw is taken to come from a simple random sample of the user's own."""
    project.tx.update_many(audits, [{"task": number, "ruled": ruled[number]} for number in ruled.keys() & sampled])
    project.tx.insert_many(audits, [_row(project, number, 1.0, True, 0) for number in ruled.keys() - sampled])
    if ruled:
        project.note_change()


def counts(project: Project) -> tuple[int, int]:
    """The tasks of the sample that have been ruled on, and those that have not."""
    found = {bool(row.ruled): row.tasks for row in project.tx.all(_COUNTS, **project.ledger.span())}
    return found.get(True, 0), found.get(False, 0)


def report(project: Project) -> AuditReport:
    setup, (rulings, pending) = project.setup, counts(project)
    sample = audit.Sample(*(np.array(column) for column in _findings(project).get("audit", [[]] * 4)))
    return AuditReport(
        audited=setup.audited,
        rulings=rulings,
        pending=pending,
        accuracy=_view(sample.accuracy()),
        mean_confidence=np.average(sample.confidence, weights=sample.weight) if len(sample.weight) else None,
        accuracy_past_target=_view(sample.accuracy(sample.confidence > setup.settings.target_confidence)),
        labels={
            name: LabelQuality(precision=_view(sample.precision(label)), recall=_view(sample.recall(label)))
            for label, name in enumerate(setup.labels)
        },
    )


def agreement(project: Project) -> AgreementReport:
    labels = project.setup.labels
    alpha, by_label, answers = _findings(project).get("agreement", (None, [None] * len(labels), 0))
    return AgreementReport(alpha=alpha, by_label=dict(zip(labels, by_label, strict=True)), answers=answers)


def _findings(project: Project) -> Any:
    """What the last refit measured."""
    fit = project.tx.first(_FINDINGS, project=project.pk)
    return json.loads(fit.findings) if fit else {}


def _view(estimate: audit.Estimate | None) -> Estimate | None:
    return None if estimate is None else Estimate(**estimate._asdict())


def _row(project: Project, number: int, weight: float, ruled: bool, position: int) -> dict[str, Any]:
    return {"task": number, "weight": weight, "ruled": ruled, "position": position, "created_at": project.now}
