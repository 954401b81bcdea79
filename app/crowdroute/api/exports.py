from collections.abc import AsyncIterator, Sequence
from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from crowdroute.api.calls import Call, StaffRoute, router
from crowdroute.files import csv
from crowdroute.schemas.answers import AnswerQuery, AnswerView
from crowdroute.schemas.fields import ExportQuery, Page
from crowdroute.services import exports

routes = router(StaffRoute, "Results")


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


@routes.get("/results.csv", response_class=CsvResponse)
async def export_results(call: Call, query: Annotated[ExportQuery, Query()]) -> CsvResponse:
    """One row a task."""
    return await _download(exports.RESULT_COLUMNS, exports.results(call.service, call.project_id), query)


@routes.get("/answers.csv", response_class=CsvResponse)
async def export_answers(call: Call, query: Annotated[ExportQuery, Query()]) -> CsvResponse:
    """One row an answer, without skips and corrected slips."""
    return await _download(exports.ANSWER_COLUMNS, exports.standing_answers(call.service, call.project_id), query)


@routes.get("/answers")
async def list_answers(call: Call, query: Annotated[AnswerQuery, Query()]) -> Page[AnswerView]:
    """Everything that workers sent, skips and corrected slips included."""
    return await call.read(lambda project: exports.search_answers(project, query))


async def _download(columns: Sequence[str], pages: AsyncIterator[exports.Rows], query: ExportQuery) -> CsvResponse:
    first: exports.Rows = await anext(pages, [])  # before the reply begins, so that a failure can still set its status

    async def chunks() -> AsyncIterator[bytes]:
        yield csv.encode([columns, *first], query.escape)
        async for rows in pages:
            yield csv.encode(rows, query.escape)

    return CsvResponse(chunks())
