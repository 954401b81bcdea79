"""A worker is a channel, P(answer | true label). This scores channels against beliefs.

The rule is IBAG, from Cecchi and Hegde, "Adaptive Active Hypothesis Testing under Limited Information" (2017).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints

LEAST_MASS = 1e-9  # for scoring only: keeps gains apart when a task is all but certain and still owes `min_answers`


@dataclass(frozen=True)
class Channels:
    """Every worker's channel, without a worker × label × label array."""

    rates: Floats  # worker × label: P(yes | label) for a yes/no worker, else P(names that label | label)
    yes_no: Flags
    errors: Floats  # label × label: where wrong answers go. Rows sum to 1, and the diagonal is 0

    def gains(self, beliefs: Floats, workers: Ints) -> Floats:
        """What an answer is worth, for one belief and many workers, or many beliefs and one worker.

        The two measures differ in scale, so all the candidates of one choice get the same.
        """
        beliefs = np.atleast_2d(np.maximum(beliefs, LEAST_MASS))
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        rates, yes_no = self.rates[workers], self.yes_no[workers]
        if len(self.errors) == 2:  # naming one of two labels is saying yes or no to the first
            rates[~yes_no, 1] = 1 - rates[~yes_no, 1]
            return adaptive_gradient(beliefs, rates)
        if not yes_no.any():
            return self._mean_chi_square(beliefs, rates)
        if yes_no.all():
            return adaptive_gradient(beliefs, rates)
        of_yes_no = (beliefs * _yes_no_chi_squares(beliefs, rates)).sum(axis=1)
        return np.where(yes_no, of_yes_no, self._mean_chi_square(beliefs, rates))

    def _mean_chi_square(self, beliefs: Floats, hit_rates: Floats) -> Floats:
        """Σ_j ν_j χ²(C_j ‖ νᵀC), where C has the hit rates on its diagonal and spreads the misses by `errors`."""
        miss_rates = 1 - hit_rates
        hits, misses = beliefs * hit_rates, beliefs * miss_rates
        expected = hits + misses @ self.errors
        squares = hits * hit_rates + (misses * miss_rates) @ self._squared_errors
        mean: Floats = np.maximum((squares / expected).sum(axis=1) - 1, 0)
        return mean

    @cached_property
    def _squared_errors(self) -> Floats:
        return self.errors**2


def even_errors(labels: int) -> Floats:
    return (1 - np.eye(labels)) / (labels - 1)


def adaptive_gradient(beliefs: Floats, yes_rates: Floats) -> Floats:
    """G = ¼ min_j χ²(C_j ‖ νᵀC), which for a worker of quality α is Δ²v² / (1 − Δ²(1 − 2v)²), with Δ = 2α − 1."""
    gradient: Floats = _yes_no_chi_squares(beliefs, yes_rates).min(axis=1) / 4
    return gradient


def _yes_no_chi_squares(beliefs: Floats, yes_rates: Floats) -> Floats:
    yes = (beliefs * yes_rates).sum(axis=1, keepdims=True)
    squares: Floats = (yes_rates - yes) ** 2 / (yes * (1 - yes))
    return squares
