"""What is known of a connected Label Studio project."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, Text

from crowdroute.db.tables.columns import key, metadata, partial_index, project_key, required, task_number

# Described on `services.label_studio.links.Link`.
studio_links = sa.Table(
    "studio_links",
    metadata,
    project_key(),
    required("url", Text),
    required("token", Text),
    required("remote", BigInteger),
    required("remote_created_at", Double),
    required("question", Text),
    sa.Column("id_key", Text),
    required("config", Text),
    required("worker_cost", BigInteger),
    required("ordering", Boolean),
    required("inbox", Text),
    required("connected_at", Double),
    required("active", Boolean),
    required("tasks", BigInteger),
    required("buying", Boolean),
    sa.Column("read_to", Double),
    required("compared_at", Double),
    required("due_at", Double),
    required("claim", BigInteger),
    required("claimed_until", Double),
    sa.Column("synced_at", Double),
    sa.Column("error", Text),
)

studio_users = sa.Table(
    "studio_users", metadata, project_key(), key("remote", BigInteger), required("worker", BigInteger)
)

# Described on `services.label_studio.twins.Twin`.
studio_tasks = sa.Table(
    "studio_tasks",
    metadata,
    task_number(primary_key=True, autoincrement=False),
    required("project", BigInteger),
    sa.Column("remote", BigInteger),
    required("created_at", Double),
    required("updated_at", Double),
    required("voices", Text),
    required("annotations", Integer),
    required("overlap", Integer),
    required("labeled", Boolean),
    sa.Column("score", Double),
    required("stale", Boolean),
    sa.Index("studio_tasks_by_remote", "remote", "project"),
    partial_index("studio_tasks_stale", "stale", "task", where="stale = true"),
)
