"""One project, open inside one transaction: the first argument of nearly every use case."""

import secrets
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Literal, TypeVar

import sqlalchemy as sa
from numpy.random import Generator, default_rng

from crowdroute.db.records import Ledger, Task
from crowdroute.db.sql import among, constant, matches, packed
from crowdroute.db.tables import SPAN, contents, tasks
from crowdroute.db.transaction import Row, Transaction
from crowdroute.errors import Forbidden, Invalid, NotFound
from crowdroute.schemas.fields import Paging, from_json
from crowdroute.services.state.arrivals import Arrivals
from crowdroute.services.state.guidelines import Guidelines
from crowdroute.services.state.setup import Setup, Worker

T = TypeVar("T")
Role = Literal["admin", "key", "reviewer", "worker", "inbox", "dispatch", "label-studio"]

_TASK_BY_ID = Task.select().where(matches(tasks, "project", "id"))
_TASK_BY_NUMBER = Task.select().where(matches(tasks, "number"))
_TASKS_BY_ID = Task.select().where(matches(tasks, "project"), among(tasks.c.id, "ids"))
_TASKS_BY_NUMBER = Task.select().where(among(tasks.c.number, "numbers"))
_DATA = sa.select(contents.c.task, contents.c.data).where(among(contents.c.task, "tasks"))


@dataclass(frozen=True, slots=True)
class Caller:
    role: Role
    project: str | None = None  # the only one that they reach
    worker: int | None = None
    credential: int | None = None
    pk: int | None = None  # their project's, since a later one may take its id

    @property
    def is_staff(self) -> bool:
        return self.worker is None


ADMIN = Caller("admin")


@dataclass(slots=True)
class Project:
    tx: Transaction
    ledger: Ledger  # saved if the use case returns
    setup: Setup
    now: float
    rng: Random
    caller: Caller

    @property
    def pk(self) -> int:
        return self.ledger.pk

    @property
    def arrivals(self) -> Arrivals:
        arrivals: Arrivals = self.tx.memory.get(self.pk) or self.tx.memory.setdefault(self.pk, Arrivals())
        return arrivals.since(self.now - self.setup.settings.lease_seconds)

    def rehearsal(self) -> "Project":
        """A use case that is run on this is refused, or returns, as it would be. It changes nothing."""
        return replace(self, tx=self.tx.rehearsal(), ledger=self.ledger.copy())

    @contextmanager
    def acting_as(self, caller: Caller) -> Iterator[None]:
        own, self.caller = self.caller, caller
        try:
            yield
        finally:
            self.caller = own

    def on(self, task: Task) -> "Project":
        """To choose a worker for this task by their competence in its topic."""
        setup = self.setup.on(task)
        return self if setup is self.setup else replace(self, setup=setup)

    def guidelines(self, version: int) -> Guidelines:
        current = self.setup.guidelines
        return current if version == current.version else Guidelines.load(self.tx, self.pk, version)

    def noise(self) -> Generator:
        return default_rng(self.rng.getrandbits(64))

    def wait_for_better(self, task: Task) -> None:
        """Start a task's wait, which lasts as long as a lease. After it, the task makes do with who is there."""
        task.waits_until = self.ledger.watch(task.waits_until or self.now + self.setup.settings.lease_seconds)

    def revise(self, crowd: list[Worker] | None = None) -> None:
        """Call after writing settings, workers or a model, so that every replica reloads them.

        A counter would not do: after a rollback it would come round again to a value that a cache holds.
        """
        self.ledger.revision = secrets.randbits(62)
        self.setup = Setup(self.tx, self.ledger, crowd or self.setup.workers)

    def note_change(self) -> None:
        """Record that the next refit has something new to learn from."""
        self.ledger.changes += 1
        self.ledger.changed_at = self.now

    def task(self, id: str, *field: str | int) -> Task:
        for task in self.tx.records(Task, _TASK_BY_ID, project=self.pk, id=id):
            return task
        raise unknown_task(id, *field)

    def task_numbered(self, number: int) -> Task:
        return self.tx.records(Task, _TASK_BY_NUMBER, number=number)[0]

    def tasks(self, ids: Iterable[str]) -> dict[str, Task]:
        """Those that exist."""
        if not self.ledger.tasks:
            return {}
        return {task.id: task for task in self.tx.records(Task, _TASKS_BY_ID, project=self.pk, ids=packed(ids))}

    def tasks_named(self, ids: Sequence[str], field: str) -> list[Task]:
        require_tasks(ids, found := self.tasks(ids), field)
        return list(found.values())

    def tasks_numbered(self, numbers: Iterable[int]) -> dict[int, Task]:
        found = self.tx.records(Task, _TASKS_BY_NUMBER, numbers=packed(numbers))
        return {task.number: task for task in found}

    def data(self, numbers: Iterable[int]) -> dict[int, Any]:
        """What these tasks show to workers."""
        return {number: from_json(text) for number, text in self.tx.tuples(_DATA, tasks=packed(numbers))}

    def worker_named(self, id: str | None) -> int | None:
        """The worker that a request is about. A worker's token is always about its own."""
        own = self.caller.worker
        if own is not None and id not in (None, self.setup.workers[own].id):
            raise Forbidden("A worker's token reaches only their own work.", "worker")
        return own if id is None else self.setup.worker(id, "worker").number

    def page(
        self, query: sa.Select[Any], table: sa.Table, paging: Paging, newest_first: bool = False
    ) -> tuple[list[Row], str | None]:
        """One page of this project's tasks, assignments, answers or deliveries."""
        number, base = table.c.number, self.ledger.base
        far_end = number > base if newest_first else number < base + SPAN
        return page(self.tx, query.where(far_end), number, paging, base, newest_first)


def page(
    tx: Transaction, query: sa.Select[Any], key: sa.Column[Any], paging: Paging, base: int = 0, backward: bool = False
) -> tuple[list[Row], str | None]:
    """One page of `query` in the order of `key`, which it must select, and the cursor of the next."""
    if backward:
        query = query.where(key < base + min(int(paging.cursor or SPAN), SPAN)).order_by(key.desc())
    else:
        query = query.where(key > base + int(paging.cursor or -1)).order_by(key)
    rows = tx.all(query.limit(constant(paging.limit + 1)))
    cursor = str(getattr(rows[paging.limit - 1], key.name) - base) if len(rows) > paging.limit else None
    return rows[: paging.limit], cursor


def unknown_task(id: str, *field: str | int) -> NotFound:
    return NotFound(f"This project has no task {id!r}.", *field)


def require_tasks(ids: Sequence[str], found: Container[str], field: str) -> None:
    for at, id in enumerate(ids):
        if id not in found:
            raise unknown_task(id, field, at)


def first_of_each(items: Sequence[T], id_field: str) -> Iterable[tuple[int, T]]:
    """Each id's item, with its position in the batch. An id may be repeated only word for word."""
    firsts: dict[str, tuple[int, T]] = {}
    for index, item in enumerate(items):
        id = getattr(item, id_field)
        earlier_index, earlier = firsts.setdefault(id, (index, item))
        if earlier is not item and earlier != item:
            raise Invalid(f"{id!r} is also item {earlier_index} of this batch, with other values.", index, id_field)
    return firsts.values()
