"""The rules that Cecchi and Hegde (2017) compare IBAG with, and chance. None of them looks at a price."""

import numpy as np
from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.channels import LEAST_MASS
from crowdroute.core.policies.base import Policy
from crowdroute.core.routing import TIE


class Chernoff(Policy):
    rule = "the best chance to tell its two likeliest labels apart"

    def merits(self, beliefs: Floats, workers: Ints, rng: Generator, able: Flags | bool = True) -> Floats:
        """How much likelier the reply that backs one of the two is when it is true than when the other is."""
        shaken = beliefs * (1 + TIE * rng.random(beliefs.shape))
        one, other = np.argpartition(-shaken, 1, axis=1)[:, :2].T[:, :, None]
        channels = self.channels
        of_one, of_other = channels.rates[workers, one], channels.rates[workers, other]
        confused = (1 - of_one) * channels.errors[one, other] + (1 - of_other) * channels.errors[other, one]
        named = np.maximum(of_one + of_other - confused, 0) / 2
        merits: Floats = np.where(channels.yes_no[workers], np.abs(of_one - of_other), named)
        return merits * able


class Gbs(Policy):
    """Soft-decision generalised binary search."""

    rule = "the question that splits its belief most evenly"

    def merits(self, beliefs: Floats, workers: Ints, rng: Generator, able: Flags | bool = True) -> Floats:
        """The mass on the smaller side of a principal set. Naming a label splits off all but the leader."""
        beliefs, rates = np.maximum(beliefs, LEAST_MASS), self.channels.rates[workers]
        inside = (rates == rates.max(axis=1, keepdims=True)).T
        rest = np.sort(beliefs)[:, :-1].sum(axis=1, keepdims=True)
        merits: Floats = np.where(self.channels.yes_no[workers], np.minimum(beliefs @ inside, beliefs @ ~inside), rest)
        return merits * able


class Uniform(Policy):
    rule = "as good a draw as any, since the policy is random"

    def merits(self, beliefs: Floats, workers: Ints, rng: Generator, able: Flags | bool = True) -> Floats:
        return np.ones((len(beliefs), len(workers))) * able
