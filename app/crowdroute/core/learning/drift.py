"""Finding the workers who have got worse, so that a long good record cannot cover for them.

Each is split in two at the turn, and the halves are fitted as different workers.
"""

from dataclasses import replace

import numpy as np

from crowdroute.core.arrays import Floats, Ints, expit, logit, softmax
from crowdroute.core.dataset import NAMED, UNKNOWN, Dataset
from crowdroute.core.learning.views import View

ACCURACIES = np.array([0.1, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98])
LEAST_FALL = 0.15  # smaller ones are mostly a run of harder tasks
THRESHOLD = 9.0  # nats by which two accuracies must beat one. Fewer notice sooner, and split steady workers
SUREST = 0.97  # that other answers can make a label, since they may share an error
LEAST_CHECKED = 20


def turns(data: Dataset, coin: View, scores: Floats) -> dict[int, int]:
    """For each such worker, clearest first, the row of their last good check. The rows must be in order of time.

    `scores` is the coin view's log-posterior, task × label. The test is a generalised likelihood ratio.
    """
    task, worker, *_ = data.answers
    checked = (np.bincount(task, minlength=data.tasks) > 1) | (data.known != UNKNOWN)
    rows = np.flatnonzero(checked[task])
    rows = rows[np.argsort(worker[rows], kind="stable")]
    right, wrong = _likelihoods(data, rows, coin, scores)
    counts = np.bincount(worker[rows], minlength=data.workers)
    ends, found = counts.cumsum(), []
    for number in np.flatnonzero(counts >= LEAST_CHECKED).tolist():
        own = slice(ends[number] - counts[number], ends[number])
        before = np.log(np.outer(ACCURACIES, right[own]) + np.outer(1 - ACCURACIES, wrong[own])).cumsum(axis=1)
        after = before[:, -1:] - before
        fall = ACCURACIES[before.argmax(axis=0)] - ACCURACIES[after.argmax(axis=0)]
        gain = (before.max(axis=0) + after.max(axis=0) - before[:, -1].max()) * (fall >= LEAST_FALL)
        if gain.max() > THRESHOLD:
            found.append((-gain.max(), number, int(rows[own][gain.argmax()])))
    return {number: row for _, number, row in sorted(found)}


def split(data: Dataset, found: dict[int, int]) -> Dataset:
    """Their answers up to the turn go to further workers, in the order of `found`."""
    last, former = np.full(data.workers, -1), np.zeros(data.workers, int)
    last[list(found)], former[list(found)] = list(found.values()), data.workers + np.arange(len(found))
    worker = data.answers.worker
    worker = np.where(np.arange(len(worker)) <= last[worker], former[worker], worker)
    declared = data.declared.take(np.r_[: data.workers, list(found)])
    return replace(data, answers=data.answers._replace(worker=worker), declared=declared)


def _likelihoods(data: Dataset, rows: Ints, coin: View, scores: Floats) -> tuple[Floats, Floats]:
    """The chance of each answer if its author was right, and if they were wrong, given the task's other answers."""
    task, worker, reply, question = data.answers.take(rows)
    posterior, known = softmax(scores), np.flatnonzero(data.known != UNKNOWN)
    posterior[known] = np.arange(data.labels) == data.known[known, None]
    asked, backing = np.flatnonzero(question != NAMED), posterior[task, reply]
    backing[asked] = sum(
        mass[task[asked]] * (members[question[asked]] == reply[asked])
        for mass, members in zip(posterior.T, data.questions.T, strict=True)
    )
    wrong_replies = np.where(question == NAMED, data.labels - 1, 1)
    others = expit(logit(backing) - logit(coin.skill)[worker] - np.log(wrong_replies))
    right = np.where(data.known[task] == UNKNOWN, others.clip((1 - SUREST) / wrong_replies, SUREST), backing)
    return right, (1 - right) / wrong_replies
