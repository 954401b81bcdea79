"""Predictions, ranks and topics of tasks, and experiments."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "experiments",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("experiments_pk")),
    )
    op.create_table(
        "trials",
        sa.Column("experiment", sa.Text(), nullable=False),
        sa.Column("trial", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("value", sa.Double()),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.id"], name=op.f("trials_experiments_fk")),
        sa.PrimaryKeyConstraint("experiment", "trial", name=op.f("trials_pk")),
    )
    op.add_column("fits", sa.Column("guide_findings", sa.Text()))
    op.add_column("fits", sa.Column("guide", sa.LargeBinary()))
    op.add_column("fits", sa.Column("competence", sa.LargeBinary()))
    op.add_column("projects", sa.Column("featured", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("projects", sa.Column("guided", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("tasks", sa.Column("topic", sa.Text()))
    op.add_column("tasks", sa.Column("cluster", sa.Integer()))
    op.add_column("tasks", sa.Column("rank", sa.BigInteger()))
    op.add_column("tasks", sa.Column("explored", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("tasks", sa.Column("prediction", sa.LargeBinary()))
    featured = "SELECT project FROM tasks JOIN contents ON task = number WHERE features IS NOT NULL"
    op.execute(f"UPDATE projects SET featured = true WHERE pk IN ({featured})")
