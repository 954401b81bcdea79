"""Connecting Label Studio, and the parts of its replies that are read. The rest, secrets included, is dropped."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr

from crowdroute.schemas.fields import Input, Name, Number, Output, Price, Url, example


def _fits_a_header(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()
    if not (0 < len(text) <= 2_000 and text.isascii() and text.isprintable() and " " not in text):
        raise ValueError("must be the token alone, as Label Studio shows it")
    return SecretStr(text)


class Connection(Input):
    model_config = example(
        {"url": "https://labels.example.com", "project": 3, "token": "ITS-TOKEN", "worker_cost": 0.05}
    )

    url: Url
    """Label Studio's address."""
    project: Number
    """Its number for the project."""
    token: Annotated[SecretStr, Field(strict=False), AfterValidator(_fits_a_header)]
    """A personal access token, or a legacy one."""
    question: Name | None = None
    """The name of the `Choices` tag, if there are several."""
    id_key: Name | None = None
    """The key in a task's data that is its id. By default `task`, `task_id` or `id`, or else Label Studio's number."""
    worker_cost: Price = 1
    """The price of an annotator who is new."""
    order: bool | None = None
    """Whether to set the order of tasks. By default yes, unless that would hide the project's own predictions."""
    service_url: Url | None = None
    """This service's address as Label Studio reaches it. By default, that of this request."""


class ConnectionView(Output):
    url: str
    project: int
    question: str
    order: bool
    tasks: int
    """Those that are in both."""
    synced_at: datetime | None
    """When the two last agreed."""
    error: str | None
    """Why the last sync failed."""


class Connected(ConnectionView):
    notes: list[str]
    """What was changed in Label Studio, and what could not be."""


def _id_alone(user: Any) -> Any:
    return user.get("id") if isinstance(user, dict) else user


User = Annotated[int | None, BeforeValidator(_id_alone)]


class Control(BaseModel):
    type: str
    labels: list[str] = []


class RemoteProject(BaseModel):
    id: int
    created_at: datetime
    label_config: str | None
    parsed_label_config: dict[str, Control] | None
    expert_instruction: str | None = None
    model_version: str | None = None
    maximum_annotations: int


class Annotation(BaseModel):
    id: int
    result: Any = None
    was_cancelled: bool = False
    completed_by: User = None
    updated_by: User = None
    parent_prediction: Any = None
    created_at: datetime
    updated_at: datetime


class RemoteTask(BaseModel):
    id: int
    created_at: datetime
    updated_at: datetime
    overlap: int
    is_labeled: bool
    data: Any = None
    annotations: list[Annotation] = []


class RemoteTasks(BaseModel):
    total: int
    tasks: list[RemoteTask]


class AnnotationDelivery(BaseModel):
    annotation: Annotation
    task: RemoteTask
