"""Payouts and imports."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Double, LargeBinary, Text

from crowdroute.db.tables.columns import key, metadata, project_key, required

payouts = sa.Table(
    "payouts",
    metadata,
    project_key(),
    key("number"),
    required("workers", BigInteger),
    required("answers", BigInteger),
    required("amount", BigInteger),
    sa.Column("link", BigInteger),  # the public one whose participants it covers
    required("created_at", Double),
)

payout_lines = sa.Table(
    "payout_lines",
    metadata,
    project_key(),
    key("payout"),
    key("worker"),
    required("answers", BigInteger),
    required("amount", BigInteger),
)

# A file's rows are first staged, and take effect only once `status` has left "staging".
imports = sa.Table(
    "imports",
    metadata,
    project_key(),
    key("number"),
    required("kind", Text),
    required("name", Text),
    required("status", Text),
    required("notes", Text),
    required("rows", BigInteger),
    required("created", BigInteger),
    required("updated", BigInteger),
    required("overtaken", BigInteger),
    required("batches", BigInteger),
    required("stored", BigInteger),  # batches
    required("version", BigInteger),  # of the first refit that covers its answers
    required("created_at", Double),
)

# `rows` is a JSON list. `services/imports/steps.py` has the form of a row for each step.
staged = sa.Table(
    "staged",
    metadata,
    project_key(),
    key("upload"),
    key("number"),
    required("step", Text),
    required("rows", LargeBinary),
)
