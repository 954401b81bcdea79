"""The tasks that dispatch has yet to place, kept so that choosing the next costs the same however many are waiting.

It is memory of one replica, and only a guide: each task is read again before it is leased.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import tasks
from crowdroute.services.project import Project

INTAKE = 500  # started tasks of a queue are read at a time
RENEWED_SECONDS = 600  # so that a task which nobody could take is looked at again, as when a daily cap has lifted

_OFFERED = sa.select(tasks.c.number, tasks.c.priority, tasks.c.place, tasks.c.turn).where(
    matches(tasks, "queue", "project")
)
_STARTED = (
    _OFFERED.where(tasks.c.offer == constant("started"), tasks.c.turn > sa.bindparam("after"))
    .order_by(tasks.c.turn)
    .limit(constant(INTAKE))
)
_FRESH = _OFFERED.where(tasks.c.offer == constant("fresh")).order_by(tasks.c.place).limit(constant(1))


class _Entry(NamedTuple):
    not_before: float
    rank: tuple[int, bool, int]  # as for a pull: urgent tasks, then started ones, then by place
    number: int
    turn: int


class Backlog:
    def __init__(self, terms: object) -> None:
        self.terms = terms
        self._read_to: dict[str, int] = defaultdict(int)  # the last turn taken in, by queue
        self._away: set[int] = set()
        self._piles: dict[int | None, list[_Entry]] = defaultdict(list)  # by the worker awaited, if that is known

    @classmethod
    def of(cls, project: Project) -> "Backlog":
        """It starts afresh when the workers, the settings or the model change."""
        memory, terms = project.tx.memory, (project.ledger.revision, project.now // RENEWED_SECONDS)
        backlog: Backlog | None = memory.get((cls, project.pk))
        if backlog is None or backlog.terms != terms:
            backlog = memory[cls, project.pk] = cls(terms)
        return backlog

    def take_in(self, project: Project, queues: Iterable[str]) -> bool:
        """The started tasks that have come on offer. Returns whether there are more."""
        more = False
        for queue in queues:
            rows = project.tx.all(_STARTED, project=project.pk, queue=queue, after=self._read_to[queue])
            for row in rows:
                heapq.heappush(self._piles[None], _Entry(0, (-row.priority, False, row.place), row.number, row.turn))
                self._read_to[queue] = row.turn
            more |= len(rows) == INTAKE
        return more

    def put_off(self, task: Task, worker: int | None, until: float = 0) -> None:
        heapq.heappush(self._piles[worker], _Entry(until, (-task.priority, False, task.place), task.number, task.turn))

    def stop_awaiting(self, workers: set[int]) -> None:
        """What was waiting for those of them who were there until now is placed afresh."""
        for worker in workers - self._away:
            for entry in self._piles.pop(worker, ()):
                heapq.heappush(self._piles[None], entry._replace(not_before=0))
        self._away = workers

    def pop(self, project: Project, free: Iterable[int], fresh_queues: Iterable[str]) -> Task | None:
        """The first of those that await nobody who is busy."""
        firsts = (project.tx.first(_FRESH, project=project.pk, queue=queue) for queue in fresh_queues)
        fresh = min((((-row.priority, True, row.place), row.number) for row in firsts if row), default=None)
        piles = [self._piles[worker] for worker in (None, *free)]
        while ripe := [pile for pile in piles if pile and pile[0].not_before <= project.now]:
            pile = min(ripe, key=lambda each: each[0].rank)
            if fresh and fresh[0] < pile[0].rank:
                break
            entry = heapq.heappop(pile)
            task = project.task_numbered(entry.number)
            if task.offer == "started" and task.turn == entry.turn:
                return task
        return project.task_numbered(fresh[1]) if fresh else None
