from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from crowdroute.schemas.fields import MAX_LEASES_AT_ONCE, Batch, Id, Input, Output, Paging, Seconds, example, staff_only

AssignmentStatus = Literal["open", "answered", "skipped", "returned", "expired", "cancelled", "reopened"]
NoWork = Literal[
    "finished",
    "budget_spent",
    "budget_reserved",
    "paused",
    "suspended",
    "gold_not_due",
    "all_leased",
    "importing",
    "already_seen",
    "no_match",
    "not_worth_price",
    "lease_cap",
    "daily_cap",
    "completed",
    "screened_out",
    "place_lost",
]


class LeaseRequest(Input):
    model_config = example({"worker": "w1"}, {"task": "img/1.jpg", "candidates": ["w1", "w2"]})

    task: Id | None = None
    """Push: we choose the worker for this task."""
    worker: Id | None = None
    """Pull: we choose the task for this worker. A worker's own token may leave it out."""
    candidates: Batch[Id] | None = None
    """Narrows our choice to these workers (push) or tasks (pull)."""
    limit: int = Field(1, ge=1, le=MAX_LEASES_AT_ONCE)


class Extension(Input):
    model_config = example({"seconds": 300})

    seconds: Seconds | None = None
    """From now. The default, and the most that a worker's token may ask, is the project's `lease_seconds`."""


class AssignmentQuery(Paging):
    status: AssignmentStatus | Literal["any"] = "open"
    task: Id | None = None
    worker: Id | None = None


class Question(Output):
    kind: Literal["label", "yes_no"]
    """Whether to answer with `label` or with `yes`."""
    text: str
    labels: list[str]
    """The labels to choose from, or the set that a yes/no question asks about."""
    descriptions: dict[str, str]
    instructions: str
    guidelines_version: int


class Rival(Output):
    worker: str
    gain: float
    cost: float


class Why(Output):
    summary: str
    mode: Literal["push", "pull", "gold"]
    confidence: float
    """The task's confidence at the time."""
    gain: float
    """What the answer was expected to be worth."""
    considered: int
    """How many workers (push) or tasks (pull) were compared."""
    runners_up: list[Rival]


class Assignment(Output):
    id: str
    task: str | None = staff_only()
    """Left out for a worker's token."""
    worker: str
    status: AssignmentStatus
    data: Any
    """Null for a worker's token once the lease has ended."""
    question: Question
    price: float
    expires_at: datetime
    swapped: bool | None = staff_only()
    """True if the sides of a comparison have changed places in `data`. Its answer is mapped back."""
    why: Why | None = staff_only()
    """Given when assignments are read or listed, and never to a worker's token."""


class Leased(Output):
    assignments: list[Assignment]
    reason: NoWork | None = None
    """Why the list is empty."""
    detail: str | None = None
