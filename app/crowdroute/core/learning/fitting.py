"""A fit: from all of a project's answers to the model's parameters, and each task's evidence."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.dataset import UNGROUPED, UNKNOWN, Dataset
from crowdroute.core.learning import drift, em, groups, unanimity
from crowdroute.core.learning.batches import Batch, split
from crowdroute.core.learning.calibration import calibrate
from crowdroute.core.learning.correlation import LEAST_CORRELATION, correlation, knee
from crowdroute.core.learning.em import Estimate
from crowdroute.core.learning.evidence import DECIMALS, gather, misfit
from crowdroute.core.learning.parameters import Parameters
from crowdroute.core.learning.pool import COIN, CONFUSION, TINY, Pool

FOLDS = 4  # each costs one more fit of an audited project; fewer understate what the audit gains
OUTVOTED = 0.14  # the others' errors seem this correlated when twins have outvoted the truth
RELIABILITY_POWER = 6  # less takes a lean that the workers share for skew; more takes skew for a lean
LEAST_WORTH = 0.01  # of a checked answer, in golden ones


class Fit(NamedTuple):
    parameters: bytes
    evidence: Floats  # for each task. It leaves out the task's own known label
    held_out: Floats  # the belief of each audited task, in order, from a fit that never saw its ruling


def fit(data: Dataset, *, in_order: bool = False) -> Fit:
    """If the answers are `in_order` of time, a worker who has got worse is rated on what they have done since."""
    data, parameters, evidence = _fit_with_turns(data) if in_order else (data, *_fit(data))
    audited = np.flatnonzero(data.audit > 0)
    held_out = np.zeros((len(audited), data.labels))
    for fold in range(min(FOLDS, len(audited))):
        held_out[fold::FOLDS] = _beliefs_without_rulings(data, audited[fold::FOLDS])
    return Fit(parameters.to_bytes(), evidence, held_out)


def _fit_with_turns(whole: Dataset) -> tuple[Dataset, Parameters, Floats]:
    """Whoever checks a failing worker seems to fail too, so the rest are tried again after the clearest case."""
    data, turns = whole, dict[int, int]()
    parameters, evidence = _fit(whole)
    for most in (1, None):
        found = drift.turns(data, parameters.views[COIN], evidence[:, COIN] + parameters.pool.log_prior[COIN])
        if not (new := [worker for worker in found if worker < whole.workers and worker not in turns][:most]):
            break
        turns |= {worker: found[worker] for worker in new}
        parameters, evidence = _fit(data := drift.split(whole, turns))
    former = np.full(whole.workers, np.nan)
    former[list(turns)] = parameters.views[CONFUSION].overall.accuracy[whole.workers :]
    return data, parameters._replace(former=former), evidence


def _beliefs_without_rulings(data: Dataset, tasks: Ints) -> Floats:
    """A ruling reaches its task's belief through the workers' records as well as the calibration, so fit afresh."""
    known = data.known.copy()
    known[tasks] = UNKNOWN
    parameters, evidence = _fit(replace(data, known=known))
    return parameters.pool.beliefs(evidence[tasks], None if data.prior is None else data.prior[tasks])


def _fit(data: Dataset) -> tuple[Parameters, Floats]:
    gold = groups.gold_record(data)
    twins = groups.find_twins(data, gold)
    group = groups.join(data.declared.group, twins)
    united, verdicts = unanimity.measure(data, gold) or (np.full(data.workers, np.nan), None)
    batches, coin, shared = _fit_coin(replace(data, verdicts=verdicts), group, twins)
    confusion = em.estimate(batches, data.declared, coin=False, log_prior=_class_prior(coin, shared))

    evidence = gather(data, batches, coin, confusion, group, gold, united)
    log_prior = np.array([coin.log_prior, confusion.log_prior]).round(DECIMALS)
    shares = em.shares(misfit(batches, evidence, log_prior), shared)
    pool = Pool(log_prior, shares, knee(shared, coin.view.slots.seen.sum()))

    audited = np.flatnonzero((data.audit > 0) & (data.known != UNKNOWN))
    if len(audited := audited[evidence[audited].any(axis=(1, 2))]):
        prior = None if data.prior is None else data.prior[audited]
        pool = calibrate(pool, evidence[audited], prior, data.known[audited], data.audit[audited])
    views, former = [coin.view, confusion.view], np.full(data.workers, np.nan)
    return Parameters(views, pool, gold, _checked(batches, confusion), twins, former, united), evidence


def _fit_coin(data: Dataset, group: Ints, twins: Ints) -> tuple[list[Batch], Estimate, float]:
    """The coin view, its batches, and the correlation of errors that it leaves unexplained.

    Twins may just be experts, so each has a voice at first. But if the others unite against them, they get one in all.
    A worker who is their own twin always has one.
    """
    for voices in (groups.join(data.declared.group, twins[twins[:, 0] == twins[:, 1]]), group):
        batches = split(data, voices)
        coin = em.estimate(batches, data.declared, coin=True)
        shared = correlation(batches, coin, group == UNGROUPED)
        if shared < OUTVOTED or (voices == group).all():
            break
    return batches, coin, shared


def _class_prior(coin: Estimate, shared: float) -> Floats:
    """For the confusion view. With free hit rates, a learned one drifts to a single label on routed answers.

    Yet a uniform one is timid on a skewed project, and makes good workers look bad at the rare labels. So it moves
    to the coin view's as far as that can be trusted: when errors are independent, or rare.
    """
    right, seen = coin.view.slots
    independence, reliability = 2 - shared / LEAST_CORRELATION, max(2 * right.sum() / (seen.sum() + TINY) - 1, 0)
    log_prior: Floats = max(independence, reliability**RELIABILITY_POWER) * coin.log_prior
    return log_prior


def _checked(batches: list[Batch], found: Estimate) -> Floats:
    """A checked answer counts as 1 if its task's label is sure, and as all but 0 if the check told us nothing."""
    accuracy = found.view.overall.accuracy
    doubt, seen = np.zeros_like(accuracy), found.view.slots.seen.sum(axis=0)
    for batch, posterior in zip(batches, found.posteriors, strict=True):
        for part in batch.parts:
            credit = part.credit(posterior)
            np.add.at(doubt, part.answers.worker, credit * (1 - credit))
    worth: Floats = np.maximum(seen - doubt / (accuracy * (1 - accuracy)), LEAST_WORTH * seen)
    return worth
