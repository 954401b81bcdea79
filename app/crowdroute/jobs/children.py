"""Child processes, where long work in Python cannot hold up requests."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from crowdroute.db.database import Database
from crowdroute.errors import Unavailable

T = TypeVar("T")

PROCESSES = 2  # started on demand; the second keeps small jobs from waiting behind a large one

database = cache(Database)  # a child's own, by its URL


class Children:
    def __init__(self) -> None:
        self._far_end, self._lifeline = Pipe(duplex=False)
        self._pool = self._new_pool()

    def close(self) -> None:
        """Work that is under way is dropped. It only reads the database."""
        self._lifeline.close()
        self._pool.shutdown(cancel_futures=True)

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(work, *arguments))
        except BrokenExecutor as error:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise Unavailable("A background process was killed, perhaps for lack of memory. Try again.") from error

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(PROCESSES, get_context("spawn"), _hold, (self._far_end,))


def _hold(lifeline: Connection) -> None:
    """A child leaves Ctrl-C to the parent, and ends when the parent lets go of the pipe, or is killed."""

    def wait() -> None:
        lifeline.poll(None)
        os._exit(0)

    gc.set_threshold(10_000)  # rows come and go in thousands, and need no collecting
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
