"""How SQLite and Postgres each connect, lock and load rows."""

import sqlite3
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import literal
from crowdroute.errors import Invalid

Rows = Sequence[tuple[Any, ...]]

LOCK_WAIT_SECONDS = 30
REWRITTEN_BYTES = 100 * 2**20  # the largest file that an erasure rewrites, since writers wait for that
ROWS_A_STATEMENT = 64  # SQLite loads them in 60% of the time that they take singly; more gains nothing
_POOL = {"pool_size": 12, "isolation_level": "AUTOCOMMIT", "pool_reset_on_return": None}  # we send BEGIN and COMMIT


class Backend(ABC):
    engine: sa.Engine
    writers: int  # how many transactions can usefully write at once
    handover_seconds: float  # that a long run of writes pauses between two, for other processes to get their turn
    begin_read: str

    @abstractmethod
    def begin_write(self, key: str) -> str:
        """SQL that starts a transaction once no other, in any process, is writing under this key."""

    @abstractmethod
    def load(self, cursor: Any, table: str, columns: Sequence[str], rows: Rows, same: Mapping[str, Any]) -> None:
        """Insert many rows, by the driver's fastest way. They all have the `same` further values, which are ours."""

    @abstractmethod
    def count_past(self, cursor: Any, table: str, column: str) -> None:
        """After rows were inserted with numbers of their own: make the next that is generated higher than those."""

    @abstractmethod
    def scrub(self) -> None:
        """Remove what traces of deleted rows can be removed at once."""

    @abstractmethod
    def is_outage(self, error: BaseException) -> bool:
        """Whether the fault lies with the database's state (down, busy, full) and not with the statement."""


class SQLite(Backend):
    writers = 1
    handover_seconds = 0.11  # one that waits for the lock looks again every tenth of a second
    begin_read = "BEGIN"

    def __init__(self, url: sa.URL) -> None:
        if url.database in (None, "", ":memory:"):
            raise Invalid("An in-memory database would lose every answer. Name a file: sqlite:///crowdroute.db")
        path = Path(url.database).expanduser().absolute()
        with suppress(OSError):  # it exists, or connecting will say what is wrong
            path.touch(0o600, exist_ok=False)  # it will hold secrets
        self.engine = sa.create_engine(
            url.set(drivername="sqlite", database=str(path)),
            connect_args={"timeout": LOCK_WAIT_SECONDS, "cached_statements": 512},
            paramstyle="named",
            **_POOL,
        )
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        # Of two processes that turn a new file to WAL together, SQLite fails one at once, without its usual wait.
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        connection.executescript("""
            PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON;
            PRAGMA foreign_keys = ON;
            PRAGMA secure_delete = ON;
            PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -16000;
            PRAGMA journal_size_limit = 67108864;
            PRAGMA wal_autocheckpoint = 250;  -- writers wait for it. At the usual 1,000 pages, that was 30 ms
        """)

    def begin_write(self, key: str) -> str:
        return "BEGIN IMMEDIATE"

    def load(self, cursor: Any, table: str, columns: Sequence[str], rows: Rows, same: Mapping[str, Any]) -> None:
        insert = f"INSERT INTO {table} ({', '.join([*columns, *same])}) VALUES "
        row = f"({', '.join([*'?' * len(columns), *map(literal, same.values())])})"  # binding takes most time
        starts = range(0, len(rows) - ROWS_A_STATEMENT + 1, ROWS_A_STATEMENT)
        if runs := [[*chain.from_iterable(rows[at : at + ROWS_A_STATEMENT])] for at in starts]:
            cursor.executemany(insert + ", ".join([row] * ROWS_A_STATEMENT), runs)
        cursor.executemany(insert + row, rows[len(runs) * ROWS_A_STATEMENT :])

    def count_past(self, cursor: Any, table: str, column: str) -> None:
        """SQLite does so by itself."""

    def scrub(self) -> None:
        """Deleted rows are overwritten, but copies linger in the WAL, and in the slack of pages that they once left."""
        path = Path(self.engine.url.database or "")
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            if path.stat().st_size <= REWRITTEN_BYTES:
                with suppress(sqlite3.OperationalError):  # it is busy, or the disk is full
                    connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # writers wait while it waits for readers

    def is_outage(self, error: BaseException) -> bool:
        return isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR


class Postgres(Backend):
    writers = 4
    handover_seconds = 0
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: sa.URL) -> None:
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        self.engine = sa.create_engine(url, pool_pre_ping=True, connect_args={"client_encoding": "utf8"}, **_POOL)
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        # Every query is written for an index. Left to choose, Postgres keeps the full scan that it planned while a
        # table was empty. The idle timeout frees the lock of a replica that has frozen.
        connection.execute(f"""
            SET jit = off;
            SET enable_seqscan = off;
            SET enable_bitmapscan = off;
            SET lock_timeout = '{LOCK_WAIT_SECONDS}s';
            SET idle_in_transaction_session_timeout = '{2 * LOCK_WAIT_SECONDS}s';
            SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
        """)

    def begin_write(self, key: str) -> str:
        # Read committed, so that statements see what the lock's last holder wrote.
        return f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({zlib.crc32(key.encode())})"

    def load(self, cursor: Any, table: str, columns: Sequence[str], rows: Rows, same: Mapping[str, Any]) -> None:
        rest = tuple(same.values())
        with cursor.copy(f"COPY {table} ({', '.join([*columns, *same])}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row + rest)

    def count_past(self, cursor: Any, table: str, column: str) -> None:
        sequence = f"pg_get_serial_sequence('{table}', '{column}')"
        cursor.execute(f"SELECT setval({sequence}, greatest(max({column}), nextval({sequence}))) FROM {table}")

    def scrub(self) -> None:
        """That is left to its vacuum."""

    def is_outage(self, error: BaseException) -> bool:
        import psycopg  # late, to keep it out of a SQLite service

        errors = psycopg.errors
        return isinstance(
            error, psycopg.OperationalError | errors.ReadOnlySqlTransaction | errors.IdleInTransactionSessionTimeout
        )


def backend_for(url: str | sa.URL, create: bool) -> Backend:
    backends = {"sqlite": SQLite, "postgresql": Postgres, "postgres": Postgres}
    try:
        parsed = sa.make_url(url)
        backend = backends[parsed.get_backend_name()]
    except (sa.exc.ArgumentError, KeyError, ValueError):
        raise Invalid(
            "The database URL must look like sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
        ) from None
    if backend is SQLite and not create and not Path(parsed.database or "").expanduser().is_file():
        raise Invalid(f"There is no database at {parsed.database}. Set CROWDROUTE_DATABASE_URL as the service has it.")
    return backend(parsed)  # type: ignore[abstract]
