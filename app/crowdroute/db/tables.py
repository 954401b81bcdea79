"""The schema.

Columns hold only numbers, text and bytes, which both drivers pass through unchanged: money in millionths, time in
Unix seconds, documents as JSON text, vectors as little-endian doubles, and labels by position.

Each project numbers its tasks, assignments and answers in commit order, within a range of its own that starts at
`pk * SPAN`. So a number is a safe cursor, and no index of a large table starts with the project. One that did would
look selective to a planner without statistics, which would then read the whole project to find one row.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text

SPAN = 2**40

_ROW_KEY = BigInteger().with_variant(Integer, "sqlite")  # SQLite keys its rows by a column of this type alone
_SPANNED = {"spanned": True}

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(referred_table_name)s_fk",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _project() -> sa.Column[int]:
    return sa.Column("project", BigInteger, sa.ForeignKey("projects.pk"), primary_key=True)


def _key(name: str, kind: Any = _ROW_KEY) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _serial(name: str) -> sa.Column[int]:
    return sa.Column(name, _ROW_KEY, primary_key=True)


def _number(name: str, **options: Any) -> sa.Column[int]:
    """That of a task, an assignment or an answer, or zero. It moves with its project's range."""
    return sa.Column(name, BigInteger, info=_SPANNED, **options)


def _own_number() -> sa.Column[int]:
    return sa.Column("number", _ROW_KEY, primary_key=True, autoincrement=False, info=_SPANNED)


def _task(**options: Any) -> sa.Column[int]:
    return sa.Column("task", _ROW_KEY, sa.ForeignKey("tasks.number"), nullable=False, info=_SPANNED, **options)


def is_spanned(column: sa.ColumnElement[Any]) -> bool:
    return getattr(column, "info", None) == _SPANNED


