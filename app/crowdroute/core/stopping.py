"""When a task is sure enough, and when it can never be."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from crowdroute.core.arrays import Flags, Floats
from crowdroute.core.routing import SETTLED, bearing

# A refit reopens a finished task only if its chance of error grows to this many times what the target allows. More
# steadies the results, and lets `done` fall further short of the target.
SLACK = 1.2


def holding_target(target: float) -> float:
    return 1 - SLACK * (1 - target)


def past(confidence: float, target: float) -> bool:
    """max ν > 1 − δ. A belief that equals the target must not pass it by a rounding error."""
    return confidence > target + 1e-12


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
