"""Audits, review, voiding and agreement."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from crowdroute.schemas.answers import AnswerView
from crowdroute.schemas.fields import MAX_PAGE, Id, Input, Note, Output, Page, Paging, Parameters, example
from crowdroute.schemas.tasks import ReviewReason, Status, TaskView

Cause = Literal["answer", "lease", "edit", "ruling", "refit", "settings", "void", "import", "reopen"]


class SampleRequest(Input):
    model_config = example({"size": 100, "balance": True})

    size: int = Field(100, ge=1, le=MAX_PAGE)
    balance: bool = False
    """Oversample the rare labels. The estimates are weighted to undo it."""
    of: Literal["crowd", "model"] = "crowd"
    """Draw from the tasks that have answers, or from those that have only the model's label."""


class AuditTask(Output):
    """Without the crowd's label, which would sway the expert."""

    task: str
    data: Any


class AuditSample(Output):
    tasks: list[AuditTask]
    """Rule on them in this order, with `audit` set. Any first part of the list is a random sample too."""


class Estimate(Output):
    value: float
    low: float
    high: float
    """With `low`, a 95% interval."""
    tasks: int


class LabelQuality(Output):
    precision: Estimate | None
    recall: Estimate | None


class AuditReport(Output):
    audited: bool
    """Whether enough tasks have been audited to say if the confidence is true."""
    rulings: int
    """Audited tasks that have answers, and so can be scored."""
    pending: int
    """Tasks that were drawn, and await a ruling."""
    accuracy: Estimate | None
    """Of the crowd's labels."""
    mean_confidence: float | None
    """What the model claimed for the same tasks."""
    accuracy_past_target: Estimate | None
    """Of those whose confidence is past the target."""
    labels: dict[str, LabelQuality]


class AgreementReport(Output):
    alpha: float | None
    """Krippendorff's alpha. Null where it is undefined."""
    by_label: dict[str, float | None]
    """Given that one worker named the label, the chance that another did too."""
    answers: int
    """Named labels on tasks that have two or more."""


class ReviewQuery(Paging):
    reason: ReviewReason | None = None


class Opinion(Output):
    """What a reviewer is shown of an answer."""

    label: str | None
    yes: bool | None
    principal_set: list[str] | None
    skip: bool
    reason: str | None
    counted: bool
    meta: Any


class ReviewItem(TaskView):
    """A reviewer is shown no `meta` of the task's, and neither who answered nor at what price."""

    replies: list[AnswerView] | list[Opinion]
    """The latest answers and skips."""


class ReviewQueue(Page[ReviewItem], Output):
    counts: dict[str, int]
    """All the tasks in review, by reason."""


class VoidRequest(Input):
    model_config = example({"worker": "w1", "reason": "Used a script"}, {"answer": 17})

    answer: int | None = Field(None, ge=1, lt=10**12)
    worker: Id | None = None
    """Voids every answer that they have given so far."""
    reason: Note | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.answer is None) == (self.worker is None):
            raise ValueError("needs exactly one of `answer` and `worker`")
        return self


class VoidPreview(Output):
    answers: int
    labels_changed: int
    labels_lost: int
    """Tasks that have no other answer."""
    no_longer_done: int
    estimated: bool
    """The counts are scaled up from a sample of the worker's tasks."""


class VoidView(Output):
    id: int
    worker: str
    answer: int | None
    answers: int
    """How many it voided."""
    reason: str | None
    created_at: datetime
    undone_at: datetime | None


class HistoryQuery(Parameters):
    task: Id


class Step(Output):
    answer: AnswerView
    belief: dict[str, float]
    """The likeliest labels after this answer, as today's model weighs it."""


class Result(Output):
    status: Status
    reason: ReviewReason | None
    label: str | None
    confidence: float
    answers: int
    cause: Cause
    created_at: datetime


class History(Output):
    difficulty: float | None
    """The chance that a typical worker errs on this task. Null with nothing to check its answers against."""
    start: dict[str, float]
    """The likeliest labels before any answer."""
    steps: list[Step]
    results: list[Result]
    """Each change of status, and each change of label while the task was not open."""
