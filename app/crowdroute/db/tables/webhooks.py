"""Deliveries in and out."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text

from crowdroute.db.tables.columns import key, metadata, number, own_number, partial_index, project_key, required, serial


def _secrets() -> list[sa.Column[Any]]:
    """Stored as they are, since an HMAC needs them. After a rotation, the old one holds for a while too."""
    return [required("secret", Text), sa.Column("old_secret", Text), sa.Column("old_secret_until", Double)]


inboxes = sa.Table(
    "inboxes",
    metadata,
    serial("number"),
    required("id", Text),
    sa.Column("project", BigInteger, sa.ForeignKey("projects.pk"), nullable=False),
    required("format", Text),
    *_secrets(),
    sa.Column("worker_cost", BigInteger),  # of the workers that it registers; null if it registers none
    required("created_at", Double),
    sa.Index("inboxes_by_id", "id", unique=True),
)

quarantine = sa.Table(
    "quarantine",
    metadata,
    own_number(),
    required("inbox", Text),
    required("delivery", Text),  # the sender's id for it
    required("digest", Text),
    required("body", LargeBinary),
    sa.Column("task", Text),  # the ids that it names, by which an erasure finds it
    sa.Column("worker", Text),
    required("reason", Text),
    sa.Column("amendment", Text),  # with which it was applied. The row stays, so that a retry is amended alike
    required("created_at", Double),
    sa.Index("quarantine_by_digest", "digest"),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    project_key(),
    key("number"),
    sa.Column("url", Text),  # null once it is deleted. The row stays, so that its number is not used again
    *_secrets(),
    sa.Column("events", Text),  # null for all
    sa.Column("worker", BigInteger),  # makes it that worker's endpoint
    required("concurrency", Integer),
    required("timeout_seconds", Double),
    required("paused", Boolean),
    required("failures", Integer),  # in a row
    sa.Column("error", Text),  # the last of them
    required("rests_until", Double),
    sa.Column("model", Text),  # its settings, if the worker is a language model. The address is then the operator's
    sa.Column("usage", Text),  # that model's
    required("created_at", Double),
)

# The outbox, and its log. A worker's id and a task's content are added as it is sent, so none outlives an erasure.
deliveries = sa.Table(
    "deliveries",
    metadata,
    own_number(),
    required("project", BigInteger),
    required("webhook", BigInteger),
    required("nonce", Text),
    required("type", Text),
    required("data", Text),
    sa.Column("worker", BigInteger),
    number("assignment"),
    required("status", Text),
    required("attempts", Integer),
    sa.Column("due_at", Double),  # while it is pending: its next try, or when the one under way is given up
    sa.Column("tried_at", Double),
    sa.Column("reply_status", Integer),
    sa.Column("error", Text),
    required("created_at", Double),
    sa.Index("deliveries_by_status", "status", "number"),
    partial_index("deliveries_due", "webhook", "project", "due_at", where="due_at IS NOT NULL"),
)
