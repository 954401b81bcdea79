"""Majority vote: one answer, one vote. The belief is the share of the votes, and takes no account of priors."""

from crowdroute.core.dataset import Dataset
from crowdroute.core.methods.base import Estimate
from crowdroute.core.methods.votes import Votes, winners


def reconcile(data: Dataset) -> Estimate:
    votes = Votes(data)
    beliefs = votes.shares()
    return Estimate(beliefs.T, votes.accuracy(winners(beliefs)))
