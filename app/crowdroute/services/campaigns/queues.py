"""The names of a project's queues, kept so that one without workers can be reported."""

from collections.abc import Iterable
from itertools import islice

import sqlalchemy as sa

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import queues, tasks
from crowdroute.services.project import Project
from crowdroute.services.state.setup import NO_QUEUE

MOST_REPORTED = 100

_NAMES = sa.select(queues.c.name).where(matches(queues, "project")).order_by(queues.c.name)
_FIRST_OFFERED = (
    sa.select(tasks.c.place)
    .where(tasks.c.queue == queues.c.name, tasks.c.project == queues.c.project, tasks.c.offer.is_not(None))
    .limit(constant(1))
)
_WITH_WORK = _NAMES.where(_FIRST_OFFERED.scalar_subquery().is_not(None))


def register(project: Project, names: Iterable[str]) -> None:
    if new := set(names) - {NO_QUEUE}:
        new -= set(project.tx.scalars(_NAMES, project=project.pk))
        project.tx.insert_many(queues, [{"project": project.pk, "name": name} for name in new])


def unstaffed(project: Project) -> list[str]:
    """The queues that have work, and no active worker to do it."""
    names = project.tx.scalars(_WITH_WORK, project=project.pk)
    return list(islice((name for name in names if name not in project.setup.staffed_queues), MOST_REPORTED))
