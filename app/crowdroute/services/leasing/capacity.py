"""How much work each worker has in hand, and how much more they may take."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import sqlalchemy as sa

from crowdroute.core.arrays import Flags
from crowdroute.db.conditions import OPEN_LEASE
from crowdroute.db.sql import among, matches, packed, spanned
from crowdroute.db.tables import assignments, workers
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker

DAY = 86_400

Cap = Literal["lease_cap", "daily_cap"]

_LEASES = sa.select(sa.func.count()).where(assignments.c.worker == workers.c.number, OPEN_LEASE, spanned(assignments))
_LOADS = sa.select(
    workers.c.number,
    workers.c.answers,
    _LEASES.scalar_subquery(),
    workers.c.answered_at,
    workers.c.day_answers,
    workers.c.lapsed_at,
).where(matches(workers, "project"), among(workers.c.number, "numbers"))
_PRESENT = sa.select(workers.c.number).where(matches(workers, "project"), workers.c.answered_at > sa.bindparam("since"))


class Load(NamedTuple):
    answers: int
    leases: int
    absent: bool  # they have lately let a lease expire, and not answered since
    room: float  # for more leases
    room_today: float
    cap: Cap  # the one that leaves least


def midnight(now: float) -> float:
    return now // DAY * DAY


def loads(project: Project, numbers: Iterable[int]) -> dict[int, Load]:
    setup, found = project.setup, {}
    rows = project.tx.tuples(_LOADS, project=project.pk, numbers=packed(numbers), **project.ledger.span())
    for number, answers, leases, answered_at, day_answers, lapsed_at in rows:
        at_once, daily = _caps(project, setup.workers[number])
        daily -= day_answers if answered_at >= midnight(project.now) else 0
        absent = lapsed_at > max(answered_at, project.now - setup.settings.lease_seconds)
        cap: Cap = "daily_cap" if daily <= at_once else "lease_cap"
        found[number] = Load(answers, leases, absent, min(at_once, daily) - leases, daily - leases, cap)
    return found


def room(project: Project, worker: Worker) -> tuple[float, Cap]:
    if min(_caps(project, worker)) == math.inf:
        return math.inf, "lease_cap"
    load = loads(project, [worker.number])[worker.number]
    return load.room, load.cap


def has_had_enough_today(project: Project, worker: Worker) -> bool:
    return _caps(project, worker)[1] < math.inf and loads(project, [worker.number])[worker.number].room_today <= 0


def present(project: Project) -> Flags:
    """The workers who have answered within the length of a lease."""
    since = project.now - project.setup.settings.lease_seconds
    return project.setup.these_workers(project.tx.scalars(_PRESENT, project=project.pk, since=since))


def _caps(project: Project, worker: Worker) -> tuple[float, float]:
    settings = project.setup.settings
    return (
        worker.max_leases or settings.max_leases or math.inf,
        worker.max_daily_answers or settings.max_daily_answers or math.inf,
    )
