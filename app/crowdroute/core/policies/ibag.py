"""Cost-weighted Incomplete-Bayesian Adaptive Gradient (Cecchi and Hegde, 2017)."""

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.policies.base import Policy


class Ibag(Policy):
    rule = "the most gain for the price"

    def merits(self, beliefs: Floats, workers: Ints, rng: Generator, able: Flags | bool = True) -> Floats:
        return for_the_price(self.channels.gains(beliefs, workers) * able, self.prices[workers])

    def rough_merits(self, belief: Floats, workers: Ints) -> Floats | None:
        if self.channels.yes_no[workers].any():
            return None
        return for_the_price(self.channels.rough_gains(belief, workers), self.prices[workers])


def for_the_price(gains: Floats, prices: Floats) -> Floats:
    """Free workers come before all others, by their gain, unless they have none."""
    free = prices == 0
    if not free.any():
        return gains / prices
    priced = np.divide(gains, prices, out=np.zeros_like(gains), where=~free)
    return np.where(gains[..., free].any(axis=-1, keepdims=True), gains * free, priced)
