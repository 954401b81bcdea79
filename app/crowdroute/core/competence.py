"""q_t(u): how much better or worse than usual each worker is on each topic, as a shift of their log-odds.

The answers are fitted again with a worker on each topic as a worker of their own, who starts from their usual accuracy.
Where the crowd's records differ by topic no more than chance explains, that is not done, and routing is unchanged.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdroute.core import learning
from crowdroute.core.arrays import Floats, Ints, logit
from crowdroute.core.dataset import NAMED, UNKNOWN, Dataset
from crowdroute.core.learning import Fit, LearnedModel
from crowdroute.core.learning.groups import peers
from crowdroute.core.learning.parameters import Parameters
from crowdroute.core.learning.views import BEST_RATE, WORKER_WEIGHT, Record

NO_TOPIC = -1
SURE = 3.0  # standard deviations by which the records must differ by topic


class Competence(NamedTuple):
    """topic × worker."""

    shifts: Floats
    checked: Floats


def learn(data: Dataset, topics: Ints, plain: Fit) -> tuple[Competence, Fit] | None:
    """Also returns the fit that goes with it. `plain` is the one that knows no topics."""
    model = LearnedModel(data.declared, plain.parameters)
    right, seen = record = _record(data, topics, model, plain.evidence)
    if _surety(record) < SURE:
        return None
    say = 1 / (seen + WORKER_WEIGHT)  # routing sends each worker their best topics, so each topic counts alike
    usual = ((say * right).sum(axis=0) + model.accuracy) / ((say * seen).sum(axis=0) + 1)

    cells, roles = np.unique(topics[data.answers.task] * data.workers + data.answers.worker, return_inverse=True)
    topic, worker = np.divmod(cells, data.workers)
    declared = replace(data.declared, group=model.group, inherited=usual).take(worker)
    fit = learning.fit(replace(data, answers=data.answers._replace(worker=roles), declared=declared), in_order=True)
    by_topic = LearnedModel(declared, fit.parameters)
    if np.isnan(by_topic.former_accuracy).all() and not np.isnan(model.former_accuracy).all():
        plain = learning.fit(data)  # nobody has got worse: they were given other topics
        model = LearnedModel(data.declared, plain.parameters)

    accuracy, checked = np.tile(usual, (len(seen) + 1, 1)), np.zeros((len(seen) + 1, data.workers))
    accuracy[topic, worker], checked[topic, worker] = by_topic.accuracy, by_topic.checked  # the last row is NO_TOPIC's
    pool = Parameters.from_bytes(fit.parameters, declared).pool
    parameters = Parameters.from_bytes(plain.parameters, data.declared)._replace(pool=pool)
    competence = Competence(logit(accuracy[:-1]) - logit(model.accuracy), checked[:-1])
    return competence, fit._replace(parameters=parameters.to_bytes())


def _record(data: Dataset, topics: Ints, model: LearnedModel, evidence: Floats) -> Record:
    """topic × worker, of the answers that something checks."""
    task, worker, reply, question = data.answers.take(topics[data.answers.task] != NO_TOPIC)
    backs = reply[:, None] == np.arange(data.labels)
    backs[question != NAMED] = data.questions[question[question != NAMED]] == reply[question != NAMED, None]
    is_known, voices = data.known != UNKNOWN, np.bincount(task, 1 / peers(model.group[worker], task), data.tasks)
    beliefs = model.belief(evidence, data.prior)
    beliefs[is_known] = np.eye(data.labels)[data.known[is_known]]
    checked, shape = 1.0 * ((voices > 1.5) | is_known)[task], (topics.max() + 1, data.workers)
    counts = (beliefs[task] * backs).sum(axis=1) * checked, checked
    cell = topics[task] * data.workers + worker
    return Record(*(np.bincount(cell, each, np.prod(shape)).reshape(shape) for each in counts))


def _surety(record: Record) -> float:
    """How far the χ² of the records against each worker's own mean lies past chance, in standard deviations."""
    right, seen = record
    freedom = np.maximum((seen > 0).sum(axis=0) - 1, 0).sum()
    rate = (right.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)).clip(1 - BEST_RATE, BEST_RATE)
    squares = ((right - seen * rate) ** 2 / (np.maximum(seen, 1) * rate * (1 - rate))).sum()
    return float((squares - freedom) / np.sqrt(2 * freedom + 1))
