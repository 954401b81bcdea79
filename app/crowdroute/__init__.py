"""Routes labelling tasks to the worker whose answer is worth most for its price."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crowdroute.client import Client
    from crowdroute.errors import CrowdrouteError
    from crowdroute.frames import Aggregation, aggregate

__all__ = ["Aggregation", "Client", "CrowdrouteError", "aggregate"]

_MODULES = {"Aggregation": "frames", "aggregate": "frames", "Client": "client", "CrowdrouteError": "errors"}


def __getattr__(name: str) -> Any:
    """Each is loaded when it is first used, so that a client pays for no NumPy, and `--help` for neither."""
    if name not in _MODULES:
        raise AttributeError(f"module 'crowdroute' has no attribute {name!r}")
    return getattr(import_module(f"crowdroute.{_MODULES[name]}"), name)
