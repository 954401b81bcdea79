"""What routing needs from a model of the workers, and the textbook model, which takes their qualities as given."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from crowdroute.core import relabelling
from crowdroute.core.arrays import Flags, Floats, Ints, softmax
from crowdroute.core.channels import Channels, even_errors
from crowdroute.core.dataset import UNGROUPED, Declarations

ASSUMED_QUALITY = 0.7  # of a worker who declares none
GROUP_ECHO = 0.2  # each repeat of a reply within a group counts this much of the one before: 1.25 voices at most


class Reply(NamedTuple):
    """An answer as the mathematics sees it."""

    worker: int
    value: int  # the label named, or 1 for yes and 0 for no
    asked: Flags | None = None  # the labels of a yes/no question
    offered: Flags | None = None  # the labels that the project had at the time, if those are not all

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
    group: Ints  # workers with the same number err together
    echo: Floats  # for each worker: what a repeat of a reply within their group counts, against the one before

    @property
    def discounted(self) -> Channels:
        """The channels, as weak as one answer's effect on a belief makes them seem."""

    @property
    def strengths(self) -> Floats:
        """For each worker, the most log-odds by which one answer can favour a label over another."""

    def weights(self, evidence: Floats, prior: Floats | None, belief: Floats, workers: Ints) -> Floats:
        """The power to which their `discounted` channels hold, on a task that has come this far."""

    def hoped(self, optimism: float) -> Channels:
        """The channels, with the benefit of whatever doubt there is about them."""

    def at_best(self, evidence: Floats, label: int, worker: int, answers: int) -> Floats:
        """Evidence at least as good for the label as so many answers like this worker's could make it."""

    def is_grouped(self, worker: int) -> bool:
        """Whether `absorb` needs the task's earlier answers to weigh this worker's."""

    def blank(self) -> Floats:
        """The evidence of no answers."""

    def absorb(self, evidence: Floats, reply: Reply, earlier: Sequence[Reply] = ()) -> Floats:
        """The evidence after one more answer."""

    def excluding(self, evidence: Floats, in_play: Flags) -> Floats:
        """The evidence with the other labels ruled out."""

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        """P(label | answers). Without a prior of its own, a task takes the model's."""


class DeclaredModel:
    """The Incomplete-Bayesian update: an answer multiplies the belief by α where it agrees, and by the rest elsewhere.

    The evidence is the sum of the logarithms, which cannot underflow.
    """

    def __init__(self, declared: Declarations) -> None:
        self._labels, self.group = declared.labels, declared.group
        self.echo = np.full(len(self.group), GROUP_ECHO)
        self._quality = np.nan_to_num(declared.quality, nan=ASSUMED_QUALITY)
        self._log_odds = np.log(self._quality / (1 - self._quality))
        quality, yes_no = self._quality[:, None], declared.yes_no
        rates = np.where(declared.sets | ~yes_no[:, None], quality, 1 - quality)
        self.channels = self.discounted = Channels(rates, yes_no, even_errors(self._labels))
        self.strengths = self._log_odds + ~yes_no * np.log(self._labels - 1)

    def weights(self, evidence: Floats, prior: Floats | None, belief: Floats, workers: Ints) -> Floats:
        return np.ones(len(workers))

    def hoped(self, optimism: float) -> Channels:
        return self.channels

    def at_best(self, evidence: Floats, label: int, worker: int, answers: int) -> Floats:
        evidence = evidence.copy()
        evidence[label] += answers * self.strengths[worker]
        return evidence

    def is_grouped(self, worker: int) -> bool:
        return bool(self.group[worker] != UNGROUPED)

    def blank(self) -> Floats:
        return np.zeros(self._labels)

    def absorb(self, evidence: Floats, reply: Reply, earlier: Sequence[Reply] = ()) -> Floats:
        before, evidence, weight = evidence, evidence.copy(), 1.0
        labels = self._labels if reply.offered is None else reply.offered.sum()
        if self.is_grouped(reply.worker):
            group = self.group[reply.worker]
            weight = GROUP_ECHO ** sum(self.group[other.worker] == group and reply.echoes(other) for other in earlier)
        if reply.asked is None:
            evidence[reply.value] += weight * (self._log_odds[reply.worker] + np.log(labels - 1))
        else:
            # Never below zero: a worker who has since turned to naming labels may declare less than a half.
            evidence[reply.asked == reply.value] += weight * max(self._log_odds[reply.worker], 0)
        return evidence if reply.offered is None else relabelling.sparing(before, evidence, reply.offered)

    def excluding(self, evidence: Floats, in_play: Flags) -> Floats:
        return relabelling.excluding(evidence, in_play)

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        return softmax(evidence if prior is None else evidence + np.log(prior))


def freshness(model: Model, workers: Ints, heard: Sequence[int]) -> Floats:
    """The share of each worker's answer that would be news, after those of their group who have been `heard`."""
    share = np.ones(len(workers))
    for group, count in Counter(model.group[other] for other in heard if model.is_grouped(other)).items():
        share = np.where(model.group[workers] == group, model.echo[workers] ** count, share)
    return share
