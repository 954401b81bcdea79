"""Brings a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from crowdroute.db.database import Database
from crowdroute.errors import Conflict, Unavailable

VERSION_TABLE = "crowdroute_version"  # not Alembic's default, which another program in the database may use


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", "crowdroute.migrations:")
    return config


def migrate(database: Database) -> None:
    """All or nothing, and one process at a time: a second replica waits, then finds nothing to do."""
    with _connected(database) as connection:
        connection.exec_driver_sql(database.backend.begin_write("migrations"))
        _upgrade(connection)  # if it fails, closing the connection rolls back
        connection.exec_driver_sql("COMMIT")


def require_current(database: Database) -> None:
    """For a reader, who must not migrate a database from under a running service of another release."""
    with _connected(database) as connection:
        stored, head = _format(connection), ScriptDirectory.from_config(alembic_config(connection)).get_current_head()
    if stored is None:
        raise Conflict(
            "This database holds nothing of crowdroute's. Set CROWDROUTE_DATABASE_URL as the service has it."
        )
    if stored != head:
        raise Conflict(f"This database has format {stored}, and this release {head}. Use the service's own release.")


@contextmanager
def _connected(database: Database) -> Iterator[sa.Connection]:
    engine = database.backend.engine
    try:
        with engine.connect() as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        where = engine.url.set(query={})  # its text hides the password, but not one given as a query
        raise Unavailable(f"Cannot open the database {where}: {error.orig}") from error


def _format(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()


def _upgrade(connection: sa.Connection) -> None:
    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    stored = _format(connection)
    if stored is not None and stored not in known:
        raise Conflict(
            f"This database was written by a newer release of crowdroute: it has format {stored}, and this release "
            f"reads up to {max(known)}. Upgrade crowdroute. The database was not changed."
        )
    command.upgrade(config, "head")
