from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crowdroute.schemas.fields import (
    NO_NUL,
    Input,
    Name,
    Number,
    Output,
    Paging,
    Price,
    Seconds,
    Url,
    distinct,
    example,
)

Platform = Literal["prolific", "mturk", "other"]
ParticipantStatus = Literal["quiz", "working", "completed", "screened_out", "away"]
ForeignId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}$")]

# Where each platform puts the participant's id in the address, and its own id for their visit.
PARAMETERS: dict[Platform, tuple[str, str]] = {
    "prolific": ("PROLIFIC_PID", "SESSION_ID"),
    "mturk": ("workerId", "assignmentId"),
    "other": ("id", "submission"),
}


class _Changeable(Input):
    places: int = Field(1, ge=1, le=100_000)
    """How many may join. One who leaves without answering gives their place back."""
    joins_per_minute: int = Field(60, ge=1, le=10_000)
    completion_code: Name | None = None
    """The default is made at random, like that of `screened_out_code`."""
    completion_url: Url | None = None
    """Where they are sent at the end. For Prolific, the default is its page for the code."""
    screened_out_code: Name | None = None
    screened_out_url: Url | None = None


class PublicLinkChange(_Changeable):
    """Only the fields given are changed. What participants were promised, and consented to, cannot be."""

    model_config = example({"places": 80})

    paused: bool = False
    """Nobody new may join. Those who have joined go on."""


class Terms(_Changeable):
    model_config = example({"platform": "prolific", "places": 50, "tasks": 40, "cost": 0.05, "consent": "We keep…"})

    platform: Platform = "other"
    places: int = Field(ge=1, le=100_000)
    consent: Annotated[str, Field(min_length=1, max_length=100_000), NO_NUL]
    """What they must agree to first."""
    tasks: int = Field(ge=1, le=10_000)
    """How many each is promised, after the quiz."""
    cost: Price
    """The price of each answer, in the quiz too."""
    quiz: int = Field(0, ge=0, le=100)
    """How many golden tasks they open with."""
    quiz_pass: float = Field(0.7, ge=0, le=1)
    """The share of those that they must get right."""
    queues: Annotated[list[Name], Field(max_length=50), AfterValidator(distinct)] = Field(default_factory=list)
    idle_seconds: Seconds = 3600
    """How long their tasks' price stays reserved while they do nothing."""

    @property
    def promised(self) -> int:
        """Answers."""
        return self.quiz + self.tasks

    @model_validator(mode="after")
    def _endings_differ(self) -> Self:
        for kind in ("code", "url"):
            if (one := getattr(self, f"completion_{kind}")) and one == getattr(self, f"screened_out_{kind}"):
                raise ValueError(f"needs a `screened_out_{kind}` that differs from its `completion_{kind}`")
        return self


class PublicLinkView(Terms):
    id: int
    url: str
    """To give to the platform, with its placeholders."""
    paused: bool
    taken: int
    """Places."""
    participants: dict[ParticipantStatus, int]
    created_at: datetime = Field(strict=False)


class Joining(Input):
    model_config = example({"participant": "5a9d64f5f6dfdd0001eaa73d", "secret": "x" * 32, "consent": True})

    participant: ForeignId | None = None
    """Their id on the platform. A volunteer may have none."""
    submission: ForeignId | None = None
    secret: str = Field(pattern=r"^[!-~]{24,200}$")
    """Random, and kept by their browser. Joining again takes the same one."""
    consent: Literal[True]


class Joined(Output):
    worker: str
    token: str


class Participation(Output):
    worker: str
    link: int
    status: ParticipantStatus
    """`away` after `idle_seconds`. They resume when they come back, if there is money left."""
    answered: int
    promised: int
    """With the quiz."""
    code: str | None
    """Once they have ended."""
    redirect_url: str | None
    submission: str | None
    joined_at: datetime


class ParticipantQuery(Paging):
    link: Number | None = None
