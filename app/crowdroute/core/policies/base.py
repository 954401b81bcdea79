from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.channels import Channels


@dataclass(frozen=True)
class Policy(ABC):
    rule: ClassVar[str]  # what the chosen worker offered, in an admin's words

    channels: Channels
    prices: Floats
    target: float

    def rough_merits(self, belief: Floats, workers: Ints) -> Floats | None:
        """A quick stand-in for `merits` that can thin out a large crowd, if the policy has one for these workers."""
        return None

    @abstractmethod
    def merits(self, beliefs: Floats, workers: Ints, rng: Generator, able: Flags | bool = True) -> Floats:
        """belief × worker. The highest is the one to ask. None is below zero, and within a row their ratios matter.

        A worker who is not `able` to take a task has no merit for it, and does not bear on anyone else's.
        """
