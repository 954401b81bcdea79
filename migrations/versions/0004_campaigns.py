"""Changing guidelines, language models and public links."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "participants",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("worker", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("link", sa.BigInteger(), nullable=False),
        sa.Column("submission", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("remaining", sa.Integer(), nullable=False),
        sa.Column("held_until", sa.Double()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("participants_projects_fk")),
        sa.PrimaryKeyConstraint("project", "worker", name=op.f("participants_pk")),
    )
    op.create_index(
        "participants_at_work",
        "participants",
        ["project", "held_until"],
        sqlite_where=sa.text("held_until IS NOT NULL"),
        postgresql_where=sa.text("held_until IS NOT NULL"),
    )
    op.create_index("participants_by_link", "participants", ["link", "project", "created_at"])
    op.create_table(
        "public_links",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("nonce", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("public_links_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("public_links_pk")),
    )
    op.add_column("answers", sa.Column("released", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("assignments", sa.Column("swapped", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("payouts", sa.Column("link", sa.BigInteger()))
    op.add_column("tasks", sa.Column("finished_under", sa.Integer()))
    op.add_column("webhooks", sa.Column("model", sa.Text()))
    op.add_column("webhooks", sa.Column("usage", sa.Text()))
    op.add_column("workers", sa.Column("last_resort", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("workers", sa.Column("link", sa.BigInteger()))
    op.add_column("workers", sa.Column("gone", sa.Boolean(), nullable=False, server_default="0"))
    newest = "SELECT max(version) FROM guidelines WHERE guidelines.project = tasks.project"
    op.execute(f"UPDATE tasks SET finished_under = ({newest}) WHERE status = 'done' OR truth IS NOT NULL")
    with op.batch_alter_table("answers") as answers:  # a language model's skip is billed
        answers.drop_constraint(op.f("answers_skips_are_free"), type_="check")
        answers.create_check_constraint(op.f("answers_skips_are_no_evidence"), "reply IS NOT NULL OR NOT counted")
