"""What answers to golden tasks say about a worker, and about the golden task."""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints

# By Ville's inequality, the odds ever get this far against at most one in so many honest workers, however long the
# campaign. Lower catches spammers sooner.
PROOF = 200
SUSPICION = 2  # odds from which a worker is watched, to settle the matter
NEWCOMER_ANSWERS = 10  # to golden tasks; until then they are watched too
WATCHED_FACTOR = 4  # the watched get this many times the gold,
WATCHED_RATE = 0.5  # but their share is raised no further than this

# The least share of tasks on which an honest worker knows the answer. With two labels, it is an accuracy of 70%.
HONEST_SKILL = 0.4
FAVOURITE = 0.97  # the share of one reply, from a spammer who hardly varies it
ROUNDS = 12  # of EM, to fit an honest worker

DISPUTE = 100  # odds from which a golden task goes to an expert
GOOD_ACCURACY = 0.6  # a worse worker's failure says nothing about a golden task
FLAWED_ACCURACY = 0.4  # of good workers on a golden task that is ambiguous or mislabelled
BEST_ACCURACY = 0.9  # on a hard but sound golden task


class Verdict(NamedTuple):
    answers: int
    log_odds: float  # that the worker is a spammer

    @property
    def suspect(self) -> bool:
        return self.log_odds >= log(SUSPICION)

    @property
    def watched(self) -> bool:
        return self.suspect or self.answers < NEWCOMER_ANSWERS

    @property
    def spamming(self) -> bool:
        return self.log_odds >= log(PROOF)


def rate(usual: float, watched: bool) -> float:
    """The share of a worker's assignments that are golden."""
    return max(usual, min(WATCHED_FACTOR * usual, WATCHED_RATE)) if watched else usual


def judge(said: Ints, expected: Ints, options: int) -> Verdict:
    """A sequential likelihood-ratio test of a worker's replies against the right ones."""
    if not len(said):
        return Verdict(0, 0)
    replies, right = np.bincount(said, minlength=options), np.bincount(said[said == expected], minlength=options)
    return Verdict(len(said), _as_spammer(replies) - _as_honest(right, replies - right))


def is_flawed(right: Flags, accuracies: Floats) -> bool:
    """Whether good workers fail a golden task far more often than they fail others."""
    good = accuracies >= GOOD_ACCURACY
    sound = _log_likelihood(right[good], np.minimum(accuracies[good], BEST_ACCURACY))
    return _log_likelihood(right[good], FLAWED_ACCURACY) - sound >= log(DISPUTE)


def _log_likelihood(right: Flags, chance: Floats | float) -> float:
    return float(np.log(np.where(right, chance, 1 - chance)).sum())


def _as_spammer(replies: Ints) -> float:
    """The log-likelihood of replies that ignore the task: uniform, nearly all one, or of any habit (Jeffreys)."""
    count, options = int(replies.sum()), len(replies)
    habit = sum(lgamma(times + 0.5) - lgamma(0.5) for times in replies.tolist())
    habit -= lgamma(count + options / 2) - lgamma(options / 2)
    favourites = replies * log(FAVOURITE) + (count - replies) * log((1 - FAVOURITE) / (options - 1)) - log(options)
    return float(np.logaddexp.reduce([-count * log(options), habit, *favourites])) - log(3)


def _as_honest(right: Ints, wrong: Ints) -> float:
    """The best log-likelihood of a worker who knows the answer often enough, and otherwise replies by habit.

    The habit lets them be weaker on one label than on another.
    """
    given = (right + wrong) > 0
    right, wrong, count = right[given], wrong[given], int(right.sum() + wrong.sum())
    skill, guesses = HONEST_SKILL, wrong + right / 4
    for _ in range(ROUNDS):
        by_habit = (1 - skill) * guesses / guesses.sum()
        guesses = wrong + right * by_habit / (skill + by_habit)
        skill = min(max(1 - guesses.sum() / count, HONEST_SKILL), 1 - 1e-9)
    by_habit = (1 - skill) * guesses / guesses.sum()
    return float(right @ np.log(skill + by_habit) + wrong @ np.log(by_habit))
