from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from crowdroute.core.agreement import agreement


def measure(units, labels=3):
    pairs = np.array([(task, label) for task, unit in enumerate(units) for label in unit], dtype=int).reshape(-1, 2)
    return agreement(*pairs.T, labels)


@given(st.lists(st.lists(st.integers(0, 2), max_size=5), max_size=8))
def test_alpha_is_one_less_observed_over_expected_disagreement(units):
    comparable = [unit for unit in units if len(unit) > 1]
    pooled = [label for unit in comparable for label in unit]
    if len(set(pooled)) < 2:
        assert measure(units).alpha is None
    else:
        observed = sum(sum(a != b for a, b in permutations(unit, 2)) / (len(unit) - 1) for unit in comparable)
        expected = np.mean([a != b for a, b in permutations(pooled, 2)])
        assert measure(units).alpha == approx(1 - observed / len(pooled) / expected)


def test_agreement_by_label():
    assert measure([[0, 0], [0, 1], [2]]).by_label == [approx(2 / 3), 0, None]
