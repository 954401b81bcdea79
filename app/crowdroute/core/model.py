"""What routing needs from a model of the workers, and the textbook model, which takes their qualities as given."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from crowdroute.core.arrays import Flags, Floats, softmax
from crowdroute.core.channels import Channels, even_errors
from crowdroute.core.dataset import UNGROUPED, Declarations

ASSUMED_QUALITY = 0.7  # of a worker who declares none
GROUP_ECHO = 0.2  # each repeat of a reply within a group counts this much of the one before: 1.25 voices at most


class Reply(NamedTuple):
    """An answer as the mathematics sees it."""

    worker: int
    value: int  # the label named, or 1 for yes and 0 for no
    asked: Flags | None = None  # the labels of a yes/no question

    def echoes(self, other: "Reply") -> bool:
        """Whether one of the two says all that the other does."""
        if self.asked is None:
            return self.value == other.value if other.asked is None else other.echoes(self)
        own = self.asked == self.value
        if other.asked is None:
            return bool(own[other.value])
        theirs = other.asked == other.value
        return bool((own <= theirs).all() or (theirs <= own).all())


class Model(Protocol):
    """A task keeps its evidence and its prior apart, and only `belief` joins them."""

    channels: Channels

    def is_grouped(self, worker: int) -> bool:
        """Whether `absorb` needs the task's earlier answers to weigh this worker's."""

    def blank(self) -> Floats:
        """The evidence of no answers."""

    def absorb(self, evidence: Floats, reply: Reply, earlier: Sequence[Reply] = ()) -> Floats:
        """The evidence after one more answer."""

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        """P(label | answers). Without a prior of its own, a task takes the model's."""


class DeclaredModel:
    """The Incomplete-Bayesian update: an answer multiplies the belief by α where it agrees, and by the rest elsewhere.

    The evidence is the sum of the logarithms, which cannot underflow.
    """

    def __init__(self, declared: Declarations) -> None:
        self._labels, self._group = declared.labels, declared.group
        self._quality = np.nan_to_num(declared.quality, nan=ASSUMED_QUALITY)
        self._log_odds = np.log(self._quality / (1 - self._quality))
        quality, yes_no = self._quality[:, None], declared.yes_no
        rates = np.where(declared.sets | ~yes_no[:, None], quality, 1 - quality)
        self.channels = Channels(rates, yes_no, even_errors(self._labels))

    def is_grouped(self, worker: int) -> bool:
        return bool(self._group[worker] != UNGROUPED)

    def blank(self) -> Floats:
        return np.zeros(self._labels)

    def absorb(self, evidence: Floats, reply: Reply, earlier: Sequence[Reply] = ()) -> Floats:
        evidence, weight = evidence.copy(), 1.0
        if self.is_grouped(reply.worker):
            group = self._group[reply.worker]
            weight = GROUP_ECHO ** sum(self._group[other.worker] == group and reply.echoes(other) for other in earlier)
        if reply.asked is None:
            evidence[reply.value] += weight * (self._log_odds[reply.worker] + np.log(self._labels - 1))
        else:
            # Never below zero: a worker who has since turned to naming labels may declare less than a half.
            evidence[reply.asked == reply.value] += weight * max(self._log_odds[reply.worker], 0)
        return evidence

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        return softmax(evidence if prior is None else evidence + np.log(prior))
