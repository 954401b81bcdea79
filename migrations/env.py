"""Runs on the connection, and inside the transaction, that `crowdroute.db.migrate` hands over."""

from alembic import context

from crowdroute.db.tables import metadata

context.configure(target_metadata=metadata, render_as_batch=True, **context.config.attributes)
context.run_migrations()
