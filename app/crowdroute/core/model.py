"""What routing needs from a model of the workers, and the textbook model, which takes their qualities as given."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from crowdroute.core.arrays import Flags, Floats, softmax
from crowdroute.core.channels import Channels, even_errors

ASSUMED_QUALITY = 0.7  # of a worker who declares none


class Reply(NamedTuple):
    """An answer as the mathematics sees it."""

    worker: int
    value: int  # the label named, or 1 for yes and 0 for no
    asked: Flags | None = None  # the labels of a yes/no question


@dataclass(frozen=True)
class Declarations:
    """What a project was told about its workers."""

    quality: Floats  # NaN where none was declared
    sets: Flags  # worker × label: principal sets. A worker who names labels has an empty row

    @property
    def labels(self) -> int:
        return int(self.sets.shape[1])

    @property
    def yes_no(self) -> Flags:
        return np.asarray(self.sets.any(axis=1))


class Model(Protocol):
    """A task keeps its evidence and its prior apart, and only `belief` joins them."""

    channels: Channels

    def blank(self) -> Floats:
        """The evidence of no answers."""

    def absorb(self, evidence: Floats, reply: Reply) -> Floats:
        """The evidence after one more answer."""

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        """P(label | answers). Without a prior of its own, a task takes the model's."""


class DeclaredModel:
    """The Incomplete-Bayesian update: an answer multiplies the belief by α where it agrees, and by the rest elsewhere.

    The evidence is the sum of the logarithms, which cannot underflow.
    """

    def __init__(self, declared: Declarations) -> None:
        self._labels = declared.labels
        self._quality = np.nan_to_num(declared.quality, nan=ASSUMED_QUALITY)
        self._log_odds = np.log(self._quality / (1 - self._quality))
        quality, yes_no = self._quality[:, None], declared.yes_no
        rates = np.where(declared.sets | ~yes_no[:, None], quality, 1 - quality)
        self.channels = Channels(rates, yes_no, even_errors(self._labels))

    def blank(self) -> Floats:
        return np.zeros(self._labels)

    def absorb(self, evidence: Floats, reply: Reply) -> Floats:
        evidence = evidence.copy()
        if reply.asked is None:
            evidence[reply.value] += self._log_odds[reply.worker] + np.log(self._labels - 1)
        else:
            # Never below zero: a worker who has since turned to naming labels may declare less than a half.
            evidence[reply.asked == reply.value] += max(self._log_odds[reply.worker], 0)
        return evidence

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        return softmax(evidence if prior is None else evidence + np.log(prior))
