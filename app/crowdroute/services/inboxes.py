"""Inbound webhooks, signed as Standard Webhooks describes."""

import base64
import hashlib
import secrets
from collections.abc import Mapping

import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from crowdroute.db.sql import matches
from crowdroute.db.tables import inboxes, projects
from crowdroute.db.transaction import Transaction
from crowdroute.errors import NotFound, Unauthenticated
from crowdroute.schemas.access import Delivery, InboxView, IssuedInbox, NewInbox
from crowdroute.schemas.answers import Receipt
from crowdroute.schemas.fields import Page, Paging
from crowdroute.services import answers
from crowdroute.services.project import Caller, Project, page
from crowdroute.services.service import Service

_BY_ID = sa.select(inboxes.c.secret, projects.c.id).join_from(inboxes, projects).where(matches(inboxes, "id"))
_DELETE = inboxes.delete().where(matches(inboxes, "project", "id"))


def create(project: Project, new: NewInbox, base_url: str) -> IssuedInbox:
    id, secret = secrets.token_hex(12), "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    row = project.tx.insert(
        inboxes, id=id, project=project.pk, format=new.format, secret=secret, created_at=project.now
    )
    return IssuedInbox(**row._asdict(), url=base_url + id)


def search(project: Project, paging: Paging, base_url: str) -> Page[InboxView]:
    rows, cursor = page(project.tx, sa.select(inboxes).where(inboxes.c.project == project.pk), inboxes.c.number, paging)
    return Page(items=[InboxView(**row._asdict(), url=base_url + row.id) for row in rows], next_cursor=cursor)


def delete(project: Project, id: str) -> None:
    if not project.tx.run(_DELETE, project=project.pk, id=id):
        raise NotFound(f"This project has no inbox {id!r}.")


def verify(tx: Transaction, id: str, body: bytes, headers: Mapping[str, str]) -> str:
    """The inbox's project, if the delivery is well signed and fresh."""
    inbox = tx.first(_BY_ID, id=id)
    if inbox is None:
        raise NotFound(f"There is no inbox {id!r}.")
    try:
        Webhook(inbox.secret).verify(body, dict(headers), json_parse=False)
    except WebhookVerificationError as error:
        raise Unauthenticated(f"The delivery's signature was refused: {str(error).lower()}.") from None
    return str(inbox.id)


async def accept(service: Service, project_id: str, delivery_id: str, delivery: Delivery) -> Receipt:
    """The delivery's id serves as the idempotency key, unless the answer has its own."""
    key = hashlib.sha256(delivery_id.encode()).hexdigest()  # of a length that an index can hold
    caller = Caller("inbox", project_id)
    return await service.write(project_id, lambda project: answers.submit(project, delivery.data, key), caller)
