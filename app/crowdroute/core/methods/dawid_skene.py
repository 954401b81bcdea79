"""A full confusion matrix for each worker, and a J × 2 one for each yes/no question that they were asked.

From Dawid and Skene, "Maximum Likelihood Estimation of Observer Error-Rates Using the EM Algorithm" (1979).

The matrices are sparse twice over. Only the columns of replies that a worker has given exist, and the M step hands the
E step one true label's rows at a time. So memory grows with the answers, never with workers × labels × labels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.dataset import NAMED, UNKNOWN, Dataset
from crowdroute.core.methods import em
from crowdroute.core.methods.base import Estimate
from crowdroute.core.methods.sparse import Incidence
from crowdroute.core.methods.votes import Votes, exact, total

ROW_SMOOTHING = 1  # imagined answers in each row of a matrix; with none, one answer can rule a label out for good


class Columns:
    """The columns of all the matrices: one for each worker, question and reply that occur together."""

    def __init__(self, votes: Votes) -> None:
        data, answers = votes.data, votes.data.answers
        kinds, self._questions = len(data.questions) + 1, data.questions
        keys = (answers.worker * kinds + answers.question + 1) * data.labels + answers.reply
        keys, column = _distinct(keys, data.workers * kinds * data.labels)
        matrices, self.matrix = _distinct(keys // data.labels, data.workers * kinds)
        self.matrices = len(matrices)
        self.by_column = Incidence(column, answers.task, len(keys))  # column × task
        self.by_task = Incidence(answers.task, column, data.tasks, votes.voice)  # task × column
        worker, question = np.divmod(matrices[self.matrix], kinds)
        self._question, self._reply = question - 1, keys % data.labels
        self._yes_no = np.flatnonzero(self._question != NAMED)
        self._hit = votes.quality[worker]
        # Left to learn from answers that nothing checks, EM drifts until it overrules them.
        self.checked = (np.bincount(answers.task, minlength=data.tasks) > 1) | (data.known != UNKNOWN)
        self._miss = (1 - self._hit) / np.where(self._question == NAMED, data.labels - 1, 1)

    def expected(self, label: int) -> Floats:
        """P(each column's reply | label), going by the worker's declared or assumed quality alone."""
        agrees, yes_no = self._reply == label, self._yes_no
        agrees[yes_no] = self._questions[self._question[yes_no], label] == self._reply[yes_no]
        return np.where(agrees, self._hit, self._miss)


class Parameters(NamedTuple):
    class_prior: Floats
    confusion: Iterator[Floats]  # for each true label in turn: P(reply | label), for each column


def reconcile(data: Dataset) -> Estimate:
    votes = Votes(data)
    columns = Columns(votes)
    beliefs = em.converge(votes.shares(), lambda beliefs: e_step(data, columns, m_step(data, columns, beliefs)))
    return Estimate(beliefs.T, votes.accuracy(beliefs))


def e_step(data: Dataset, columns: Columns, parameters: Parameters) -> Floats:
    scores = np.empty((data.labels, data.tasks))
    for of_label, rates in zip(scores, parameters.confusion, strict=True):
        of_label[:] = columns.by_task @ exact(np.log(rates))
    return em.posterior(data, scores, parameters.class_prior)


def m_step(data: Dataset, columns: Columns, beliefs: Floats) -> Parameters:
    beliefs = exact(beliefs if columns.checked.all() else beliefs * columns.checked)

    def rates(label: int) -> Floats:
        counts = columns.by_column @ beliefs[label]
        in_row = total(columns.matrix, counts, columns.matrices)[columns.matrix]
        smoothed: Floats = (counts + ROW_SMOOTHING * columns.expected(label)) / (in_row + ROW_SMOOTHING)
        return smoothed

    return Parameters((beliefs.sum(axis=1) + 1) / (columns.checked.sum() + data.labels), map(rates, range(data.labels)))


def _distinct(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """The distinct keys, and each key's place among them. Counting beats sorting where the keys' range is small."""
    if bound > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=bound) > 0
    return np.flatnonzero(present), (present.cumsum() - 1).take(keys)
