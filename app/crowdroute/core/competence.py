"""q_t(u): how much better or worse than usual each worker is on each topic, as a shift of their log-odds.

A worker's rate on a topic is shrunk towards their own mean, as hard as the whole crowd's records say it should be.
Where those differ by topic no more than chance explains, there is nothing to shrink, and routing is unchanged.
"""

from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints, logit
from crowdroute.core.dataset import NAMED, UNKNOWN, Dataset
from crowdroute.core.learning import LearnedModel
from crowdroute.core.learning.groups import peers
from crowdroute.core.learning.pool import PROOF
from crowdroute.core.learning.views import BEST_RATE

NO_TOPIC = -1
ROUNDS = 4
SURE = 3.0  # standard deviations by which the records must differ by topic
LEAST_WEIGHT = 3.0  # imagined answers, which hold a worker's rate on a topic to their mean


class Competence(NamedTuple):
    """topic × worker."""

    shifts: Floats
    checked: Floats


def learn(data: Dataset, topics: Ints, model: LearnedModel, evidence: Floats) -> tuple[Competence, Floats] | None:
    """Also returns what that adds to each task's log-likelihoods. An answer is left out of its own author's rate."""
    task, worker, reply, question = data.answers.take(topics[data.answers.task] != NO_TOPIC)
    backs = reply[:, None] == np.arange(data.labels)
    backs[question != NAMED] = data.questions[question[question != NAMED]] == reply[question != NAMED, None]
    voice = 1 / peers(model.group[worker], task)
    checked = 1.0 * ((np.bincount(task, voice, data.tasks) > 1.5) | (data.known != UNKNOWN))[task]
    cell, shape = topics[task] * data.workers + worker, (topics.max() + 1, data.workers)
    seen = np.bincount(cell, checked, np.prod(shape)).reshape(shape)
    chance = np.where(data.declared.yes_no, 0.5, 1 / data.labels)

    def shift(rate: Floats, whose: Ints | slice) -> Floats:
        accuracy = model.accuracy[whose]
        return logit(rate.clip(np.minimum(chance[whose], accuracy), BEST_RATE)) - logit(accuracy)

    added = np.zeros((data.tasks, data.labels))
    for round in range(ROUNDS):
        beliefs = model.belief(with_added(evidence, added), data.prior)
        beliefs[data.known != UNKNOWN] = np.eye(data.labels)[data.known[data.known != UNKNOWN]]
        credit = (beliefs[task] * backs).sum(axis=1) * checked
        right = np.bincount(cell, credit, seen.size).reshape(shape)
        weight, surety = _spread(right, seen)
        if round == 0 and surety < SURE:
            return None
        say = seen / (seen + weight)  # routing sends each worker their best topics, so each topic counts alike
        usual = ((say * right / np.maximum(seen, 1)).sum(axis=0) + model.accuracy) / (say.sum(axis=0) + 1)
        others = (right.flat[cell] - credit + weight * usual[worker]) / (seen.flat[cell] - checked + weight)
        added[:] = 0
        np.add.at(added, task, (shift(others, worker) * voice)[:, None] * backs)
    return Competence(shift((right + weight * usual) / (seen + weight), slice(None)), seen), added


def with_added(evidence: Floats, added: Floats) -> Floats:
    evidence = evidence.copy()
    evidence[:, :PROOF] += added[:, None]
    return evidence


def _spread(right: Floats, seen: Floats) -> tuple[float, float]:
    """The weight of a beta prior, by moments, that fits how records differ by topic; and how far past chance."""
    totals, met = np.maximum(seen.sum(axis=0), 1), np.maximum((seen > 0).sum(axis=0) - 1, 0)
    rate = (right.sum(axis=0) / totals).clip(1 - BEST_RATE, BEST_RATE)
    excess = ((right - seen * rate) ** 2 / (np.maximum(seen, 1) * rate * (1 - rate))).sum() - met.sum()
    room = (seen.sum(axis=0) - (seen**2).sum(axis=0) / totals - met).sum()
    return float(max(room / max(excess, 1e-9) - 1, LEAST_WEIGHT)), float(excess / np.sqrt(2 * met.sum() + 1))
