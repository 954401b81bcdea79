"""Label Studio's API, as version 1.23 of its Community edition behaves."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, TypeAdapter, ValidationError

from crowdroute.errors import Invalid, NotFound, Unavailable
from crowdroute.integrations.outbound import Line, NoReply, Reply
from crowdroute.schemas.label_studio import Annotation, RemoteProject, RemoteTask, RemoteTasks

T = TypeVar("T")

MODEL_VERSION = "crowdroute"  # of the empty predictions whose scores set the order
PAGE = 500
SECONDS = 300  # for a reply: changing a large project's overlap rewrites all of its tasks
MOST_BYTES = 2**29

_STATE = "id,created_at,updated_at,overlap,is_labeled"
_WHOLE = ",".join([*RemoteTask.model_fields, *Annotation.model_fields])  # one list serves both levels
_ACTIONS = ["ANNOTATION_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_DELETED", "TASKS_CREATED", "TASKS_DELETED"]


class _Entry(BaseModel):
    """A user, a webhook or a prediction."""

    id: int
    email: str | None = None
    url: str = ""
    model_version: str | None = None


class _Access(BaseModel):
    access: str


_PROJECT, _TASKS = TypeAdapter(RemoteProject), TypeAdapter(RemoteTasks)
_ENTRIES, _ACCESS = TypeAdapter(list[_Entry]), TypeAdapter(_Access)


class LabelStudio:
    """One project there. No error quotes a reply, since those hold its secrets."""

    def __init__(self, line: Line, url: str, token: str, project: int) -> None:
        self._line, self._url, self._token, self._project = line, url.rstrip("/"), token, project
        self._is_personal = token.count(".") == 2  # a JWT, which is exchanged for one that lasts five minutes
        self._authorization = None if self._is_personal else f"Token {token}"
        self._ahead = 0.0

    def now(self) -> float:
        """By its clock, and never later than that."""
        return time.time() + self._ahead

    async def project(self) -> RemoteProject:
        return await self._read(_PROJECT, f"projects/{self._project}/")

    async def configure(self, **settings: Any) -> None:
        await self._call("PATCH", f"projects/{self._project}/", settings)

    async def users(self) -> dict[int, str]:
        return {user.id: user.email for user in await self._read(_ENTRIES, "users/") if user.email}

    async def count(self) -> int:
        return (await self._tasks([], whole=False, size=1)).total

    async def pages(
        self, *, whole: bool, since: float | None = None, only: Sequence[int] | None = None
    ) -> AsyncIterator[list[RemoteTask]]:
        """In the order of their numbers. Unless `whole`, they have neither data nor annotations."""
        filters, after = [], 0
        if since is not None:
            moment = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            filters = [_filter("updated_at", "greater_or_equal", "Datetime", moment)]
        while True:
            page = await self._tasks([*filters, _filter("id", "greater", "Number", after)], whole, PAGE, only)
            if page.tasks:
                yield page.tasks
            if len(page.tasks) >= page.total or not page.tasks:
                return
            after = page.tasks[-1].id

    async def steer(self, task: int, overlap: int, labeled: bool) -> None:
        await self._call("PATCH", f"tasks/{task}/", {"overlap": overlap, "is_labeled": labeled})

    async def score(self, task: int, score: float) -> None:
        """From 0 to 1. A task's lowest counts, and the lowest task goes first.

        One at a time, since its bulk import recounts every task of the project.
        """
        prediction = {"task": task, "score": score, "result": [], "model_version": MODEL_VERSION}
        await self._call("POST", "predictions/", prediction)

    async def unscore(self, task: int) -> None:
        for prediction in await self._read(_ENTRIES, f"predictions/?task={task}"):
            if prediction.model_version == MODEL_VERSION:
                await self._call("DELETE", f"predictions/{prediction.id}/")

    async def follow_scores(self) -> None:
        """Only once there is one. Annotators are not shown the predictions."""
        await self.configure(
            sampling="Uncertainty sampling", model_version=MODEL_VERSION, show_collab_predictions=False
        )

    async def subscribe(self, url: str, secret: str) -> None:
        """Without a payload, which would hold the project's secrets, and could not be trusted."""
        hook = {"project": self._project, "url": url, "headers": {"Authorization": f"Bearer {secret}"}}
        hook |= {"send_payload": False, "send_for_all_actions": False, "actions": _ACTIONS}
        await self._call("POST", "webhooks/", hook)

    async def unsubscribe(self, inbox: str) -> None:
        for hook in await self._read(_ENTRIES, f"webhooks/?project={self._project}"):
            if hook.url.endswith(f"/{inbox}"):
                await self._call("DELETE", f"webhooks/{hook.id}/")

    async def _tasks(
        self, filters: list[Any], whole: bool, size: int, only: Sequence[int] | None = None
    ) -> RemoteTasks:
        view: dict[str, Any] = {"filters": {"conjunction": "and", "items": filters}, "ordering": ["tasks:id"]}
        if only is not None:
            view["selectedItems"] = {"all": False, "included": list(only)}
        query = {"project": self._project, "page_size": size, "resolve_uri": "false", "query": json.dumps(view)}
        query |= {"fields": "all", "include": _WHOLE} if whole else {"include": _STATE}
        return await self._read(_TASKS, f"tasks/?{urlencode(query)}")

    async def _read(self, kind: TypeAdapter[T], path: str) -> T:
        return self._parsed(kind, await self._call("GET", path))

    def _parsed(self, kind: TypeAdapter[T], reply: Reply) -> T:
        try:
            return kind.validate_json(reply.body or b"")
        except ValidationError:
            raise Invalid(f"{self._url} does not reply as Label Studio does.", "url") from None

    async def _call(self, method: str, path: str, body: Any = None) -> Reply:
        reply = self._authorization and await self._send(method, path, body, self._authorization)
        if self._is_personal and (not reply or reply.status == 401):
            exchanged = await self._send("POST", "token/refresh/", {"refresh": self._token}, None)
            self._check(exchanged, "POST", "token/refresh/")
            self._authorization = f"Bearer {self._parsed(_ACCESS, exchanged).access}"
            reply = await self._send(method, path, body, self._authorization)
        assert isinstance(reply, Reply)
        self._check(reply, method, path)
        return reply

    async def _send(self, method: str, path: str, body: Any, authorization: str | None) -> Reply:
        headers = {"Authorization": authorization} if authorization else {}
        content = None if body is None else json.dumps(body).encode()
        url = f"{self._url}/api/{path}"
        try:
            reply = await self._line.call(method, url, headers, content, seconds=SECONDS, limit=MOST_BYTES)
        except NoReply as error:
            raise Unavailable(f"Label Studio is out of reach. {error}") from None
        with suppress(KeyError, ValueError):
            self._ahead = parsedate_to_datetime(reply.headers["date"]).timestamp() - time.time()
        return reply

    def _check(self, reply: Reply, method: str, path: str) -> None:
        if reply.is_success:
            return
        said = f"Label Studio replied {reply.status} to {method} /api/{path.partition('?')[0]}."
        if reply.status in (401, 403):
            legacy = "" if self._is_personal else " Legacy tokens work only where the organization allows them."
            raise Invalid(f"Label Studio refused the token.{legacy}", "token")
        if reply.status == 404:
            raise NotFound(f"{said} Check its address, and the project's number.")
        if 300 <= reply.status < 400:
            raise Invalid(f"{said} Redirects are not followed: give the final address.", "url")
        raise Unavailable(said) if reply.status >= 500 or reply.status == 429 else Invalid(said)


def _filter(field: str, operator: str, kind: str, value: Any) -> dict[str, Any]:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}
