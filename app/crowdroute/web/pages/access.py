"""Worker links, reviewers and keys. A secret is shown in the reply to the form that made it, and never again."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Query, Response

from crowdroute.schemas.access import IssuedCredential, NewKey, NewToken
from crowdroute.schemas.fields import MAX_PAGE, Cursor, Id, Number, Paging
from crowdroute.services.people import credentials
from crowdroute.services.people.credentials import Issuable
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()

PAGE = 50


@routes.get("/access")
async def access(visit: Visit, cursor: Cursor | None = None) -> Response:
    return await show(visit, cursor=cursor)


async def show(
    visit: Visit, issued: Sequence[IssuedCredential] = (), kind: str = "", cursor: str | None = None
) -> Response:
    links, reviewers, keys, workers = await visit.read(
        lambda project: (
            credentials.search(project, "worker", Paging(cursor=cursor, limit=PAGE)),
            *(credentials.search(project, role, Paging(limit=MAX_PAGE)) for role in ("reviewer", "key")),
            len(project.setup.workers),
        )
    )
    return visit.page(
        "access.html", links=links, reviewers=reviewers, keys=keys, workers=workers, issued=issued, kind=kind
    )


@routes.post("/access/worker")
@form_of(show)
async def issue_link(visit: Visit, worker: Annotated[Id | None, Query()] = None) -> Response:
    new = forms.parsed(NewToken, {"worker": worker or visit.sent.get("worker", "")})
    issued = await visit.write(lambda project: credentials.issue(project, "worker", None, new.worker))
    return await show(visit, [issued], "worker")


@routes.post("/access/workers")
async def issue_links(visit: Visit) -> Response:
    issued = await visit.write(credentials.issue_missing)
    return await show(visit, issued, "worker") if issued else visit.go("access", "Every worker has a link already.")


@routes.post("/access/{role}")
@form_of(show)
async def issue(visit: Visit, role: Issuable) -> Response:
    new = forms.parsed(NewKey, visit.sent)
    return await show(visit, [await visit.write(lambda project: credentials.issue(project, role, new.name))], role)


@routes.post("/access/{role}/{id}/revoke")
async def revoke(visit: Visit, role: Issuable, id: Number) -> Response:
    await visit.write(lambda project: credentials.revoke(project, role, id))
    return visit.go("access", "It is revoked.")
