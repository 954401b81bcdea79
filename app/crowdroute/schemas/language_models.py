from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from crowdroute.schemas.fields import NO_NUL, Id, Input, Name, Output, Price, example

DEFAULT_PROMPT = "You are labelling data.\n\n{instructions}\n\n{question}\n{labels}"

Prompt = Annotated[str, Field(min_length=1, max_length=100_000), NO_NUL]


class ModelSettings(Input):
    provider: Name = ""
    """One that the operator has named."""
    model: Name = ""
    """As the provider calls it."""
    input_price: Price = 0
    """For a million tokens."""
    output_price: Price = 0
    max_tokens: int = Field(400, ge=1, le=200_000)
    """Of a reply, with any reasoning."""
    prompt: Prompt = DEFAULT_PROMPT
    """`{instructions}`, `{question}` and `{labels}` are filled in. The task's content is sent apart from it."""


class LanguageModelChange(ModelSettings):
    """Only the fields given are changed."""

    model_config = example({"paused": False})

    concurrency: int = Field(4, ge=1, le=100)
    timeout_seconds: float = Field(120, gt=0, le=600)
    paused: bool = False


class NewLanguageModel(LanguageModelChange):
    model_config = example({"provider": "openai", "model": "small", "input_price": 0.1, "output_price": 0.4})

    provider: Name
    model: Name
    input_price: Price
    output_price: Price
    worker: Id | None = None
    """Its id as a worker. The default is `model`."""


class Usage(Output):
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    skips_in_a_row: int = 0


class LanguageModelView(Output):
    id: int
    worker: str
    provider: str
    model: str
    input_price: float
    output_price: float
    max_tokens: int
    prompt: str
    concurrency: int
    timeout_seconds: float
    paused: bool
    suspended: bool
    """By gold, or by an admin. Reinstate its worker."""
    error: str | None
    """Why its last call failed, or why it was paused."""
    usage: Usage
    created_at: datetime


class TrialRequest(Input):
    model_config = example({"task": "t1"})

    task: Id | None = None
    """The default is the project's first."""
    prompt: Prompt | None = None
    """In place of the one that is saved."""


class PromptTrial(Output):
    task: str
    messages: list[dict[str, Any]]
    """As they were sent."""
    label: str | None
    """`yes` or `no`, from a yes/no worker."""
    rationale: str | None
    problem: str | None
    """Why there is no label."""
    cost: float
    """What the provider charges for the trial. It is not part of the project's `spent`."""
    worst_case: float
    """What a lease of this task would reserve."""
