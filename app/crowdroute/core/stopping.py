"""When a task is sure enough, and when it can never be."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from crowdroute.core.arrays import Flags, Floats
from crowdroute.core.model import Model
from crowdroute.core.routing import SETTLED, TIE, bearing, leaders

# A refit reopens a finished task only if its chance of error grows to this many times what the target allows. More
# steadies the results, and lets `done` fall further short of the target.
SLACK = 1.2


def holding_target(target: float) -> float:
    return 1 - SLACK * (1 - target)


def bar(target: float) -> float:
    """What max ν must exceed. A belief that equals the target must not pass it by a rounding error."""
    return target + 1e-12


def past(confidence: float, target: float) -> bool:
    return confidence > bar(target)


def out_of_reach(
    model: Model, evidence: Floats, prior: Floats | None, worker: int, answers: int, target: float
) -> bool:
    """Whether so many answers like this worker's could neither take a task past its target nor change its label."""
    leader, rival = leaders(model.belief(evidence, prior), 2).tolist()
    against = model.belief(model.at_best(evidence, rival, worker, answers), prior)
    if against[rival] >= against[leader] * (1 - TIE):
        return False
    return not past(model.belief(model.at_best(evidence, leader, worker, answers), prior)[leader], target)


def deadlocked(belief: Floats, sets: Flags, target: float) -> bool:
    """Whether the doubt lies among labels that none of these principal sets (worker × label) can tell apart."""
    leader = belief.argmax()
    together = float(belief[(sets == sets[:, leader, None]).all(axis=0)].sum())
    hopeless = past(together, target) and not past(belief[leader] / together, target)
    return hopeless or bool(bearing(belief, sets).max() < SETTLED)


def inseparable_pairs(sets: Flags) -> Iterator[tuple[int, int]]:
    """The pairs of labels of which no principal set holds just one."""
    alike = defaultdict(list)
    for label, membership in enumerate(np.packbits(sets, axis=0).T):
        alike[membership.tobytes()].append(label)
    for labels in alike.values():
        yield from combinations(labels, 2)
