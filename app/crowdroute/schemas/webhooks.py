from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from crowdroute.schemas.fields import Id, Input, Number, Output, Paging, Url, distinct, example

EventType = Literal[
    "assignment.created",
    "task.done",
    "task.reopened",
    "task.review",
    "worker.suspended",
    "budget.low",
    "budget.spent",
    "project.finished",
]
DeliveryStatus = Literal["pending", "delivered", "failed"]

MAX_WEBHOOKS = 1_000


class WebhookChange(Input):
    """Only the fields given are changed."""

    model_config = example({"paused": False})

    url: Url = ""
    events: Annotated[list[EventType], Field(min_length=1), AfterValidator(distinct)] | None = None
    """Null is all of them."""
    concurrency: int = Field(8, ge=1, le=100)
    """The most deliveries under way at once. For a worker's endpoint, the most open leases."""
    timeout_seconds: float = Field(30, gt=0, le=600)
    """For the whole reply."""
    paused: bool = False
    """Its events are kept, and sent when it is resumed."""


class NewWebhook(WebhookChange):
    model_config = example(
        {"url": "https://example.com/hook", "events": ["task.done"]},
        {"url": "https://example.com/classify", "worker": "small-model"},
    )

    url: Url
    worker: Id | None = None
    """Makes it this worker's endpoint. It is sent the assignments that dispatch gives them, and no events."""


class WebhookView(Output):
    id: int
    url: str
    events: list[EventType] | None
    worker: str | None
    concurrency: int
    timeout_seconds: float
    paused: bool
    failures: int
    """Tries in a row that have failed."""
    error: str | None
    """The last of them."""
    created_at: datetime


class IssuedWebhook(WebhookView):
    secret: str
    """Signs what is sent there. Shown only this once."""


class Rotation(Input):
    model_config = example({"grace_seconds": 3600})

    grace_seconds: float = Field(86_400, ge=0, le=30 * 86_400)
    """How long the old secret holds beside the new one."""


class DeliveryQuery(Paging):
    webhook: Number | None = None
    status: DeliveryStatus | None = None


class DeliveryView(Output):
    id: int
    webhook: int
    type: EventType | Literal["ping"]
    status: DeliveryStatus
    attempts: int
    tried_at: datetime | None
    due_at: datetime | None
    """When it is tried next."""
    reply_status: int | None
    error: str | None
    created_at: datetime


class DeliveryDetail(DeliveryView):
    message_id: str
    """The header `webhook-id`, which is the same for every try."""
    body: Any


class Requeued(Output):
    deliveries: int


class WorkerReply(Input):
    """What an endpoint answers with. Its values are checked as an answer's are."""

    model_config = ConfigDict(extra="ignore")

    label: Any = None
    yes: Any = None
    skip: Any = False
    reason: Any = None
    meta: Any = None

    @model_validator(mode="after")
    def _answers(self) -> Self:
        if self.label is None and self.yes is None and not self.skip:
            raise ValueError("it has no `label`, `yes` or `skip`. To answer later, reply 202")
        return self
