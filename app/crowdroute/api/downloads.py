"""An export as a reply, for the API and the pages alike."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from fastapi.responses import StreamingResponse

from crowdroute.api.calls import Call
from crowdroute.files.writing import Format
from crowdroute.jobs.clerk import Rows
from crowdroute.schemas.fields import ExportQuery

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


async def download(call: Call, rows: Rows, format: Format, options: ExportQuery) -> StreamingResponse:
    rest = call.clerk.export(call.project_id, rows, format, options.escape)
    first = await anext(rest, b"")  # before the reply begins, so that a failure can still set its status

    async def chunks() -> AsyncIterator[bytes]:
        async with aclosing(rest):
            yield first
            async for chunk in rest:
                yield chunk

    return StreamingResponse(chunks(), media_type=MEDIA_TYPES[format])
