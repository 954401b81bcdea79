"""Brings a database to this release's schema."""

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
    engine = database.backend.engine
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql(database.backend.begin_write("migrations"))
            _upgrade(connection)  # if it fails, closing the connection rolls back
            connection.exec_driver_sql("COMMIT")
    except sa.exc.DBAPIError as error:
        where = engine.url.set(query={})  # its text hides the password, but not one given as a query
        raise Unavailable(f"Cannot open the database {where}: {error.orig}") from error


def _upgrade(connection: sa.Connection) -> None:
    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    stored = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()
    if stored is not None and stored not in known:
        raise Conflict(
            f"This database was written by a newer release of crowdroute: it has format {stored}, and this release "
            f"reads up to {max(known)}. Upgrade crowdroute. The database was not changed."
        )
    command.upgrade(config, "head")
