"""Who has replied to some tasks, and who is left to ask. Nothing is read until it is needed, and then only once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import sqlalchemy as sa

from crowdroute.core.arrays import Flags
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, packed
from crowdroute.db.tables import answers
from crowdroute.services.beliefs import COUNTED
from crowdroute.services.project import Project

_BY_WORKER = (
    sa.select(
        answers.c.task,
        answers.c.worker,
        sa.func.count(sa.case((COUNTED, constant(1)))),
        sa.func.count() > sa.func.count(answers.c.reply),
    )
    .where(among(answers.c.task, "tasks"), ~answers.c.superseded)
    .group_by(answers.c.task, answers.c.worker)
)


class Replies:
    def __init__(self, project: Project, tasks: Sequence[Task]) -> None:
        self._project, self._tasks = project, tasks

    def heard(self, task: Task) -> list[int]:
        """The author of each answer that counts."""
        return [worker for worker, counted, _ in self._of(task) for _ in range(counted)]

    def unused(self, task: Task) -> Flags:
        """The workers of its queue who are not suspended, have not skipped it, and may answer it (again)."""
        setup = self._project.setup
        unused = setup.members(task.queue) & ~setup.suspended
        unused[[worker for worker, _, skipped in self._of(task) if skipped or not setup.repeatable[worker]]] = False
        return unused

    def _of(self, task: Task) -> list[tuple[int, int, bool]]:
        return self._by_task[task.number] if task.replies else []

    @cached_property
    def _by_task(self) -> dict[int, list[tuple[int, int, bool]]]:
        found, numbers = defaultdict(list), packed(task.number for task in self._tasks if task.replies)
        for task, worker, counted, skipped in self._project.tx.tuples(_BY_WORKER, tasks=numbers):
            found[task].append((worker, counted, skipped))
        return found
