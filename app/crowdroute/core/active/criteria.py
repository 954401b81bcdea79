"""What a task's label would be worth to the model. Each criterion is a φ ≥ 0, and the largest goes first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdroute.core.active.classifier import Calibration, normalised, scores_of
from crowdroute.core.arrays import Floats

SHORTLIST = 100  # by margin, are tried by `expected_error`
OUTCOMES = 3  # of each of those, its likeliest labels
TIE_BREAK = 1e-6  # of the margin, which orders the many tasks that split a committee alike
TINY = 1e-300


@dataclass(frozen=True)
class Pool:
    """Some tasks, and what the criteria may ask about them."""

    inputs: Floats
    model: Floats
    calibration: Calibration
    members: Floats  # a committee or a version space, if the criterion needs one
    anchors: Floats  # the inputs of a sample that stands for the whole pool
    freedom: Floats  # input × input: how far the weights could still move, by the Laplace approximation

    @cached_property
    def probabilities(self) -> Floats:
        return self.predict(self.inputs)

    def predict(self, inputs: Floats) -> Floats:
        return self.calibration.apply(scores_of(self.model, inputs))

    def votes(self) -> Floats:
        """label × task: the share of the members that put each first."""
        scores = scores_of(self.members, self.inputs)
        firsts = (scores == scores.max(axis=1, keepdims=True)).sum(axis=0)
        return np.asarray(firsts / firsts.sum(axis=0))


def least_confidence(pool: Pool) -> Floats:
    return np.asarray(1 - pool.probabilities.max(axis=0))


def margin(pool: Pool) -> Floats:
    return _closeness(pool.probabilities)


def entropy(pool: Pool) -> Floats:
    return _entropy(pool.probabilities)


def vote_entropy(pool: Pool) -> Floats:
    return _entropy(pool.votes()) + TIE_BREAK * margin(pool)


def kl_to_consensus(pool: Pool) -> Floats:
    """The members' mean divergence from their mean, which is its entropy less the mean of theirs."""
    members = normalised(scores_of(pool.members, pool.inputs))
    return np.asarray(np.maximum(_entropy(members.mean(axis=0)) - _entropy(members).mean(axis=0), 0))


def version_space(pool: Pool) -> Floats:
    """The share of the models that a label rules out, at the least."""
    return np.asarray(1 - pool.votes().max(axis=0) + TIE_BREAK * margin(pool))


def expected_model_change(pool: Pool) -> Floats:
    """Σ_y P(y | u) ‖∇ loss(u, y)‖, where the gradient is (P − e_y) ⊗ (u, 1)."""
    chances = pool.probabilities
    residuals = np.sqrt(np.maximum((chances**2).sum(axis=0) - 2 * chances + 1, 0))
    return np.asarray((chances * residuals).sum(axis=0) * np.sqrt(np.einsum("ij,ij->i", pool.inputs, pool.inputs) + 1))


def expected_error(pool: Pool) -> Floats:
    """On a shortlist, the confidence that the rest of the pool is expected to gain. The others follow, by margin.

    Learning a label is taken as one Newton step, which spares a fit for each task and label.
    """
    worth, others = margin(pool), pool.predict(pool.anchors)
    listed = np.argsort(-worth, kind="stable")[:SHORTLIST]
    listed = listed[worth[listed] >= np.median(_closeness(others))]  # a task that comes alone is not listed for that
    reach, log_others = pool.inputs[listed] @ pool.freedom, np.log(others)
    for task, moved in zip(listed.tolist(), reach, strict=True):
        chances = pool.probabilities[:, task]
        sway = pool.anchors @ moved / (1 + (chances * (1 - chances)).max() * (pool.inputs[task] @ moved))
        labels = np.argsort(-chances)[:OUTCOMES]
        surprises = (np.arange(len(chances)) == labels[:, None]) - chances
        confidence = normalised(log_others + surprises[:, :, None] * sway).max(axis=1).mean(axis=1)
        worth[task] = 2 + np.average(confidence, weights=chances[labels]) - others.max(axis=0).mean()
    return worth


def _closeness(chances: Floats) -> Floats:
    """1 − (p₁ − p₂)."""
    first, second = np.zeros((2, chances.shape[1]))
    for row in chances:
        np.maximum(second, np.minimum(first, row), out=second)
        np.maximum(first, row, out=first)
    return np.asarray(1 - first + second)


def _entropy(chances: Floats) -> Floats:
    logs = chances + TINY
    return np.asarray(-np.einsum("...ij,...ij->...j", chances, np.log(logs, out=logs)))


CRITERIA: dict[str, Callable[[Pool], Floats]] = {
    each.__name__: each
    for each in (
        *(least_confidence, margin, entropy),
        *(vote_entropy, kl_to_consensus, version_space),
        *(expected_model_change, expected_error),
    )
}
