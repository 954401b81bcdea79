from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from crowdroute.schemas.fields import MAX_LABELS, Cap, Id, Input, Name, Output, Paging, Price, distinct, example


class WorkerChange(Input):
    """Only the fields given are changed."""

    model_config = example({"paused": True})

    cost: Price = 1
    """The price of one answer."""
    quality: float | None = Field(None, gt=0, le=0.999999999)
    """The chance that an answer is right. It must be better than guessing."""
    principal_set: (
        Annotated[list[Name], Field(min_length=1, max_length=MAX_LABELS), AfterValidator(distinct)] | None
    ) = None
    """Makes this a yes/no worker, who is asked whether the label is one of these."""
    group: Name | None = None
    """Workers of one group, such as models of one family, are taken to make the same mistakes."""
    repeatable: bool = False
    """A pool or a sensor, which may be asked about one task again."""
    last_resort: bool = False
    """An expert, who gets only the tasks that the others could not settle."""
    queues: Annotated[list[Name], Field(max_length=50), AfterValidator(distinct)] = Field(default_factory=list)
    """The queues that they may work in. Tasks with no queue go to everyone."""
    max_leases: Cap | None = None
    """The most open leases that they may hold. Null takes the project's cap."""
    max_daily_answers: Cap | None = None
    """The same for their answers in one UTC day, with their open leases."""
    paused: bool = False
    suspended: bool = False
    """False reinstates a worker who was suspended."""


class WorkerUpload(WorkerChange):
    model_config = example({"id": "w1", "cost": 0.02}, {"id": "cat-detector", "quality": 0.9, "principal_set": ["cat"]})

    id: Id


class GoldRecord(Output):
    answers: int
    right: int
    exhausted: bool
    """The project has gold, and none that this worker has not had."""


class WorkerView(Output):
    id: str
    cost: float
    quality: float | None
    principal_set: list[str] | None
    group: str | None
    repeatable: bool
    last_resort: bool
    queues: list[str]
    max_leases: int | None
    max_daily_answers: int | None
    paused: bool
    suspended: bool
    suspension: Literal["random_answers", "same_answer", "by_admin", "erased"] | None
    accuracy: float | None
    """As the last refit estimated it. Null until some of their answers have been checked against others."""
    accuracy_interval: tuple[float, float] | None
    """At 95%."""
    inherited_accuracy: float | None
    """What the project that they were copied from had learned. Learning here starts from it."""
    former_accuracy: float | None
    """Set if they have got clearly worse. `accuracy` then covers only their answers since."""
    blind_spot: str | None
    """A label that they get right clearly less often than the others."""
    checked_answers: float
    """How many answers that estimate effectively rests on."""
    gold: GoldRecord
    answers: int
    """Those that were paid."""
    imported: int
    """Answers that came from a file, and were not."""
    skips: int
    seconds_an_answer: float | None
    """The typical time from lease to answer."""
    earned: float
    owed: float
    """What no payout has covered."""
    created_at: datetime


class TopicRecord(Output):
    topic: str
    accuracy: float
    checked_answers: float


class WorkerDetail(WorkerView):
    topics: list[TopicRecord]
    """Empty unless the crowd's reliability differs by topic."""
    errs_with: list[str]
    """The rest of their group, whether it was declared or found in the answers."""
    group_accuracy: float | None
    """How often that group is right when it agrees. Null until known labels or trusted workers have shown it."""
    confusion: dict[str, dict[str, float]]
    """True label → reply → expected count, over their latest answers that could be checked."""


class EarningsQuery(Paging):
    worker: Id | None = None


class Earnings(Output):
    worker: str
    answers: int
    """Answers that were paid."""
    promised: int | None
    """To someone who joined by a public link."""
    earned: float
