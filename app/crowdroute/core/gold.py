"""What answers to golden tasks say about a worker, and about the golden task."""

from math import log
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints

# By Ville's inequality, the odds ever get this far against at most one in so many honest workers, however long the
# campaign. Lower catches spammers sooner.
PROOF = 100
SUSPICION = 2  # odds from which a worker is watched, to settle the matter
NEWCOMER_ANSWERS = 10  # to golden tasks; until then they are watched too
WATCHED_FACTOR = 4  # the watched get this many times the gold,
WATCHED_RATE = 0.5  # but their share is raised no further than this

# Skill is Cohen's kappa: 0 for guessing and 1 for perfect. With two labels, 0.4 is an accuracy of 70%.
HONEST_SKILL = 0.4
USEFUL_SKILL = 0.2  # whoever shows this much stays, which spares those who are weak on one label only

GOOD_ACCURACY = 0.6  # a worse worker's failure says nothing about a golden task
FLAWED_ACCURACY = 0.4  # of good workers on a golden task that is ambiguous or mislabelled
BEST_ACCURACY = 0.9  # on a hard but sound golden task


class Verdict(NamedTuple):
    watched: bool  # a newcomer or a suspect
    spamming: bool


def rate(usual: float, watched: bool) -> float:
    """The share of a worker's assignments that are golden."""
    return max(usual, min(WATCHED_FACTOR * usual, WATCHED_RATE)) if watched else usual


def judge(said: Ints, expected: Ints, options: int) -> Verdict:
    """A sequential likelihood-ratio test of a worker's replies, in order, against the right ones.

    A spammer's replies ignore the task: they are uniform, or follow some habit of their own. An honest worker is right
    with whichever probability fits best, as long as it shows `HONEST_SKILL`.
    """
    count, right = len(said), said == expected
    if not count:
        return Verdict(True, False)
    chance = 1 / options
    by_habit = (_times_said_before(said, expected) + 0.5) / (np.arange(count) + options / 2)
    spammer = np.logaddexp(_log_likelihood(right, chance), _log_likelihood(right, by_habit)) - log(2)
    honest = _log_likelihood(right, max(right.mean(), chance + HONEST_SKILL * (1 - chance)))
    by_luck = np.bincount(said, minlength=options)[expected].mean() / count
    useful = right.mean() > by_luck + USEFUL_SKILL * (1 - by_luck)
    return Verdict(
        count < NEWCOMER_ANSWERS or bool(spammer - honest >= log(SUSPICION)),
        bool(spammer - honest >= log(PROOF) and not useful),
    )


def is_flawed(right: Flags, accuracies: Floats) -> bool:
    """Whether good workers fail a golden task far more often than they fail others."""
    good = accuracies >= GOOD_ACCURACY
    sound = _log_likelihood(right[good], np.minimum(accuracies[good], BEST_ACCURACY))
    return _log_likelihood(right[good], FLAWED_ACCURACY) - sound >= log(PROOF)


def _log_likelihood(right: Flags, chance: Floats | float) -> float:
    return float(np.log(np.where(right, chance, 1 - chance)).sum())


def _times_said_before(said: Ints, expected: Ints) -> Ints:
    """For each answer, how many earlier ones gave its expected reply."""
    turns, span = np.arange(len(said)), len(said)
    given = np.sort(said * span + turns)
    return given.searchsorted(expected * span + turns) - given.searchsorted(expected * span)
