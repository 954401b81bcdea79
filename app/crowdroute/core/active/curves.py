"""Held-out accuracy against labels bought, in a project that is under way."""

from typing import NamedTuple

import numpy as np

from crowdroute.core.active import classifier
from crowdroute.core.arrays import Flags, Floats

FEWEST = 20  # tasks that were chosen at random
POINTS = 7


class Point(NamedTuple):
    labels: int
    accuracy: float


def learning_curves(inputs: Floats, targets: Floats, at_random: Flags) -> tuple[list[Point], list[Point]]:
    """For tasks in the order in which they were labelled: that order's curve, and that of the random ones among them.

    Only the random ones stand for the pool, so each fold of those is held out in turn.
    """
    if at_random.sum() < FEWEST:
        return [], []
    folds = np.where(at_random, at_random.cumsum() % classifier.FOLDS, -1)

    def curve(usable: Flags) -> list[Point]:
        most = int(usable.sum() - np.bincount(folds[at_random]).max())
        sizes = np.unique(np.geomspace(min(10, most), most, POINTS).round().astype(int)).tolist()
        return [
            Point(size, sum(right(usable, size, fold) for fold in range(classifier.FOLDS)) / at_random.sum())
            for size in sizes
        ]

    def right(usable: Flags, size: int, fold: int) -> int:
        taught, held = np.flatnonzero(usable & (folds != fold))[:size], folds == fold
        model = classifier.fit(inputs[taught], targets[taught], classifier.PENALTIES[1])
        return int((classifier.scores_of(model, inputs[held]).argmax(axis=0) == targets[held].argmax(axis=1)).sum())

    return curve(np.ones(len(inputs), dtype=bool)), curve(at_random)
