from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict

from crowdroute.schemas.fields import Id, Input, Name, Output, Price, example

InboxFormat = Literal["standard", "label-studio"]


class NewInbox(Input):
    model_config = example({"format": "standard"}, {"register_workers": True, "worker_cost": 0.02})

    format: InboxFormat = "standard"
    register_workers: bool = False
    """Add a worker who is unknown. Otherwise their answer is quarantined."""
    worker_cost: Price = 1
    """The price of the workers that it adds."""


class InboxView(Output):
    id: str
    format: InboxFormat
    url: str
    register_workers: bool
    worker_cost: float | None
    created_at: datetime


class IssuedInbox(InboxView):
    secret: str
    """Shown only this once."""


class Envelope(Input):
    model_config = ConfigDict(extra="ignore")  # senders add fields of their own

    type: Literal["answer.submitted"]
    timestamp: Any = None
    data: dict[str, Any]


class Noted(Output):
    outcome: Literal["quarantined", "noted"]
    id: int | None = None
    """In the quarantine."""
    reason: str | None = None


class QuarantinedView(Output):
    id: int
    inbox: str
    reason: str
    """Why it could not be applied, the last time that was tried."""
    task: str | None
    worker: str | None
    body: str
    created_at: datetime


class Amendment(Input):
    """The fields given replace the delivery's own."""

    model_config = example({"label": "cat"})

    task: Id | None = None
    worker: Id | None = None
    label: Name | None = None


class Replayed(Output):
    applied: int
    remaining: int
