"""A project, its workers and its model."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text

from crowdroute.db.tables.columns import key, metadata, number, project_key, required, serial

projects = sa.Table(
    "projects",
    metadata,
    serial("pk"),
    required("id", Text),
    required("settings", Text),
    required("created_at", Double),
    sa.Column("deleted_at", Double),  # it has no id of its own, and from then on its rows are cleared away
    # The rest is the running state, described on `records.Ledger`.
    required("revision", BigInteger),
    sa.Column("budget", BigInteger),
    required("spent", BigInteger),
    required("reserved", BigInteger),
    required("open", BigInteger),
    required("done", BigInteger),
    required("review", BigInteger),
    required("cancelled", BigInteger),
    required("answers", BigInteger),
    required("leases", BigInteger),
    required("gold", BigInteger),
    required("last_answer", BigInteger),
    required("last_assignment", BigInteger),
    required("last_turn", BigInteger),
    sa.Column("next_expiry", Double),
    required("changes", BigInteger),
    required("changed_at", Double),
    required("model_version", BigInteger),
    required("published", BigInteger),
    required("refit_claimed_until", Double),
    required("refit_rests_until", Double),
    sa.Column("sweep", Text),
    number("swept_to", nullable=False),
    required("importing", Integer),
    required("imported", BigInteger),
    required("last_delivery", BigInteger),
    required("quarantined", BigInteger),
    required("featured", Boolean),
    required("guided", Boolean),
    sa.CheckConstraint("spent + reserved <= budget", name="within_budget"),
    sa.CheckConstraint("spent >= 0 AND reserved >= 0", name="money_not_negative"),
    sa.Index("projects_by_id", "id", unique=True),
    sqlite_autoincrement=True,
)

# What workers were told: every version is kept, because assignments and answers cite theirs.
guidelines = sa.Table(
    "guidelines",
    metadata,
    project_key(),
    key("version", Integer),
    required("labels", Text),
    required("instructions", Text),
    required("created_at", Double),
)

# The newest refit of each project.
fits = sa.Table(
    "fits",
    metadata,
    project_key(),
    required("version", BigInteger),
    required("audited_tasks", Integer),
    required("findings", Text),  # what it measured: agreement, and its predictions for the audited tasks
    required("parameters", LargeBinary),
    sa.Column("guide_findings", Text),  # set if the project has a model of its tasks' content, or wants one
    sa.Column("guide", LargeBinary),
    sa.Column("competence", LargeBinary),
    required("created_at", Double),
)

workers = sa.Table(
    "workers",
    metadata,
    project_key(),
    key("number"),
    required("id", Text),
    required("cost", BigInteger),
    sa.Column("quality", Double),
    sa.Column("inherited", Double),  # their accuracy, as the project that they came from had learned it
    sa.Column("principal_set", Text),
    sa.Column("error_group", Text),
    required("repeatable", Boolean),
    required("last_resort", Boolean),
    sa.Column("link", BigInteger),  # the public one that they joined by
    required("gone", Boolean),  # such a participant has ended, or is away
    required("queues", Text),
    required("paused", Boolean),
    sa.Column("suspension", Text),
    sa.Column("max_leases", Integer),
    sa.Column("max_daily_answers", Integer),
    required("answered_at", Double),
    required("day_answers", BigInteger),  # on the UTC day of `answered_at`
    required("lapsed_at", Double),  # when a lease of theirs last expired
    required("answers", BigInteger),
    required("skips", BigInteger),
    required("imported", BigInteger),  # answers, apart from those above, which are the paid ones
    required("earned", BigInteger),
    required("paid_out", BigInteger),
    required("paid_out_answers", BigInteger),
    required("timed", BigInteger),  # answers that came within their lease
    required("log_seconds", Double),  # the sum over them of log(1 + seconds taken)
    required("gold_leases", BigInteger),
    required("watched", Boolean),  # a newcomer or a suspect, who gets more gold
    number("judged_after", nullable=False),  # answers up to this one came before a reinstatement
    required("created_at", Double),
    sa.Index("workers_by_id", "id", "project", unique=True),
)

queues = sa.Table("queues", metadata, project_key(), key("name", Text))
