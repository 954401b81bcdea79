"""Review and audit, one task at a time. These are all that a reviewer reaches."""

from typing import Annotated, Any, Literal

from fastapi import Query, Response

from crowdroute.errors import Conflict, Forbidden, Invalid
from crowdroute.schemas.fields import Cursor, Id
from crowdroute.schemas.quality import SampleRequest
from crowdroute.schemas.tasks import Ruling
from crowdroute.services.campaigns import tasks
from crowdroute.services.project import Project
from crowdroute.services.quality import audits, findings, review, rulings
from crowdroute.web import forms
from crowdroute.web.visits import ReviewerPage, Visit, router

routes = router(ReviewerPage)

Desk = Literal["review", "audit"]
Maybe = Annotated[Id | None, Query()]


def label_at(project: Project, position: str) -> str:
    """A form names a label by its position, since a browser would change the line breaks in a name."""
    labels = {str(at): label for at, label in enumerate(project.setup.labels)}
    if position not in labels:
        raise Invalid("Choose one of the labels.")
    return labels[position]


@routes.get("/review")
async def review_page(visit: Visit, after: Cursor | None = None, again: Maybe = None, last: Maybe = None) -> Response:
    def read(project: Project) -> dict[str, Any]:
        item, cursor = review.next_item(project, after, again)
        return {"item": item, "cursor": cursor, "left": project.ledger.review, **_shared(project, last)}

    return visit.page("review.html", desk="review", after=after, **await visit.read(read))


@routes.get("/audit")
async def audit_page(visit: Visit, last: Maybe = None) -> Response:
    def read(project: Project) -> dict[str, Any]:
        pending = audits.offer(project, None).tasks
        report = None if pending or visit.caller.role != "admin" else findings.report(project)
        is_stale = project.ledger.published < project.ledger.changes
        found = {"item": next(iter(pending), None), "left": len(pending), "report": report, "is_stale": is_stale}
        return found | {"answers": project.ledger.answers} | _shared(project, last)

    return visit.page("audit.html", desk="audit", after=None, **await visit.read(read))


def _shared(project: Project, last: str | None) -> dict[str, Any]:
    return {"guidelines": project.setup.guidelines, "last": last and review.ruled(project, last)}


@routes.post("/audit/draw")
async def draw(visit: Visit) -> Response:
    request = forms.parsed(SampleRequest, visit.sent)
    drawn = await visit.read(lambda project: audits.draw(project, request))
    sample = await visit.write(lambda project: audits.offer(project, drawn))
    return visit.go("audit", "" if sample.tasks else "No answered task is left to draw.")


@routes.post("/audit/drop")
async def drop(visit: Visit) -> Response:
    await visit.write(audits.drop_pending)
    return visit.go("audit", "The rest of the sample is dropped. Your rulings count.")


@routes.post("/{desk}/rule")
async def rule(visit: Visit, desk: Desk, id: Id, after: Cursor | None = None) -> Response:
    def act(project: Project) -> None:
        label = label_at(project, visit.sent.get("label", ""))
        rulings.rule(project, [Ruling(task=id, label=label, audit=desk == "audit")])

    await visit.write(act)
    return visit.go(desk, after=after, last=id)


@routes.post("/{desk}/undo")
async def undo(visit: Visit, desk: Desk, id: Id, after: Cursor | None = None) -> Response:
    """Gold keeps its label until it is given another."""

    def act(project: Project) -> None:
        if project.task(id).truth_source != "gold":
            rulings.rule(project, [Ruling(task=id, label=None)])

    await visit.write(act)
    return visit.go(desk, after=after, again=id if desk == "review" else None)


@routes.post("/{desk}/gold")
async def make_gold(visit: Visit, desk: Desk, id: Id, after: Cursor | None = None) -> Response:
    def act(project: Project) -> None:
        if visit.caller.role != "admin":
            raise Forbidden("Only an admin can make gold.")
        if (label := project.setup.name(project.task(id).truth)) is None:
            raise Conflict("This task has no ruling.")
        tasks.make_gold(project, id, label)

    await visit.write(act)
    return visit.go(desk, after=after, last=id)
