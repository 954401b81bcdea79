"""One contract for every policy, then what each is for."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from crowdroute.core import routing
from crowdroute.core.policies import POLICIES
from crowdroute.schemas.projects import PolicyName
from crowdroute.simulation import studies, trials
from crowdroute.simulation.trials import Crowd

every_policy = pytest.mark.parametrize("name", POLICIES)


def crowd_of(quality, sets, prices=1, repeatable=True):
    quality = np.array(quality, float)
    ones = np.ones(len(quality))
    return Crowd(quality, quality, np.array(sets, bool), ones * prices, ones * repeatable > 0)


def mixed_crowd(rng, labels):
    sets = rng.random((8, labels)) < 0.5
    sets[sets.all(axis=1) | (rng.random(8) < 0.4)] = False
    return crowd_of(rng.uniform(0.55, 0.99, 8), sets, rng.choice([0, 1, 1, 2, 2, 5, 30], 8))


def policy(name, crowd, target=0.95):
    return POLICIES[name](crowd.model(crowd.quality).channels, crowd.prices, target)


def merits(name, crowd, belief, **options):
    everyone = np.arange(len(crowd.prices))
    return policy(name, crowd, **options).merits(np.array([belief]), everyone, np.random.default_rng(0))[0]


def test_a_project_can_name_each_policy():
    assert set(get_args(PolicyName)) == set(POLICIES)


@every_policy
@given(seed=st.integers(0, 2**32), labels=st.sampled_from([2, 3, 7, 40]), sharpness=st.sampled_from([1, 5, 400]))
def test_merits_depend_on_neither_order_nor_the_other_tasks(name, seed, labels, sharpness):
    rng = np.random.default_rng(seed)
    crowd, weights = mixed_crowd(rng, labels), rng.uniform(0.2, 1, (3, labels)) ** sharpness
    rule, beliefs, order = policy(name, crowd), weights / weights.sum(axis=1, keepdims=True), rng.permutation(8)
    able = rng.random((3, 8)) < 0.8
    found = rule.merits(beliefs, np.arange(8), rng, able)
    assert np.isfinite(found).all()
    assert (found >= 0).all()
    assert not found[~able].any()
    alone = rule.merits(beliefs[1:2], order, rng, able[1:2, order])
    assert alone[0] == approx(found[1, order], rel=1e-4, abs=1e-15)


@every_policy
@pytest.mark.parametrize("labels", [2, 6])
def test_every_policy_finishes_tasks_with_the_error_under_delta(name, labels):
    rng = np.random.default_rng(1)
    sets = np.vstack([np.eye(labels), np.zeros((2, labels))])
    crowd = crowd_of(rng.uniform(0.65, 0.9, len(sets)), sets, rng.integers(1, 6, len(sets)))
    outcomes = trials.run(crowd, name, 0.95, rng.integers(labels, size=600), 1000, rng)
    assert outcomes.done.all()
    assert outcomes.wrong.mean() < 0.05 + 0.02


def test_chernoff_takes_the_best_who_separates_the_two_likeliest():
    crowd = crowd_of([0.99, 0.7, 0.8], [[1, 1, 0], [1, 0, 0], [0, 1, 1]], [1, 1, 100])
    assert merits("chernoff", crowd, [0.5, 0.3, 0.2]) == approx([0, 0.4, 0.6])


def test_gbs_takes_the_evenest_split_whatever_the_quality():
    crowd = crowd_of([0.99, 0.6, 0.9], [[1, 1, 0], [1, 0, 0], [0, 0, 0]])
    assert merits("gbs", crowd, [0.6, 0.3, 0.1]) == approx([0.1, 0.4, 0.4])


def test_lookahead_does_not_pay_an_expert_for_the_last_step():
    crowd, near = crowd_of([0.8, 0.99], [[1, 0]] * 2, [1, 10]), [0.98, 0.02]
    assert merits("ibag", crowd, near, target=0.99).argmax() == 1
    assert merits("lookahead", crowd, near, target=0.99).argmax() == 0
    assert merits("lookahead", crowd_of([0.8, 0.995], [[1, 0]] * 2, [1, 3]), [0.5, 0.5], target=0.99).argmax() == 1


@pytest.mark.parametrize(("scenario", "costs"), list(zip(studies.PRICED, [6.6, 12.8, 5.6, 6.4], strict=True)))
def test_lookahead_costs_what_exact_value_iteration_does(scenario, costs):
    rng = np.random.default_rng(0)
    outcomes = trials.run(scenario.crowd, "lookahead", 1 - scenario.delta, rng.integers(2, size=8000), 1000, rng)
    assert outcomes.cost.mean() == approx(costs, rel=0.03)
    assert outcomes.wrong.mean() < scenario.delta


@pytest.mark.parametrize("seed", range(4))
def test_lookahead_costs_no_more_than_ibag_with_many_labels(seed):
    rng = np.random.default_rng(seed)
    sets = np.vstack([np.zeros((3, 5)), np.eye(5)])[: 3 + 5 * (seed % 2)]
    quality = np.r_[0.6, 0.8, 0.97, rng.uniform(0.7, 0.9, 5)][: len(sets)]
    crowd, truth = crowd_of(quality, sets, np.r_[1, 3, 12, [1] * 5][: len(sets)]), rng.integers(5, size=400)
    target = (0.99, 0.95)[seed // 2]
    greedy, careful = (trials.run(crowd, name, target, truth, 1000, rng).cost.mean() for name in ("ibag", "lookahead"))
    assert careful < greedy * 1.08


@pytest.mark.parametrize(("spread", "shares"), [(0, [0, 0, 1]), (0.5, [1 / 7, 2 / 7, 4 / 7]), (1, [1 / 3] * 3)])
def test_spread_runs_from_the_best_to_all_alike(spread, shares):
    scores = routing.draw(np.tile([1.0, 2, 4], (20_000, 1)), spread, np.random.default_rng(0))
    assert np.bincount(scores.argmax(axis=1), minlength=3) / len(scores) == approx(shares, abs=0.015)
