from functools import partial
from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import StreamingResponse

from crowdroute.api.calls import TAKES_KEY, Call, StaffRoute, router
from crowdroute.api.downloads import MEDIA_TYPES, download
from crowdroute.errors import Invalid
from crowdroute.files.writing import Format
from crowdroute.schemas.fields import MAX_FILE_BYTES, ExportQuery, Number, Page, Paging
from crowdroute.schemas.files import Import, ImportQuery, Payout, PayoutRequest
from crowdroute.services import exports
from crowdroute.services.imports import storing
from crowdroute.services.people import payouts

routes = router(StaffRoute, "Files")

_BYTES = {"schema": {"type": "string", "contentMediaType": "application/octet-stream"}}
_UPLOAD = {"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}}
_DOWNLOAD: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": dict.fromkeys(MEDIA_TYPES.values(), _BYTES)}},
}
Options = Annotated[ExportQuery, Query()]


@routes.post("/imports", openapi_extra=_UPLOAD)
async def import_file(call: Call, query: Annotated[ImportQuery, Query()]) -> Import:
    """The body is the file itself: CSV, TSV, JSON, JSONL or xlsx. It is stored whole or not at all."""
    if call.headers.get("content-type", "").startswith("multipart/"):
        raise Invalid("Send the file itself as the body, and not a form. With curl, that is --data-binary @FILE.")
    await call.read(lambda _: None)  # before a large body is taken in
    call.body_limit = MAX_FILE_BYTES
    return await call.clerk.import_file(call.project_id, query, call.stream())


@routes.get("/imports")
async def list_imports(call: Call, paging: Annotated[Paging, Query()]) -> Page[Import]:
    return await call.read(lambda project: storing.search(project, paging))


@routes.get("/imports/{id}")
async def read_import(call: Call, id: Number) -> Import:
    return await call.read(lambda project: storing.read(project, id))


@routes.get("/results.{format}", **_DOWNLOAD)
async def export_results(call: Call, format: Format, options: Options) -> StreamingResponse:
    """One row a task, with its content as columns."""
    return await download(call, exports.results, format, options)


@routes.get("/answers.{format}", **_DOWNLOAD)
async def export_answers(call: Call, format: Format, options: Options) -> StreamingResponse:
    """One row an answer, without skips and corrected slips."""
    return await download(call, exports.standing_answers, format, options)


@routes.get("/workers.{format}", **_DOWNLOAD)
async def export_workers(call: Call, format: Format, options: Options) -> StreamingResponse:
    """One row a worker: their settings, reliability and earnings."""
    return await download(call, exports.workers, format, options)


@routes.post("/payouts", openapi_extra=TAKES_KEY)
async def make_payout(call: Call, request: PayoutRequest | None = None) -> Payout:
    """Cover all that is owed. The next payout leaves it out, and this one's sheet can be fetched at any time."""
    key = call.idempotency_key
    return await call.write(lambda project: payouts.make(project, request or PayoutRequest(), key))


@routes.get("/payouts")
async def list_payouts(call: Call, paging: Annotated[Paging, Query()]) -> Page[Payout]:
    return await call.read(lambda project: payouts.search(project, paging))


@routes.get("/payouts/{id}.{format}", **_DOWNLOAD)
async def export_payout(call: Call, id: Number, format: Format, options: Options) -> StreamingResponse:
    """One row a worker."""
    return await download(call, partial(exports.payout, id), format, options)
