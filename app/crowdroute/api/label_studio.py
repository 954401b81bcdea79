from fastapi import Response

from crowdroute.api.calls import AdminRoute, Call, router
from crowdroute.schemas.label_studio import Connected, Connection, ConnectionView
from crowdroute.services.label_studio import links

routes = router(AdminRoute, "Label Studio")


@routes.post("/label-studio")
async def connect_label_studio(call: Call, request: Connection) -> Connected:
    """Steer a Label Studio project. If this project is new, it is made with that one's labels."""
    return await call.liaison.connect(call.project_id, request, call.address)


@routes.get("/label-studio")
async def read_label_studio(call: Call) -> ConnectionView:
    return await call.read(lambda project: links.active(project).view())


@routes.post("/label-studio/sync")
async def sync_label_studio(call: Call) -> ConnectionView:
    """It syncs by itself. This does so now, and returns when that is done."""
    return await call.liaison.sync(call.project_id)


@routes.delete("/label-studio", status_code=204, response_class=Response)
async def disconnect_label_studio(call: Call) -> None:
    """Stop steering it, remove the webhook and forget the token."""
    await call.liaison.disconnect(call.project_id)
