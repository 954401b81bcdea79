from typing import Annotated

from pydantic import Field

from crowdroute.schemas.fields import Output, Parameters


class ForecastQuery(Parameters):
    target: list[Annotated[float, Field(gt=0, le=0.999999999)]] = Field(default_factory=list, max_length=10)
    """Other targets to forecast for, one parameter each. By default 0.8, 0.9, 0.95 and 0.99."""


class Outlook(Output):
    target: float
    cost: float
    """What is still to be spent, open leases and golden tasks included."""
    cost_range: tuple[float, float]
    """At 90%."""
    answers: int
    done: int
    """The tasks that would be done at the end. Those that are neither that nor cancelled would be in review."""
    within_budget: bool
    """Whether the budget covers `cost`."""


class Forecast(Outlook):
    others: list[Outlook]
    """If the target were changed now."""
    unstaffed: int
    """About how many open tasks no active worker could take. They add nothing to the cost."""
