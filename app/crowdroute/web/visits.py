"""What every page shares: the session is checked first, then a form's origin, and an error becomes a page."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, ClassVar, ParamSpec
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from crowdroute.api.calls import Call
from crowdroute.api.problems import status_of
from crowdroute.errors import CrowdrouteError, Forbidden, Invalid
from crowdroute.schemas.faults import detail_of, sentence_of
from crowdroute.services.project import Role
from crowdroute.web.rendering import link, templates

P = ParamSpec("P")

PROJECT = "/admin/projects/{project}"
SESSION, NOTICE = "crowdroute_session", "crowdroute_notice"

HEADERS = {  # a task's images and audio may be anywhere, and nothing else may
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src https: http: data:; media-src https: http: data:; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Visit(Call):
    """A request for a page."""

    refusal: CrowdrouteError | None = None  # of the form that was sent, which is then shown again
    sent: dict[str, str]  # that form's fields

    @property
    def csrf(self) -> str:
        """Known only to a page that was served to this session."""
        return hashlib.sha256(f"csrf {self.cookies.get(SESSION)}".encode()).hexdigest()

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        notice = self.cookies.get(NOTICE)
        shared = {
            "visit": self,
            "role": self.caller.role if hasattr(self, "caller") else None,
            "project_id": self.path_params.get("project"),
            "notice": notice and unquote(notice),
            "refusal": self.refusal and sentence_of(self.refusal),
        }
        html = templates.get_template(template).render(shared | values)
        response = HTMLResponse(html, status_of(self.refusal) if self.refusal else status, HEADERS)
        if notice:
            response.delete_cookie(NOTICE, path="/admin")
        return response

    def go(self, page: str, notice: str = "", **query: Any) -> RedirectResponse:
        """To one of this project's pages, or to a path. A `notice` is shown there, once."""
        response = RedirectResponse(
            link(page if page[:1] == "/" else f"/admin/projects/{self.project_id}/{page}", **query), 303
        )
        if notice:
            self.set_cookie(response, NOTICE, quote(notice[:300]), 60)
        return response

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        secure = self.url.scheme == "https"
        response.set_cookie(name, value, seconds, path="/admin", secure=secure, httponly=True, samesite="lax")


class OpenPage(APIRoute):
    roles: ClassVar[tuple[Role, ...]] = ()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def admit(request: Request) -> Response:
            visit = Visit(request.scope, request.receive)
            visit.sent = {}
            try:
                return await self._turn_away(visit) or await handle(visit)
            except CrowdrouteError as error:
                status, detail = status_of(error), sentence_of(error)
            except RequestValidationError as error:
                first = error.errors()[0]
                status, detail = 422, sentence_of(Invalid(detail_of(first), *first["loc"][1:]))
            except HTTPException as error:
                status, detail = error.status_code, error.detail
            visit.refusal = None
            return visit.page("trouble.html", status, detail=detail, code=status)

        return admit

    async def _turn_away(self, visit: Visit) -> Response | None:
        if visit.method == "POST" and visit.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
            raise Forbidden("This form was sent from another site.")
        if not self.roles:
            return None
        caller = SESSION in visit.cookies and await visit.doorkeeper.session(visit.cookies[SESSION])
        if not caller:
            wanted = link(visit.url.path) + f"?{visit.url.query}" * bool(visit.url.query)
            return visit.go("/admin/sign-in", next=wanted if visit.method == "GET" and wanted != "/admin" else None)
        visit.caller = caller
        if caller.role not in self.roles or caller.project not in (
            None,
            visit.path_params.get("project", caller.project),
        ):
            raise Forbidden("A reviewer can rule on their project's tasks, and nothing else.")
        if visit.method == "POST":
            if (token := visit.headers.get("x-csrf-token")) is None:
                visit.sent = {
                    name: text.replace("\r\n", "\n")
                    for name, text in (await visit.form()).items()
                    if isinstance(text, str)
                }
                token = visit.sent.pop("csrf", "")
            if not hmac.compare_digest(token.encode(), visit.csrf.encode()):
                raise Forbidden("This form is not from this session. Reload its page, and try again.")
        return None


class AdminPage(OpenPage):
    roles = ("admin",)


class ReviewerPage(OpenPage):
    roles = ("admin", "reviewer")


def router(route_class: type[OpenPage] = AdminPage, prefix: str = PROJECT) -> APIRouter:
    return APIRouter(prefix=prefix, route_class=route_class, include_in_schema=False)


def form_of(
    page: Callable[[Visit], Awaitable[Response]],
) -> Callable[[Callable[P, Awaitable[Response]]], Callable[P, Awaitable[Response]]]:
    """If the action is refused, this page is shown with the cause, and with what was typed."""

    def decorate(action: Callable[P, Awaitable[Response]]) -> Callable[P, Awaitable[Response]]:
        @wraps(action)
        async def act(*arguments: P.args, **named: P.kwargs) -> Response:
            try:
                return await action(*arguments, **named)
            except CrowdrouteError as refusal:
                visit = named["visit"]
                assert isinstance(visit, Visit)
                visit.refusal = refusal
                return await page(visit)

        return act

    return decorate
