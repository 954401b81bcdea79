"""The routes of a labelling front end. A worker's own token reaches these, and no others."""

from typing import Annotated

from fastapi import Query

from crowdroute.api.calls import TAKES_KEY, Call, WorkerRoute, router
from crowdroute.schemas.answers import Receipt, Submission
from crowdroute.schemas.assignments import Assignment, AssignmentQuery, Extension, Leased, LeaseRequest
from crowdroute.schemas.fields import Page
from crowdroute.schemas.workers import Earnings, EarningsQuery
from crowdroute.services.answering import answers
from crowdroute.services.leasing import assignments, routing
from crowdroute.services.people import reliability

routes = router(WorkerRoute, "Work")


@routes.post("/assignments", openapi_extra=TAKES_KEY)
async def lease(call: Call, request: LeaseRequest) -> Leased:
    """Lease work. "No work" is an empty list with a reason, and not an error."""
    key = call.idempotency_key
    return await call.write(lambda project: routing.lease(project, request, key))


@routes.post("/answers", openapi_extra=TAKES_KEY)
async def answer(call: Call, submission: Submission) -> Receipt:
    """Answer or skip. The same reply again counts once, and a different one soon afterwards corrects it."""
    key = call.idempotency_key
    return await call.write(lambda project: answers.submit(project, submission, key))


@routes.get("/assignments")
async def list_assignments(call: Call, query: Annotated[AssignmentQuery, Query()]) -> Page[Assignment]:
    return await call.read(lambda project: assignments.search(project, query))


@routes.get("/assignments/{assignment}")
async def read_assignment(call: Call, assignment: str) -> Assignment:
    return await call.read(lambda project: assignments.read(project, assignment))


@routes.post("/assignments/{assignment}/extend")
async def extend_assignment(call: Call, assignment: str, extension: Extension | None = None) -> Assignment:
    """Keep a lease for longer. It is never shortened."""
    return await call.write(lambda project: assignments.extend(project, assignment, extension or Extension()))


@routes.delete("/assignments/{assignment}")
async def hand_back_assignment(call: Call, assignment: str) -> Assignment:
    """Free a lease's slot and money. Unlike after a skip, the worker may be offered the task again."""
    return await call.write(lambda project: assignments.hand_back(project, assignment))


@routes.get("/earnings")
async def list_earnings(call: Call, query: Annotated[EarningsQuery, Query()]) -> Page[Earnings]:
    return await call.read(lambda project: reliability.earnings(project, query))
