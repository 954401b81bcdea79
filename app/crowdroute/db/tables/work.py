"""Tasks, leases and answers."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text

from crowdroute.db.tables.columns import metadata, number, own_number, partial_index, required, task_number

# Described on `records.Task`.
tasks = sa.Table(
    "tasks",
    metadata,
    own_number(),
    sa.Column("project", BigInteger, sa.ForeignKey("projects.pk"), nullable=False),
    required("id", Text),
    required("priority", Integer),
    required("queue", Text),
    required("status", Text),
    sa.Column("reason", Text),
    sa.Column("truth", Integer),
    sa.Column("truth_source", Text),
    required("confirmed", Boolean),
    sa.Column("label", Integer),
    sa.Column("confidence", Double),
    sa.Column("passed", Double),
    sa.Column("finished_under", Integer),
    required("answers", Integer),
    required("replies", Integer),
    required("waiting", Integer),
    required("holders", Text),
    required("started", Boolean),
    required("erased", Boolean),
    sa.Column("unchecked", BigInteger),
    sa.Column("waits_until", Double),
    sa.Column("offer", Text),
    required("place", BigInteger),
    required("turn", BigInteger),
    required("model_version", BigInteger),
    required("rewritten", BigInteger),
    sa.Column("topic", Text),
    sa.Column("cluster", Integer),
    sa.Column("rank", BigInteger),
    required("explored", Boolean),
    sa.Column("prediction", LargeBinary),
    sa.Column("prior", LargeBinary),
    sa.Column("evidence", LargeBinary),
    sa.Column("belief", LargeBinary),
    sa.CheckConstraint("(status = 'review') = (reason IS NOT NULL)", name="review_has_reason"),
    sa.CheckConstraint("offer IS NULL OR status = 'open'", name="only_open_offered"),
    sa.Index("tasks_by_id", "id", "project", unique=True),
    sa.Index("tasks_by_status", "status", "number"),
    partial_index("tasks_started", "started", "number", where="started = true"),
    partial_index("tasks_gold", "truth_source", "number", where="truth_source = 'gold'"),
    partial_index("tasks_by_place", "queue", "project", "offer", "place", where="offer IS NOT NULL"),
    partial_index("tasks_waiting", "project", "waits_until", where="waits_until IS NOT NULL AND status = 'open'"),
    partial_index("tasks_by_turn", "queue", "project", "offer", "turn", where="offer = 'started'"),
)

# Apart from `tasks`, so that an answer does not rewrite a large payload.
contents = sa.Table(
    "contents",
    metadata,
    task_number(primary_key=True, autoincrement=False),
    sa.Column("data", Text),
    sa.Column("meta", Text),
    sa.Column("features", Text),
    required("created_at", Double),
)

assignments = sa.Table(
    "assignments",
    metadata,
    own_number(),
    required("nonce", Text),  # in the public id, so that an id from another project matches nothing here
    task_number(),
    required("worker", BigInteger),
    required("guidelines", Integer),
    sa.Column("principal_set", Text),
    required("swapped", Boolean),  # the sides of a comparison
    required("price", BigInteger),
    required("status", Text),
    required("why", Text),
    required("created_at", Double),
    required("expires_at", Double),
    sa.Index("assignments_by_task", "task", "worker"),
    partial_index("assignments_open", "status", "number", where="status = 'open'"),
    partial_index("assignments_open_by_worker", "worker", "status", "number", where="status = 'open'"),
)

# Append-only, but for `superseded`, `void`, `led_to`, and being set aside when its task is reopened.
# `reply` is a label, or 1 and 0 for yes and no, or null for a skip.
answers = sa.Table(
    "answers",
    metadata,
    own_number(),
    task_number(),
    required("worker", BigInteger),
    number("assignment"),
    required("guidelines", Integer),
    sa.Column("principal_set", Text),
    sa.Column("reply", Integer),
    sa.Column("skip_reason", Text),
    required("price", BigInteger),
    required("counted", Boolean),
    required("paid", Boolean),
    required("late", Boolean),
    required("gold", Boolean),  # the task was golden at the time
    sa.Column("void", BigInteger),
    sa.Column("uncounted_reason", Text),
    required("source", Text),
    number("supersedes"),
    required("superseded", Boolean),
    required("released", Boolean),  # its task was reopened to the same workers
    number("led_to"),  # the assignment that its `next` leased
    required("correctable_until", Double),
    required("created_at", Double),
    sa.Column("meta", Text),
    sa.Column("marks", Text),  # by which a second delivery of it is known
    sa.Column("said_at", Double),  # by the clock of the system that it came from
    sa.CheckConstraint("reply IS NOT NULL OR NOT counted", name="skips_are_no_evidence"),
    sa.Index("answers_by_task", "task", "worker"),
    sa.Index("answers_by_worker", "worker", "number"),
    partial_index("answers_to_gold", "worker", "gold", "number", where="gold = true"),
)
