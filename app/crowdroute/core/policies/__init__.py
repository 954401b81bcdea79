"""The rules that choose a worker, by the names that a project's `policy` gives them."""

from crowdroute.core.policies.base import Policy
from crowdroute.core.policies.baselines import Chernoff, Gbs, Uniform
from crowdroute.core.policies.ibag import Ibag
from crowdroute.core.policies.lookahead import Lookahead

POLICIES: dict[str, type[Policy]] = {
    "ibag": Ibag,
    "chernoff": Chernoff,
    "gbs": Gbs,
    "random": Uniform,
    "lookahead": Lookahead,
}

__all__ = ["POLICIES", "Policy"]
