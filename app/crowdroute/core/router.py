"""A project's model, policy and prices together, with what routing works out from them once and uses often."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from crowdroute.core import overlap
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.dataset import UNGROUPED
from crowdroute.core.loss import Stakes
from crowdroute.core.model import Model
from crowdroute.core.policies import Policy
from crowdroute.core.policies.ibag import for_the_price

FEW = 32  # of the best workers stand for the crowd when looking ahead


@dataclass(frozen=True)
class Router:
    model: Model
    policy_kind: type[Policy]
    prices: Floats
    repeatable: Flags
    target: float
    spread: float
    costs: Floats | None  # of missing each label
    _policies: dict[float, Policy] = field(default_factory=dict)

    def policy(self, optimism: float = 0) -> Policy:
        if optimism not in self._policies:
            channels = self.model.hoped(optimism) if optimism else self.model.channels
            self._policies[optimism] = self.policy_kind(channels, self.prices, self.target)
        return self._policies[optimism]

    def stakes(self, evidence: Floats, prior: Floats | None, belief: Floats) -> Stakes:
        assert self.costs is not None
        weights = partial(self.model.weights, evidence, prior, belief)
        return Stakes(belief, self.model.discounted, weights, self.prices, self.repeatable, self.costs)

    def label_for(self, belief: Floats) -> int:
        """The one with the least expected loss."""
        return int((belief if self.costs is None else belief * self.costs).argmax())

    def voice_of(self, worker: int) -> Flags:
        """The workers whose answers cannot check this one's: their group, or they alone."""
        if self.model.is_grouped(worker):
            return np.asarray(self.model.group == self.model.group[worker])
        voice = np.zeros(len(self.prices), dtype=bool)
        voice[worker] = True
        return voice

    @cached_property
    def has_shared_voices(self) -> bool:
        return bool(self.repeatable.any() or (self.model.group != UNGROUPED).any())

    def best_of(self, allowed: Flags) -> Ints:
        """Those who ask a question of their own, and of the rest the strongest and the best for their price."""
        if np.count_nonzero(allowed) <= 2 * FEW:
            return np.flatnonzero(allowed)
        best = allowed & self.model.channels.yes_no
        for order in self._rankings:
            best[order[allowed[order]][:FEW]] = True
        return np.flatnonzero(best)

    def could_beat(self, rivals: Ints, worker: int) -> Flags:
        """A quick test that spares most pulls a comparison: only the cheaper, the stronger or the different can."""
        plain, hoped = self._accuracies
        yes_no, prices = self.model.channels.yes_no, self.prices
        ahead = (plain[rivals] > hoped[worker]) | (prices[rivals] < prices[worker]) | yes_no[rivals] | yes_no[worker]
        return np.asarray(ahead & (rivals != worker))

    @cached_property
    def _accuracies(self) -> tuple[Floats, Floats]:
        return self.model.channels.rates.mean(axis=1), self.policy(overlap.DOUBT).channels.rates.mean(axis=1)

    @cached_property
    def _rankings(self) -> tuple[Ints, Ints]:
        channels = self.model.channels
        skill = np.maximum(channels.rates.mean(axis=1) - 1 / channels.labels, 0) ** 2 * ~channels.yes_no
        return np.argsort(-skill), np.argsort(-for_the_price(skill, self.prices))
