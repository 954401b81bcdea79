"""How far workers agree with each other, and how hard a task is."""

from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints

TYPICAL_ANSWERS = 3  # imagined answers at the crowd's usual error rate, which steady a task that has few


class Agreement(NamedTuple):
    alpha: float | None
    by_label: list[float | None]  # given that one worker named the label, the chance that another did too
    answers: int  # those that had another to be compared with


def agreement(task: Ints, label: Ints, labels: int) -> Agreement:
    """Krippendorff's alpha for nominal data. It is undefined without two labels among the comparable answers."""
    sizes = np.bincount(task)
    comparable = sizes[task] > 1
    cells, votes = np.unique(task[comparable] * labels + label[comparable], return_counts=True)
    named = np.bincount(cells % labels, votes, labels)
    coincidences = np.bincount(cells % labels, votes * (votes - 1) / (sizes[cells // labels] - 1), labels)
    total = float(named.sum())
    chance_disagreement = total**2 - float(named @ named)
    alpha = 1 - (total - 1) * (total - float(coincidences.sum())) / chance_disagreement if chance_disagreement else None
    by_label = [float(agreed / count) if count else None for agreed, count in zip(coincidences, named, strict=True)]
    return Agreement(alpha, by_label, int(total))


def difficulty(wrong: Floats, error_rates: Floats, typical_error: float) -> float:
    """The chance that a typical worker errs here, from how likely each answer is wrong and how often its author is."""
    prior = TYPICAL_ANSWERS * typical_error
    return min(float(typical_error * (wrong.sum() + prior) / (error_rates.sum() + prior)), 1.0)
