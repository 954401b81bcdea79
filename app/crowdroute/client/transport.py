"""Requests: errors by their kind, retries where repeating is safe, pages and batches."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import pydantic_core
from pydantic import BaseModel

from crowdroute.errors import STATUSES, CrowdrouteError, Invalid, Unavailable
from crowdroute.schemas.fields import MAX_PAGE, Counts, Page

M = TypeVar("M", bound=BaseModel)
Item = Mapping[str, Any] | BaseModel

BATCH_ITEMS, BATCH_BYTES = 2_000, 2**22  # well within the limits, so that no upload holds up workers for long
LONGEST_WAIT = 30  # seconds between tries

_TRANSIENT = (429, 502, 503, 504)
_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_KINDS = {status: kind for kind, status in STATUSES.items()}


class Transport:
    def __init__(self, http: httpx.Client, retries: int) -> None:
        self.http, self._retries = http, retries

    def call(self, kind: type[M], method: str, path: str, body: Any = None, **options: Any) -> M:
        if body is not None:
            options["content"] = lambda: body if isinstance(body, bytes) else encode(body)
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        reply = self.send(method, path, **options)
        try:
            return kind.model_validate_json(reply.content, strict=False, extra="ignore")  # a newer service says more
        except ValueError:
            raise CrowdrouteError(f"The reply from {self._where} is not crowdroute's. Is the address right?") from None

    def pages(self, kind: type[M], path: str, **query: Any) -> Iterator[M]:
        cursor = None
        while True:
            page = self.call(Page[kind], "GET", path, query=query | {"limit": MAX_PAGE, "cursor": cursor})  # type: ignore[valid-type]
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def upload(self, path: str, items: Iterable[Item]) -> Counts:
        total, sent = Counts(), 0
        for batch in _batches(items):
            try:
                counts = self.call(Counts, "POST", path, b"[" + b",".join(batch) + b"]")
            except CrowdrouteError as error:
                if not sent:
                    raise
                stored = f"The first {sent:,} items are stored. Counting from the next as 0: "
                raise type(error)(stored + error.detail, *error.field) from None
            total = Counts(**{name: count + getattr(counts, name) for name, count in total})
            sent += len(batch)
        return total

    def download(self, path: str, **query: Any) -> Iterator[bytes]:
        with closing(self.send("GET", path, query=query, stream=True, timeout=None)) as reply:
            try:
                yield from reply.iter_bytes()
            except httpx.TransportError as error:
                raise Unavailable(f"The download from {self._where} broke off. Try again.") from error

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] = {},
        content: Callable[[], Any] = lambda: None,
        repeatable: bool = True,
        stream: bool = False,
        **options: Any,
    ) -> httpx.Response:
        """A request that is not `repeatable` is tried again only if it cannot have arrived."""
        given, tries = {name: value for name, value in query.items() if value is not None}, 0
        while True:
            wait, last = 0.25 * 2**tries * random.uniform(0.5, 1), tries >= self._retries
            request = self.http.build_request(method, path, params=given, content=content(), **options)
            try:
                reply = self.http.send(request, stream=stream)
                if reply.is_success:
                    return reply
                reply.read()
            except httpx.TransportError as error:
                if last or not (repeatable or isinstance(error, _UNSENT)):
                    cause = str(error).rstrip(".") or type(error).__name__
                    raise Unavailable(f"No reply from the service at {self._where}: {cause}. Is it running?") from error
            else:
                if last or not (repeatable and reply.status_code in _TRANSIENT):
                    raise self._refusal(reply)
                asked = reply.headers.get("Retry-After", "")
                wait = max(wait, int(asked) if asked.isdecimal() else 0)
            time.sleep(min(wait, LONGEST_WAIT))
            tries += 1

    @property
    def _where(self) -> str:
        return str(self.http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def _refusal(self, reply: httpx.Response) -> CrowdrouteError:
        kind = Unavailable if reply.status_code in _TRANSIENT else _KINDS.get(reply.status_code, CrowdrouteError)
        if reply.headers.get("Content-Type") != "application/problem+json":
            return kind(f"{self._where} replied {reply.status_code} {reply.reason_phrase}. Is it crowdroute's address?")
        problem = reply.json()
        return kind(problem["detail"], *[each["field"] for each in problem["errors"][:1]])


def segment(id: str) -> str:
    """An id as one part of a path."""
    if id in ("", ".", ".."):
        raise Invalid(f"{id!r} cannot be an id.")
    return quote(id, safe="", errors="surrogateescape")


def encode(body: Any) -> bytes:
    """NumPy's numbers and arrays pass as the plain ones. Of a model, only the fields that were given are sent."""
    try:
        plain = body.model_dump(exclude_unset=True) if isinstance(body, BaseModel) else body
        return pydantic_core.to_json(plain, inf_nan_mode="null", fallback=_plain)
    except pydantic_core.PydanticSerializationError as error:
        raise Invalid(f"This cannot be sent as JSON: {error}.") from None


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value.tolist()


def _batches(items: Iterable[Item]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for item in map(encode, items):
        if len(batch) == BATCH_ITEMS or (batch and size + len(item) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item)
    if batch:
        yield batch
