from typing import Annotated

from fastapi import Query

from crowdroute.api.calls import AdminRoute, Call, StaffRoute, router
from crowdroute.schemas.access import CredentialView, IssuedCredential, NewKey, NewToken
from crowdroute.schemas.fields import Number, Page, Paging
from crowdroute.services.people import credentials

admin_routes = router(AdminRoute, "Access")
routes = router(StaffRoute, "Access")


@admin_routes.post("/keys", status_code=201)
async def issue_key(call: Call, new: NewKey | None = None) -> IssuedCredential:
    """A key can do everything within this project, except manage keys and connections, erase, and delete it."""
    return await call.write(lambda project: credentials.issue(project, "key", new.name if new else None))


@admin_routes.get("/keys")
async def list_keys(call: Call, paging: Annotated[Paging, Query()]) -> Page[CredentialView]:
    return await call.read(lambda project: credentials.search(project, "key", paging))


@admin_routes.delete("/keys/{id}")
async def revoke_key(call: Call, id: Number) -> CredentialView:
    return await call.write(lambda project: credentials.revoke(project, "key", id))


@admin_routes.post("/reviewers", status_code=201)
async def issue_reviewer(call: Call, new: NewKey | None = None) -> IssuedCredential:
    """A reviewer's token can rule on this project's tasks, and nothing else. It also signs in to the dashboard."""
    return await call.write(lambda project: credentials.issue(project, "reviewer", new.name if new else None))


@admin_routes.get("/reviewers")
async def list_reviewers(call: Call, paging: Annotated[Paging, Query()]) -> Page[CredentialView]:
    return await call.read(lambda project: credentials.search(project, "reviewer", paging))


@admin_routes.delete("/reviewers/{id}")
async def revoke_reviewer(call: Call, id: Number) -> CredentialView:
    return await call.write(lambda project: credentials.revoke(project, "reviewer", id))


@routes.post("/tokens", status_code=201)
async def issue_token(call: Call, new: NewToken) -> IssuedCredential:
    """A worker's token reaches only their own work, and is safe to give to their browser."""
    return await call.write(lambda project: credentials.issue(project, "worker", new.name, new.worker))


@routes.get("/tokens")
async def list_tokens(call: Call, paging: Annotated[Paging, Query()]) -> Page[CredentialView]:
    return await call.read(lambda project: credentials.search(project, "worker", paging))


@routes.delete("/tokens/{id}")
async def revoke_token(call: Call, id: Number) -> CredentialView:
    return await call.write(lambda project: credentials.revoke(project, "worker", id))
