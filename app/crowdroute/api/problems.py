"""Every error as RFC 9457 problem details."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from crowdroute import errors
from crowdroute.schemas.faults import detail_of, path_of

log = logging.getLogger("crowdroute")

MEDIA_TYPE = "application/problem+json"
MOST_ERRORS = 20

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "1"}}


class FieldError(BaseModel):
    field: str
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


_CONTENT = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused, and changed nothing.", **_CONTENT},
    "503": {"description": "The database is unavailable or overloaded. Retry.", **_CONTENT},
}


def status_of(error: errors.CrowdrouteError) -> int:
    return errors.STATUSES[type(error)]


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.CrowdrouteError)
    async def refused(_: Request, error: errors.CrowdrouteError) -> Response:
        if isinstance(error, errors.Unavailable) and error.__cause__:  # the rest may quote the user's data
            log.warning("%s (%s)", error.detail, error.__cause__)
        if not error.field:
            return _problem(status_of(error), error.detail)
        return _field_problem(status_of(error), [FieldError(field=path_of(error.field), detail=error.detail)])

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return _field_problem(422, [_describe(each) for each in error.errors()[:MOST_ERRORS]])

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> Response:
        return _problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> Response:
        return _problem(500, "The service failed. Its log has the cause.")


def _describe(error: Mapping[str, Any]) -> FieldError:
    where, *path = error["loc"]
    unparsed = isinstance(error.get("input"), bytes)
    detail = "Send JSON, with the header `Content-Type: application/json`." if unparsed else detail_of(error)
    return FieldError(field=path_of(path) or where, detail=detail)


def _field_problem(status: int, faults: list[FieldError]) -> Response:
    return _problem(status, " ".join(f"{fault.field}: {fault.detail}" for fault in faults), faults)


def _problem(
    status: int, detail: str, faults: Sequence[FieldError] = (), headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=list(faults))
    return Response(problem.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)
