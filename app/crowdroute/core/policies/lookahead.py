"""The least expected cost to reach the target. IBAG is greedy, and near the finish pays for more than is needed.

Value iteration gives the cost of lifting one label's log-odds to the target, if that label is true. The cost of a
belief is the mean of that over its labels, and a worker's merit is how far their answer is expected to lower it, for
their price.
"""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats, Ints, logit
from crowdroute.core.channels import LEAST_MASS
from crowdroute.core.policies.base import Policy
from crowdroute.core.policies.ibag import for_the_price
from crowdroute.core.routing import TIE
from crowdroute.core.stopping import bar

KINDS = 8  # of worker, from the cheapest to the strongest, whose answers are played through
CONTENDERS = 32  # the likeliest labels, among which they are
SPAN, POINTS = 24.0, 1201  # the log-odds below the target that the iteration covers
ROUNDS = 60  # it starts from the cost at the best rate, so these only have to settle the last steps


class Lookahead(Policy):
    rule = "the least expected cost to reach the target"

    def merits(self, beliefs: Floats, workers: Ints, rng: Generator, able: Flags | bool = True) -> Floats:
        gains, prices = self.channels.gains(beliefs, workers) * able, self.prices[workers]
        merits = for_the_price(gains, prices)
        if prices.min() == prices.max():
            return merits
        known: dict[bytes, Floats] = {}
        for belief, gain, merit in zip(beliefs, gains, merits, strict=True):
            if (key := belief.astype(np.float32).tobytes() + (gain > 0).tobytes()) not in known:
                progress = self._progress_by_gain(belief, workers, gain)
                known[key] = for_the_price(progress, prices) if progress.any() else merit
            merit[:] = known[key]
        return merits

    def _progress_by_gain(self, belief: Floats, workers: Ints, gains: Floats) -> Floats:
        """Worked out for a few kinds, and read off by gain for the rest. With one kind or a free one, IBAG is right."""
        prices = self.prices[workers]
        kinds = _frontier(gains, prices)
        if len(kinds := kinds[gains[kinds] > 0]) < 2 or not prices[kinds[0]]:
            return np.zeros_like(gains)
        progress = np.maximum.accumulate(self._progress(belief, workers[kinds]).clip(0))
        return np.interp(gains, np.r_[0, gains[kinds]], np.r_[0, progress])

    def _progress(self, belief: Floats, workers: Ints) -> Floats:
        labels = np.argsort(-belief)[:CONTENDERS]
        belief = np.maximum(belief[labels], LEAST_MASS / 1000)
        belief /= belief.sum()
        joint = (belief[:, None] * self.channels.matrices(workers, labels)).transpose(0, 2, 1)
        chances = joint.sum(axis=2)
        after = self._cost(joint / np.maximum(chances, LEAST_MASS / 1000)[:, :, None])
        progress: Floats = self._cost(belief) - (chances * after).sum(axis=1)
        return progress

    def _cost(self, beliefs: Floats) -> Floats:
        costs = (beliefs * np.interp(logit(beliefs), *self._table)).sum(axis=-1)
        return np.where(beliefs.max(axis=-1) > bar(self.target), 0, costs)

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Log-odds, and the least expected cost from each to the target, with any worker to be had at every step."""
        rates, labels = self.channels.rates, self.channels.labels
        hit = rates.mean(axis=1)
        stray = (1 - hit) / (labels - 1)
        right = np.where(self.channels.yes_no, (1 + np.ptp(rates, axis=1)) / 2, hit / (hit + stray)).clip(0.501)
        prices = self.prices / np.where(self.channels.yes_no, 1, hit + stray)  # naming a third label moves nothing
        kinds = np.flatnonzero(prices)[_frontier(right[prices > 0], prices[prices > 0])]
        right, prices = right[kinds, None], prices[kinds, None]
        step, goal = logit(right), logit(np.array(self.target)) + TIE
        rate = (prices / (step * (2 * right - 1))).min()  # the least price of one unit of log-odds
        odds = np.linspace(goal - SPAN, goal, POINTS)
        below = np.maximum(odds[0] - (odds - step), 0)
        cost = rate * (goal - odds)
        for _ in range(ROUNDS):
            up, down = np.interp(odds + step, odds, cost, right=0), np.interp(odds - step, odds, cost) + rate * below
            cost = (prices + right * up + (1 - right) * down).min(axis=0)
        return odds, cost


def _frontier(strengths: Floats, prices: Floats) -> Ints:
    """The workers whom nobody beats at their price or less, cheapest first."""
    order = np.lexsort((-strengths, prices))
    best = np.maximum.accumulate(strengths[order])
    kinds: Ints = order[np.r_[True, best[1:] > best[:-1] * (1 + TIE)]]
    if len(kinds) > KINDS:
        kinds = kinds[np.linspace(0, len(kinds) - 1, KINDS).round().astype(int)]
    return kinds
