"""Many simulated tasks at once, each routed by a policy until it is past its target. Qualities are as declared."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crowdroute.core import routing, stopping
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.dataset import UNGROUPED, Declarations
from crowdroute.core.model import DeclaredModel
from crowdroute.core.policies import POLICIES

CELLS = 2**21  # of task × worker × label in one step


@dataclass(frozen=True)
class Crowd:
    accuracy: Floats  # the true one
    quality: Floats  # as declared
    sets: Flags  # worker × label. A worker who names labels has an empty row
    prices: Floats
    repeatable: Flags

    def model(self, quality: Floats) -> DeclaredModel:
        return DeclaredModel(Declarations(quality, self.sets, np.full(len(quality), UNGROUPED)))


class Outcomes(NamedTuple):
    """One entry a task."""

    answers: Floats
    cost: Floats
    wrong: Floats
    done: Floats


def run(crowd: Crowd, policy: str, target: float, truth: Ints, max_answers: int, rng: Generator) -> Outcomes:
    parts = np.array_split(truth, min(1 + len(truth) * crowd.sets.size // CELLS, len(truth)))
    return Outcomes(*np.hstack([_run(crowd, policy, target, part, max_answers, rng) for part in parts]))


def _run(crowd: Crowd, policy: str, target: float, truth: Ints, max_answers: int, rng: Generator) -> Floats:
    believed, actual = crowd.model(crowd.quality).channels, crowd.model(crowd.accuracy).channels
    rule, (workers, labels) = POLICIES[policy](believed, crowd.prices, target), map(np.arange, crowd.sets.shape)
    beliefs = np.full((len(truth), len(labels)), 1 / len(labels))
    unused, live = np.ones((len(truth), len(workers)), dtype=bool), np.arange(len(truth))
    answers, cost = np.zeros((2, len(truth)))
    for _ in range(max_answers):
        able = unused[live] & (~believed.yes_no | (routing.bearing(beliefs[live], crowd.sets) >= routing.SETTLED))
        live, able = live[able.any(axis=1)], able[able.any(axis=1)]
        if not len(live):
            break
        scores = routing.draw(rule.merits(beliefs[live], workers, rng, able), 0, rng)
        asked = np.where(able, scores, -np.inf).argmax(axis=1)
        chances = actual.chance(asked[:, None], truth[live, None], labels).cumsum(axis=1)
        replies = (chances[:, :-1] < rng.random((len(live), 1))).sum(axis=1)
        updated = beliefs[live] * believed.chance(asked[:, None], labels, replies[:, None])
        beliefs[live] = updated / updated.sum(axis=1, keepdims=True)
        unused[live, asked] = crowd.repeatable[asked]
        answers[live] += 1
        cost[live] += crowd.prices[asked]
        live = live[beliefs[live].max(axis=1) <= stopping.bar(target)]
    chosen = routing.draw(beliefs, 0, rng).argmax(axis=1)
    return np.array([answers, cost, chosen != truth, beliefs.max(axis=1) > stopping.bar(target)])
