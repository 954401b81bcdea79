"""Credentials and inboxes."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict

from crowdroute.schemas.answers import Submission
from crowdroute.schemas.fields import Id, Input, Name, Output, example


class NewKey(Input):
    model_config = example({"name": "labelling back end"})

    name: Name | None = None


class NewToken(Input):
    model_config = example({"worker": "w1"})

    worker: Id
    name: Name | None = None


class CredentialView(Output):
    id: int
    name: str | None
    worker: str | None
    created_at: datetime
    revoked_at: datetime | None


class IssuedCredential(CredentialView):
    token: str
    """Shown only this once."""


class NewInbox(Input):
    model_config = example({"format": "standard"})

    format: Literal["standard"] = "standard"


class InboxView(Output):
    id: str
    format: str
    url: str
    created_at: datetime


class IssuedInbox(InboxView):
    secret: str
    """Signs deliveries, as Standard Webhooks describes. Shown only this once."""


class Delivery(Input):
    model_config = ConfigDict(extra="ignore")  # senders add their own envelope, such as `timestamp`

    type: Literal["answer.submitted"]
    data: Submission
