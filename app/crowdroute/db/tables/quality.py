"""Voids, the history of results, and audits."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, Text

from crowdroute.db.tables.columns import key, metadata, project_key, required, task_number

voids = sa.Table(
    "voids",
    metadata,
    project_key(),
    key("number"),
    required("worker", BigInteger),
    sa.Column("answer", BigInteger),  # null if it took all of the worker's
    required("last_answer", BigInteger),  # the project's, at the time
    required("answers", BigInteger),
    sa.Column("reason", Text),
    required("created_at", Double),
    sa.Column("undone_at", Double),
)

# The history of each task's result.
results = sa.Table(
    "results",
    metadata,
    task_number(primary_key=True, autoincrement=False),
    key("turn"),
    required("status", Text),
    sa.Column("reason", Text),
    sa.Column("label", Integer),
    required("confidence", Double),
    required("answers", Integer),
    required("cause", Text),
    required("created_at", Double),
    sqlite_with_rowid=False,
)

# Each drawing of tasks for an audit. An audit task's sampling weight follows from all the draws that could have had it.
draws = sa.Table(
    "draws",
    metadata,
    project_key(),
    key("number"),
    required("last_answer", BigInteger),  # the project's, at the time: later tasks could not be drawn
    sa.Column("chances", Text),  # by label, of being any one of its picks; null for a user's own simple random sample
    required("created_at", Double),
)

audits = sa.Table(
    "audits",
    metadata,
    task_number(primary_key=True, autoincrement=False),
    required("draw", BigInteger),
    required("label", Integer),  # the crowd's, when it was drawn
    sa.Column("position", Integer),  # in the order of ruling; null in a user's own sample
    required("counted", Boolean),
)
