"""Tuning the pool to a random audit, which alone can reveal an error that the whole crowd shares."""

import numpy as np

from crowdroute.core.arrays import Floats, Ints, softmax
from crowdroute.core.learning.pool import TINY, Pool, normalised

RIDGE = 3.0  # holds the pool to the unaudited one; less follows the noise of a small audit
LEAST_SHARE = 0.05  # added to each view's, so that an audit can bring back one that the fit dropped
LEAST_LIKELIHOOD = 1e-6  # one wrong ruling must not decide the tuning
SCALARS = 3


def calibrate(pool: Pool, evidence: Floats, prior: Floats | None, truth: Ints, weight: Floats) -> Pool:
    """Lower the audited tasks' weighted log loss, by the sharpness, the knee, the views' shares and a bias a label."""
    weight, tasks, labels = weight / weight.mean(), np.arange(len(truth)), evidence.shape[-1]

    def tuned(x: Floats) -> Pool:
        sharpness, knee, tilt = x[:SCALARS]
        shares = softmax(np.log(pool.shares + LEAST_SHARE) + np.array([tilt, -tilt]))
        return Pool(normalised(pool.log_prior + x[SCALARS:]), shares, pool.knee * np.exp(knee), np.exp(sharpness))

    def loss(x: Floats) -> float:
        likelihood = tuned(x).beliefs(evidence, prior)[tasks, truth] + LEAST_LIKELIHOOD
        return float(RIDGE * x @ x / 2 - weight @ np.log(likelihood))

    # Line searches along each scalar, and along the surplus of each label, which is nearly the biases' gradient.
    x = np.zeros(SCALARS + labels)
    for reach in (1, 1, 0.5, 0.5, 0.25, 0.25):
        surplus = np.bincount(truth, weight, labels) - weight @ tuned(x).beliefs(evidence, prior) - RIDGE * x[SCALARS:]
        biases = np.r_[np.zeros(SCALARS), surplus / (np.abs(surplus).max() + TINY)]
        for direction in (*np.eye(SCALARS, len(x)), biases):
            x = min((x + reach * step * direction for step in (0, 0.25, -0.25, 1, -1)), key=loss)
    return tuned(x)
