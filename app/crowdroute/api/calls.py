"""What every API route shares: the credential is checked first, then the body is read within its limit."""

import re
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, ClassVar, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException

from crowdroute.api.problems import PROBLEM_RESPONSES, status_of
from crowdroute.errors import CrowdrouteError, Forbidden, Invalid, NotFound, TooLarge, Unauthenticated
from crowdroute.jobs.clerk import Clerk
from crowdroute.jobs.courier import Courier
from crowdroute.jobs.liaison import Liaison
from crowdroute.jobs.refitter import Refitter
from crowdroute.schemas.answers import MAX_KEY_LENGTH
from crowdroute.schemas.faults import json_of
from crowdroute.schemas.fields import MAX_BODY_BYTES, MAX_WORKER_BODY_BYTES, PROJECT_ID
from crowdroute.schemas.projects import ProjectChange
from crowdroute.services.campaigns import projects
from crowdroute.services.inbound.postbox import Postbox
from crowdroute.services.people.credentials import Doorkeeper
from crowdroute.services.project import Caller, Project, Role
from crowdroute.services.service import Service

T = TypeVar("T")

PROJECT = "/v1/projects/{project}"

_PROJECT_ID = re.compile(PROJECT_ID)
_PROJECT_PARAMETER = {"name": "project", "in": "path", "required": True, "schema": {"type": "string"}}
_REFUSALS: dict[Role, str] = {
    "key": "Only the admin token can do this.",
    "reviewer": "A reviewer's token can rule on tasks, and nothing else.",
    "worker": "A worker's token reaches only their own assignments, answers and earnings.",
}

_KEY = "Idempotency-Key"
TAKES_KEY = {
    "parameters": [
        {
            "name": _KEY,
            "in": "header",
            "description": "Repeating the request under the same key, within seven days, changes nothing.",
            "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
        }
    ]
}


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # an id may hold slashes and line breaks


register_url_convertor("text", _AnyText())


def _of_server(name: str) -> Any:
    return property(lambda call: call.scope["state"][name])


class Call(Request):
    """A request, with the way to the services."""

    caller: Caller
    body_limit = MAX_WORKER_BODY_BYTES

    service: Service = _of_server("service")
    doorkeeper: Doorkeeper = _of_server("doorkeeper")
    postbox: Postbox = _of_server("postbox")
    refitter: Refitter = _of_server("refitter")
    clerk: Clerk = _of_server("clerk")
    courier: Courier = _of_server("courier")
    liaison: Liaison = _of_server("liaison")

    @property
    def address(self) -> str:
        """The service's own, as this caller reached it."""
        return str(self.base_url).rstrip("/")

    @property
    def token(self) -> str:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            raise Unauthenticated("Send a token in the header `Authorization: Bearer TOKEN`.")
        return token

    @property
    def project_id(self) -> str:
        id: str = self.path_params["project"]
        if not _PROJECT_ID.fullmatch(id):
            raise NotFound(f"There is no project {id!r}.")
        return id

    @property
    def idempotency_key(self) -> str | None:
        """Read by hand, since a declared header would add a tenth to the cost of a lease or an answer."""
        key = self.headers.get(_KEY)
        if key and len(key) > MAX_KEY_LENGTH:
            raise Invalid(f"The key must be at most {MAX_KEY_LENGTH} characters.", _KEY)
        return key

    async def read(self, use_case: Callable[[Project], T]) -> T:
        return await self.service.read(self.project_id, use_case, self.caller)

    async def write(self, use_case: Callable[[Project], T]) -> T:
        return await self.service.write(self.project_id, use_case, self.caller)

    async def write_and_sweep(self, use_case: Callable[[Project], T]) -> T:
        """For a change that bears on every task: replies once all of them reflect it."""
        result = await self.write(use_case)
        await self.service.finish_sweep(self.project_id)
        return result

    async def change_project(self, fields: ProjectChange) -> None:
        if await self.write_and_sweep(lambda project: projects.change(project, fields)):
            await self.refitter.catch_up(self.project_id)

    async def stream(self) -> AsyncGenerator[bytes, None]:
        announced, received = self.headers.get("content-length", ""), 0
        if announced.isdecimal() and int(announced) > self.body_limit:
            raise self._too_large()
        async for chunk in super().stream():
            received += len(chunk)
            if received > self.body_limit:
                raise self._too_large()
            yield chunk

    async def body_within(self, limit: int) -> bytes:
        self.body_limit = limit
        return await self.body()

    async def json(self) -> Any:
        try:
            return json_of(await self.body())
        except CrowdrouteError as error:
            raise _through_fastapi(error) from None

    def _too_large(self) -> HTTPException:
        return _through_fastapi(TooLarge(f"The body must be at most {self.body_limit // 2**20} MiB."))


def _through_fastapi(error: CrowdrouteError) -> HTTPException:
    """FastAPI replaces any other error that is raised while it reads a body."""
    return HTTPException(status_of(error), error.detail)


class Route(APIRoute):
    """Open to all. The routes that need a credential derive from it."""

    roles: ClassVar[tuple[Role, ...]] = ()

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        documented = dict(options.pop("openapi_extra", None) or {})
        if self.roles:
            documented |= {"security": [{"bearer": []}], "x-roles": self.roles}
        if path.startswith(PROJECT):
            documented["parameters"] = [_PROJECT_PARAMETER, *documented.get("parameters", ())]
        super().__init__(path, endpoint, openapi_extra=documented, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def admit(request: Request) -> Response:
            call = Call(request.scope, request.receive)
            if not self.roles:
                return await handle(call)
            token = call.token
            try:
                await self._identify(call, token)
                return await handle(call)
            except Unauthenticated:
                if not call.doorkeeper.forget(token):
                    raise
            await self._identify(call, token)
            return await handle(call)

        return admit

    async def _identify(self, call: Call, token: str) -> None:
        caller = await call.doorkeeper.identify(token)
        if caller.role not in self.roles:
            raise Forbidden(_REFUSALS[caller.role])
        if caller.project not in (None, call.path_params.get("project")):
            raise Forbidden("This token belongs to another project.")
        call.caller, call.body_limit = caller, MAX_BODY_BYTES if caller.is_staff else MAX_WORKER_BODY_BYTES


class AdminRoute(Route):
    roles = ("admin",)


class StaffRoute(Route):
    roles = ("admin", "key")


class ReviewerRoute(Route):
    roles = ("admin", "key", "reviewer")


class WorkerRoute(Route):
    roles = ("admin", "key", "worker")


def router(route_class: type[Route], tag: str, prefix: str = PROJECT) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        route_class=route_class,
        tags=[tag],
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