def _partial(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


projects = sa.Table(
    "projects",
    metadata,
    _serial("pk"),
    _required("id", Text),
    _required("settings", Text),
    _required("created_at", Double),
    sa.Column("deleted_at", Double),  # it has given up its id, and its rows are being cleared away
    # The rest is the running state, described on `records.Ledger`.
    _required("revision", BigInteger),
    sa.Column("budget", BigInteger),
    _required("spent", BigInteger),
    _required("reserved", BigInteger),
    _required("open", BigInteger),
    _required("done", BigInteger),
    _required("review", BigInteger),
    _required("cancelled", BigInteger),
    _required("answers", BigInteger),
    _required("leases", BigInteger),
    _required("gold", BigInteger),
    _required("last_answer", BigInteger),
    _required("last_assignment", BigInteger),
    _required("last_turn", BigInteger),
    sa.Column("next_expiry", Double),
    _required("changes", BigInteger),
    _required("changed_at", Double),
    _required("model_version", BigInteger),
    _required("published", BigInteger),
    _required("refit_claimed_until", Double),
    _required("refit_rests_until", Double),
    sa.Column("sweep", Text),
    _number("swept_to", nullable=False),
    _required("importing", Integer),
    _required("imported", BigInteger),
    sa.CheckConstraint("spent + reserved <= budget", name="within_budget"),
    sa.CheckConstraint("spent >= 0 AND reserved >= 0", name="money_not_negative"),
    sa.Index("projects_by_id", "id", unique=True),
    sqlite_autoincrement=True,
)

# What workers were told: every version is kept, because assignments and answers cite theirs.
guidelines = sa.Table(
    "guidelines",
    metadata,
    _project(),
    _key("version", Integer),
    _required("labels", Text),
    _required("instructions", Text),
    _required("created_at", Double),
)

# The newest refit of each project.
fits = sa.Table(
    "fits",
    metadata,
    _project(),
    _required("version", BigInteger),
    _required("audited_tasks", Integer),
    _required("findings", Text),  # what it measured: agreement, and its predictions for the audited tasks
    _required("parameters", LargeBinary),
    _required("created_at", Double),
)

workers = sa.Table(
    "workers",
    metadata,
    _project(),
    _key("number"),
    _required("id", Text),
    _required("cost", BigInteger),
    sa.Column("quality", Double),
    sa.Column("inherited", Double),  # their accuracy, as the project that they came from had learned it
    sa.Column("principal_set", Text),
    sa.Column("error_group", Text),
    _required("repeatable", Boolean),
    _required("queues", Text),
    _required("paused", Boolean),
    sa.Column("suspension", Text),
    sa.Column("max_leases", Integer),
    sa.Column("max_daily_answers", Integer),
    _required("answered_at", Double),
    _required("day_answers", BigInteger),  # on the UTC day of `answered_at`
    _required("lapsed_at", Double),  # when a lease of theirs last expired
    _required("answers", BigInteger),
    _required("skips", BigInteger),
    _required("imported", BigInteger),  # answers, apart from those above, which are the paid ones
    _required("earned", BigInteger),
    _required("paid_out", BigInteger),
    _required("paid_out_answers", BigInteger),
    _required("timed", BigInteger),  # answers that came within their lease
    _required("log_seconds", Double),  # the sum over them of log(1 + seconds taken)
    _required("gold_leases", BigInteger),
    _required("watched", Boolean),  # a newcomer or a suspect, who gets more gold
    _number("judged_after", nullable=False),  # answers up to this one came before a reinstatement
    _required("created_at", Double),
    sa.Index("workers_by_id", "id", "project", unique=True),
)

queues = sa.Table("queues", metadata, _project(), _key("name", Text))

# Described on `records.Task`.
tasks = sa.Table(
    "tasks",
    metadata,
    _own_number(),
    sa.Column("project", BigInteger, sa.ForeignKey("projects.pk"), nullable=False),
    _required("id", Text),
    _required("priority", Integer),
    _required("queue", Text),
    _required("status", Text),
    sa.Column("reason", Text),
    sa.Column("truth", Integer),
    sa.Column("truth_source", Text),
    _required("confirmed", Boolean),
    sa.Column("label", Integer),
    sa.Column("confidence", Double),
    sa.Column("passed", Double),
    _required("answers", Integer),
    _required("replies", Integer),
    _required("waiting", Integer),
    _required("holders", Text),
    _required("started", Boolean),
    _required("erased", Boolean),
    sa.Column("unchecked", BigInteger),
    sa.Column("waits_until", Double),
    sa.Column("offer", Text),
    _required("place", BigInteger),
    _required("turn", BigInteger),
    _required("model_version", BigInteger),
    _required("rewritten", BigInteger),
    sa.Column("prior", LargeBinary),
    sa.Column("evidence", LargeBinary),
    sa.Column("belief", LargeBinary),
    sa.CheckConstraint("(status = 'review') = (reason IS NOT NULL)", name="review_has_reason"),
    sa.CheckConstraint("offer IS NULL OR status = 'open'", name="only_open_offered"),
    sa.Index("tasks_by_id", "id", "project", unique=True),
    sa.Index("tasks_by_status", "status", "number"),
    _partial("tasks_started", "started", "number", where="started = true"),
    _partial("tasks_gold", "truth_source", "number", where="truth_source = 'gold'"),
    _partial("tasks_by_place", "queue", "project", "offer", "place", where="offer IS NOT NULL"),
    _partial("tasks_waiting", "project", "waits_until", where="waits_until IS NOT NULL AND status = 'open'"),
    _partial("tasks_by_turn", "queue", "project", "offer", "turn", where="offer = 'started'"),
)

# Apart from `tasks`, so that an answer does not rewrite a large payload.
contents = sa.Table(
    "contents",
    metadata,
    _task(primary_key=True, autoincrement=False),
    sa.Column("data", Text),
    sa.Column("meta", Text),
    sa.Column("features", Text),
    _required("created_at", Double),
)

assignments = sa.Table(
    "assignments",
    metadata,
    _own_number(),
    _required("nonce", Text),  # in the public id, so that an id from another project matches nothing here
    _task(),
    _required("worker", BigInteger),
    _required("guidelines", Integer),
    sa.Column("principal_set", Text),
    _required("price", BigInteger),
    _required("status", Text),
    _required("why", Text),
    _required("created_at", Double),
    _required("expires_at", Double),
    sa.Index("assignments_by_task", "task", "worker"),
    _partial("assignments_open", "status", "number", where="status = 'open'"),
    _partial("assignments_open_by_worker", "worker", "status", "number", where="status = 'open'"),
)

# Append-only, but for `superseded`, `void` and `led_to`.
# `reply` is a label, or 1 and 0 for yes and no, or null for a skip.
answers = sa.Table(
    "answers",
    metadata,
    _own_number(),
    _task(),
    _required("worker", BigInteger),
    _number("assignment"),
    _required("guidelines", Integer),
    sa.Column("principal_set", Text),
    sa.Column("reply", Integer),
    sa.Column("skip_reason", Text),
    _required("price", BigInteger),
    _required("counted", Boolean),
    _required("paid", Boolean),
    _required("late", Boolean),
    _required("gold", Boolean),  # the task was golden at the time
    sa.Column("void", BigInteger),
    sa.Column("uncounted_reason", Text),
    _required("source", Text),
    _number("supersedes"),
    _required("superseded", Boolean),
    _number("led_to"),  # the assignment that its `next` leased
    _required("correctable_until", Double),
    _required("created_at", Double),
    sa.Column("meta", Text),
    sa.CheckConstraint("reply IS NOT NULL OR NOT (counted OR paid)", name="skips_are_free"),
    sa.Index("answers_by_task", "task", "worker"),
    sa.Index("answers_by_worker", "worker", "number"),
    _partial("answers_to_gold", "worker", "gold", "number", where="gold = true"),
)

voids = sa.Table(
    "voids",
    metadata,
    _project(),
    _key("number"),
    _required("worker", BigInteger),
    sa.Column("answer", BigInteger),  # null if it took all of the worker's
    _required("last_answer", BigInteger),  # the project's, at the time
    _required("answers", BigInteger),
    sa.Column("reason", Text),
    _required("created_at", Double),
    sa.Column("undone_at", Double),
)

# The history of each task's result.
results = sa.Table(
    "results",
    metadata,
    _task(primary_key=True, autoincrement=False),
    _key("turn"),
    _required("status", Text),
    sa.Column("reason", Text),
    sa.Column("label", Integer),
    _required("confidence", Double),
    _required("answers", Integer),
    _required("cause", Text),
    _required("created_at", Double),
    sqlite_with_rowid=False,
)

# Each drawing of tasks for an audit. An audit task's sampling weight follows from all the draws that could have had it.
draws = sa.Table(
    "draws",
    metadata,
    _project(),
    _key("number"),
    _required("last_answer", BigInteger),  # the project's, at the time: later tasks could not be drawn
    sa.Column("chances", Text),  # by label, of being any one of its picks; null for a user's own simple random sample
    _required("created_at", Double),
)

audits = sa.Table(
    "audits",
    metadata,
    _task(primary_key=True, autoincrement=False),
    _required("draw", BigInteger),
    _required("label", Integer),  # the crowd's, when it was drawn
    sa.Column("position", Integer),  # in the order of ruling; null in a user's own sample
    _required("counted", Boolean),
)

payouts = sa.Table(
    "payouts",
    metadata,
    _project(),
    _key("number"),
    _required("workers", BigInteger),
    _required("answers", BigInteger),
    _required("amount", BigInteger),
    _required("created_at", Double),
)

payout_lines = sa.Table(
    "payout_lines",
    metadata,
    _project(),
    _key("payout"),
    _key("worker"),
    _required("answers", BigInteger),
    _required("amount", BigInteger),
)

# A file's rows are first staged, and take effect only once `status` has left "staging".
imports = sa.Table(
    "imports",
    metadata,
    _project(),
    _key("number"),
    _required("kind", Text),
    _required("name", Text),
    _required("status", Text),
    _required("notes", Text),
    _required("rows", BigInteger),
    _required("created", BigInteger),
    _required("updated", BigInteger),
    _required("overtaken", BigInteger),
    _required("batches", BigInteger),
    _required("stored", BigInteger),  # batches
    _required("version", BigInteger),  # of the first refit that covers its answers
    _required("created_at", Double),
)

# `rows` is a JSON list. `services/imports/steps.py` has the form of a row for each step.
staged = sa.Table(
    "staged",
    metadata,
    _project(),
    _key("upload"),
    _key("number"),
    _required("step", Text),
    _required("rows", LargeBinary),
)

# Replies kept for requests that carried an idempotency key.
requests = sa.Table(
    "requests",
    metadata,
    _project(),
    _key("key", Text),
    _required("fingerprint", Text),
    _required("reply", Text),
    _required("created_at", Double),
    sa.Index("requests_by_age", "created_at"),
)

# Admin tokens, sessions, project keys and worker tokens. Only the SHA-256 of a secret is stored.
credentials = sa.Table(
    "credentials",
    metadata,
    _serial("number"),
    _required("digest", Text),
    _required("role", Text),
    sa.Column("project", BigInteger, sa.ForeignKey("projects.pk")),
    sa.Column("worker", BigInteger),
    sa.Column("name", Text),
    _required("created_at", Double),
    sa.Column("expires_at", Double),
    sa.Column("revoked_at", Double),
    sa.Index("credentials_by_digest", "digest", unique=True),
    sa.Index("credentials_by_role", "role", "project", "number"),
    sqlite_autoincrement=True,
)

# The secret is stored as it is: checking an HMAC needs it.
inboxes = sa.Table(
    "inboxes",
    metadata,
    _serial("number"),
    _required("id", Text),
    sa.Column("project", BigInteger, sa.ForeignKey("projects.pk"), nullable=False),
    _required("format", Text),
    _required("secret", Text),
    _required("created_at", Double),
    sa.Index("inboxes_by_id", "id", unique=True),
)
