"""Credentials, and the replies that retries get."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Double, Text

from crowdroute.db.tables.columns import key, metadata, project_key, required, serial

# Replies kept for requests that carried an idempotency key.
requests = sa.Table(
    "requests",
    metadata,
    project_key(),
    key("key", Text),
    required("fingerprint", Text),
    required("reply", Text),
    required("created_at", Double),
    sa.Index("requests_by_age", "created_at"),
)

# Admin tokens, sessions, project keys and worker tokens. Only the SHA-256 of a secret is stored.
credentials = sa.Table(
    "credentials",
    metadata,
    serial("number"),
    required("digest", Text),
    required("role", Text),
    sa.Column("project", BigInteger, sa.ForeignKey("projects.pk")),
    sa.Column("worker", BigInteger),
    sa.Column("name", Text),
    required("created_at", Double),
    sa.Column("expires_at", Double),
    sa.Column("revoked_at", Double),
    sa.Index("credentials_by_digest", "digest", unique=True),
    sa.Index("credentials_by_role", "role", "project", "number"),
    sqlite_autoincrement=True,
)
