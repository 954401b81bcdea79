"""Rehearsing tasks to their end on the current model, to forecast what finishing will cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crowdroute.core import overlap, routing, stopping
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.model import Reply, freshness
from crowdroute.core.router import Router

ANYONE = -1  # in `Rehearsal.habits`: the policy had its pick of the crowd

Z = 1.645  # for a 90% range
# The error of a learned forecast in its logarithm, as replays of real crowds show it: what always remains, and what
# more there is at first. That part has halved in variance after so many checked answers.
LASTING_ERROR, EARLY_ERROR, SETTLING = 0.3, 0.3, 100
HORIZON = 2000  # answers, after which a rehearsal gives up
LAST_STEPS = 3  # a task is seldom out of reach sooner, and asking is slow


class Case(NamedTuple):
    """A task as it stands."""

    evidence: Floats
    prior: Floats | None
    replies: list[Reply]
    able: Flags  # the workers who could still be asked
    lot: float


class Ending(NamedTuple):
    cost: float
    answers: int
    done: bool


@dataclass(frozen=True)
class Rehearsal:
    router: Router
    sets: Flags
    check_rates: Floats  # for each worker
    habits: Ints  # who got each recent assignment. Those who turn up, and those who are offered, are likely to again
    min_answers: int
    max_answers: int
    rng: Generator

    def play(self, case: Case, targets: Sequence[float]) -> list[Ending]:
        """For each target. One run of answers serves them all, since a target only says where it stops."""
        model, evidence, replies, able = self.router.model, case.evidence, list(case.replies), case.able.copy()
        belief, cost = model.belief(evidence, case.prior), 0.0
        truth, endings = self._draw(belief), dict[float, Ending]()
        limit = min(self.max_answers, len(replies) + HORIZON)
        while True:
            worker = self._choose(belief, able, replies) if len(replies) < limit else None
            owed = len(replies) < self.min_answers or self._is_held(case, replies)
            pending = set(targets) - endings.keys()
            going = pending if owed else self._going_on(case, evidence, belief, able, len(replies), pending)
            for target in pending - (set() if worker is None else going):
                sure = stopping.past(belief[self.router.label_for(belief)], target)
                endings[target] = Ending(cost, len(replies) - len(case.replies), sure)
            if worker is None or endings.keys() >= set(targets):
                return [endings[target] for target in targets]
            value = self._draw(model.channels.chance(worker, truth, np.arange(len(belief))))
            reply = Reply(worker, value, self.sets[worker] if model.channels.yes_no[worker] else None)
            evidence = model.absorb(evidence, reply, replies if model.is_grouped(worker) else ())
            belief, cost = model.belief(evidence, case.prior), cost + self.router.prices[worker]
            able[worker] = self.router.repeatable[worker]
            replies.append(reply)

    def _going_on(
        self, case: Case, evidence: Floats, belief: Floats, able: Flags, answers: int, targets: set[float]
    ) -> set[float]:
        router, left = self.router, self.max_answers - answers
        if left <= 0:
            return set()
        if router.costs is not None:
            opener = router.stakes(evidence, case.prior, belief).opener(router.best_of(able), left)
            return set() if opener is None else targets
        targets = {target for target in targets if not stopping.past(belief.max(), target)}
        if left > LAST_STEPS or not able.any():
            return targets
        strongest = int((router.model.strengths * able).argmax())
        is_futile = partial(stopping.out_of_reach, router.model, evidence, case.prior, strongest, left)
        return {target for target in targets if not is_futile(target)}

    def _is_held(self, case: Case, replies: list[Reply]) -> bool:
        return len(replies) == 1 and case.lot < self.check_rates[replies[0].worker]

    def _choose(self, belief: Floats, able: Flags, replies: list[Reply]) -> int | None:
        router, channels = self.router, self.router.model.channels
        if router.costs is None and (asking := able & channels.yes_no).any():
            able = able.copy()
            able[asking] = routing.bearing(belief, self.sets[asking]) >= routing.SETTLED
        if not able.any():
            return None
        habits = self.habits[(self.habits == ANYONE) | able[self.habits]]
        if len(habits) and (worker := int(habits[self.rng.integers(len(habits))])) != ANYONE:
            return worker
        workers = router.best_of(able) if router.spread <= routing.LEARNED_SPREAD else np.flatnonzero(able)
        merits = router.policy().merits(belief[None], workers, self.rng)[0]
        merits = merits * freshness(router.model, workers, [reply.worker for reply in replies])
        return int(workers[routing.draw(merits, router.spread, self.rng).argmax()])

    def _draw(self, chances: Floats) -> int:
        return int(chances[:-1].cumsum().searchsorted(self.rng.random(), side="right"))


def check_rates(known_from: Floats) -> Floats:
    return np.array([overlap.check_rate(evidence, 1, 1) for evidence in known_from.tolist()])


def total(strata: Sequence[tuple[int, Floats]], checked: float | None) -> tuple[float, float, float]:
    """The expected sum over all tasks, and its range, from each stratum's size and its rehearsed costs.

    `checked` is the number of answers that a learned model rests on. A declared one is taken at its word.
    """
    mean = float(sum(size * costs.mean() for size, costs in strata))
    variance = sum(costs.var() * (size + size**2 / len(costs)) for size, costs in strata)  # of chance, and of sampling
    if not mean:
        return 0, 0, 0
    doubt = 0 if checked is None else LASTING_ERROR**2 + EARLY_ERROR**2 * SETTLING / (SETTLING + checked)
    factor = math.exp(Z * math.sqrt(math.log1p(variance / mean**2) + doubt))
    return mean, mean / factor, mean * factor
