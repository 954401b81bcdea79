from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from crowdroute.db.database import Database
from crowdroute.db.migrate import VERSION_TABLE, migrate
from crowdroute.db.tables import metadata
from crowdroute.errors import Unavailable
from tests.support.service import run


def describe(engine):
    """What Alembic's comparison leaves out: checks, and the conditions of partial indexes."""
    inspector = sa.inspect(engine)
    return {
        name: (
            sorted(check["sqltext"] for check in inspector.get_check_constraints(name)),
            sorted(str(value) for i in inspector.get_indexes(name) for value in i.get("dialect_options", {}).values()),
        )
        for name in metadata.tables
    }


def test_the_migrations_build_the_declared_schema(new_database):
    with closing(Database(new_database())) as migrated, closing(Database(new_database())) as declared:
        migrate(migrated)
        migrate(migrated)
        metadata.create_all(declared.backend.engine)
        with migrated.backend.engine.connect() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            assert compare_metadata(context, metadata) == []
        assert describe(migrated.backend.engine) == describe(declared.backend.engine)


def test_a_migration_that_fails_leaves_nothing_behind(new_database):
    with closing(Database(new_database())) as database:
        with database.backend.engine.connect() as connection:
            connection.exec_driver_sql("CREATE TABLE answers (of_another_program INTEGER)")
        with pytest.raises(Unavailable, match="answers"):
            migrate(database)
        assert sa.inspect(database.backend.engine).get_table_names() == ["answers"]


def test_a_database_from_a_newer_release_is_refused(new_database):
    url = new_database()
    with closing(Database(url)) as database:
        migrate(database)
        with database.backend.engine.connect() as connection:
            connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    result = run("serve", "--port", 0, database_url=url)
    assert result.returncode == 1
    assert "newer release" in result.stderr
    assert "Traceback" not in result.stderr
