"""From scores to an order: typical tasks first, no run of near-duplicates, and now and then a task at random."""

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats, Ints

NEIGHBOURS = 10  # among the anchors
VARIED, CONTENDERS = 200, 10_000  # so many places at the front are varied, from among so many of the best tasks
CHUNK = 2_000

EPSILONS = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.8])
LEARNING_RATE = 0.3
UNIFORM = 0.1  # of the chances, so that no value is ruled out for good


def reach_of(anchors: Floats) -> float:
    """The squared distance at which tasks stop being alike: that of a typical task's near neighbours."""
    gaps = np.sort(_gaps(anchors, anchors), axis=1)[:, 1 : NEIGHBOURS + 1]
    return float(np.median(gaps[gaps > 1e-9])) if (gaps > 1e-9).any() else 1.0


def density(inputs: Floats, anchors: Floats, reach: float) -> Floats:
    """Each task's mean similarity to its neighbours."""
    most = min(NEIGHBOURS, len(anchors))
    chunks = (_gaps(inputs[start : start + CHUNK], anchors) for start in range(0, len(inputs), CHUNK))
    return np.concatenate([np.exp(-np.partition(gaps, most - 1)[:, :most] / reach).mean(axis=1) for gaps in chunks])


def varied(worth: Floats, inputs: Floats, reach: float) -> Ints:
    """The best first, but each loses worth as far as it is like one that is ahead of it."""
    order = np.argsort(-worth, kind="stable")
    best = order[:CONTENDERS]
    points, own, fresh, front = inputs[best], worth[best] + 1e-9, np.ones(len(best)), []
    lengths = np.einsum("ij,ij->i", points, points)
    for _ in range(min(VARIED, len(best))):
        front.append(next_ := int((own * (fresh + 1e-9)).argmax()))
        gaps = np.maximum(lengths + lengths[next_] - 2 * points @ points[next_], 0)
        fresh, own[next_] = np.minimum(fresh, 1 - np.exp(-4 * gaps / reach)), -1
    return np.concatenate([best[front], np.delete(order, front)])


def explore(order: Ints, epsilon: float, rng: Generator) -> tuple[Ints, Flags]:
    """Each place goes to a random task with chance ε. Also returns which places did."""
    at_random = rng.random(len(order)) < epsilon
    chosen = np.zeros(len(order), dtype=bool)
    picks = rng.permutation(len(order))[: at_random.sum()]
    chosen[picks] = True
    mixed = np.empty_like(order)
    mixed[at_random], mixed[~at_random] = order[picks], order[~chosen]
    return mixed, at_random


def chances_of(weights: Floats) -> Floats:
    """Of each of `EPSILONS`."""
    return np.asarray((1 - UNIFORM) * weights + UNIFORM / len(weights))


def rewarded(weights: Floats, drawn: int, reward: float) -> Floats:
    """The exponentiated gradient, for a reward from 0 to 1."""
    weights = weights * np.exp(
        LEARNING_RATE * reward / (len(weights) * chances_of(weights)) * (np.arange(len(weights)) == drawn)
    )
    return np.asarray(weights / weights.sum())


def _gaps(some: Floats, others: Floats) -> Floats:
    squares = (some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T
    return np.asarray(np.maximum(squares, 0))
