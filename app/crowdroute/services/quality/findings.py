"""What the last refit measured: the audited accuracy, and how far workers agree."""

import json
from itertools import zip_longest
from typing import Any

import numpy as np
import sqlalchemy as sa

from crowdroute.core import audit
from crowdroute.db.sql import matches
from crowdroute.db.tables import fits
from crowdroute.schemas.quality import AgreementReport, AuditReport, Estimate, LabelQuality
from crowdroute.services.project import Project
from crowdroute.services.quality import audits

_FINDINGS = sa.select(fits.c.findings).where(matches(fits, "project"))


def report(project: Project) -> AuditReport:
    setup = project.setup
    sample = audit.Sample(*(np.array(column) for column in _findings(project).get("audit", [[]] * 4)))
    return AuditReport(
        audited=setup.audited,
        rulings=len(sample.truth),
        pending=len(audits.pending(project)),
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
    alpha, by_label, answers = _findings(project).get("agreement", (None, [], 0))
    return AgreementReport(alpha=alpha, by_label=dict(zip_longest(labels, by_label)), answers=answers)


def _findings(project: Project) -> Any:
    fit = project.tx.first(_FINDINGS, project=project.pk)
    return json.loads(fit.findings) if fit else {}


def _view(estimate: audit.Estimate | None) -> Estimate | None:
    return None if estimate is None else Estimate(**estimate._asdict())
