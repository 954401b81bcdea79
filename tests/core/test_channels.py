"""The gains against their definitions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from crowdroute.core import stopping
from crowdroute.core.channels import Channels
from crowdroute.core.dataset import UNGROUPED, Declarations
from crowdroute.core.model import DeclaredModel

seeds, sizes = st.integers(0, 2**32), st.integers(3, 12)


def proper_sets(rng, workers, labels):
    return rng.permuted(np.arange(labels) < rng.integers(1, labels, (workers, 1)), axis=1)


def mean_chi_square(belief, channel):
    expected = belief @ channel
    return belief @ ((channel - expected) ** 2 / expected).sum(axis=1)


@given(seeds, st.integers(2, 12))
def test_yes_no_workers_are_scored_by_the_papers_gradient(seed, labels):
    rng = np.random.default_rng(seed)
    belief, quality, sets = rng.dirichlet(np.ones(labels)), rng.uniform(0.55, 0.99, 5), proper_sets(rng, 5, labels)
    v, d = np.minimum(sets @ belief, ~sets @ belief), 2 * quality - 1
    gains = DeclaredModel(Declarations(quality, sets, np.full(5, UNGROUPED))).channels.gains(
        belief[None], np.arange(5)
    )[0]
    assert gains == approx(d**2 * v**2 / (1 - d**2 * (1 - 2 * v) ** 2))


@given(seeds, sizes)
def test_a_mixed_crowd_is_scored_alike_by_the_mean_chi_square(seed, labels):
    rng = np.random.default_rng(seed)
    belief, rates = rng.dirichlet(np.ones(labels)), rng.uniform(0.05, 0.95, (2, labels))
    errors = rng.uniform(0.1, 1, (labels, labels)) * (1 - np.eye(labels))
    errors /= errors.sum(axis=1, keepdims=True)
    naming = np.diag(rates[0]) + (1 - rates[0, :, None]) * errors
    yes_no = np.stack([rates[1], 1 - rates[1]], axis=1)
    channels = Channels(rates, np.array([False, True]), errors)
    assert channels.gains(belief[None], np.arange(2))[0] == approx(
        [mean_chi_square(belief, c) for c in (naming, yes_no)]
    )

    beliefs = rng.dirichlet(np.ones(labels), 4)
    assert channels.gains(beliefs, np.array([0]))[:, 0] == approx([mean_chi_square(each, naming) for each in beliefs])


@given(seeds, sizes, st.integers(1, 10))
def test_a_pair_is_inseparable_when_no_set_holds_just_one(seed, labels, workers):
    sets = proper_sets(np.random.default_rng(seed), workers, labels)
    expected = {(i, j) for j in range(labels) for i in range(j) if not (sets[:, i] ^ sets[:, j]).any()}
    assert set(stopping.inseparable_pairs(sets)) == expected
