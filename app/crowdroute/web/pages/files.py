"""Uploads, exports and payouts."""

from functools import partial
from typing import Annotated, Literal

from fastapi import Query, Response

from crowdroute.api.downloads import download
from crowdroute.errors import CrowdrouteError
from crowdroute.files.writing import Format
from crowdroute.jobs.clerk import Rows
from crowdroute.schemas.faults import sentence_of
from crowdroute.schemas.fields import MAX_FILE_BYTES, MAX_PAGE, ExportQuery, Number, Paging
from crowdroute.schemas.files import ImportKind, ImportQuery, PayoutRequest
from crowdroute.services import exports
from crowdroute.services.people import payouts
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()

_EXPORTS: dict[str, Rows] = {
    "results": exports.results,
    "answers": exports.standing_answers,
    "workers": exports.workers,
}


@routes.get("/upload")
async def upload_form(visit: Visit, kind: ImportKind = "tasks") -> Response:
    await visit.read(lambda _: None)
    return visit.page("upload.html", kind=kind)


@routes.post("/upload")
async def upload(visit: Visit, query: Annotated[ImportQuery, Query()]) -> Response:
    """The body is the file, as for the API. The reply is a part of the page."""
    visit.body_limit = MAX_FILE_BYTES
    try:
        report = await visit.clerk.import_file(visit.project_id, query, visit.stream())
    except CrowdrouteError as refusal:
        return visit.page("upload_report.html", report=None, fault=sentence_of(refusal))
    return visit.page("upload_report.html", report=report, fault=None)


@routes.get("/exports")
async def exports_page(visit: Visit) -> Response:
    (creditors, owed), made = await visit.read(
        lambda project: (payouts.total_owed(project), payouts.search(project, Paging(limit=MAX_PAGE)))
    )
    return visit.page("exports.html", creditors=creditors, owed=owed, payouts=made.items[::-1])


@routes.get("/exports/{name}.{format}")
async def export(visit: Visit, name: Literal["results", "answers", "workers"], format: Format) -> Response:
    return await _attachment(visit, _EXPORTS[name], name, format)


@routes.get("/payouts/{id}.{format}")
async def payout_sheet(visit: Visit, id: Number, format: Format) -> Response:
    return await _attachment(visit, partial(exports.payout, id), f"payout-{id}", format)


@routes.post("/payouts")
@form_of(exports_page)
async def pay(visit: Visit) -> Response:
    request = forms.parsed(PayoutRequest, visit.sent)
    payout = await visit.write(lambda project: payouts.make(project, request))
    notice = f"Payout {payout.id} is recorded. Download its sheet." if payout.id else "Nothing is owed."
    return visit.go("exports", notice)


async def _attachment(visit: Visit, rows: Rows, name: str, format: Format) -> Response:
    response = await download(visit, rows, format, ExportQuery())
    response.headers["Content-Disposition"] = f'attachment; filename="{visit.project_id}-{name}.{format}"'
    response.headers["Cache-Control"] = "no-store"
    return response
