"""Array types, and the few operations that every model needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def softmax(scores: Floats) -> Floats:
    """Probabilities from log-scores along the last axis. The leader becomes exp(0), so the sum cannot underflow."""
    weights: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def logit(probabilities: Floats) -> Floats:
    held = np.clip(probabilities, 1e-15, 1 - 1e-15)
    log_odds: Floats = np.log(held / (1 - held))
    return log_odds


def expit(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-log_odds))
    return probabilities
