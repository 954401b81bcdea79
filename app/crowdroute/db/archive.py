"""A backup's file. It is a SQLite database of the same schema, so migrations keep old ones readable."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from crowdroute.db.database import Database
from crowdroute.db.migrate import VERSION_TABLE, migrate
from crowdroute.errors import Invalid, Malformed


@contextmanager
def new(path: Path) -> Iterator[Database]:
    """When the block ends, all of it is in that one file."""
    with closing(_at(path)) as database:
        migrate(database)
        yield database
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def opened(path: Path, folder: Path) -> Iterator[Database]:
    """A copy, in this folder and in today's format. The backup itself is never written to."""
    if not path.is_file():
        raise Invalid(f"Cannot read {path}: there is no such file.")
    try:
        with (
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as backup,
            closing(sqlite3.connect(folder / "copy")) as copy,
        ):
            backup.execute(f"SELECT version_num FROM {VERSION_TABLE}")
            backup.backup(copy)
            if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails its integrity check")
    except sqlite3.Error as error:
        raise Malformed(f"{path} is not a crowdroute backup, or is damaged: {error}.") from None
    with closing(_at(folder / "copy")) as database:
        migrate(database)
        yield database


def _at(path: Path) -> Database:
    return Database(sa.URL.create("sqlite", database=str(path)))
