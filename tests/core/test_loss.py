import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from crowdroute.core.dataset import UNGROUPED, Declarations
from crowdroute.core.model import DeclaredModel
from crowdroute.core.policies import POLICIES
from crowdroute.core.router import Router


def stakes_of(belief, quality, prices, costs, repeatable=True):
    workers = len(quality)
    model = DeclaredModel(
        Declarations(np.array(quality), np.zeros((workers, len(costs)), bool), np.full(workers, UNGROUPED))
    )
    router = Router(
        model, POLICIES["ibag"], np.array(prices, float), np.full(workers, repeatable), 0.95, 0, np.array(costs, float)
    )
    return router.stakes(model.blank(), None, np.array(belief))


def least_loss(mass, costs, quality, left, must_ask=False):
    """By plain recursion, with answers at a price of 1."""
    stop = (mass * costs).sum() - (mass * costs).max()
    if not left:
        return stop
    channel = np.where(np.eye(len(mass)), quality, (1 - quality) / (len(mass) - 1))
    ask = mass.sum() + sum(least_loss(mass * column, costs, quality, left - 1) for column in channel)
    return ask if must_ask else min(ask, stop)


@given(st.integers(0, 2**32), st.integers(2, 4), st.integers(1, 4))
def test_an_answer_is_bought_exactly_when_the_best_plan_asks(seed, labels, left):
    rng = np.random.default_rng(seed)
    belief, costs, quality = rng.dirichlet([0.5] * labels), rng.uniform(2, 60, labels), rng.uniform(0.55, 0.95)
    saving = least_loss(belief, costs, quality, 0) - least_loss(belief, costs, quality, left, must_ask=True)
    assume(abs(saving) > 1e-3)
    stakes, everyone = stakes_of(belief, [quality], [1], costs), np.arange(1)
    assert (stakes.opener(everyone, left) is not None) == (saving > 0)
    assert stakes.is_worth_asking(0, everyone, left) == (saving > 0)


def test_an_expert_is_asked_where_cheap_answers_could_not_change_the_label():
    stakes = stakes_of([0.9, 0.1], [0.6, 0.99], [0.1, 5], [200, 200], repeatable=False)
    assert stakes.opener(np.arange(2), 1) == 1
    assert stakes.opener(np.arange(1), 5) is None


def test_doubt_spread_over_many_labels_is_all_at_stake():
    belief = np.r_[0.6, np.full(99, 0.4 / 99)]
    assert stakes_of(belief, [0.9], [1], [5] * 100).opener(np.arange(1), 5) == 0
    assert stakes_of(belief, [0.9], [1], [2] * 100).opener(np.arange(1), 5) is None


def test_even_free_answers_stop_once_nothing_is_at_stake():
    assert stakes_of([0.99, 0.01], [0.8], [0], [10, 10]).opener(np.arange(1), 9) == 0
    assert stakes_of([1 - 1e-7, 1e-7], [0.8], [0], [10, 10]).opener(np.arange(1), 9) is None
