from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crowdroute.schemas.assignments import Assignment, NoWork
from crowdroute.schemas.fields import NO_NUL, Document, Id, Input, Name, Note, Output, Paging, example, staff_only
from crowdroute.schemas.tasks import TaskState

MAX_KEY_LENGTH = 255

IdempotencyKey = Annotated[str, Field(min_length=1, max_length=MAX_KEY_LENGTH), NO_NUL]
Outcome = Literal["recorded", "repeated", "corrected", "outdated"]
Uncounted = Literal[
    "answer_cap", "budget", "cancelled", "daily_cap", "handed_back", "not_promised", "reopened", "suspended", "voided"
]


class Submission(Input):
    model_config = example(
        {"assignment": "17-5f3a9c1e", "label": "cat", "next": True},
        {"task": "img/1.jpg", "worker": "cat-detector", "yes": False},
        {"assignment": "18-0b7d42aa", "skip": True, "reason": "The image does not load"},
    )

    assignment: Name | None = None
    task: Id | None = None
    worker: Id | None = None
    label: Name | None = None
    yes: bool | None = None
    skip: bool = False
    reason: Note | None = None
    """Why the task was skipped."""
    meta: Document = None
    """Any JSON, such as a rationale."""
    next: bool = False
    """Also lease this worker's next task."""
    idempotency_key: IdempotencyKey | None = None
    """The same as the `Idempotency-Key` header, for senders that cannot set one."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.assignment is None and (self.task is None or self.worker is None):
            raise ValueError("needs `assignment`, or both `task` and `worker`")
        if (self.label is not None) + (self.yes is not None) + self.skip != 1:
            raise ValueError("needs exactly one of `label`, `yes` and `skip`")
        if self.reason is not None and not self.skip:
            raise ValueError("may give a `reason` only with `skip`; put a rationale in `meta`")
        return self


class Receipt(Output):
    outcome: Outcome
    """`outdated` is for a delivery that came after its own correction."""
    counted: bool
    """Whether it is part of the task's belief."""
    uncounted_reason: Uncounted | None
    paid: float
    """What the worker earns for this answer, once, however often it is repeated or corrected."""
    late: bool
    """Its lease had already ended."""
    task: TaskState | None = staff_only()
    """Left out for a worker's token."""
    next: Assignment | None = None
    reason: NoWork | None = None
    """Why `next` was asked for and is null."""


class AnswerQuery(Paging):
    task: Id | None = None
    worker: Id | None = None


class AnswerView(Output):
    id: int
    task: str
    worker: str
    label: str | None
    yes: bool | None
    principal_set: list[str] | None
    """The labels that a yes/no answer was asked about."""
    skip: bool
    reason: str | None
    counted: bool
    uncounted_reason: Uncounted | None
    late: bool
    price: float
    paid: float
    """Zero on a superseded answer: its correction carries the payment."""
    superseded: bool
    voided: bool
    source: str
    guidelines_version: int
    created_at: datetime
    meta: Any
