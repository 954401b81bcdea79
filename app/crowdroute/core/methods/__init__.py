"""Ways to reconcile a crowd's answers. Each takes a `Dataset` of two labels or more, and returns an `Estimate`."""

from crowdroute.core.methods import dawid_skene, default, glad, majority, weighted
from crowdroute.core.methods.base import Estimate, Method

METHODS: dict[str, Method] = {
    "default": default.reconcile,
    "majority": majority.reconcile,
    "weighted": weighted.reconcile,
    "dawid-skene": dawid_skene.reconcile,
    "glad": glad.reconcile,
}

__all__ = ["METHODS", "Estimate", "Method"]
