"""What several use cases select by. Where a partial index serves one, it is spelt as the index is."""

from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import constant, unindexed
from crowdroute.db.tables import answers, assignments, contents, tasks

STARTED = tasks.c.started == constant(True)
UNCANCELLED = unindexed(tasks.c.status) != constant("cancelled")
GOLDEN = tasks.c.truth_source == constant("gold")
SOUND_GOLD = sa.and_(GOLDEN, unindexed(tasks.c.status) == constant("done"))  # neither disputed nor cancelled

OPEN_LEASE = assignments.c.status == constant("open")
COUNTED = sa.and_(answers.c.counted, ~answers.c.superseded, answers.c.void.is_(None))


def content(name: str) -> sa.Label[Any]:
    """A task's document. Not a join, which a planner without statistics may start from the wrong side."""
    return sa.select(contents.c[name]).where(contents.c.task == tasks.c.number).scalar_subquery().label(name)
