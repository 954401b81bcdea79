from typing import Annotated

from fastapi import Query

from crowdroute.api.calls import AdminRoute, Call, Route, WorkerRoute, router
from crowdroute.schemas.fields import Id, Name, Number, Page
from crowdroute.schemas.public_links import (
    Joined,
    Joining,
    ParticipantQuery,
    Participation,
    PublicLinkChange,
    PublicLinkView,
    Terms,
)
from crowdroute.services.people import participants, public_links

open_routes = router(Route, "Public links")
worker_routes = router(WorkerRoute, "Public links")
routes = router(AdminRoute, "Public links")


@open_routes.post("/join/{link}")
async def join(call: Call, link: Name, request: Joining) -> Joined:
    """It takes no token. `link` is the last part of the link's address."""
    again = await call.service.read(call.project_id, lambda project: public_links.rejoin(project, link, request))
    return again or await call.service.write(call.project_id, lambda each: public_links.join(each, link, request))


@worker_routes.get("/participation")
async def read_participation(call: Call, worker: Id | None = None) -> Participation:
    """How far a participant has come, and at the end their code."""
    return await call.read(lambda project: participants.read(project, worker))


@routes.post("/public-links", status_code=201)
async def create_public_link(call: Call, terms: Terms) -> PublicLinkView:
    """Anyone who has its address can join as a worker, while there are places and money."""
    return await call.write(lambda project: public_links.create(project, terms, call.address))


@routes.get("/public-links")
async def list_public_links(call: Call) -> Page[PublicLinkView]:
    return await call.read(lambda project: public_links.search(project, call.address))


@routes.patch("/public-links/{id}")
async def change_public_link(call: Call, id: Number, fields: PublicLinkChange) -> PublicLinkView:
    return await call.write(lambda project: public_links.change(project, id, fields, call.address))


@routes.get("/participants")
async def list_participants(call: Call, query: Annotated[ParticipantQuery, Query()]) -> Page[Participation]:
    return await call.read(lambda project: participants.search(project, query))
