"""Where deliveries come in. Nothing that a stranger sends is parsed, or takes a write lock."""

import hmac
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from crowdroute.db.sql import matches
from crowdroute.db.tables import inboxes, projects
from crowdroute.db.transaction import Row
from crowdroute.errors import CrowdrouteError, NotFound, Unauthenticated
from crowdroute.schemas.answers import Receipt
from crowdroute.schemas.fields import MAX_BODY_BYTES, MAX_WORKER_BODY_BYTES
from crowdroute.schemas.inboxes import Noted
from crowdroute.services import signing
from crowdroute.services.inbound import quarantine
from crowdroute.services.inbound.parcels import Parcel
from crowdroute.services.label_studio import doorbell
from crowdroute.services.project import Caller, Project
from crowdroute.services.service import Service

Body = Callable[[int], Awaitable[bytes]]  # reads it, within so many bytes

_BY_ID = sa.select(inboxes, projects.c.id.label("project_id")).join(projects).where(matches(inboxes, "id"))
_SIGNED = ("webhook-id", "webhook-timestamp", "webhook-signature")


class Postbox:
    """Inboxes are remembered, which spares each delivery a query. Its own transaction confirms the secret."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._known: dict[str, Row] = {}

    async def receive(self, id: str, headers: Mapping[str, str], body: Body) -> tuple[str, Receipt | Noted]:
        """Also returns the id of the project."""
        if id in self._known:
            with suppress(Unauthenticated, NotFound):
                return self._known[id].project_id, await self._take(self._known[id], headers, body)
        if (inbox := await self._service.query(lambda tx: tx.first(_BY_ID, id=id))) is None:
            self._known.pop(id, None)
            raise NotFound(f"There is no inbox {id!r}.")
        self._known[id] = inbox
        return inbox.project_id, await self._take(inbox, headers, body)

    async def _take(self, inbox: Row, headers: Mapping[str, str], body: Body) -> Receipt | Noted:
        now = self._service.clock()
        take: Callable[[Project], Receipt | Noted]
        if inbox.format == "label-studio":
            secret = _presented(signing.in_force(inbox, now), headers)
            take = partial(doorbell.ring, claimed=doorbell.heard(inbox.id, await body(MAX_BODY_BYTES)))
        else:
            content = await body(MAX_WORKER_BODY_BYTES)
            secret = _signer(signing.in_force(inbox, now), headers, content)
            parcel = Parcel(inbox.id, headers["webhook-id"], content, now)
            with suppress(CrowdrouteError):
                _ = parcel.contents  # here, where it holds up no other write
            take = partial(quarantine.apply_or_keep, parcel=parcel)

        def confirm_and_take(project: Project) -> Receipt | Noted:
            current = project.setup.wiring.inboxes.get(inbox.id)
            if not current or secret not in signing.in_force(current, project.now):
                raise Unauthenticated("This secret is no longer in force.")
            return take(project)

        return await self._service.write(inbox.project_id, confirm_and_take, Caller("inbox"))


def _signer(secrets: list[str], headers: Mapping[str, str], body: bytes) -> str:
    """The secret that signed it, if it is fresh."""
    signed, cause = {name: headers.get(name, "") for name in _SIGNED}, ""
    for secret in secrets:
        try:
            Webhook(secret).verify(body, signed, json_parse=False)
            return secret
        except WebhookVerificationError as error:
            cause = str(error).lower()
    raise Unauthenticated(f"The delivery's signature was refused: {cause}.")


def _presented(secrets: list[str], headers: Mapping[str, str]) -> str:
    """Label Studio signs nothing, and can only send a fixed header."""
    given = headers.get("authorization", "").rpartition(" ")[2].encode()
    for secret in secrets:
        if hmac.compare_digest(secret.encode(), given):
            return secret
    raise Unauthenticated("Send the inbox's secret in the header `Authorization: Bearer SECRET`.")
