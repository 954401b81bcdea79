"""From merits to a choice: the best, or a sample that spreads the work."""

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.channels import LEAST_MASS

TIE = 1e-9  # scores this close, relatively, differ only by rounding
NO_MERIT = 1e-300

# A gain is never exactly zero, so a sensor whose question is settled would be asked until the task's cap. Below this
# `bearing`, a question counts as having no gain, and is not asked.
SETTLED = 0.01

# A started task goes before a fresh one only from this `bearing` up. Lower finishes tasks sooner, on weaker answers.
RELEVANT = 0.25

LEARNED_SPREAD = 0.05  # the default. It costs nothing that can be measured on real crowds; twice as much does


def power(spread: float) -> float:
    """A worker's chance of being chosen goes as their merit to this power."""
    return (1 - spread) / max(spread, TIE)


def draw(merits: Floats, spread: float, rng: Generator) -> Floats:
    """Scores whose highest is the choice: a sample by the Gumbel-max rule, or the best, with ties broken uniformly."""
    return weigh(merits, spread) + luck(merits.shape, spread, rng)


def weigh(merits: Floats, spread: float) -> Floats:
    scores: Floats = np.log(np.maximum(merits, NO_MERIT)) * (power(spread) if spread else 1)
    return scores


def luck(shape: tuple[int, ...], spread: float, rng: Generator) -> Floats:
    return -np.log(rng.standard_exponential(shape) + NO_MERIT) if spread else TIE * rng.random(shape)


def burden(answers: Floats, leases: Floats, mean_answers: float) -> Floats:
    """What load balancing takes off each sampled score, for work done and work in hand."""
    burdens: Floats = np.log((1 + answers / (mean_answers + 1)) * (1 + leases))
    return burdens


def leaders(scores: Floats, count: int) -> Ints:
    """The positions of the highest scores, highest first."""
    top = np.argpartition(-scores, count - 1)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def bearing(beliefs: Floats, sets: Flags) -> Floats:
    """How much a yes/no question bears on a task: the mass that it splits off, against that of the runner-up label.

    For one belief or many, and one principal set or many.
    """
    split = np.minimum(beliefs @ sets.T, beliefs @ ~sets.T)
    share: Floats = ((split.T + LEAST_MASS) / (np.sort(beliefs)[..., -2] + LEAST_MASS)).T
    return share
