"""A view of a crowd is a model after Dawid and Skene (1979), with few enough parameters for a small project.

A worker's confusion matrix has their hit rates on the diagonal, and the whole crowd's pattern of errors off it.
The *coin* view gives a worker one hit rate, and the *confusion* view one for each label.

A worker's answers are counted in J + 2 *slots*: one for each true label when naming it, then two for yes/no
questions, with the true label outside the set and inside it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints, logit

OUTSIDE, INSIDE = -2, -1

# A weight is a number of imagined answers: more steadies a small project, and learns more slowly.
FIRST_ACCURACY = 0.75  # of a crowd that we know nothing about
UNPROVEN = 0.5  # the accuracy that counts as proven without gold or a declaration
CROWD_WEIGHT = 20  # holds the crowd's accuracy to that
WORKER_WEIGHT = 8  # holds a worker to the crowd's accuracy, and each of their rates to their own accuracy
DECLARED_WEIGHT = 30  # holds a worker to their declared quality
REPLY_WEIGHT = 1.5  # holds the precision of each of their replies to their accuracy
BEST_RATE = 0.995  # no single answer may be beyond appeal
LEEWAY = 1.7  # a worker's replies may vary this many times less than the truth. Less distrusts experts on skewed labels


class Record(NamedTuple):
    """Expected numbers of answers."""

    right: Floats
    seen: Floats

    def of(self, index: int | Ints | tuple[Ints, Ints]) -> "Record":
        return Record(self.right[index], self.seen[index])

    def without(self, right: Floats | float, seen: Floats) -> "Record":
        return Record(self.right - right, self.seen - seen)

    def rate(self, expected: Floats, weight: float = WORKER_WEIGHT) -> Floats:
        """The share of right answers, shrunk towards the expected one."""
        return ((self.right + weight * expected) / (self.seen + weight)).clip(1 - BEST_RATE, BEST_RATE)

    def with_prior(self, quality: Floats, newcomer: float) -> "Record":
        """Add each worker's imagined answers: of their declared quality, or else of a newcomer's."""
        weight = np.where(np.isnan(quality), WORKER_WEIGHT, DECLARED_WEIGHT)
        return Record(self.right + weight * np.nan_to_num(quality, nan=newcomer), self.seen + weight)

    @property
    def accuracy(self) -> Floats:
        return (self.right / self.seen).clip(1 - BEST_RATE, BEST_RATE)


class Said(NamedTuple):
    """How often each worker gave each reply, slot × worker. No and yes are the last two."""

    all: Floats
    checked: Floats

    def unflattered(self, right: Floats) -> Floats:
        """What to multiply each worker's right answers by, if their doubtful replies were the ones left unchecked.

        Routing chooses what to follow up, and with unequal error costs that may be only a worker's safe reply.
        """
        accuracy = (right.sum(axis=0) + 1e-9) / (self.checked.sum(axis=0) + 1e-9)
        precision = (right + REPLY_WEIGHT * accuracy) / (self.checked + REPLY_WEIGHT)
        overall = ((self.all * precision).sum(axis=0) + 1e-9) / (self.all.sum(axis=0) + 1e-9)
        factor: Floats = np.where((self.all > self.checked).any(axis=0), np.minimum(overall / accuracy, 1), 1)
        return factor


@dataclass(frozen=True)
class View:
    coin: bool
    slots: Record  # slot × worker
    pattern: Floats  # label × label: P(names the second | the first is true, and the answer is wrong)
    quality: Floats  # as declared for each worker, or NaN
    heed: Floats  # for each worker: see `heed`

    @cached_property
    def newcomer(self) -> float:
        """The accuracy of the typical worker, not of the typical answer: routing favours the best."""
        right, seen = self.slots.right.sum(axis=0), self.slots.seen.sum(axis=0)
        say = np.isnan(self.quality) * WORKER_WEIGHT / (seen + WORKER_WEIGHT)
        return float((right @ say + CROWD_WEIGHT * FIRST_ACCURACY) / (seen @ say + CROWD_WEIGHT))

    @cached_property
    def overall(self) -> Record:
        """For each worker, over all slots, and with their prior."""
        return Record(self.slots.right.sum(axis=0), self.slots.seen.sum(axis=0)).with_prior(self.quality, self.newcomer)

    @cached_property
    def skill(self) -> Floats:
        """For each worker: their accuracy, as far as it is not a habit that happens to be right."""
        return self.heeded(self.overall.accuracy, self.heed)

    def heeded(self, accuracy: Floats, heed: Floats) -> Floats:
        return accuracy - (1 - heed) * (accuracy - 1 / len(self.pattern))

    @cached_property
    def rates(self) -> Floats:
        """slot × worker: the chance of a right answer."""
        rates = self.slots.rate(self.skill)
        if self.coin:
            rates[:OUTSIDE] = self.skill
        return rates

    @cached_property
    def log_hits(self) -> Floats:
        return np.log(self.rates)

    @cached_property
    def log_misses(self) -> Floats:
        return np.log(1 - self.rates)

    @cached_property
    def log_pattern(self) -> Floats:
        return np.log(self.pattern + np.eye(len(self.pattern)))  # the diagonal is never used

    @cached_property
    def beats_chance(self) -> Flags:
        """For each worker, at naming labels. Such a worker's answer never favours another label over the one named."""
        return np.asarray(self.rates[:OUTSIDE].sum(axis=0) > 1)


def variety(counts: Floats) -> Floats:
    """For counts of label × worker: the chance that two of a worker's differ, with one more spread over all labels."""
    shares = (counts + 1 / len(counts)) / (counts.sum(axis=0) + 1)
    impurity: Floats = 1 - (shares**2).sum(axis=0)
    return impurity


def heed(of_replies: Floats, of_truths: Floats) -> Floats:
    """How far each worker's replies can be following the truth, given the variety of both.

    Workers who always give one label agree with each other perfectly, and by agreement alone would be rated the best.
    """
    return np.minimum(LEEWAY * of_replies / of_truths, 1)


def proof(gold: Record, accuracy: Floats) -> Floats:
    """The log-odds that an answer is right, as far as they do not rest on agreement, which a shared error inflates.

    `gold` is its author's record on known labels, with their prior; `accuracy` is what the fit makes of them.
    """
    return logit(np.minimum(gold.accuracy, accuracy).clip(0.5))
