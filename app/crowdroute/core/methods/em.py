"""The loop of expectation-maximisation, and Bayes' rule. Arrays are label × task."""

from collections.abc import Callable

import numpy as np

from crowdroute.core.arrays import Floats
from crowdroute.core.dataset import Dataset
from crowdroute.core.methods.base import fix_known

MOST_ROUNDS = 100
TOLERANCE = 5e-4  # the mean probability that a round moves; 1e-4 takes more rounds, for no more accuracy


def converge(beliefs: Floats, one_round: Callable[[Floats], Floats]) -> Floats:
    """Repeat a round until the beliefs settle. The first beliefs are overwritten."""
    for _ in range(MOST_ROUNDS):
        before, beliefs = beliefs, one_round(beliefs)
        before -= beliefs
        if np.abs(before, out=before).sum() / 2 <= TOLERANCE * beliefs.shape[1]:
            break
    return beliefs


def posterior(data: Dataset, scores: Floats, class_prior: Floats | None = None) -> Floats:
    """Turn log-likelihoods into beliefs, in place. A task's own prior replaces the class prior."""
    log_prior = 0.0 if class_prior is None else np.log(class_prior)[:, None]
    if data.prior is None:
        scores += log_prior
    else:
        with np.errstate(divide="ignore"):
            scores += np.where(np.isnan(data.prior.T), log_prior, np.log(data.prior.T))
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    fix_known(scores.T, data.known)
    return scores
