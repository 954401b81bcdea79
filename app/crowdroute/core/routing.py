"""Choosing a worker for a task, and a task for a worker."""

from random import Random

import numpy as np

from crowdroute.core.arrays import Flags, Floats
from crowdroute.core.channels import LEAST_MASS

TIE = 1e-9  # scores this close, relatively, differ only by rounding

# A gain is never exactly zero, so a sensor whose question is settled would be asked until the task's cap. Below this
# `bearing`, a question counts as having no gain, and is not asked.
SETTLED = 0.01

# A started task goes before a fresh one only from this `bearing` up. Lower finishes tasks sooner, on weaker answers.
RELEVANT = 0.25


def merits(gains: Floats, prices: Floats) -> Floats:
    """Gain for the price. Free workers come before all others, by their gain, unless they have none."""
    free = prices == 0
    if not free.any():
        return gains / prices
    if gains[free].any() or free.all():
        return np.where(free, gains, -1.0)
    return np.divide(gains, prices, out=np.full_like(gains, -1.0), where=~free)


def best(scores: Floats, rng: Random) -> int:
    """The position of the highest score, with ties broken uniformly."""
    tied = np.flatnonzero(scores >= scores.max() * (1 - TIE))
    return int(tied[rng.randrange(len(tied))])


def leaders(scores: Floats, count: int) -> list[int]:
    """The positions of the highest scores, highest first."""
    top = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return sorted(top.tolist(), key=lambda position: -scores[position])


def bearing(beliefs: Floats, sets: Flags) -> Floats:
    """How much a yes/no question bears on a task: the mass that it splits off, against that of the runner-up label.

    For one belief and many principal sets, or many beliefs and one.
    """
    split = np.minimum((beliefs * sets).sum(axis=-1), (beliefs * ~sets).sum(axis=-1))
    share: Floats = (split + LEAST_MASS) / (np.sort(beliefs)[..., -2] + LEAST_MASS)
    return share
