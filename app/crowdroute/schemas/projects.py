from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, WrapValidator

from crowdroute.schemas.fields import (
    MAX_LABELS,
    NO_NUL,
    PROJECT_ID,
    Cap,
    Input,
    Money,
    Name,
    Note,
    Output,
    Seconds,
    distinct,
    example,
)

AnswerLimit = Annotated[int, Field(ge=1, le=100_000)]
PolicyName = Literal["ibag", "chernoff", "gbs", "random", "lookahead"]
Selection = Literal[
    "sequential",
    "random",
    "least_confidence",
    "margin",
    "entropy",
    "vote_entropy",
    "kl_to_consensus",
    "version_space",
    "expected_model_change",
    "expected_error",
]
Loss = Annotated[Money, Field(gt=0)]
_BY_LABEL = Annotated[dict[Name, Loss], Field(max_length=MAX_LABELS)]
_LOSS, _LOSSES = TypeAdapter[float](Loss), TypeAdapter[dict[str, float]](_BY_LABEL)


def _one_or_each(costs: Any, _: Any) -> Any:
    """A plain union would report each fault twice, and name the field after the type."""
    return (_LOSSES if isinstance(costs, dict) else _LOSS).validate_python(costs, strict=True)


ErrorCost = Annotated[Loss | _BY_LABEL, WrapValidator(_one_or_each)]


class Label(Input):
    name: Name
    description: Note = ""
    side: Name | None = Field(None, exclude_if=lambda side: side is None)
    """For a comparison: the key of `data` that this label prefers. The two sides are shown in random order."""
    retired: bool = Field(False, exclude_if=lambda retired: not retired)
    """It is no longer offered. Finished tasks keep it."""


class LabelChange(Label):
    """A new name adds a label. For a known one, only the fields given are changed."""

    model_config = example({"name": "bird"}, {"name": "cat", "rename_to": "feline"}, {"name": "fox", "retired": True})

    rename_to: Name | None = None


LabelChanges = Annotated[list[LabelChange], Field(max_length=MAX_LABELS)]


def _name_alone(label: Any) -> Any:
    if not isinstance(label, str | dict | Label):
        raise ValueError("must be text, or an object with a name and a description")
    return {"name": label} if isinstance(label, str) else label


def _distinct_names(labels: list[Label]) -> list[Label]:
    distinct([label.name for label in labels])
    return labels


Labels = Annotated[
    list[Annotated[Label, BeforeValidator(_name_alone, json_schema_input_type=Name | Label)]],
    Field(min_length=2, max_length=MAX_LABELS),
    AfterValidator(_distinct_names),
]


class Settings(Input):
    target_confidence: float = Field(0.95, gt=0, le=0.999999999)
    """A task is done once its likeliest label is more probable than this."""
    min_answers: AnswerLimit = 1
    max_answers: AnswerLimit = 10
    """A task that is not done after this many answers goes to review. Open leases count toward it."""
    lease_seconds: Seconds = 600
    correction_seconds: float = Field(300, ge=0, le=86_400)
    """How long after an answer its worker may change it."""
    gold_rate: float = Field(0.05, ge=0, le=1)
    """The share of a worker's assignments that are golden tasks. Newcomers and suspects get more."""
    error_cost: ErrorCost | None = None
    """What a wrong label costs, in the unit of the prices, or for each label the cost of missing it. Answers are then
    bought while they are expected to prevent more loss than they cost, and the target only divides done from review."""
    policy: PolicyName = "ibag"
    spread: float | None = Field(None, ge=0, le=1)
    """From 0, always the best worker, to 1, spread evenly. Null is 0.05 in a `learned` project, and 0 otherwise."""
    max_leases: Cap | None = None
    """The most open leases that a worker may hold, unless they have a cap of their own."""
    max_daily_answers: Cap | None = None
    """The same for a worker's answers in one UTC day, with their open leases."""
    reliability: Literal["learned", "declared"] = "learned"
    """`declared` takes each worker's `quality` as given. `learned` starts from it, and learns from the answers."""
    competence: bool = True
    """Learn each worker's reliability by topic, where the answers show that it differs."""
    model: Literal["auto", "features", "text", "uploaded", "none"] = "auto"
    """What the model of the tasks' content learns from. With `uploaded`, a task's `prior` is the prediction."""
    text_field: Name | None = None
    """The key of `data` that it reads. Null for all the text."""
    model_closes: Literal["audited", "confident", "never"] = "audited"
    """When the model's word alone finishes a task."""
    task_selection: Selection = "sequential"
    density: float = Field(0, ge=0, le=10)
    """The power of a task's likeness to its neighbours, which its score is multiplied by."""
    exploration: Annotated[float, Field(ge=0, le=1)] | Literal["adaptive"] = 0.05
    """The share of tasks that are chosen at random."""
    dispatch: bool = False
    """Push open tasks, unasked, to the workers who have an endpoint."""
    paused: bool = False
    """A paused project gives no new leases, and still takes answers."""

    @property
    def criterion(self) -> str | None:
        """The `task_selection`, if it needs a model."""
        return None if self.task_selection in ("sequential", "random") else self.task_selection


class _Editable(Settings):
    budget: Money | None = None
    """What `spent` and `reserved` together never exceed. Null for no limit."""
    instructions: Annotated[str, Field(max_length=100_000), NO_NUL] = ""


class NewProject(_Editable):
    model_config = example({"id": "pets", "labels": ["cat", "dog"], "target_confidence": 0.95, "budget": 50})

    id: str = Field(pattern=PROJECT_ID)
    labels: Labels
    workers_from: Annotated[str, Field(pattern=PROJECT_ID)] | None = None
    """Start with that project's workers, and what was learned of them."""


class ProjectChange(_Editable):
    """Only the fields given are changed."""

    model_config = example({"target_confidence": 0.99, "budget": 80})

    labels: Labels = Field(default_factory=list)
    """The same names in the same order, to change their descriptions. `POST P/labels` does the rest."""


class TaskCounts(Output):
    tasks: int
    open: int
    done: int
    review: int
    cancelled: int
    gold: int
    """Golden tasks, which are among the others too."""
    workers: int
    answers: int
    """Answers that count: no skips, corrected slips or surplus."""
    leases: int
    """Open leases."""
    quarantined: int
    """Deliveries that could not be applied."""


class ProjectView(_Editable):
    id: str
    labels: list[Label]
    guidelines_version: int
    """Rises whenever the instructions or the labels change."""
    spent: float
    reserved: float
    """The price of the open leases."""
    counts: TaskCounts
    audited: bool
    """Whether a random audit has checked the confidence against the truth."""
    inseparable_pairs: list[tuple[str, str]]
    """Pairs of labels that no active worker can tell apart, at most 1,000. Empty while no worker is active."""
    unstaffed_queues: list[str]
    """Queues with open tasks and no active worker, at most 100."""
    created_at: datetime = Field(strict=False)


class RefitView(Output):
    version: int
    answers: int
    """Answers that the project now counts."""
