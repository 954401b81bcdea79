"""How much more often two workers make the same error on a task than their accuracies explain."""

import numpy as np

from crowdroute.core.arrays import Flags, Floats
from crowdroute.core.dataset import Answers
from crowdroute.core.learning.batches import Batch
from crowdroute.core.learning.em import Estimate
from crowdroute.core.learning.views import CROWD_WEIGHT, OUTSIDE, View

FIRST_CORRELATION = 0.07  # about that of real crowds; more makes a young project buy more answers
CORRELATION_WEIGHT = 100  # holds it to that; in units of error variance, so about 800 checked answers
LEAST_CORRELATION = 0.02  # less saves answers on independent crowds, and trusts real ones that only look so
HABIT = 0.6  # the correlation of a crowd that answers wholly by habit, whose errors `heed` has already explained away
KNEE = 0.12  # log-odds flatten beyond KNEE / correlation; more closes more tasks, and more of them wrongly


def knee(correlation: float, checked_answers: float) -> float:
    """Where the pool starts to discount agreement.

    Shared errors mislead twice: they repeat a wrong label, and they inflate the accuracies learned from agreement.
    While accuracies are still assumed only the first applies, so the knee starts twice as far out.
    """
    return KNEE / correlation * (1 + CROWD_WEIGHT / (checked_answers + CROWD_WEIGHT))


def correlation(batches: list[Batch], coin: Estimate, loners: Flags) -> float:
    """Among the workers who are in no group: what a group shares is discounted already."""
    sums = np.array([FIRST_CORRELATION, 1]) * CORRELATION_WEIGHT
    for batch, posterior in zip(batches, coin.posteriors, strict=True):
        named, asked = (part.answers.take(loners[part.answers.worker]) for part in (batch.named, batch.asked))
        if len(named.task):
            sums += _of_namings(named, coin.view, posterior)
        if len(asked.task):
            sums += _of_questions(asked, batch.asked.sets, coin.view, posterior)
    covariance, variance = sums
    seen = coin.view.slots.seen.sum(axis=0)
    by_habit = seen @ (1 - coin.view.heed) / (seen.sum() + CORRELATION_WEIGHT)
    return max(float(covariance / variance), HABIT * float(by_habit), LEAST_CORRELATION)


def _of_namings(answers: Answers, coin: View, posterior: Floats) -> Floats:
    """Sum (gave this wrong label − its chance) × (the same for another answer), and the most that it could be.

    Centred thus, the sum stays near zero for independent workers even when disagreement buys more answers.
    Each task is divided by its answer count, or the few with many answers would decide it.
    """
    task, tasks = answers.task, posterior.shape[1]
    miss, cell = 1 - coin.skill[answers.worker], answers.reply * tasks + task
    votes, misses = (np.bincount(cell, x, posterior.size).reshape(posterior.shape) for x in (None, miss))
    count, all_misses = np.maximum(votes.sum(axis=0), 1), misses.sum(axis=0)
    # The product, multiplied out, so that no loop visits the pairs.
    both = (votes * (votes - 1) * (1 - posterior)).sum(axis=0)
    one = (posterior * (coin.pattern @ (votes * all_misses - misses))).sum(axis=0)
    neither = (coin.pattern**2).sum(axis=1) @ posterior * (all_misses**2 - np.bincount(task, miss**2, tasks))
    variance = np.bincount(task, miss * (1 - miss), tasks) * (count - 1)
    return np.array([(both - 2 * one + neither) @ (1 / count), variance @ (1 / count)])


def _of_questions(answers: Answers, sets: Flags, coin: View, posterior: Floats) -> Floats:
    """The same two sums for yes/no answers, which have only one way to be wrong."""
    task, worker, yes, question = answers
    sums, tasks = np.zeros(2), posterior.shape[1]
    count = np.maximum(np.bincount(task, minlength=tasks), 1)
    for members, mass in zip(sets.T, posterior, strict=True):
        inside = members[question]
        rate = coin.rates[OUTSIDE + inside, worker]
        residual = (inside == yes) - rate
        total, squares, variance = (np.bincount(task, x, tasks) for x in (residual, residual**2, rate * (1 - rate)))
        sums += np.array([total**2 - squares, variance * (count - 1)]) @ (mass / count)
    return sums
