"""Projects, workers, tasks, assignments and answers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("pk", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("deleted_at", sa.Double()),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("budget", sa.BigInteger()),
        sa.Column("spent", sa.BigInteger(), nullable=False),
        sa.Column("reserved", sa.BigInteger(), nullable=False),
        sa.Column("open", sa.BigInteger(), nullable=False),
        sa.Column("done", sa.BigInteger(), nullable=False),
        sa.Column("review", sa.BigInteger(), nullable=False),
        sa.Column("cancelled", sa.BigInteger(), nullable=False),
        sa.Column("answers", sa.BigInteger(), nullable=False),
        sa.Column("leases", sa.BigInteger(), nullable=False),
        sa.Column("gold", sa.BigInteger(), nullable=False),
        sa.Column("last_answer", sa.BigInteger(), nullable=False),
        sa.Column("last_assignment", sa.BigInteger(), nullable=False),
        sa.Column("last_turn", sa.BigInteger(), nullable=False),
        sa.Column("next_expiry", sa.Double()),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("model_version", sa.BigInteger(), nullable=False),
        sa.Column("published", sa.BigInteger(), nullable=False),
        sa.Column("refit_claimed_until", sa.Double(), nullable=False),
        sa.Column("refit_rests_until", sa.Double(), nullable=False),
        sa.Column("sweep", sa.Text()),
        sa.Column("swept_to", sa.BigInteger(), nullable=False),
        sa.Column("importing", sa.Integer(), nullable=False),
        sa.Column("imported", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("spent + reserved <= budget", name=op.f("projects_within_budget")),
        sa.CheckConstraint("spent >= 0 AND reserved >= 0", name=op.f("projects_money_not_negative")),
        sa.PrimaryKeyConstraint("pk", name=op.f("projects_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index("projects_by_id", "projects", ["id"], unique=True)

    op.create_table(
        "credentials",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("project", sa.BigInteger()),
        sa.Column("worker", sa.BigInteger()),
        sa.Column("name", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.Column("revoked_at", sa.Double()),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("credentials_projects_fk")),
        sa.PrimaryKeyConstraint("number", name=op.f("credentials_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index("credentials_by_digest", "credentials", ["digest"], unique=True)
    op.create_index("credentials_by_role", "credentials", ["role", "project", "number"])

    op.create_table(
        "draws",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("last_answer", sa.BigInteger(), nullable=False),
        sa.Column("chances", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("draws_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("draws_pk")),
    )
    op.create_table(
        "fits",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("audited_tasks", sa.Integer(), nullable=False),
        sa.Column("findings", sa.Text(), nullable=False),
        sa.Column("parameters", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("fits_projects_fk")),
        sa.PrimaryKeyConstraint("project", name=op.f("fits_pk")),
    )
    op.create_table(
        "guidelines",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("instructions", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("guidelines_projects_fk")),
        sa.PrimaryKeyConstraint("project", "version", name=op.f("guidelines_pk")),
    )
    op.create_table(
        "inboxes",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("inboxes_projects_fk")),
        sa.PrimaryKeyConstraint("number", name=op.f("inboxes_pk")),
    )
    op.create_index("inboxes_by_id", "inboxes", ["id"], unique=True)

    op.create_table(
        "queues",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("queues_projects_fk")),
        sa.PrimaryKeyConstraint("project", "name", name=op.f("queues_pk")),
    )
    op.create_table(
        "requests",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), autoincrement=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("requests_projects_fk")),
        sa.PrimaryKeyConstraint("project", "key", name=op.f("requests_pk")),
    )
    op.create_index("requests_by_age", "requests", ["created_at"])

    op.create_table(
        "tasks",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("truth", sa.Integer()),
        sa.Column("truth_source", sa.Text()),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("label", sa.Integer()),
        sa.Column("confidence", sa.Double()),
        sa.Column("passed", sa.Double()),
        sa.Column("answers", sa.Integer(), nullable=False),
        sa.Column("replies", sa.Integer(), nullable=False),
        sa.Column("waiting", sa.Integer(), nullable=False),
        sa.Column("holders", sa.Text(), nullable=False),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("erased", sa.Boolean(), nullable=False),
        sa.Column("unchecked", sa.BigInteger()),
        sa.Column("waits_until", sa.Double()),
        sa.Column("offer", sa.Text()),
        sa.Column("place", sa.BigInteger(), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("model_version", sa.BigInteger(), nullable=False),
        sa.Column("rewritten", sa.BigInteger(), nullable=False),
        sa.Column("prior", sa.LargeBinary()),
        sa.Column("evidence", sa.LargeBinary()),
        sa.Column("belief", sa.LargeBinary()),
        sa.CheckConstraint("(status = 'review') = (reason IS NOT NULL)", name=op.f("tasks_review_has_reason")),
        sa.CheckConstraint("offer IS NULL OR status = 'open'", name=op.f("tasks_only_open_offered")),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("tasks_projects_fk")),
        sa.PrimaryKeyConstraint("number", name=op.f("tasks_pk")),
    )
    op.create_index("tasks_by_id", "tasks", ["id", "project"], unique=True)
    op.create_index(
        "tasks_by_place",
        "tasks",
        ["queue", "project", "offer", "place"],
        sqlite_where=sa.text("offer IS NOT NULL"),
        postgresql_where=sa.text("offer IS NOT NULL"),
    )
    op.create_index("tasks_by_status", "tasks", ["status", "number"])
    op.create_index(
        "tasks_by_turn",
        "tasks",
        ["queue", "project", "offer", "turn"],
        sqlite_where=sa.text("offer = 'started'"),
        postgresql_where=sa.text("offer = 'started'"),
    )
    op.create_index(
        "tasks_gold",
        "tasks",
        ["truth_source", "number"],
        sqlite_where=sa.text("truth_source = 'gold'"),
        postgresql_where=sa.text("truth_source = 'gold'"),
    )
    op.create_index(
        "tasks_started",
        "tasks",
        ["started", "number"],
        sqlite_where=sa.text("started = true"),
        postgresql_where=sa.text("started = true"),
    )
    op.create_index(
        "tasks_waiting",
        "tasks",
        ["project", "waits_until"],
        sqlite_where=sa.text("waits_until IS NOT NULL AND status = 'open'"),
        postgresql_where=sa.text("waits_until IS NOT NULL AND status = 'open'"),
    )

    op.create_table(
        "voids",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("worker", sa.BigInteger(), nullable=False),
        sa.Column("answer", sa.BigInteger()),
        sa.Column("last_answer", sa.BigInteger(), nullable=False),
        sa.Column("answers", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("undone_at", sa.Double()),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("voids_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("voids_pk")),
    )
    op.create_table(
        "workers",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("cost", sa.BigInteger(), nullable=False),
        sa.Column("quality", sa.Double()),
        sa.Column("inherited", sa.Double()),
        sa.Column("principal_set", sa.Text()),
        sa.Column("error_group", sa.Text()),
        sa.Column("repeatable", sa.Boolean(), nullable=False),
        sa.Column("queues", sa.Text(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("suspension", sa.Text()),
        sa.Column("max_leases", sa.Integer()),
        sa.Column("max_daily_answers", sa.Integer()),
        sa.Column("answered_at", sa.Double(), nullable=False),
        sa.Column("day_answers", sa.BigInteger(), nullable=False),
        sa.Column("lapsed_at", sa.Double(), nullable=False),
        sa.Column("answers", sa.BigInteger(), nullable=False),
        sa.Column("skips", sa.BigInteger(), nullable=False),
        sa.Column("imported", sa.BigInteger(), nullable=False),
        sa.Column("earned", sa.BigInteger(), nullable=False),
        sa.Column("paid_out", sa.BigInteger(), nullable=False),
        sa.Column("paid_out_answers", sa.BigInteger(), nullable=False),
        sa.Column("timed", sa.BigInteger(), nullable=False),
        sa.Column("log_seconds", sa.Double(), nullable=False),
        sa.Column("gold_leases", sa.BigInteger(), nullable=False),
        sa.Column("watched", sa.Boolean(), nullable=False),
        sa.Column("judged_after", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("workers_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("workers_pk")),
    )
    op.create_index("workers_by_id", "workers", ["id", "project"], unique=True)

    op.create_table(
        "answers",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("task", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("worker", sa.BigInteger(), nullable=False),
        sa.Column("assignment", sa.BigInteger()),
        sa.Column("guidelines", sa.Integer(), nullable=False),
        sa.Column("principal_set", sa.Text()),
        sa.Column("reply", sa.Integer()),
        sa.Column("skip_reason", sa.Text()),
        sa.Column("price", sa.BigInteger(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("paid", sa.Boolean(), nullable=False),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("gold", sa.Boolean(), nullable=False),
        sa.Column("void", sa.BigInteger()),
        sa.Column("uncounted_reason", sa.Text()),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("supersedes", sa.BigInteger()),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("led_to", sa.BigInteger()),
        sa.Column("correctable_until", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("meta", sa.Text()),
        sa.CheckConstraint("reply IS NOT NULL OR NOT (counted OR paid)", name=op.f("answers_skips_are_free")),
        sa.ForeignKeyConstraint(["task"], ["tasks.number"], name=op.f("answers_tasks_fk")),
        sa.PrimaryKeyConstraint("number", name=op.f("answers_pk")),
    )
    op.create_index("answers_by_task", "answers", ["task", "worker"])
    op.create_index("answers_by_worker", "answers", ["worker", "number"])
    op.create_index(
        "answers_to_gold",
        "answers",
        ["worker", "gold", "number"],
        sqlite_where=sa.text("gold = true"),
        postgresql_where=sa.text("gold = true"),
    )

    op.create_table(
        "assignments",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("nonce", sa.Text(), nullable=False),
        sa.Column("task", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("worker", sa.BigInteger(), nullable=False),
        sa.Column("guidelines", sa.Integer(), nullable=False),
        sa.Column("principal_set", sa.Text()),
        sa.Column("price", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.number"], name=op.f("assignments_tasks_fk")),
        sa.PrimaryKeyConstraint("number", name=op.f("assignments_pk")),
    )
    op.create_index("assignments_by_task", "assignments", ["task", "worker"])
    op.create_index(
        "assignments_open",
        "assignments",
        ["status", "number"],
        sqlite_where=sa.text("status = 'open'"),
        postgresql_where=sa.text("status = 'open'"),
    )
    op.create_index(
        "assignments_open_by_worker",
        "assignments",
        ["worker", "status", "number"],
        sqlite_where=sa.text("status = 'open'"),
        postgresql_where=sa.text("status = 'open'"),
    )

    op.create_table(
        "audits",
        sa.Column("task", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("draw", sa.BigInteger(), nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer()),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.number"], name=op.f("audits_tasks_fk")),
        sa.PrimaryKeyConstraint("task", name=op.f("audits_pk")),
    )
    op.create_table(
        "contents",
        sa.Column("task", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("data", sa.Text()),
        sa.Column("meta", sa.Text()),
        sa.Column("features", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.number"], name=op.f("contents_tasks_fk")),
        sa.PrimaryKeyConstraint("task", name=op.f("contents_pk")),
    )
    op.create_table(
        "results",
        sa.Column("task", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("turn", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("label", sa.Integer()),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("answers", sa.Integer(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.number"], name=op.f("results_tasks_fk")),
        sa.PrimaryKeyConstraint("task", "turn", name=op.f("results_pk")),
        sqlite_with_rowid=False,
    )

    op.create_table(
        "payouts",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("workers", sa.BigInteger(), nullable=False),
        sa.Column("answers", sa.BigInteger(), nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("payouts_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("payouts_pk")),
    )

    op.create_table(
        "payout_lines",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("payout", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("worker", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("answers", sa.BigInteger(), nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("payout_lines_projects_fk")),
        sa.PrimaryKeyConstraint("project", "payout", "worker", name=op.f("payout_lines_pk")),
    )

    op.create_table(
        "imports",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("updated", sa.BigInteger(), nullable=False),
        sa.Column("overtaken", sa.BigInteger(), nullable=False),
        sa.Column("batches", sa.BigInteger(), nullable=False),
        sa.Column("stored", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("imports_projects_fk")),
        sa.PrimaryKeyConstraint("project", "number", name=op.f("imports_pk")),
    )

    op.create_table(
        "staged",
        sa.Column("project", sa.BigInteger(), nullable=False),
        sa.Column("upload", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("rows", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["project"], ["projects.pk"], name=op.f("staged_projects_fk")),
        sa.PrimaryKeyConstraint("project", "upload", "number", name=op.f("staged_pk")),
    )
