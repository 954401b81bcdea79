"""How a campaign has gone so far, at a cost that does not grow with it."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.db.sql import among, packed
from crowdroute.db.tables import answers
from crowdroute.schemas.fields import from_micros
from crowdroute.services.project import Project

POINTS = 60

_TIMES = sa.select(answers.c.created_at).where(among(answers.c.number, "numbers")).order_by(answers.c.number)


class Saving(NamedTuple):
    answers_a_task: float
    share: float  # of a fixed overlap's answers that were not needed. It is negative where more were
    money: float


def saving(project: Project, overlap: int) -> Saving | None:
    """On the cautious side: answers to gold, and to tasks that are still open, are charged to the finished ones."""
    ledger = project.ledger
    if (finished := ledger.done + ledger.review - ledger.gold) <= 0 or not ledger.answers:
        return None
    ratio = ledger.answers / (finished * overlap)
    return Saving(ratio * overlap, 1 - ratio, from_micros(round(ledger.spent / ratio - ledger.spent)))


def timeline(project: Project) -> list[tuple[float, int]]:
    """Some times, and how many replies had come by each."""
    last = project.ledger.last_answer
    counts = np.unique(np.linspace(1, last, POINTS).round().astype(int)).tolist() if last else []
    times = project.tx.scalars(_TIMES, numbers=packed(project.ledger.base + n for n in counts))
    return list(zip(np.maximum.accumulate(times).tolist() if times else [], counts, strict=True))
