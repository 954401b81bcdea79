"""The model that the service routes by, fitted as a refit fits it."""

import numpy as np

from crowdroute.core import learning
from crowdroute.core.dataset import Dataset
from crowdroute.core.methods.base import Estimate, fix_known

BATCH = 2**18  # beliefs' entries worked out at once, which bounds the temporary arrays


def reconcile(data: Dataset) -> Estimate:
    fit = learning.fit(data)
    model = learning.LearnedModel(data.declared, fit.parameters)
    beliefs, size = np.empty((data.tasks, data.labels)), max(BATCH // data.labels, 1)
    for start in range(0, data.tasks, size):
        tasks = slice(start, start + size)
        beliefs[tasks] = model.belief(fit.evidence[tasks], None if data.prior is None else data.prior[tasks])
    fix_known(beliefs, data.known)
    return Estimate(beliefs, model.accuracy)
