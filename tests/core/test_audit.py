"""The audit's sample, and the coverage of its intervals, by simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdroute.core import audit


def draw(labels, size, balance, rng):
    chosen, chances = audit.draw(labels, size, balance, rng)
    only_draw = np.zeros_like(chosen)
    return chosen, audit.weights(chances[None], only_draw, only_draw, labels[chosen])


@given(st.integers(0, 2**32), st.integers(0, 300), st.integers(1, 120), st.booleans())
def test_a_draw_has_its_size_and_no_task_twice(seed, population, size, balance):
    rng = np.random.default_rng(seed)
    chosen, weights = draw(rng.geometric(0.7, population), size, balance, rng)
    assert len(set(chosen)) == len(weights) == min(size, population)
    assert (weights > 0).all()


def test_balancing_oversamples_a_rare_label_and_the_weights_undo_it():
    labels = (np.arange(10_000) < 200).astype(int)
    chosen, weights = draw(labels, 400, True, np.random.default_rng(0))
    assert labels[chosen].mean() == pytest.approx(0.26, abs=0.05)
    assert np.average(labels[chosen], weights=weights) == pytest.approx(0.02, abs=0.005)


@pytest.mark.parametrize("balance", [False, True])
def test_intervals_cover_the_true_figures(balance):
    rng = np.random.default_rng(1)
    truth = rng.choice(3, 3000, p=[0.8, 0.15, 0.05])
    predicted = np.where(rng.random(3000) < np.array([0.95, 0.8, 0.6])[truth], truth, rng.integers(3, size=3000))

    def figures(rows, weights):
        sample = audit.Sample(truth[rows], predicted[rows], np.ones(len(rows)), weights)
        return [sample.accuracy(), *map(sample.precision, range(3)), *map(sample.recall, range(3))]

    whole = figures(np.arange(3000), np.ones(3000))
    audits = [figures(*draw(predicted, 100, balance, rng)) for _ in range(400)]
    for true, estimates in zip(whole, zip(*audits, strict=True), strict=True):
        assert np.mean([each.low <= true.value <= each.high for each in estimates if each]) >= 0.92
    assert np.mean([each[0].value for each in audits]) == pytest.approx(whole[0].value, abs=0.005)
