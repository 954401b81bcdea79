"""Deciding by what errors cost: whether more answers are worth their price."""

from collections.abc import Iterator
from dataclasses import dataclass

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
    channels: Channels
    prices: Floats
    repeatable: Flags
    costs: Floats  # of missing each label, in the unit of the prices

    def loss(self, belief: Floats) -> float:
        """Expected, on reporting the label that makes it least."""
        at_stake = belief * self.costs
        return float(at_stake.sum() - at_stake.max())

    def opener(self, belief: Floats, workers: Ints, answers_left: int, markup: float = 1) -> int | None:
        """One of these workers whose answer begins a run that prevents more loss than it costs, if there is one."""
        if len(workers) and self.loss(belief) > markup * self.prices[workers].min():
            for plan in self._plans(belief, workers, answers_left):
                if self._pays(belief, plan, markup):
                    return plan[0]
        return None

    def is_worth_asking(self, belief: Floats, first: int, workers: Ints, answers_left: int) -> bool:
        """Whether such a run begins with `first`, if `workers` can follow."""
        if self.loss(belief) <= self.prices[first]:
            return False
        others = workers if self.repeatable[first] else workers[workers != first]
        return any(self._pays(belief, [first, *plan], 1) for plan in self._plans(belief, others, answers_left - 1))

    def _plans(self, belief: Floats, workers: Ints, length: int) -> Iterator[list[int]]:
        """Two orders to ask in: by gain for the price, and by gain alone, since only an expert may change a label."""
        length = min(length, DEPTH)
        if not (length and len(workers)):
            yield []
            return
        [gains], prices = self.channels.gains(belief[None], workers), self.prices[workers]
        for scores in (for_the_price(gains, prices), gains)[: 1 + (prices.min() < prices.max())]:
            order = workers[leaders(scores, length)]
            yield np.repeat(order, np.where(self.repeatable[order], length, 1))[:length].tolist()

    def _pays(self, belief: Floats, plan: list[int], markup: float) -> bool:
        """Backward induction over the plan's replies, with the choice to stop after each."""
        at_stake = belief * self.costs
        at_stake[belief.argmax()] = np.inf  # the likeliest label decides what the replies will be, however cheap
        labels = leaders(at_stake, CONTENDERS)
        mass, costs = belief[labels] / belief[labels].sum(), self.costs[labels, None]

        def stopping(joint: Floats) -> Floats:
            losses = joint * costs
            loss: Floats = losses.sum(axis=0) - losses.max(axis=0)
            return loss

        levels = [mass[:, None]]  # for each number of answers: P(label, replies), label × sequence of replies
        now = stopping(levels[0]).item()
        if not now:
            return False
        for matrix in self.channels.matrices(np.array(plan), labels):
            matrix = matrix[:, matrix.any(axis=0)]
            if levels[-1].shape[1] * matrix.shape[1] > OUTCOMES:
                break
            levels.append((levels[-1][:, :, None] * matrix[:, None]).reshape(len(labels), -1))

        unit = now / self.loss(belief)  # the contenders' loss stands for the whole
        best = stopping(levels.pop())
        for level, price in reversed(list(zip(levels, markup * unit * self.prices[plan], strict=False))):
            asking = best.reshape(level.shape[1], -1).sum(axis=1) + price * level.sum(axis=0)
            best = np.minimum(asking, stopping(level))
        return bool(now - asking.item() > max(now * TIE, LEAST_SAVING * unit * self.costs.max()))
