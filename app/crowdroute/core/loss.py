"""Deciding by what errors cost: whether more answers are worth their price."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.channels import Channels
from crowdroute.core.policies.ibag import for_the_price
from crowdroute.core.routing import TIE, leaders

DEPTH = 8  # answers looked ahead, as far as their replies make no more than OUTCOMES
OUTCOMES = 1024
CONTENDERS = 4  # the labels with most at stake stand for them all
LEAST_SAVING = 1e-6  # of the dearest error. Without it, free workers would always be asked up to the cap


@dataclass(frozen=True)
class Stakes:
    """Those of one task."""

    belief: Floats
    channels: Channels
    weights: Callable[[Ints], Floats]  # how much of their channel's evidence these workers would add to this task
    prices: Floats
    repeatable: Flags
    costs: Floats  # of missing each label, in the unit of the prices

    @cached_property
    def loss(self) -> float:
        """Expected, on reporting the label that makes it least."""
        at_stake = self.belief * self.costs
        return float(at_stake.sum() - at_stake.max())

    def opener(self, workers: Ints, answers_left: int, markup: float = 1) -> int | None:
        """One of these workers whose answer begins a run that prevents more loss than it costs, if there is one."""
        if len(workers) and self.loss > markup * self.prices[workers].min():
            for plan in self._plans(workers, answers_left):
                if self._pays(plan, markup):
                    return plan[0]
        return None

    def is_worth_asking(self, first: int, workers: Ints, answers_left: int) -> bool:
        """Whether such a run begins with `first`, if `workers` can follow."""
        if self.loss <= self.prices[first]:
            return False
        others = workers if self.repeatable[first] else workers[workers != first]
        return any(self._pays([first, *plan], 1) for plan in self._plans(others, answers_left - 1))

    def _plans(self, workers: Ints, length: int) -> Iterator[list[int]]:
        """Two orders to ask in: by gain for the price, and by gain alone, since only an expert may change a label."""
        length = min(length, DEPTH)
        if not (length and len(workers)):
            yield []
            return
        at_stake = self.belief * self.costs  # so that a question about a rare, costly label counts
        [gains], prices = self.channels.gains(at_stake[None] / at_stake.sum(), workers), self.prices[workers]
        for scores in (for_the_price(gains, prices), gains)[: 1 + (prices.min() < prices.max())]:
            order = workers[leaders(scores, length)]
            yield np.repeat(order, np.where(self.repeatable[order], length, 1))[:length].tolist()

    def _pays(self, plan: list[int], markup: float) -> bool:
        """Backward induction over the plan's replies, with the choice to stop after each."""
        at_stake = self.belief * self.costs
        at_stake[self.belief.argmax()] = np.inf  # the likeliest label decides what the replies will be, however cheap
        labels = leaders(at_stake, CONTENDERS)
        mass, costs = self.belief[labels] / self.belief[labels].sum(), self.costs[labels, None]

        def stopping(joint: Floats) -> Floats:
            losses = joint * costs
            loss: Floats = losses.sum(axis=0) - losses.max(axis=0)
            return loss

        levels = [mass[:, None]]  # for each number of answers: P(label, replies), label × sequence of replies
        now = stopping(levels[0]).item()
        if not now:
            return False
        matrices = self.channels.matrices(np.array(plan), labels) ** self.weights(np.array(plan))[:, None, None]
        for matrix in matrices / matrices.sum(axis=2, keepdims=True):
            matrix = matrix[:, matrix.any(axis=0)]
            if levels[-1].shape[1] * matrix.shape[1] > OUTCOMES:
                break
            levels.append((levels[-1][:, :, None] * matrix[:, None]).reshape(len(labels), -1))

        unit = now / self.loss  # the contenders' loss stands for the whole
        best = stopping(levels.pop())
        for level, price in reversed(list(zip(levels, markup * unit * self.prices[plan], strict=False))):
            asking = best.reshape(level.shape[1], -1).sum(axis=1) + price * level.sum(axis=0)
            best = np.minimum(asking, stopping(level))
        return bool(now - asking.item() > max(now * TIE, LEAST_SAVING * unit * self.costs.max()))
