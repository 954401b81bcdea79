"""`/admin`: a sign-in, each project's progress, and how reliable its annotators are."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdroute.api.calls import Call, Route
from crowdroute.errors import NotFound, Unauthenticated
from crowdroute.schemas.fields import Cursor, Paging
from crowdroute.services import projects, reliability
from crowdroute.services.credentials import SESSION_SECONDS

routes = APIRouter(route_class=Route, include_in_schema=False)

COOKIE = "crowdroute_session"
WORKERS_A_PAGE = 100
ENOUGH_CHECKED = 10  # with fewer checked answers, an accuracy says more about its prior than about the worker

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_templates = Environment(loader=PackageLoader("crowdroute.web"), autoescape=True, undefined=StrictUndefined)
_templates.filters["count"] = "{:,}".format
_templates.filters["money"] = lambda amount: f"{amount:,.2f}" + f"{amount:.6f}"[-4:].rstrip("0")
_templates.filters["percent"] = lambda share: f"{share * 100:.10g}%"


def _page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status, _HEADERS)


async def _is_signed_in(call: Call) -> bool:
    return COOKIE in call.cookies and await call.doorkeeper.is_signed_in(call.cookies[COOKIE])


def _to_front() -> RedirectResponse:
    return RedirectResponse("/admin", 303)


@routes.get("/")
@routes.get("/admin/")
async def root() -> Response:
    return _to_front()


@routes.get("/admin/style.css")
async def style() -> Response:
    return FileResponse(Path(__file__).with_name("static") / "style.css")


@routes.get("/admin")
async def front(call: Call, cursor: Annotated[Cursor | None, Query()] = None) -> Response:
    if not await _is_signed_in(call):
        return _page("sign_in.html", refused=False)
    return _page("projects.html", page=await projects.search(call.service, Paging(cursor=cursor)))


@routes.post("/admin/sign-in")
async def sign_in(call: Call, token: Annotated[str, Form()] = "") -> Response:
    try:
        secret = await call.doorkeeper.sign_in(token.strip())
    except Unauthenticated:
        return _page("sign_in.html", 401, refused=True)
    response, secure = _to_front(), call.url.scheme == "https"
    response.set_cookie(COOKIE, secret, SESSION_SECONDS, path="/admin", secure=secure, httponly=True, samesite="lax")
    return response


@routes.post("/admin/sign-out")
async def sign_out(call: Call) -> Response:
    response = _to_front()
    if await _is_signed_in(call):
        await call.doorkeeper.sign_out(call.cookies[COOKIE])
        response.delete_cookie(COOKIE, path="/admin")
    return response


@routes.get("/admin/projects/{project}")
async def overview(call: Call, page: Annotated[int, Query(ge=1, le=10**6)] = 1) -> Response:
    if not await _is_signed_in(call):
        return _to_front()
    skipped = (page - 1) * WORKERS_A_PAGE
    try:
        project, crowd = await call.service.read(
            call.project_id,
            lambda opened: (projects.read(opened), reliability.busiest(opened, skipped, WORKERS_A_PAGE)),
        )
    except NotFound as error:
        return _page("missing.html", 404, detail=error.detail)
    more = skipped + WORKERS_A_PAGE < project.counts.workers
    return _page("project.html", project=project, workers=crowd, page=page, more=more, enough=ENOUGH_CHECKED)
