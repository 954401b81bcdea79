"""Drawing a random audit sample, and measuring accuracy from it."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints

Z = 1.96  # for 95% intervals
ENOUGH = 30  # audited tasks; with fewer, even a faultless sample leaves an accuracy of 88% possible


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    tasks: int


class Sample(NamedTuple):
    """One entry an audited task."""

    truth: Ints
    predicted: Ints
    confidence: Floats
    weight: Floats

    def accuracy(self, among: Flags | None = None) -> Estimate | None:
        among = np.ones(len(self.truth), dtype=bool) if among is None else among
        return _share((self.truth == self.predicted)[among], self.weight[among])

    def precision(self, label: int) -> Estimate | None:
        return self.accuracy(self.predicted == label)

    def recall(self, label: int) -> Estimate | None:
        """A label's misses hide among the tasks that were sampled most thinly, even if the sample found none."""
        own = self.truth == label
        return _share(self.predicted[own] == label, self.weight[own], float(self.weight.max(initial=0)))


def draw(labels: Ints, size: int, balance: bool, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Positions in random order, so that any first part is a sample too, and by label the chance of being each pick.

    With `balance`, half of the sample is spread evenly over the labels, which oversamples the rare ones.
    """
    size, counts = min(size, len(labels)), np.bincount(labels)
    chances = np.full(len(counts), size / max(len(labels), 1))
    if balance:
        chances = (chances + size / (np.count_nonzero(counts) * np.maximum(counts, 1))) / 2
    while (chances[counts > 0] > 1 + 1e-9).any():  # a label with few tasks gives all, and leaves its places to the rest
        certain = chances >= 1
        chances = np.where(certain, 1, chances * (size - counts @ certain) / (counts @ (chances * ~certain)))
    # Systematic sampling along a shuffle gives each task just its chance, and the sample just its size.
    order = rng.permutation(len(labels))
    picks = np.cumsum(chances[labels[order]]).searchsorted(rng.random() + np.arange(size))
    return rng.permutation(order[np.unique(picks.clip(max=len(labels) - 1))]), chances / max(size, 1)


def weights(chances: Floats, draws: Ints, first_draws: Ints, labels: Ints) -> Floats:
    """For each audited task, one over its chance of having been audited in any draw (Horvitz and Thompson, 1952).

    `chances` is draw × label, for one pick. A task has the draw that took it, the first that could have, and its label.
    """
    rates = np.minimum(chances * np.bincount(draws, minlength=len(chances))[:, None], 1)
    missed_from = np.cumprod(1 - rates[::-1], axis=0)[::-1]
    inverse: Floats = 1 / (1 - missed_from[np.minimum(first_draws, draws), labels])
    return inverse


def wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% score interval (Wilson, 1927) of a share of so many trials."""
    centre = (share * size + Z**2 / 2) / (size + Z**2)
    margin = Z * sqrt(max(share * (1 - share), 0) * size + Z**2 / 4) / (size + Z**2)
    return min(max(centre - margin, 0), share), max(min(centre + margin, 1), share)


def _share(hits: Flags, weights: Floats, heaviest: float | None = None) -> Estimate | None:
    """A weighted share with Wilson's interval, on Kish's effective sample size unless `heaviest` sets the unit."""
    if not len(hits):
        return None
    total = float(weights.sum())
    share, size = float(weights[hits].sum()) / total, total / (heaviest or float(weights @ weights) / total)
    return Estimate(share, *wilson(share, size), len(hits))
