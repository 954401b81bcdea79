from typing import Annotated

from fastapi import Query, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from crowdroute.api.calls import AdminRoute, Call, Route, router
from crowdroute.schemas.access import Delivery, InboxView, IssuedInbox, NewInbox
from crowdroute.schemas.answers import Receipt
from crowdroute.schemas.fields import Name, Page, Paging
from crowdroute.services import inboxes

_PATH = "/v1/inboxes"

admin_routes = router(AdminRoute, "Inboxes")
open_routes = router(Route, "Inboxes", _PATH)


def _base_url(call: Call) -> str:
    return f"{str(call.base_url).rstrip('/')}{_PATH}/"


@admin_routes.post("/inboxes", status_code=201)
async def create_inbox(call: Call, new: NewInbox | None = None) -> IssuedInbox:
    base_url = _base_url(call)
    return await call.write(lambda project: inboxes.create(project, new or NewInbox(), base_url))


@admin_routes.get("/inboxes")
async def list_inboxes(call: Call, paging: Annotated[Paging, Query()]) -> Page[InboxView]:
    base_url = _base_url(call)
    return await call.read(lambda project: inboxes.search(project, paging, base_url))


@admin_routes.delete("/inboxes/{inbox}", status_code=204, response_class=Response)
async def delete_inbox(call: Call, inbox: Name) -> None:
    await call.write(lambda project: inboxes.delete(project, inbox))


_EXAMPLE = {"type": "answer.submitted", "data": {"task": "img/1.jpg", "worker": "w1", "label": "cat"}}
_BODY = {"required": True, "content": {"application/json": {"schema": {"type": "object"}, "example": _EXAMPLE}}}


@open_routes.post("/{inbox}", openapi_extra={"requestBody": _BODY})
async def deliver(call: Call, inbox: Name) -> Receipt:
    """Take an answer that is signed with the headers `webhook-id`, `webhook-timestamp` and `webhook-signature`."""
    body = await call.body()
    project_id = await call.service.query(lambda tx: inboxes.verify(tx, inbox, body, call.headers))
    try:  # only now, so that a stranger's body is never parsed
        delivery = Delivery.model_validate(await call.json())
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None
    return await inboxes.accept(call.service, project_id, f"{inbox} {call.headers['webhook-id']}", delivery)
