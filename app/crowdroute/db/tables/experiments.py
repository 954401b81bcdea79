"""Experiments, which belong to no project."""

import sqlalchemy as sa
from sqlalchemy import Double, Integer, Text

from crowdroute.db.tables.columns import key, metadata, required

experiments = sa.Table("experiments", metadata, key("id", Text), required("plan", Text), required("created_at", Double))

trials = sa.Table(
    "trials",
    metadata,
    sa.Column("experiment", Text, sa.ForeignKey("experiments.id"), primary_key=True),
    key("trial", Integer),
    required("point", Text),
    sa.Column("value", Double),  # null until it is measured, which only the last can be
)
