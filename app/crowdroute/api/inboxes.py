from typing import Annotated

from fastapi import Query, Response

from crowdroute.api.calls import AdminRoute, Call, Route, StaffRoute, router
from crowdroute.schemas.answers import Receipt
from crowdroute.schemas.fields import Name, Number, Page, Paging
from crowdroute.schemas.inboxes import Amendment, InboxView, IssuedInbox, NewInbox, Noted, QuarantinedView, Replayed
from crowdroute.schemas.webhooks import Rotation
from crowdroute.services.inbound import inboxes, quarantine

admin_routes = router(AdminRoute, "Inboxes")
routes = router(StaffRoute, "Inboxes")
open_routes = router(Route, "Inboxes", inboxes.PATH)


@admin_routes.post("/inboxes", status_code=201)
async def create_inbox(call: Call, new: NewInbox | None = None) -> IssuedInbox:
    return await call.write(lambda project: inboxes.create(project, new or NewInbox(), call.address))


@admin_routes.get("/inboxes")
async def list_inboxes(call: Call, paging: Annotated[Paging, Query()]) -> Page[InboxView]:
    return await call.read(lambda project: inboxes.search(project, paging, call.address))


@admin_routes.post("/inboxes/{inbox}/rotate")
async def rotate_inbox(call: Call, inbox: Name, rotation: Rotation | None = None) -> IssuedInbox:
    """Issue a new secret. For a while, either is accepted."""
    return await call.write(lambda project: inboxes.rotate(project, inbox, rotation or Rotation(), call.address))


@admin_routes.delete("/inboxes/{inbox}", status_code=204, response_class=Response)
async def delete_inbox(call: Call, inbox: Name) -> None:
    await call.write(lambda project: inboxes.delete(project, inbox))


@routes.get("/quarantine")
async def list_quarantine(call: Call, paging: Annotated[Paging, Query()]) -> Page[QuarantinedView]:
    """The deliveries that were genuine, and could not be applied."""
    return await call.read(lambda project: quarantine.search(project, paging))


@routes.post("/quarantine/replay")
async def replay_quarantine(call: Call) -> Replayed:
    """Try them all again. Those that are still refused stay."""
    return await quarantine.replay_all(call.service, call.project_id)


@routes.post("/quarantine/{id}/replay")
async def replay_quarantined(call: Call, id: Number, amendment: Amendment | None = None) -> Receipt:
    return await call.write(lambda project: quarantine.replay(project, id, amendment or Amendment()))


@routes.delete("/quarantine/{id}", status_code=204, response_class=Response)
async def discard_quarantined(call: Call, id: Number) -> None:
    await call.write(lambda project: quarantine.discard(project, id))


_EXAMPLE = {"type": "answer.submitted", "data": {"task": "img/1.jpg", "worker": "w1", "label": "cat"}}
_BODY = {"required": True, "content": {"application/json": {"schema": {"type": "object"}, "example": _EXAMPLE}}}
_REPLIES: dict[int | str, dict[str, object]] = {
    200: {"model": Receipt, "description": "The answer is on disk."},
    202: {"model": Noted, "description": "It is quarantined, or Label Studio will be asked."},
}


@open_routes.post("/{inbox}", openapi_extra={"requestBody": _BODY}, responses=_REPLIES)
async def deliver(call: Call, inbox: Name) -> Response:
    """Take an answer that is signed with the headers `webhook-id`, `webhook-timestamp` and `webhook-signature`."""
    project_id, outcome = await call.postbox.receive(inbox, call.headers, call.body_within)
    call.courier.hurry(project_id)  # the worker may have room for more
    return Response(outcome.model_dump_json(), 202 if isinstance(outcome, Noted) else 200, None, "application/json")
