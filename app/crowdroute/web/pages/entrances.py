"""What a stranger can reach: the sign-in form, the labelling page and the API's reference. None holds any data."""

import re
from typing import Annotated

from fastapi import Form, Response
from fastapi.responses import RedirectResponse

from crowdroute.errors import Unauthenticated
from crowdroute.services.people.credentials import SESSION_SECONDS
from crowdroute.web.visits import SESSION, OpenPage, ReviewerPage, Visit, router

routes = router(OpenPage, "")
signed_in_routes = router(ReviewerPage, "/admin")


@routes.get("/")
@routes.get("/admin/")
async def root() -> Response:
    return RedirectResponse("/admin", 303)


@routes.get("/admin/sign-in")
async def sign_in_form(visit: Visit) -> Response:
    return visit.page("sign_in.html")


@routes.post("/admin/sign-in")
async def sign_in(visit: Visit, token: Annotated[str, Form()] = "", next: str = "") -> Response:
    try:
        secret = await visit.doorkeeper.sign_in(token.strip())
    except Unauthenticated as refusal:
        visit.refusal = refusal
        return visit.page("sign_in.html")
    response = RedirectResponse(next if re.fullmatch(r"/admin/[!-~]+", next) else "/admin", 303)
    visit.set_cookie(response, SESSION, secret, SESSION_SECONDS)
    return response


@signed_in_routes.post("/sign-out")
async def sign_out(visit: Visit) -> Response:
    await visit.doorkeeper.sign_out(visit.cookies[SESSION])
    response = visit.go("/admin/sign-in")
    response.delete_cookie(SESSION, path="/admin")
    return response


@routes.get("/label/{project}")
async def label(visit: Visit) -> Response:
    """The worker's token follows a #, so it is sent to no server but in the API's own header."""
    return visit.page("label.html", project_id=visit.project_id)


@routes.get("/docs")
async def reference(visit: Visit) -> Response:
    return visit.page("reference.html")
