from typing import Annotated

from fastapi import Query, Response

from crowdroute.api.calls import AdminRoute, Call, router
from crowdroute.schemas.fields import Number, Page, Paging
from crowdroute.schemas.webhooks import (
    DeliveryDetail,
    DeliveryQuery,
    DeliveryView,
    IssuedWebhook,
    NewWebhook,
    Requeued,
    Rotation,
    WebhookChange,
    WebhookView,
)
from crowdroute.services.outbound import delivery_log, webhooks

routes = router(AdminRoute, "Webhooks")


@routes.post("/webhooks", status_code=201)
async def create_webhook(call: Call, new: NewWebhook) -> IssuedWebhook:
    """Send this project's events to an address, or with `worker`, that worker's assignments."""
    call.courier.guard.check(new.url, "url")
    return await call.write(lambda project: webhooks.create(project, new))


@routes.get("/webhooks")
async def list_webhooks(call: Call, paging: Annotated[Paging, Query()]) -> Page[WebhookView]:
    return await call.read(lambda project: webhooks.search(project, paging))


@routes.get("/webhooks/{id}")
async def read_webhook(call: Call, id: Number) -> WebhookView:
    return await call.read(lambda project: webhooks.read(project, id))


@routes.patch("/webhooks/{id}")
async def change_webhook(call: Call, id: Number, fields: WebhookChange) -> WebhookView:
    """It also clears the count of failures."""
    call.courier.guard.check(fields.url, "url")
    return await call.write(lambda project: webhooks.change(project, id, fields))


@routes.delete("/webhooks/{id}", status_code=204, response_class=Response)
async def delete_webhook(call: Call, id: Number) -> None:
    await call.write(lambda project: webhooks.delete(project, id))


@routes.post("/webhooks/{id}/rotate")
async def rotate_webhook(call: Call, id: Number, rotation: Rotation | None = None) -> IssuedWebhook:
    """Issue a new secret. For a while, each delivery is signed with both."""
    return await call.write(lambda project: webhooks.rotate(project, id, rotation or Rotation()))


@routes.post("/webhooks/{id}/ping")
async def ping_webhook(call: Call, id: Number) -> DeliveryDetail:
    """Send it a `ping`, once, and return how that went."""
    return await call.courier.ping(call.project_id, id)


@routes.post("/webhooks/{id}/replay")
async def replay_webhook(call: Call, id: Number) -> Requeued:
    """Send now all that it has not received."""
    return await delivery_log.replay_all(call.service, call.project_id, id)


@routes.get("/deliveries")
async def list_deliveries(call: Call, query: Annotated[DeliveryQuery, Query()]) -> Page[DeliveryView]:
    """The log, newest first."""
    return await call.read(lambda project: delivery_log.search(project, query))


@routes.get("/deliveries/{id}")
async def read_delivery(call: Call, id: Number) -> DeliveryDetail:
    return await call.read(lambda project: delivery_log.read(project, id))


@routes.post("/deliveries/{id}/replay")
async def replay_delivery(call: Call, id: Number) -> DeliveryDetail:
    """Send it again, under the same `webhook-id`."""
    return await call.write(lambda project: delivery_log.replay(project, id))
