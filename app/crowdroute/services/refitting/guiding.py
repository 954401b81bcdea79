"""Giving tasks the model's prediction, and their place in the order: after a refit, and as they are added."""

import math
from collections.abc import Sequence
from itertools import compress

import sqlalchemy as sa

from crowdroute.core import overlap
from crowdroute.core.active.guide import Assessment
from crowdroute.db.records import Task
from crowdroute.db.tables import fits
from crowdroute.schemas.modelling import ModelReport
from crowdroute.schemas.quality import Estimate
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project
from crowdroute.services.refitting import material

SHUFFLED = 2**30  # ranks, where there is no model to give them

_FORGET = fits.update().where(fits.c.project == sa.bindparam("pk")).values(guide=None, version=sa.bindparam("changes"))


def is_guided(project: Project) -> bool:
    settings = project.setup.settings
    return settings.task_selection != "sequential" or material.is_wanted(settings, project.ledger)


def assess(project: Project, tasks: Sequence[Task]) -> None:
    """New or changed ones, by the model as it is. The caller settles them."""
    if not tasks:
        return
    guide, settings, places = project.setup.learning.guide, project.setup.settings, {}
    project.ledger.guided = True
    assessment = None
    if guide:
        found = material.items(project.tx, project.setup, guide.encoder.source, [task.number for task in tasks])
        readable, inputs = material.encode(guide.encoder, found)
        assessment = guide.assess(inputs, project.noise())
        places = {task.number: at for at, task in enumerate(compress(tasks, readable))}
    for task in tasks:
        # A task that it was trained on would get its own answers back. It waits for the refit.
        apply(project, task, assessment, None if task.answers else places.get(task.number))
        if task.answers:
            beliefs.revise(project, task)
    has_doubled = project.ledger.tasks > 2 * project.setup.learning.findings.get("tasks", 0)
    teaches = any(task.answers or task.truth is not None for task in tasks)
    if material.is_wanted(settings, project.ledger) and (len(places) < len(tasks) or has_doubled or teaches):
        project.note_change()


def apply(project: Project, task: Task, assessment: Assessment | None, at: int | None) -> None:
    """`at` is the task's place in the assessment, if it has one."""
    settings, rank = project.setup.settings, None
    task.prediction = task.cluster = None
    if assessment and at is not None:
        task.cluster = int(assessment.clusters[at])
        is_overruled = task.prior and project.setup.learning.findings.get("source") != "uploaded"
        if assessment.predictions is not None and not is_overruled:
            task.prediction = beliefs.to_bytes(assessment.predictions[at])
    if task.started:
        return
    if settings.criterion and assessment:
        task.explored = at is not None and bool(assessment.at_random[at])
        rank = None if at is None else int(assessment.ranks[at])
    else:
        task.explored = settings.task_selection != "sequential"
        rank = overlap.shuffled(task.position) % SHUFFLED if task.explored else None
    if rank != task.rank:
        task.rank, task.offer = rank, None


def forget(project: Project) -> None:
    """Drop the model until the next refit. The version keeps out a refit that is under way."""
    project.tx.run(_FORGET, pk=project.pk, changes=project.ledger.changes)
    project.ledger.refit_claimed_until = 0
    project.note_change()


def report(project: Project) -> ModelReport:
    learning = project.setup.learning
    audited = learning.audited_accuracy()
    return ModelReport(
        **learning.findings,
        audited_accuracy=audited and Estimate(**audited._asdict()),
        closes_above=None if math.isinf(learning.closes_above) else learning.closes_above,
    )
