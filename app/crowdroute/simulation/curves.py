"""Accuracy against cost, for routing and for a fixed overlap, as means over repeated replays."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from random import Random
from typing import Any, NamedTuple

import numpy as np

from crowdroute.simulation.replay import Mode, Recording, Score, fixed_overlap, routed

BASELINES = ("dawid-skene", "majority")
DRAWS = 4  # of a fixed overlap, for each replay: they are far quicker

Track = Callable[[Iterator[Score], int], Iterable[Score]]


class Point(NamedTuple):
    name: str
    score: Score
    error: float  # the standard error of its accuracy over the repeats; NaN for one


class Trial(NamedTuple):
    """Each recording counts the same, and is sampled anew for each repeat."""

    recordings: Sequence[Recording]
    tasks: int
    repeats: int
    seed: int

    def routed(self, mode: Mode, settings: dict[str, dict[str, Any]], track: Track) -> list[Point]:
        """A point for each named set of a project's settings."""
        samples = self.samples()
        runs = [(sample, mode, each, Random(seed)) for each, (sample, seed) in product(settings.values(), samples)]
        ignore_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        pool = ProcessPoolExecutor(min(len(runs), os.cpu_count() or 1), get_context("spawn"), ignore_ctrl_c)
        try:
            scores = list(track(pool.map(routed, *zip(*runs, strict=True)), len(runs)))
        finally:
            pool.shutdown(cancel_futures=True)
        return self._points(list(settings), scores)

    def fixed(self, overlaps: Sequence[int], method: str) -> list[Point]:
        rng, runs = np.random.default_rng(self.seed), product(overlaps, self.samples(), range(DRAWS))
        scores = [fixed_overlap(sample, overlap, method, rng) for overlap, (sample, _), _ in runs]
        return self._points([f"{method} of {overlap}" for overlap in overlaps], scores)

    def samples(self) -> list[tuple[Recording, int]]:
        rng, runs = np.random.default_rng(self.seed), product(range(self.repeats), self.recordings)
        return [(recording.sample(self.tasks, rng), int(rng.integers(2**32))) for _, recording in runs]

    def _points(self, names: list[str], scores: list[Score]) -> list[Point]:
        by_repeat = np.reshape(scores, (len(names), self.repeats, -1, len(Score._fields))).mean(axis=2)
        accuracies = by_repeat[..., Score._fields.index("accuracy")]
        errors = accuracies.std(axis=1) / np.sqrt(self.repeats - 1 or np.nan)
        means = (Score(*mean) for mean in by_repeat.mean(axis=1).tolist())
        return list(map(Point, names, means, errors.tolist()))


def cost_to_match(curve: Sequence[Point], accuracy: float) -> float | None:
    """Where the curve first reaches this accuracy, along straight lines between its points."""
    before = None
    for _, score, _ in sorted(curve, key=lambda point: point.score.cost):
        if score.accuracy >= accuracy:
            before = before or score._replace(accuracy=0)
            return float(np.interp(accuracy, [before.accuracy, score.accuracy], [before.cost, score.cost]))
        before = score
    return None
