"""GLAD: an answer is right with the chance sigmoid(its worker's ability × its task's easiness).

From Whitehill, Ruvolo, Wu, Bergsma and Movellan, "Whose Vote Should Count More: Optimal Integration of Labels from
Labelers of Unknown Expertise" (2009). Ability and the logarithm of easiness have normal priors of variance 1.
"""

from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.dataset import Dataset
from crowdroute.core.methods import em
from crowdroute.core.methods.base import Estimate
from crowdroute.core.methods.votes import Votes, exact, total

LONGEST_STEP = 0.5  # far from the optimum, a whole Newton step overshoots


class Parameters(NamedTuple):
    ability: Floats  # for each worker
    log_easiness: Floats  # for each task


def reconcile(data: Dataset) -> Estimate:
    votes = Votes(data)
    parameters = Parameters(_expected_ability(votes), np.zeros(data.tasks))

    def one_round(beliefs: Floats) -> Floats:
        nonlocal parameters
        parameters = m_step(votes, beliefs, parameters)
        return e_step(votes, parameters)

    beliefs = em.converge(votes.shares(), one_round)
    return Estimate(beliefs.T, votes.accuracy(beliefs))


def e_step(votes: Votes, parameters: Parameters) -> Floats:
    answers = votes.data.answers
    log_odds = parameters.ability[answers.worker] * np.exp(parameters.log_easiness)[answers.task]
    return em.posterior(votes.data, votes.log_likelihood(log_odds))


def m_step(votes: Votes, beliefs: Floats, parameters: Parameters) -> Parameters:
    """There is no closed form, so it takes one step for the abilities and then one for the tasks."""
    (ability, log_easiness), (task, worker, _, _) = parameters, votes.data.answers
    right, easiness = votes.agreement(beliefs), np.exp(log_easiness)[task]
    from_prior = ability - _expected_ability(votes)
    ability = ability + _scoring_step(worker, right, ability[worker] * easiness, easiness, from_prior)
    log_odds = ability[worker] * easiness
    return Parameters(ability, log_easiness + _scoring_step(task, right, log_odds, log_odds, log_easiness))


def _scoring_step(owner: Ints, right: Floats, log_odds: Floats, slope: Floats, from_prior: Floats) -> Floats:
    """Fisher scoring. Each answer's log-odds depend on one parameter, its `owner`, with this `slope`."""
    chance = (1 + np.tanh(log_odds / 2)) / 2  # the sigmoid, in a form that cannot overflow
    gradient = total(owner, exact((right - chance) * slope), len(from_prior)) - from_prior
    information = total(owner, exact(chance * (1 - chance) * slope**2), len(from_prior)) + 1
    return np.clip(gradient / information, -LONGEST_STEP, LONGEST_STEP)


def _expected_ability(votes: Votes) -> Floats:
    return np.log(votes.quality / (1 - votes.quality))
