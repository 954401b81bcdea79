"""Choosing a worker for a task, and a task for a worker."""

from random import Random

import numpy as np

from crowdroute.core.arrays import Flags, Floats

TIE = 1e-9  # scores this close, relatively, differ only by rounding

# A gain is never exactly zero, so a free sensor whose question has been settled would be asked until the task's cap.
# Below this share of the best gain on offer, it counts as having none.
NEGLIGIBLE_GAIN = 1e-4

# A started task goes before a fresh one, unless the worker's question bears on it less than this share as much.
RELEVANT = 0.25


def merits(gains: Floats, prices: Floats) -> Floats:
    """Gain for the price. Free workers come before all others, by their gain."""
    free = (prices == 0) & (gains >= NEGLIGIBLE_GAIN * gains.max())
    if free.any():
        return np.where(free, gains, -1.0)
    return np.divide(gains, prices, out=np.full_like(gains, -1.0), where=prices > 0)


def best(scores: Floats, rng: Random) -> int:
    """The position of the highest score, with ties broken uniformly."""
    tied = np.flatnonzero(scores >= scores.max() * (1 - TIE))
    return int(tied[rng.randrange(len(tied))])


def leaders(scores: Floats, count: int) -> list[int]:
    """The positions of the highest scores, highest first."""
    top = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return sorted(top.tolist(), key=lambda position: -scores[position])


def relevant(beliefs: Floats, inside: Flags) -> Flags:
    """The tasks whose remaining doubt a yes/no question about the labels `inside` would address."""
    split = np.minimum(beliefs @ inside, beliefs @ ~inside)
    doubt = np.sort(beliefs, axis=1)[:, :-1].sum(axis=1)
    share = (split + TIE**2) / (doubt + TIE**2)
    verdicts: Flags = share >= RELEVANT * share.max()
    return verdicts
