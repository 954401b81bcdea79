"""Runs use cases, each in its transaction and away from the event loop.

One transaction at a time writes to a project, across all replicas. A use case can therefore read, decide and write
in plain Python, and caps and budgets hold without any further locking.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import TypeVar

from crowdroute.db.database import Database
from crowdroute.db.records import Ledger
from crowdroute.db.sql import matches
from crowdroute.db.tables import projects
from crowdroute.db.transaction import Transaction
from crowdroute.db.writer import Writer
from crowdroute.errors import NotFound, Unauthenticated
from crowdroute.services.answering import sweeps
from crowdroute.services.leasing import leases
from crowdroute.services.outbound import events
from crowdroute.services.people import participants
from crowdroute.services.project import ADMIN, Caller, Project
from crowdroute.services.state.setup import Setup

T = TypeVar("T")

BUSY_SECONDS = 0.2
UNBROKEN_SECONDS = 1.5  # of batches, which another process on a SQLite file may have to wait out

_LEDGER = Ledger.select().where(matches(projects, "id"))


class Reader:
    """Opens projects. It starts no thread, so a child process can have its own."""

    def __init__(self, database: Database, clock: Callable[[], float] = time.time, rng: Random | None = None) -> None:
        self.database = database
        self.clock = clock
        self._rng = rng or Random()
        self._setups: dict[str, Setup] = {}

    def look(self, project_id: str, use_case: Callable[[Project], T]) -> T:
        """Read from a snapshot, on this thread. An overdue lease is seen as it is stored."""
        with self.database.reading() as tx:
            return use_case(self.open(tx, project_id))

    def open(self, tx: Transaction, project_id: str, caller: Caller = ADMIN) -> Project:
        ledger = load_ledger(tx, project_id)
        setup = self._setups.get(project_id)
        if setup is None or setup.revision != ledger.revision:
            setup = self._setups[project_id] = Setup(tx, ledger)
        if caller.credential in setup.revoked_tokens or caller.pk not in (None, ledger.pk):
            raise Unauthenticated("This token has been revoked.")
        return Project(tx, ledger, setup, self.clock(), self._rng, caller)


class Service(Reader):
    def __init__(self, database: Database, clock: Callable[[], float] = time.time, rng: Random | None = None) -> None:
        super().__init__(database, clock, rng)
        self._writer = Writer(database)
        self._readers = ThreadPoolExecutor(4)
        self._written_at = self._unbroken = 0.0

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.close()
        self.database.close()

    async def write(self, project_id: str, use_case: Callable[[Project], T], caller: Caller = ADMIN) -> T:
        """Returns once what the use case wrote is on disk."""
        self._written_at = time.monotonic()
        return await self.transact(project_id, lambda tx: self.apply(tx, project_id, use_case, caller))

    async def write_batch(self, project_id: str, use_case: Callable[[Project], T]) -> T:
        """For one of many. While others write, it then rests half as long as it took, so that few wait behind two.

        It cannot see who waits in another process, and now and then rests for them too.
        """
        began = time.monotonic()
        result = await self.transact(project_id, lambda tx: self.apply(tx, project_id, use_case))
        took = time.monotonic() - began
        if self._written_at > began - BUSY_SECONDS:
            await asyncio.sleep(min(took / 2, BUSY_SECONDS))
        elif self._unbroken + took < UNBROKEN_SECONDS:
            self._unbroken += took
        else:
            self._unbroken = 0
            await asyncio.sleep(self.database.backend.handover_seconds)
        return result

    async def read(self, project_id: str, use_case: Callable[[Project], T], caller: Caller = ADMIN) -> T:
        def read_if_current(tx: Transaction) -> list[T]:
            project = self.open(tx, project_id, caller)
            return [] if leases.expiry_due(project) else [use_case(project)]

        results = await self.query(read_if_current)
        return results[0] if results else await self.write(project_id, use_case, caller)

    async def ledger(self, project_id: str) -> Ledger:
        return await self.read(project_id, lambda project: project.ledger)

    async def finish_sweep(self, project_id: str) -> None:
        while await self.write_batch(project_id, sweeps.step):
            pass

    async def transact(self, key: str, work: Callable[[Transaction], T]) -> T:
        """Write outside any project, or create the one named `key`."""
        return await asyncio.wrap_future(self._writer.submit(key, work))

    @property
    def queued_writes(self) -> int:
        return self._writer.queued

    def is_busy(self, key: str) -> bool:
        """Whether a write is queued behind the one that is running under this key, or another has just been."""
        return self._writer.is_awaited(key) or time.monotonic() < self._written_at + BUSY_SECONDS

    async def query(self, work: Callable[[Transaction], T]) -> T:
        """Read outside any project."""

        def run() -> T:
            with self.database.reading() as tx:
                return work(tx)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    def apply(self, tx: Transaction, project_id: str, use_case: Callable[[Project], T], caller: Caller = ADMIN) -> T:
        """Run a use case in a transaction that is already writing under the project's id."""
        project = self.open(tx, project_id, caller)
        milestones = events.milestones(project)
        if leases.expiry_due(project):
            leases.expire(project)
            if project.setup.wiring.links:
                participants.release_idle(project)
        result = use_case(project)
        if milestones is not None:
            events.of_milestones(project, milestones)
        tx.unsaved[project_id] = project.ledger
        self._setups[project_id] = project.setup
        return result


def load_ledger(tx: Transaction, project_id: str) -> Ledger:
    if isinstance(unsaved := tx.unsaved.get(project_id), Ledger) and unsaved.id == project_id:
        return unsaved.copy()  # so that a use case which is refused leaves no mark on it
    for ledger in tx.records(Ledger, _LEDGER, id=project_id):
        return ledger
    raise NotFound(f"There is no project {project_id!r}.")
