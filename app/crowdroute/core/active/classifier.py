"""Logistic regression on the beliefs of the answered tasks.

A model is an array of (inputs + 1) × label, with the biases last. Probabilities are label × task, which NumPy reduces
far faster when labels are few.
"""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Floats, Ints

FOLDS = 5
PENALTIES = (3.0, 30.0, 300.0)  # scikit-learn's C. The one that predicts best out of fold is taken
MEMBERS = 12  # of a committee
LEAST_TARGET = 0.03  # a label that a task has with less chance is not trained on
ANCHOR_WEIGHT = 0.05  # of an imagined task for each label, at the pool's centre, so that every label has a score
LEAST_DOUBT = 0.005  # of a prediction is spread evenly, so that workers can always overrule it
SCALES = np.geomspace(1 / 16, 16, 25)
POWERS = np.array([1, 1.5, 2, 4])


class Calibration(NamedTuple):
    """A prediction is the labels' shares, moved towards the model's own by `scale`, and blurred by `doubt`."""

    log_shares: Floats
    scale: float
    doubt: float
    floor: Floats | float = 0  # for each label, since it may not have been offered on the tasks that it learned from

    def apply(self, scores: Floats) -> Floats:
        chances = self.scale * scores
        chances += (1 - self.scale) * self.log_shares[:, None]
        chances = normalised(chances, (1 - self.doubt) * (1 - np.sum(self.floor)))
        chances += self.doubt / len(self.log_shares) + (1 - self.doubt) * np.reshape(self.floor, (-1, 1))
        return chances


def scores_of(model: Floats, inputs: Floats) -> Floats:
    """label × task, or for a stack of models member × label × task."""
    weights = np.swapaxes(model[..., :-1, :], -1, -2)
    scores: Floats = (weights.reshape(-1, weights.shape[-1]) @ inputs.T).reshape(*weights.shape[:-1], len(inputs))
    scores += model[..., -1, :, None]
    return scores


def normalised(scores: Floats, total: float = 1) -> Floats:
    """Probabilities, in the place of the scores."""
    scores -= scores.max(axis=-2, keepdims=True)
    np.exp(scores, out=scores)
    scores *= total / scores.sum(axis=-2, keepdims=True)
    return scores


def fit(inputs: Floats, targets: Floats, penalty: float) -> Floats:
    """`targets` is task × label. A task is one row for each label that it may have, weighted by that chance."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    labels = targets.shape[1]
    tasks, said = np.nonzero((targets >= LEAST_TARGET) & (targets > targets.min(axis=1, keepdims=True)))
    rows = np.vstack([inputs[tasks], np.zeros((labels, inputs.shape[1]))])
    weights = np.r_[targets[tasks, said], np.full(labels, ANCHOR_WEIGHT)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UserWarning)  # that there are many labels for so few rows
        fitted = LogisticRegression(C=penalty, tol=1e-3).fit(rows, np.r_[said, np.arange(labels)], weights)
    model = np.vstack([fitted.coef_.T, fitted.intercept_])
    return np.hstack([-model, model]) / 2 if labels == 2 else model


def out_of_fold(inputs: Floats, targets: Floats, folds: Ints, penalty: float) -> Floats:
    """Each task's scores by a model that never saw its answers."""
    scores = np.zeros(targets.T.shape)
    for fold in np.unique(folds):
        held = folds == fold
        scores[:, held] = scores_of(fit(inputs[~held], targets[~held], penalty), inputs[held])
    return scores


def calibrate(scores: Floats, likelihoods: Floats, log_shares: Floats) -> tuple[Calibration, float]:
    """The scale that best predicts the answers, allowing for their errors, and how well it does.

    Workers whom little has checked may be better than they are rated. To blame them for the model's own errors would
    make it too sure, so the answers' likelihoods are tried at higher powers too.
    """
    doubt = LEAST_DOUBT + 1 / (len(likelihoods) + 20)
    sharpened = likelihoods.T ** POWERS[:, None, None]
    sharpened /= sharpened.sum(axis=1, keepdims=True)

    def merit(scale: float) -> float:
        predicted = Calibration(log_shares, scale, doubt).apply(scores)
        return float(np.log((predicted * sharpened).sum(axis=1)).sum(axis=1).max() - np.log(scale) ** 2)

    best = max(SCALES.tolist(), key=merit)
    return Calibration(log_shares, best, doubt), merit(best)


def committee(inputs: Floats, targets: Floats, penalty: float, rng: Generator) -> Floats:
    """Each member is trained on a bootstrap sample."""
    samples = rng.integers(len(inputs) or 1, size=(MEMBERS, len(inputs)))
    return np.array([fit(inputs[sample], targets[sample], penalty) for sample in samples])


def version_space(inputs: Floats, targets: Floats, rng: Generator) -> Floats:
    """Models that all fit the labels, and differ where those leave room: each favours other inputs, at random."""
    leanings = rng.lognormal(0, 0.7, (MEMBERS, inputs.shape[1]))
    return np.array([fit(inputs * each, targets, max(PENALTIES)) * np.r_[each, 1][:, None] for each in leanings])
