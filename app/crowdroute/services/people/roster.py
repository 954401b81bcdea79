"""The whole crowd at once, as arrays: to rank it, search it and plot it."""

from functools import cached_property
from typing import Literal

import numpy as np
import sqlalchemy as sa

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.db.sql import matches
from crowdroute.db.tables import workers
from crowdroute.services.project import Project
from crowdroute.services.quality import judging

Order = Literal["id", "accuracy", "gold", "answers", "pace", "price", "status"]

ENOUGH_CHECKED = 10  # with fewer checked answers, an accuracy says more about its prior than about the worker
POOR = 0.75  # of the way from guessing to the crowd's usual accuracy


def _column(value: sa.ColumnElement[float]) -> sa.Select[float]:
    return sa.select(value).where(matches(workers, "project")).order_by(workers.c.number)


_VOLUME = _column(workers.c.answers + workers.c.imported)
_PACE = _column(workers.c.log_seconds / sa.func.nullif(workers.c.timed, 0, type_=sa.Double))


class Roster:
    def __init__(self, project: Project) -> None:
        self._project, self._setup = project, project.setup
        learned = project.setup.learned
        self.accuracy: Floats = np.where(learned.checked >= ENOUGH_CHECKED, learned.accuracy, np.nan)

    @cached_property
    def volume(self) -> Floats:
        return self._read(_VOLUME)

    @cached_property
    def doubtful(self) -> Flags:
        """Those who are known to be well below the rest, to be blind to a label, or to have got worse."""
        setup, learned, known = self._setup, self._setup.learned, ~np.isnan(self.accuracy)
        chance = np.where(setup.declared.yes_no, 0.5, 1 / len(setup.labels))
        usual = np.median(self.accuracy[known]) if known.any() else 0
        poor = self.accuracy < chance + POOR * np.maximum(usual - chance, 0.1)
        return known & (poor | (learned.blind_spots >= 0) | ~np.isnan(learned.former_accuracy))

    def ranked(self, order: Order, descending: bool, search: str = "") -> Ints:
        """Those who have no value come last, either way."""
        numbers = np.arange(len(self._setup.workers))
        if search:
            search = search.casefold()
            numbers = numbers[np.array([search in each.id.casefold() for each in self._setup.workers], dtype=bool)]
        values = self._values(order)[numbers]
        return numbers[np.argsort(-values if descending else values, kind="stable")]

    def _values(self, order: Order) -> Floats:
        setup = self._setup
        match order:
            case "id":
                ranks = np.argsort(sorted(range(len(setup.workers)), key=lambda at: setup.workers[at].id.casefold()))
                return ranks.astype(float)
            case "accuracy":
                return self.accuracy
            case "gold":
                return judging.shares_right(self._project)
            case "answers":
                return self.volume
            case "pace":
                return self._read(_PACE)
            case "price":
                return setup.prices
            case "status":
                return 4.0 * setup.suspended + 2 * self.doubtful + ~setup.active

    def _read(self, column: sa.Select[float]) -> Floats:
        return np.array(self._project.tx.scalars(column, project=self._project.pk), dtype=float)
