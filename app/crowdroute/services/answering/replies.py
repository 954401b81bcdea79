"""Who has replied to some tasks, and who is left to ask. Nothing is read until it is needed, and then only once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core.arrays import Flags
from crowdroute.db.conditions import COUNTED
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, packed
from crowdroute.db.tables import answers
from crowdroute.services.project import Project

_BY_WORKER = (
    sa.select(
        answers.c.task,
        answers.c.worker,
        sa.func.count(sa.case((COUNTED, constant(1)))),
        sa.func.count() > sa.func.count(answers.c.reply),
        sa.func.max(sa.case((COUNTED, answers.c.reply))),
    )
    .where(among(answers.c.task, "tasks"), ~answers.c.superseded, ~answers.c.released)
    .group_by(answers.c.task, answers.c.worker)
)


class _Said(NamedTuple):
    """By one worker, about one task."""

    worker: int
    counted: int
    skipped: bool
    reply: int | None


class Replies:
    def __init__(self, project: Project, tasks: Sequence[Task]) -> None:
        self._project, self._tasks = project, tasks

    def heard(self, task: Task) -> list[int]:
        """The author of each answer that counts."""
        return [each.worker for each in self._of(task) for _ in range(each.counted)]

    def unused(self, task: Task) -> Flags:
        """The workers of its queue who are not suspended, have not skipped it, and may answer it (again)."""
        setup = self._project.setup
        unused = setup.members(task.queue) & ~setup.suspended
        unused[[each.worker for each in self._of(task) if each.skipped or not setup.repeatable[each.worker]]] = False
        return unused

    def askable(self, task: Task) -> Flags:
        """The unused whose turn it is. A last resort's comes when nobody else is left, or with the task's last slot.

        Only a task that nobody has tried waits for the paused, or one wrong key would send the expert everything.
        """
        setup, unused = self._project.setup, self.unused(task)
        if not (setup.has_last_resort and (experts := unused & setup.last_resort).any()):
            return unused
        others, taken = unused & ~experts & ~self._echoes(task), task.answers + len(task.leased_to)
        may_come = (
            setup.is_recruiting or (others & (setup.active if task.replies else setup.active | ~setup.joined)).any()
        )
        return others if may_come and taken < max(setup.settings.max_answers - 1, 1) else experts

    def _echoes(self, task: Task) -> Flags:
        """The groups of which two have agreed. A third adds little, unless they are known to err apart."""
        setup, by_group = self._project.setup, defaultdict(list)
        for each in self._of(task):
            if each.counted and setup.model.is_grouped(each.worker) and not setup.learned.errs_apart[each.worker]:
                by_group[setup.model.group[each.worker]].append(each.reply)
        return np.isin(
            setup.model.group, [group for group, said in by_group.items() if len(said) > len(set(said)) == 1]
        )

    def _of(self, task: Task) -> list[_Said]:
        return self._by_task[task.number] if task.replies else []

    @cached_property
    def _by_task(self) -> dict[int, list[_Said]]:
        found, numbers = defaultdict(list), packed(task.number for task in self._tasks if task.replies)
        for task, *said in self._project.tx.tuples(_BY_WORKER, tasks=numbers):
            found[task].append(_Said(*said))
        return found
