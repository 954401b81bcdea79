"""Group commit: writes that queue up together share one transaction and one flush to disk."""

import threading
import zlib
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from crowdroute.db.database import Database
from crowdroute.db.transaction import Transaction
from crowdroute.errors import CrowdrouteError, Unavailable

T = TypeVar("T")

GROUP_SIZE = 64  # more saves few flushes, and makes the first of a group wait longer
QUEUE_LIMIT = 2000  # a few seconds of work; past it, callers are told to come back


class _Write(NamedTuple):
    key: str
    work: Callable[[Transaction], Any]
    outcome: Future[Any]


class Writer:
    """Runs the writes of each key in order, on a thread, and reports each only after its commit."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._queues: list[SimpleQueue[_Write | None]] = [SimpleQueue() for _ in range(database.backend.writers)]
        self._threads = [threading.Thread(target=self._serve, args=[queue], daemon=True) for queue in self._queues]
        for thread in self._threads:
            thread.start()

    def submit(self, key: str, work: Callable[[Transaction], T]) -> Future[T]:
        """`work` may be run twice, so it must have no effect outside its transaction."""
        queue = self._queue(key)
        if queue.qsize() >= QUEUE_LIMIT:
            raise Unavailable("The service is overloaded. Try again shortly.")
        outcome: Future[T] = Future()
        queue.put(_Write(key, work, outcome))
        return outcome

    @property
    def queued(self) -> int:
        return sum(queue.qsize() for queue in self._queues)

    def is_awaited(self, key: str) -> bool:
        """Whether a write is queued behind the one that is running under this key."""
        return not self._queue(key).empty()

    def close(self) -> None:
        """Finish what is queued, then stop."""
        for queue in self._queues:
            queue.put(None)
        for thread in self._threads:
            thread.join()

    def _queue(self, key: str) -> SimpleQueue[_Write | None]:
        return self._queues[zlib.crc32(key.encode()) % len(self._queues)]

    def _serve(self, queue: SimpleQueue[_Write | None]) -> None:
        memory: dict[Any, Any] = {}
        while True:
            waiting = [queue.get()]
            waiting += [queue.get() for _ in range(min(queue.qsize(), GROUP_SIZE - 1))]
            groups = defaultdict(list)
            for write in waiting:
                if write and write.outcome.set_running_or_notify_cancel():
                    groups[write.key].append(write)
            for group in groups.values():
                self._commit(group, memory)
            if None in waiting:
                return

    def _commit(self, group: list[_Write], memory: dict[Any, Any]) -> None:
        try:
            with self._database.writing(group[0].key, memory) as tx:
                results = [_attempt(write, tx) for write in group]
        except Exception as error:
            if len(group) > 1 and not isinstance(error, Unavailable):
                # One of them failed halfway. That is rare enough to beat a savepoint around every write.
                for write in group:
                    self._commit([write], memory)
                return
            results = [error] * len(group)
        for write, result in zip(group, results, strict=True):
            if isinstance(result, Exception):
                write.outcome.set_exception(result)
            else:
                write.outcome.set_result(result)


def _attempt(write: _Write, tx: Transaction) -> Any:
    """The result, or a refusal that wrote nothing and so need not disturb the rest of the group."""
    writes = tx.writes
    try:
        return write.work(tx)
    except CrowdrouteError as refusal:
        if tx.writes > writes:
            raise
        return refusal
