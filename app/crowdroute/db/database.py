"""Transactions on one database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa

from crowdroute.db.backends import backend_for
from crowdroute.db.transaction import Transaction
from crowdroute.errors import CrowdrouteError, Unavailable


class Database:
    def __init__(self, url: str) -> None:
        self.backend = backend_for(url)

    @property
    def url(self) -> str:
        return self.backend.engine.url.render_as_string(hide_password=False)

    def reading(self) -> AbstractContextManager[Transaction]:
        """A consistent snapshot, which blocks no writer."""
        return self._transaction(self.backend.begin_read, {})

    def writing(self, key: str, memory: dict[Any, Any] | None = None) -> AbstractContextManager[Transaction]:
        """The only transaction that writes under `key`, in any process. It is on disk when the block ends."""
        return self._transaction(self.backend.begin_write(key), {} if memory is None else memory)

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str, memory: dict[Any, Any]) -> Iterator[Transaction]:
        connection = None
        try:
            connection = self.backend.engine.raw_connection()
            cursor = connection.cursor()
            cursor.execute(begin)
            try:
                yield Transaction(self.backend, cursor, memory)
            except CrowdrouteError:
                memory.clear()
                connection.rollback()
                raise
            cursor.execute("COMMIT")
        except CrowdrouteError:
            raise
        except BaseException as error:
            memory.clear()
            if connection is not None:
                connection.invalidate()  # closing it rolls back, whatever state it is in
            cause = getattr(error, "orig", error)
            if self.backend.is_outage(cause) or isinstance(error, sa.exc.TimeoutError):
                raise Unavailable("The database is unavailable. Try again shortly.") from error
            raise
        finally:
            if connection is not None:
                connection.close()
