"""A worker is a channel, P(answer | true label). This scores channels against beliefs.

The rule is IBAG, from Cecchi and Hegde, "Adaptive Active Hypothesis Testing under Limited Information" (2017).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints, expit, logit

GRID = 48
LEAST_MASS = 1e-9  # for scoring only: keeps gains apart when a task is all but certain and still owes `min_answers`


@dataclass(frozen=True)
class Channels:
    """Every worker's channel, without a worker × label × label array."""

    rates: Floats  # worker × label: P(yes | label) for a yes/no worker, else P(names that label | label)
    yes_no: Flags
    errors: Floats  # label × label: where wrong answers go. Rows sum to 1, and the diagonal is 0

    @property
    def labels(self) -> int:
        return len(self.errors)

    def chance(self, worker: Ints | int, label: Ints | int, reply: Ints | int) -> Floats:
        """P(reply | label), for indices that broadcast together. A no is reply 0, and a yes reply 1."""
        rate = self.rates[worker, label]
        named = np.where(reply == label, rate, (1 - rate) * self.errors[label, reply])
        asked = np.where(reply == 1, rate, (1 - rate) * (reply == 0))
        return np.asarray(np.where(self.yes_no[worker], asked, named))

    def matrices(self, workers: Ints, labels: Ints) -> Floats:
        """worker × label × reply, for a few labels. If there are others, the last reply is naming any of them."""
        workers = workers[:, None, None]
        replies = np.where(self.yes_no[workers], np.arange(len(labels)), labels)
        matrices = self.chance(workers, labels[:, None], replies)
        if len(labels) == self.labels:
            return matrices
        return np.concatenate([matrices, np.maximum(1 - matrices.sum(axis=2, keepdims=True), 0)], axis=2)

    def gains(self, beliefs: Floats, workers: Ints) -> Floats:
        """belief × worker: what an answer is worth. The two measures differ in scale, so all the workers get one."""
        beliefs = np.maximum(beliefs, LEAST_MASS)
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        yes_no = self.yes_no[workers]
        if self.labels == 2 or yes_no.all():
            return self._adaptive_gradient(beliefs, workers)
        if not yes_no.any():
            return self._mean_chi_square(beliefs, workers)
        rates = self.rates.take(workers, axis=0).T
        yes = beliefs @ rates
        of_yes_no = np.maximum(beliefs @ rates**2 - yes**2, 0) / (yes * (1 - yes))
        return np.where(yes_no, of_yes_no, self._mean_chi_square(beliefs, workers))

    def rough_gains(self, belief: Floats, workers: Ints) -> Floats:
        """For very many workers who name labels: the gain of each if they were as good at one label as at another."""
        grid, steps, below, share = self._grid
        [gains] = grid.gains(belief[None], steps)
        below, share = below.take(workers), share.take(workers)
        rough: Floats = gains.take(below) + np.diff(gains).take(below) * share
        return rough

    def _adaptive_gradient(self, beliefs: Floats, workers: Ints) -> Floats:
        """G = ¼ min_j χ²(C_j ‖ νᵀC), which at quality α is Δ²v² / (1 − Δ²(1 − 2v)²), with Δ = 2α − 1."""
        rates, low, high = (each.take(workers, axis=0) for each in self._yes_rates)
        yes = beliefs @ rates.T
        gradient: Floats = np.minimum(yes - low, high - yes) ** 2 / (4 * yes * (1 - yes))
        return gradient

    def _mean_chi_square(self, beliefs: Floats, workers: Ints) -> Floats:
        """Σ_j ν_j χ²(C_j ‖ νᵀC), where C has the hit rates on its diagonal and spreads the misses by `errors`."""
        hit_rates = self.rates.take(workers, axis=0)
        miss_rates = 1 - hit_rates
        hits, misses = beliefs[:, None] * hit_rates, beliefs[:, None] * miss_rates
        expected = hits + misses @ self.errors
        squares = hits * hit_rates + (misses * miss_rates) @ self._squared_errors
        mean: Floats = np.maximum((squares / expected) @ np.ones(self.labels) - 1, 0)  # quicker than a short sum
        return mean

    @cached_property
    def _yes_rates(self) -> tuple[Floats, Floats, Floats]:
        """P(yes | label), and the two values that it takes. Naming one of two labels is a yes or no to the first."""
        rates = self.rates.copy()
        rates[~self.yes_no, 1] = 1 - rates[~self.yes_no, 1]
        return rates, rates.min(axis=1), rates.max(axis=1)

    @cached_property
    def _grid(self) -> tuple["Channels", Ints, Ints, Floats]:
        """Channels for a range of accuracies, their numbers, and where each worker lies between two of them."""
        steps, odds = np.arange(GRID), logit(self.rates.mean(axis=1))
        points = np.linspace(odds.min(), odds.max() + 1e-6, GRID)
        rates = np.tile(expit(points[:, None]), self.labels)
        share, below = np.modf((odds - points[0]) / (points[1] - points[0]))
        return Channels(rates, steps < 0, self.errors), steps, below.astype(np.int64), share

    @cached_property
    def _squared_errors(self) -> Floats:
        return self.errors**2


def even_errors(labels: int) -> Floats:
    return (1 - np.eye(labels)) / (labels - 1)
