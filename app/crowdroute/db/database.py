"""Transactions on one database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import sqlalchemy as sa

from crowdroute.db.backends import backend_for
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Unavailable


class Database:
    def __init__(self, url: str | sa.URL, create: bool = True) -> None:
        self.backend = backend_for(url, create)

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
        try:
            with closing(self.backend.engine.raw_connection()) as connection:
                try:
                    with closing(connection.cursor()) as cursor:
                        cursor.execute(begin)
                        yield (tx := Transaction(self.backend, cursor, memory))
                        tx.save(list(tx.unsaved.values()))
                        cursor.execute("COMMIT")
                except BaseException:
                    memory.clear()
                    try:
                        connection.rollback()
                    except Exception:
                        connection.invalidate()
                    raise
        except Exception as error:
            if self.backend.is_outage(getattr(error, "orig", error)) or isinstance(error, sa.exc.TimeoutError):
                raise Unavailable("The database is unavailable. Try again shortly.") from error
            raise
