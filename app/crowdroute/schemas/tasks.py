from typing import Annotated, Any, Literal

from pydantic import Field

from crowdroute.schemas.fields import MAX_LABELS, Batch, Document, Id, Input, Name, Output, Paging, Parameters, example

MAX_PRIORITY = 10**6

Status = Literal["open", "done", "review", "cancelled"]
Version = Annotated[int, Field(ge=1, le=2**31 - 1)]
Decider = Literal["gold", "ruling", "audit", "model"]
ReviewReason = Literal["answer_cap", "nobody_left", "inseparable", "out_of_reach", "not_worth_price", "disputed_gold"]


class TaskChange(Input):
    """Only the fields given are changed. Null clears one that may be null."""

    model_config = example({"data": {"image": "https://example.com/1.jpg?expires=later"}}, {"cancelled": True})

    data: Document = None
    """What workers are shown: any JSON."""
    meta: Document = None
    """Any JSON. Workers never see it."""
    priority: int = Field(0, ge=-MAX_PRIORITY, le=MAX_PRIORITY)
    """Higher goes first."""
    queue: Name | None = None
    """Only workers who list this queue get the task."""
    topic: Name | None = None
    """What it is about. Workers' reliability is learned by topic."""
    gold: Name | None = None
    """The label, if it is known. The task is done, and is slipped in among the others to test workers."""
    prior: Annotated[dict[Name, Annotated[float, Field(ge=0, le=1)]], Field(max_length=MAX_LABELS)] | None = None
    """The belief before any answer. Labels that are left out share what remains of 1."""
    features: Annotated[list[float], Field(max_length=10_000, fail_fast=True)] | None = None
    """Numbers that describe the task, on any scale, for a model to learn from."""
    cancelled: bool = False


class TaskUpload(TaskChange):
    model_config = example({"id": "img/1.jpg", "data": {"image": "https://example.com/1.jpg"}, "priority": 1})

    id: Id


class Ruling(Input):
    model_config = example({"task": "img/1.jpg", "label": "cat"})

    task: Id
    label: Name | None
    """Null withdraws an earlier ruling."""
    audit: bool = False
    """The task was drawn at random."""


class TaskFilter(Parameters):
    status: Status | None = None
    reason: ReviewReason | None = None
    queue: Name | None = None
    label: Name | None = None
    """Known, or as the answers have it."""
    decided_by: Decider | None = None
    below: float | None = Field(None, ge=0, le=1)
    """Only answered tasks whose confidence is below this."""
    search: Id | None = None
    """Part of the id."""
    before_version: Version | None = None
    """Only tasks with an answer that was given under an earlier `guidelines_version`."""


class TaskQuery(TaskFilter, Paging):
    pass


class Reopening(TaskFilter):
    """Without a `status`, it takes tasks that are done or in review. It never takes one whose label is known."""

    model_config = example({"label": "other", "before_version": 2, "dry_run": True})

    tasks: Batch[Id] | None = None
    """Only these."""
    same_workers: bool = False
    """Those who have answered a task may be asked about it again."""
    dry_run: bool = False


class Reopened(Output):
    tasks: int
    cost: float
    """What finishing them again is expected to cost."""
    cost_range: tuple[float, float]
    within_budget: bool
    unstaffed: int
    """About how many of them no active worker could be asked about."""


class GoldRetirement(Parameters):
    before_version: Version | None = None
    """Gold that was set under an earlier `guidelines_version`. The default is the current one."""


class RetiredGold(Output):
    tasks: int


class TaskState(Output):
    id: str
    status: Status
    reason: ReviewReason | None
    """Why it is in review."""
    label: str | None
    """Null while the task has no answer, prior or known label."""
    confidence: float
    belief: dict[str, float]
    decided_by: Decider | None
    """Set when the label does not come from the answers."""
    answers: int
    leases: int


class TaskView(TaskState):
    priority: int
    queue: str | None
    topic: str | None
    data: Any
    meta: Any
    gold: str | None
    prior: dict[str, float] | None
    features: list[float] | None
    prediction: dict[str, float] | None
    """The model's, which never saw this task's answers."""
