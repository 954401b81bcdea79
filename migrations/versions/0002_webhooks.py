"""Webhooks, the quarantine and Label Studio."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("webhook", sa.BigInteger(), nullable=False),
        sa.Column("nonce", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("worker", sa.BigInteger()),
        sa.Column("assignment", sa.BigInteger()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("tried_at", sa.Double()),
        sa.Column("reply_status", sa.Integer()),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("deliveries_pk")),
    )
    op.create_index("deliveries_by_status", "deliveries", ["status", "number"])
    op.create_index(
        "deliveries_due",
        "deliveries",
        ["webhook", "project", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "quarantine",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("inbox", sa.Text(), nullable=False),
        sa.Column("delivery", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("task", sa.Text()),
        sa.Column("worker", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("amendment", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("quarantine_pk")),
    )
    op.create_index("quarantine_by_digest", "quarantine", ["digest"])
    op.create_table(
        "studio_links",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("remote", sa.BigInteger(), nullable=False),
        sa.Column("remote_created_at", sa.Double(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("id_key", sa.Text()),
        sa.Column("config", sa.Text(), nullable=False),
        sa.Column("worker_cost", sa.BigInteger(), nullable=False),
        sa.Column("ordering", sa.Boolean(), nullable=False),
        sa.Column("inbox", sa.Text(), nullable=False),
        sa.Column("connected_at", sa.Double(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("tasks", sa.BigInteger(), nullable=False),
        sa.Column("buying", sa.Boolean(), nullable=False),
        sa.Column("read_to", sa.Double()),
        sa.Column("compared_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("claim", sa.BigInteger(), nullable=False),
        sa.Column("claimed_until", sa.Double(), nullable=False),
        sa.Column("synced_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("studio_links_projects_fk")),
        sa.PrimaryKeyConstraint("project", name=op.f("studio_links_pk")),
    )
    op.create_table(
        "studio_users",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("remote", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("worker", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("studio_users_projects_fk")),
        sa.PrimaryKeyConstraint("project", "remote", name=op.f("studio_users_pk")),
    )
    op.create_table(
        "webhooks",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("url", sa.Text()),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("old_secret", sa.Text()),
        sa.Column("old_secret_until", sa.Double()),
        sa.Column("events", sa.Text()),
        sa.Column("worker", sa.BigInteger()),
        sa.Column("concurrency", sa.Integer(), nullable=False),
        sa.Column("timeout_seconds", sa.Double(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("rests_until", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("webhooks_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("webhooks_pk")),
    )
    op.create_table(
        "studio_tasks",
        sa.Column("task", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("remote", sa.BigInteger()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("voices", sa.Text(), nullable=False),
        sa.Column("annotations", sa.Integer(), nullable=False),
        sa.Column("overlap", sa.Integer(), nullable=False),
        sa.Column("labeled", sa.Boolean(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.number"], name=op.f("studio_tasks_tasks_fk")),
        sa.PrimaryKeyConstraint("task", name=op.f("studio_tasks_pk")),
    )
    op.create_index("studio_tasks_by_remote", "studio_tasks", ["remote", "project"])
    op.create_index(
        "studio_tasks_stale",
        "studio_tasks",
        ["stale", "task"],
        sqlite_where=sa.text("stale = true"),
        postgresql_where=sa.text("stale = true"),
    )
    op.add_column("answers", sa.Column("marks", sa.Text()))
    op.add_column("answers", sa.Column("said_at", sa.Double()))
    op.add_column("inboxes", sa.Column("old_secret", sa.Text()))
    op.add_column("inboxes", sa.Column("old_secret_until", sa.Double()))
    op.add_column("inboxes", sa.Column("worker_cost", sa.BigInteger()))
    op.add_column("projects", sa.Column("last_delivery", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("projects", sa.Column("quarantined", sa.BigInteger(), nullable=False, server_default="0"))
