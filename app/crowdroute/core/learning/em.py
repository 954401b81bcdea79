"""Fitting the two views by expectation-maximisation (Dawid and Skene, 1979), and weighing them against each other."""

from functools import partial
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, softmax
from crowdroute.core.dataset import UNKNOWN, Declarations
from crowdroute.core.learning.batches import Batch
from crowdroute.core.learning.pool import TINY, normalised
from crowdroute.core.learning.views import OUTSIDE, Record, Said, View, heed, variety

ROUNDS = 6  # few on purpose: more sharpen the estimates, but let the commonest label swallow the others
PATTERN_WEIGHT = 3  # imagined errors for each pair of labels, which hold the pattern to an even spread
CLASS_WEIGHT = 120  # imagined tasks of each label, which hold the class prior to uniform

COIN_ODDS = 5.0  # when the views fit alike. More gains where one label dominates, and loses where workers lean to one
MISFIT_COST = 1.0  # weighs the views by their likelihood for one task
CORRELATION_COST = 100.0  # less lets a leaning crowd mislead the coin view; more drops it where it was right


class Estimate(NamedTuple):
    """A view, and the posteriors that its records were counted from."""

    view: View
    log_prior: Floats
    posteriors: list[Floats]  # for each batch; zero for the tasks that nothing checks


def estimate(batches: list[Batch], declared: Declarations, *, coin: bool, log_prior: Floats | None = None) -> Estimate:
    """Starts from the workers' priors alone. The class prior is learned, unless it is given."""
    said = _said(batches, declared)
    m_step = partial(_m_step, batches, declared, coin, log_prior, said)
    found = m_step([np.zeros((declared.labels, len(batch.known))) for batch in batches], np.ones(len(declared.quality)))
    of_replies = variety(said.checked[:OUTSIDE])
    for _ in range(ROUNDS):
        found = m_step([_e_step(batch, found) for batch in batches], of_replies)
    return found


def _said(batches: list[Batch], declared: Declarations) -> Said:
    said = Said(*np.zeros((2, declared.labels + 2, len(declared.quality))))
    for batch in batches:
        for part in batch.parts:
            task, worker, reply, _ = part.answers
            cell = (reply + declared.labels * (part is batch.asked)) * len(declared.quality) + worker
            np.add.at(said.all.reshape(-1), cell, 1.0)
            np.add.at(said.checked.reshape(-1), cell, 1.0 * batch.checked[task])
    return said


def _e_step(batch: Batch, found: Estimate) -> Floats:
    log_prior = found.log_prior[:, None]
    if batch.log_prior is not None:
        log_prior = np.where(np.isnan(batch.log_prior), log_prior, batch.log_prior)
    if batch.offered is not None:
        log_prior = np.where(batch.offered, log_prior, -np.inf)
    posterior = softmax((batch.scores(found.view, [part.voice for part in batch.parts]) + log_prior).T).T
    if batch.verdicts is not None:
        posterior = np.where(np.isnan(batch.verdicts), posterior, batch.verdicts)
    fixed = np.flatnonzero(batch.known != UNKNOWN)
    posterior[:, fixed] = np.arange(len(posterior))[:, None] == batch.known[fixed]
    return posterior * batch.checked


def _m_step(
    batches: list[Batch],
    declared: Declarations,
    coin: bool,
    log_prior: Floats | None,
    said: Said,
    posteriors: list[Floats],
    of_replies: Floats,
) -> Estimate:
    labels = declared.labels
    slots = Record(*np.zeros((2, labels + 2, len(declared.quality))))
    errors, classes = np.full((labels, labels), float(PATTERN_WEIGHT)), np.full(labels, float(CLASS_WEIGHT))
    unoffered = np.zeros(labels)
    for batch, posterior in zip(batches, posteriors, strict=True):
        classes += posterior.sum(axis=1)
        if batch.offered is not None:
            unoffered += ~batch.offered @ posterior.sum(axis=0)
        for part in batch.parts:
            part.count(posterior, slots, errors)
    classes /= 1 - unoffered / classes.sum()  # a label's share is of the tasks on which it was offered
    slots.right[:] *= said.unflattered(slots.right)
    np.fill_diagonal(errors, 0)
    pattern = errors / (errors.sum(axis=1, keepdims=True) + TINY)
    view = View(coin, slots, pattern, declared.expected, heed(of_replies, variety(slots.seen[:OUTSIDE])))
    return Estimate(view, normalised(np.log(classes) if log_prior is None else log_prior), posteriors)


def shares(misfit: float, correlation: float) -> Floats:
    """The weights of the coin view and the confusion view in the pool. The first loses weight as it fails two checks.

    `misfit` is how much better the confusion view predicts one task's answers, in nats. Summed over all the tasks, as
    in Bayesian model averaging, it would always elect the richer view, which is often not the more accurate one.

    `correlation` is that of the errors which the coin view leaves. It is high when that view has explained a lean
    that the workers share by making their favourite label the truth.
    """
    return softmax(np.array([np.log(COIN_ODDS), MISFIT_COST * misfit + CORRELATION_COST * correlation**2]))
