"""Each task as Label Studio last had it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from crowdroute.db.records import Record, Task
from crowdroute.db.sql import among, constant, matches, packed
from crowdroute.db.tables import studio_tasks
from crowdroute.schemas.label_studio import RemoteTask
from crowdroute.services.project import Project

_STEERED_BY = ("status", "reason", "priority", "started")


@dataclass(slots=True)
class Twin(Record):
    task: int
    project: int
    remote: int | None  # Label Studio's number for it, until it is deleted there
    created_at: float  # which tells it from a later task that takes its number
    updated_at: float = 0
    voices: str = "{}"  # the annotation and the label that each worker's answer follows
    annotations: int = 0  # those that fill its overlap, which skips do not
    overlap: int = 1
    labeled: bool = False
    score: float | None = None  # that sets its place in the order
    stale: bool = True  # it may need steering

    def matches(self, remote: RemoteTask) -> bool:
        state = (remote.updated_at.timestamp(), remote.overlap, remote.is_labeled)
        return state == (self.updated_at, self.overlap, self.labeled)

    def orphan(self) -> None:
        self.remote, self.stale = None, True


Twin.map_to(studio_tasks)

_BY_REMOTE = Twin.select().where(matches(studio_tasks, "project"), among(studio_tasks.c.remote, "remotes"))
_BY_TASK = Twin.select().where(among(studio_tasks.c.task, "tasks"))
_BETWEEN = Twin.select().where(
    matches(studio_tasks, "project"), studio_tasks.c.remote.between(sa.bindparam("first"), sa.bindparam("last"))
)
_MARK = studio_tasks.update().where(among(studio_tasks.c.task, "tasks")).values(stale=constant(True))


def by_remote(project: Project, remotes: Iterable[int]) -> dict[int | None, Twin]:
    found = project.tx.records(Twin, _BY_REMOTE, project=project.pk, remotes=packed(remotes))
    return {twin.remote: twin for twin in found}


def by_task(project: Project, numbers: Iterable[int]) -> dict[int, Twin]:
    return {twin.task: twin for twin in project.tx.records(Twin, _BY_TASK, tasks=packed(numbers))}


def between(project: Project, first: int, last: int) -> list[Twin]:
    return project.tx.records(Twin, _BETWEEN, project=project.pk, first=first, last=last)


def mark_stale(project: Project, tasks: Sequence[Task]) -> None:
    """Those of them that have changed in a way that bears on Label Studio. Call it before they are saved."""
    if changed := [task.number for task in tasks if any(getattr(task, name) != task.was(name) for name in _STEERED_BY)]:
        project.tx.run(_MARK, tasks=packed(changed))
