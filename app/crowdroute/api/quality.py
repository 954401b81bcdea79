from typing import Annotated

from fastapi import Body, Query, Response

from crowdroute.api.calls import Call, ReviewerRoute, StaffRoute, router
from crowdroute.schemas.answers import AnswerQuery, AnswerView
from crowdroute.schemas.fields import Batch, Counts, Id, Number, Page, Paging
from crowdroute.schemas.quality import (
    AgreementReport,
    AuditReport,
    AuditSample,
    History,
    HistoryQuery,
    ReviewQuery,
    ReviewQueue,
    SampleRequest,
    VoidPreview,
    VoidRequest,
    VoidView,
)
from crowdroute.schemas.tasks import Ruling
from crowdroute.services.answering import answer_log
from crowdroute.services.quality import audits, findings, review, rulings, void_preview, voids

routes = router(StaffRoute, "Quality")
reviewer_routes = router(ReviewerRoute, "Quality")


@reviewer_routes.get("/review")
async def list_review(call: Call, query: Annotated[ReviewQuery, Query()]) -> ReviewQueue:
    """The tasks that await an expert, with their answers."""
    return await call.read(lambda project: review.queue(project, query))


@reviewer_routes.post("/rulings")
async def rule(call: Call, items: Annotated[Batch[Ruling], Body()]) -> Counts:
    """Record an expert's decisions. A ruled task is done, and no answer or refit changes its label."""
    return await call.write(lambda project: rulings.rule(project, items))


@routes.get("/history")
async def read_history(call: Call, query: Annotated[HistoryQuery, Query()]) -> History:
    """A task's difficulty, how each answer moved its belief, and the results that it has had."""
    return await call.read(lambda project: review.history(project, query.task))


@reviewer_routes.post("/audit/sample")
async def draw_audit_sample(call: Call, request: SampleRequest | None = None) -> AuditSample:
    """The drawn tasks that await a ruling. If there are none, it draws new ones at random from those with answers."""
    drawn = await call.read(lambda project: audits.draw(project, request or SampleRequest()))
    return await call.write(lambda project: audits.offer(project, drawn))


@reviewer_routes.delete("/audit/sample", status_code=204, response_class=Response)
async def drop_audit_sample(call: Call) -> None:
    """Give up on the drawn tasks that await a ruling, so that a new sample can be drawn."""
    await call.write(audits.drop_pending)


@routes.get("/audit")
async def read_audit(call: Call) -> AuditReport:
    """Accuracy as the audit measured it. It waits for a refit if one is outstanding."""
    await call.refitter.catch_up(call.project_id)
    return await call.read(findings.report)


@routes.get("/agreement")
async def read_agreement(call: Call) -> AgreementReport:
    """How far workers agree with each other. It waits for a refit if one is outstanding."""
    await call.refitter.catch_up(call.project_id)
    return await call.read(findings.agreement)


@routes.post("/voids", status_code=201)
async def void(call: Call, request: VoidRequest) -> VoidView:
    """Take an answer, or all of a worker's, out of the evidence. It returns once their tasks are re-evaluated."""
    return await call.write_and_sweep(lambda project: voids.void(project, request))


@routes.get("/voids/preview")
async def preview_void(call: Call, worker: Id) -> VoidPreview:
    """What voiding this worker's answers would change."""
    return await call.read(lambda project: void_preview.of_worker(project, worker))


@routes.get("/voids")
async def list_voids(call: Call, paging: Annotated[Paging, Query()]) -> Page[VoidView]:
    return await call.read(lambda project: voids.search(project, paging))


@routes.delete("/voids/{id}")
async def undo_void(call: Call, id: Number) -> VoidView:
    """Put the answers back."""
    return await call.write_and_sweep(lambda project: voids.undo(project, id))


@routes.get("/answers")
async def list_answers(call: Call, query: Annotated[AnswerQuery, Query()]) -> Page[AnswerView]:
    """Everything that workers sent, skips and corrected slips included."""
    return await call.read(lambda project: answer_log.search(project, query))
