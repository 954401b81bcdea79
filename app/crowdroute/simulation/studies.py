"""The crowds of Cecchi and Hegde's experiments (2017), and some with mixed prices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats
from crowdroute.core.stopping import inseparable_pairs
from crowdroute.simulation.trials import Crowd

Each = float | Sequence[float] | Floats  # for each worker, or one for all

SLACKS = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
SLACK_DELTA = 0.001


class Scenario(NamedTuple):
    name: str
    workers: str
    delta: float  # the error allowed
    crowd: Crowd


def _sensors(quality: Each, sets: Flags, prices: Each = 1, accuracy: Each | None = None) -> Crowd:
    """Yes/no workers who can be asked again and again."""
    ones = np.ones(len(sets))
    return Crowd(ones * (quality if accuracy is None else accuracy), ones * quality, sets, ones * prices, ones > 0)


_GENERALISTS = (np.arange(32) >> np.arange(5)[:, None] & 1).astype(bool)  # each holds the labels with one bit set
_MIXED = np.vstack([_GENERALISTS, np.eye(32, dtype=bool)])
_SPECIALISTS = np.eye(30, dtype=bool)

PAPER = (  # the true label is the first
    Scenario("1A", "5 generalists and 32 specialists, all 0.8", 0.003, _sensors(0.8, _MIXED)),
    Scenario("1B", "the generalists at 0.75", 0.003, _sensors([0.75] * 5 + [0.8] * 32, _MIXED)),
    Scenario("2A", "30 specialists at 0.7", 0.003, _sensors(0.7, _SPECIALISTS)),
    Scenario("2B", "the true label's specialist at 0.65", 0.003, _sensors([0.65] + [0.7] * 29, _SPECIALISTS)),
    Scenario(
        "3",
        "5 generalists at 0.55, 5 at 0.75, 32 specialists at 0.8",
        0.03,
        _sensors([0.55] * 5 + [0.75] * 5 + [0.8] * 32, np.vstack([_GENERALISTS, _MIXED])),
    ),
)

PRICED = tuple(  # two labels
    Scenario(
        ", ".join(map(str, qualities)),
        ", ".join(map(str, prices)),
        delta,
        _sensors(qualities, np.tile([True, False], (len(prices), 1)), prices),
    )
    for qualities, prices, delta in (
        ((0.8, 0.99), (1, 10), 0.01),
        ((0.7, 0.85, 0.98), (1, 3, 15), 0.01),
        ((0.75, 0.9, 0.995), (1, 4, 30), 0.05),
        ((0.8, 0.97), (1, 3), 0.001),
    )
)


def slack_crowds(rng: Generator) -> list[tuple[Crowd, Crowd]]:
    """For each slack, 15 workers on 100 labels who are that much better than declared: once by being better than a low
    quality (A), and once by declaring less than a high accuracy (B)."""
    while next(inseparable_pairs(sets := rng.random((15, 100)) < 0.5), None):
        pass
    low, high = rng.uniform(0.55, 0.6, len(sets)), rng.uniform(0.85, 0.9, len(sets))
    return [(_sensors(low, sets, accuracy=low + s), _sensors(high - s, sets, accuracy=high)) for s in SLACKS]
