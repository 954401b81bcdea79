"""Credentials."""

from datetime import datetime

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
