"""Runs refits in a child process, where they cannot hold up requests."""

import asyncio
import os
import signal
import threading
from collections import defaultdict
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection

from crowdroute.db.database import Database
from crowdroute.errors import Unavailable
from crowdroute.schemas.projects import RefitView
from crowdroute.services import refits
from crowdroute.services.service import Service
from crowdroute.services.snapshots import Refit, fit_snapshot

PROCESSES = 2  # started on demand; the second keeps small projects from waiting behind a large one


class Refitter:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._far_end, self._lifeline = Pipe(duplex=False)
        self._pool = self._new_pool()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def close(self) -> None:
        """A fit that is under way is dropped: it has written nothing, and will be due again."""
        self._lifeline.close()
        self._pool.shutdown(cancel_futures=True)

    async def catch_up(self, project_id: str) -> RefitView:
        """Returns once a refit that covers every answer so far is published."""
        ledger = await self._service.read(project_id, lambda project: project.ledger)
        goal = ledger.changes
        async with self._locks[project_id]:
            while (ledger := await self._service.read(project_id, lambda project: project.ledger)).published < goal:
                await self._refit(project_id)
        return RefitView(version=ledger.published, answers=ledger.answers)

    async def refit_if_due(self, project_id: str) -> None:
        async with self._locks[project_id]:
            if await self._service.write(project_id, refits.claim):
                await self._refit(project_id)

    async def _refit(self, project_id: str) -> None:
        began, pool = self._service.clock(), self._pool
        try:
            refit = await asyncio.wrap_future(pool.submit(_fit, self._service.database.url, project_id))
        except BrokenExecutor as error:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise Unavailable("The refit's process was killed, perhaps for lack of memory. Try again.") from error
        await refits.publish(self._service, project_id, refit, began)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(PROCESSES, get_context("spawn"), _hold, (self._far_end,))


def _hold(lifeline: Connection) -> None:
    """A child leaves Ctrl-C to the parent, and ends when the parent lets go of the pipe, or is killed."""

    def wait() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


_database = cache(Database)


def _fit(url: str, project_id: str) -> Refit:
    return fit_snapshot(_database(url), project_id)
