"""The criteria beside scikit-activeml's, on the same models: how alike they rank a pool, and how fast.

It needs scikit-activeml. Each side is timed from the pool's inputs to a score for each task.
"""

from functools import partial
from timeit import repeat

import numpy as np
from scipy.stats import spearmanr
from skactiveml.pool import average_kl_divergence, uncertainty_scores, vote_entropy
from sklearn.linear_model import LogisticRegression

from crowdroute.core.active import criteria
from crowdroute.core.active.classifier import MEMBERS, Calibration
from crowdroute.core.active.guide import CELLS
from crowdroute.core.arrays import Floats

TASKS, INPUTS, LABELS = 100_000, 64, 10


def main() -> None:
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(TASKS, INPUTS))
    truths = (inputs @ rng.normal(size=(INPUTS, LABELS))).argmax(axis=1)
    theirs = [LogisticRegression(C=0.1).fit(inputs[at], truths[at]) for at in rng.integers(500, size=(MEMBERS, 500))]
    models = np.array([np.vstack([each.coef_.T, each.intercept_]) for each in theirs])

    def ours(name: str) -> Floats:
        rest = models[0], Calibration(np.zeros(LABELS), 1, 0), models, inputs[:0], np.zeros(0)
        chunks = np.array_split(inputs, TASKS * LABELS // CELLS + 1)
        return np.concatenate([criteria.CRITERIA[name](criteria.Pool(chunk, *rest)) for chunk in chunks])

    def uncertainty(method: str) -> Floats:
        return uncertainty_scores(theirs[0].predict_proba(inputs), method=method)

    peers = {
        "least_confidence": partial(uncertainty, "least_confident"),
        "margin": partial(uncertainty, "margin_sampling"),
        "entropy": partial(uncertainty, "entropy"),
        "vote_entropy": lambda: vote_entropy(np.array([each.predict(inputs) for each in theirs]).T, np.arange(LABELS)),
        "kl_to_consensus": lambda: average_kl_divergence(np.array([each.predict_proba(inputs) for each in theirs])),
    }
    for name, peer in peers.items():
        alike = spearmanr(ours(name).round(5), peer().round(5)).statistic
        own, other = (min(repeat(each, number=1, repeat=5)) for each in (partial(ours, name), peer))
        print(f"{name}: rank correlation {alike:.4f}, {own * 1e3:.0f} ms against {other * 1e3:.0f}, {other / own:.1f}×")


if __name__ == "__main__":
    main()
