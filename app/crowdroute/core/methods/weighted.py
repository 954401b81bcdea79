"""The weighted vote: a worker of reliability q has the weight log(q / (1 − q)), plus log(J − 1) when naming a label.

The weights are from Nitzan and Paroush, "Optimal Decision Rules in Uncertain Dichotomous Choice Situations" (1982),
and the iteration from Li and Yu, "Error Rate Bounds and Iterative Weighted Majority Voting for Crowdsourcing" (2014).
"""

import numpy as np

from crowdroute.core.arrays import Floats
from crowdroute.core.dataset import Dataset
from crowdroute.core.methods import em
from crowdroute.core.methods.base import Estimate
from crowdroute.core.methods.votes import Votes, winners


def reconcile(data: Dataset) -> Estimate:
    votes = Votes(data)
    beliefs = em.converge(votes.shares(), lambda beliefs: e_step(votes, m_step(votes, beliefs)))
    return Estimate(beliefs.T, m_step(votes, beliefs))


def e_step(votes: Votes, reliability: Floats) -> Floats:
    log_odds = np.log(reliability / (1 - reliability))
    return em.posterior(votes.data, votes.log_likelihood(log_odds[votes.data.answers.worker]))


def m_step(votes: Votes, beliefs: Floats) -> Floats:
    """Each worker's smoothed share of agreement with the winners."""
    return votes.accuracy(winners(beliefs))
