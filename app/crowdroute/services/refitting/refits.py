"""When a refit is due, and how it is published while answers keep arriving."""

import json
from collections import Counter
from functools import partial

import sqlalchemy as sa

from crowdroute.db.conditions import COUNTED
from crowdroute.db.records import Ledger, Task
from crowdroute.db.sql import among, constant, matches, packed, unindexed
from crowdroute.db.tables import answers, fits, projects
from crowdroute.db.transaction import Transaction
from crowdroute.services.answering import beliefs, sweeps
from crowdroute.services.answering.settling import settle
from crowdroute.services.project import Project
from crowdroute.services.refitting import guiding
from crowdroute.services.refitting.snapshots import Refit
from crowdroute.services.refitting.training import Guidance
from crowdroute.services.service import Service

# Refitting as the answers grow by a fraction keeps its cost an answer constant. A smaller one learns sooner.
GROWTH = 1.3
LEAST_GROWTH = 20
QUIET_SECONDS = 3
REST = 20  # times its own duration between other refits, which take 5% of a core, and keep a large project alert
EAGER_REST = 2  # the same where the model chooses the tasks, since a stale one chooses badly
CLAIM_SECONDS = 6  # that other replicas leave a refit to the one that began it, which renews that while it lives

_BEHIND = Ledger.select().where(
    projects.c.deleted_at.is_(None),
    sa.or_(
        projects.c.changes > projects.c.published, projects.c.sweep.is_not(None), projects.c.importing > constant(0)
    ),
)
_VERSION = sa.select(fits.c.version).where(matches(fits, "project"))
_DROP = fits.delete().where(matches(fits, "project"))
_MISSED = sa.select(answers.c.task).where(
    among(answers.c.task, "tasks"), unindexed(answers.c.number) > sa.bindparam("after"), COUNTED
)


def behind(tx: Transaction) -> list[Ledger]:
    """The projects that have a refit, a sweep or an import ahead of them."""
    return tx.records(Ledger, _BEHIND)


def has_grown(ledger: Ledger) -> bool:
    return ledger.changes >= ledger.published * GROWTH + LEAST_GROWTH


def is_far_behind(ledger: Ledger) -> bool:
    """Whether the answers have doubled since the last refit, so that one is due."""
    return ledger.changes >= 2 * (ledger.published + LEAST_GROWTH)


def is_due(ledger: Ledger, now: float) -> bool:
    ripe = now >= ledger.changed_at + QUIET_SECONDS or ledger.changes >= ledger.published + LEAST_GROWTH
    rested = now >= ledger.refit_rests_until
    return (
        ledger.changes > ledger.published
        and not ledger.importing
        and now >= ledger.refit_claimed_until
        and (has_grown(ledger) or ledger.is_digesting or (ripe and rested))
    )


def claim(project: Project) -> bool:
    due = is_due(project.ledger, project.now)
    if due:
        project.ledger.refit_claimed_until = project.now + CLAIM_SECONDS
    return due


def renew(project: Project) -> None:
    if project.ledger.refit_claimed_until:
        project.ledger.refit_claimed_until = project.now + CLAIM_SECONDS


async def publish(service: Service, project_id: str, refit: Refit, began: float) -> None:
    """Gives way, at any point, to a newer model."""
    model_version = await service.write_batch(project_id, partial(_install, refit))
    after = None if model_version is None else 0
    while after is not None:
        after = await service.write_batch(project_id, partial(_publish_batch, refit, model_version, began, after))


def _install(refit: Refit, project: Project) -> int | None:
    """Returns the model version to publish under, unless a newer refit, other labels or a new project are in place."""
    stored, guidance = project.tx.first(_VERSION, project=project.pk), refit.guidance
    is_overtaken = stored and stored.version > refit.version
    if is_overtaken or (refit.project, refit.turns) != (project.pk, project.setup.guidelines.turns):
        return None
    if not stored or stored.version < refit.version:
        project.tx.run(_DROP, project=project.pk)
        project.tx.insert(
            fits,
            project=project.pk,
            version=refit.version,
            audited_tasks=refit.audited_tasks,
            findings=refit.findings,
            parameters=refit.parameters,
            guide_findings=guidance and json.dumps(guidance.findings),
            guide=guidance and guidance.guide and guidance.guide.to_bytes(),
            competence=refit.competence,
            created_at=project.now,
        )
        project.revise()
        project.ledger.guided |= guidance is not None
        project.ledger.model_version += project.setup.learns
    return project.ledger.model_version


def _publish_batch(refit: Refit, model_version: int | None, began: float, after: int, project: Project) -> int | None:
    """Returns where to go on from. A declared project's evidence stays as it is, and only its priors may change."""
    ledger = project.ledger
    if (project.pk, ledger.model_version) != (refit.project, model_version):
        return None
    guides = project.setup.settings.task_selection != "sequential" or refit.guidance is not None
    if guides or ledger.guided:
        batch = _guide_batch(project, refit, after)
    else:
        batch = sweeps.started_tasks(project, after) if project.setup.learns else []
    numbers = [task.number for task in batch]
    missed = Counter(project.tx.scalars(_MISSED, tasks=packed(numbers), after=refit.last_answer))
    histories = beliefs.histories(project, missed)
    for task, at in zip(batch, refit.tasks.searchsorted(numbers).tolist(), strict=True):
        if not project.setup.learns:
            beliefs.revise(project, task)
        elif at < len(refit.tasks) and refit.tasks[at] == task.number and task.rewritten <= refit.version:
            beliefs.store(project, task, refit.evidence[at], histories[task.number], missed[task.number])
    settle(project, batch, "refit")  # which rebuilds the others from their answers
    if len(batch) == sweeps.BATCH:
        return batch[-1].number
    ledger.published = max(ledger.published, refit.version)
    ledger.guided = guides
    rest = EAGER_REST if project.setup.settings.criterion else REST
    ledger.refit_claimed_until, ledger.refit_rests_until = 0, project.now + rest * (project.now - began)
    return None


def _guide_batch(project: Project, refit: Refit, after: int) -> list[Task]:
    """Every task, since each has a prediction and a rank. Those that came after the snapshot are assessed afresh."""
    batch, guidance = sweeps.all_tasks(project, after), refit.guidance or Guidance(None, {})
    for task, at in zip(batch, guidance.tasks.searchsorted([task.number for task in batch]).tolist(), strict=True):
        is_assessed = at < len(guidance.tasks) and guidance.tasks[at] == task.number
        guiding.apply(project, task, guidance.assessment, at if is_assessed else None)
    guiding.assess(project, [task for task in batch if task.number > refit.last_task])
    return batch
