"""Answers as votes: the sums that the classic methods share.

Beliefs and scores are label × task here, which NumPy reduces far faster when labels are few.
"""

from collections.abc import Iterator

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.dataset import NAMED, UNGROUPED, Dataset
from crowdroute.core.methods.base import fix_known
from crowdroute.core.model import ASSUMED_QUALITY, GROUP_ECHO

SMOOTHING = 2  # imagined answers at a worker's declared or assumed quality; more learns more slowly
_ROUNDER = 1.5 * 2**26  # floats of this size are 2⁻²⁶ apart


def exact(values: Floats) -> Floats:
    """Round to multiples of 2⁻²⁶, which add up without error.

    So a sum is the same in any order of the rows, with no need to sort them, and EM has no noise to grow a tie from.
    """
    rounded = values + _ROUNDER
    rounded -= _ROUNDER
    return rounded


def total(index: Ints, values: Floats, size: int) -> Floats:
    sums = np.zeros(size)
    np.add.at(sums, index, values)
    return sums


def winners(beliefs: Floats) -> Floats:
    """1 for each task's likeliest label. Labels that tie share it."""
    best = beliefs == beliefs.max(axis=0)
    shares: Floats = best / best.sum(axis=0)
    return shares


class Votes:
    """An answer *agrees* with the label that it names, or with each label on its side of a yes/no question."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.named: Flags = data.answers.question == NAMED
        self.quality: Floats = np.nan_to_num(data.declared.quality, nan=ASSUMED_QUALITY)
        self.voice = _voices(data)
        self._yes_no = np.flatnonzero(~self.named)
        self._asked = data.answers.take(self._yes_no)
        self._place = data.answers.reply * data.tasks + data.answers.task  # in a flat label × task array

    def breadth(self) -> Floats:
        """How many labels each answer agrees with."""
        counts, inside = np.ones(len(self.named)), self.data.questions.sum(axis=1)[self._asked.question]
        counts[self._yes_no] = np.where(self._asked.reply, inside, self.data.labels - inside)
        return counts

    def tally(self, weights: Floats) -> Floats:
        """For each label and task, the weight of the answers that agree."""
        labels, tasks = self.data.labels, self.data.tasks
        weights = exact(weights if self.voice is None else weights * self.voice)
        of_yes_no = weights[self._yes_no]
        weights[self._yes_no] = 0
        scores = total(self._place, weights, labels * tasks).reshape(labels, tasks)
        for label, agrees in self._sides():
            np.add.at(scores[label], self._asked.task, of_yes_no * agrees)
        return scores

    def shares(self) -> Floats:
        """Each label's share of a task's votes. An answer splits its one vote among the labels that it agrees with."""
        scores = self.tally(1 / np.maximum(self.breadth(), 1))
        scores += ~scores.any(axis=0)
        scores /= scores.sum(axis=0)
        fix_known(scores.T, self.data.known)
        return scores

    def log_likelihood(self, log_odds: Floats) -> Floats:
        """Of answers that are right with these log-odds, and otherwise any of the wrong replies alike."""
        return self.tally(log_odds + self.named * np.log(self.data.labels - 1))

    def agreement(self, beliefs: Floats) -> Floats:
        """The chance that each answer is right."""
        beliefs = exact(beliefs)
        right, of_yes_no = beliefs.take(self._place), np.zeros(len(self._yes_no))
        for label, agrees in self._sides():
            of_yes_no += beliefs[label].take(self._asked.task) * agrees
        right[self._yes_no] = of_yes_no
        return right

    def accuracy(self, beliefs: Floats) -> Floats:
        """Each worker's smoothed share of agreement with the beliefs."""
        worker, workers = self.data.answers.worker, self.data.workers
        right = total(worker, self.agreement(beliefs), workers)
        return (right + SMOOTHING * self.quality) / (np.bincount(worker, minlength=workers) + SMOOTHING)

    def _sides(self) -> Iterator[tuple[int, Flags]]:
        """Each label, and which of the yes/no answers agree with it."""
        if len(self._yes_no):
            for label, inside in enumerate(self.data.questions.T):
                yield label, inside[self._asked.question] == self._asked.reply


def _voices(data: Dataset) -> Floats | None:
    """Each answer's weight, if any is under 1: a group's n like replies to a task share 1 + echo + … + echoⁿ⁻¹."""
    group = data.declared.group
    if (group == UNGROUPED).all():
        return None
    answers = data.answers
    rows = np.flatnonzero((group != UNGROUPED)[answers.worker])
    alike = answers.task[rows] * (group.max() + 1) + group[answers.worker[rows]]
    alike = (alike * (len(data.questions) + 1) + answers.question[rows] + 1) * data.labels + answers.reply[rows]
    _, index, counts = np.unique(alike, return_inverse=True, return_counts=True)
    voice = np.ones(len(answers.task))
    voice[rows] = ((1 - GROUP_ECHO**counts) / (1 - GROUP_ECHO) / counts)[index]
    return voice
