"""What every method returns, and the rule that all of them keep: a known label is certain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.dataset import UNKNOWN, Dataset


class Estimate(NamedTuple):
    beliefs: Floats  # task × label
    accuracy: Floats  # for each worker: the chance that an answer of theirs is right


Method = Callable[[Dataset], Estimate]


def fix_known(beliefs: Floats, known: Ints) -> None:
    """In place, on task × label."""
    tasks = np.flatnonzero(known != UNKNOWN)
    beliefs[tasks] = 0
    beliefs[tasks, known[tasks]] = 1
