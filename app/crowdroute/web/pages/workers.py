"""Whom to trust: the whole crowd, and one worker."""

from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Query, Response

from crowdroute.core.arrays import Floats
from crowdroute.schemas.fields import Id, Number, from_micros
from crowdroute.schemas.quality import VoidRequest
from crowdroute.schemas.workers import WorkerChange, WorkerUpload
from crowdroute.services.people import reliability, workers
from crowdroute.services.people.portraits import Portrait
from crowdroute.services.people.roster import ENOUGH_CHECKED, Order, Roster
from crowdroute.services.project import Project
from crowdroute.services.quality import void_preview, voids
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()

PAGE = 50
MOST_DOTS = 200  # the busiest; more would hide each other
MOST_BARS = 40
DISAGREEMENTS = 20


@routes.get("/workers")
async def crowd(
    visit: Visit,
    order: Order = "accuracy",
    way: Literal["up", "down"] = "down",
    search: str = "",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
) -> Response:
    def read(project: Project) -> dict[str, Any]:
        roster, setup = Roster(project), project.setup
        ranked, busiest = roster.ranked(order, way == "down", search.strip()), roster.ranked("answers", True)
        plotted = busiest[~np.isnan(roster.accuracy[busiest])]
        return {
            "everyone": len(setup.workers),
            "found": len(ranked),
            "standings": reliability.standings(project, roster, ranked[(page - 1) * PAGE : page * PAGE]),
            "known": len(plotted),
            "dots": [
                (setup.workers[at].id, from_micros(setup.workers[at].cost), roster.accuracy[at], roster.doubtful[at])
                for at in plotted[:MOST_DOTS].tolist()
            ],
            "bars": _bars(roster.volume[busiest], [setup.workers[at].id for at in busiest[:MOST_BARS]]),
            "half": int(np.searchsorted(roster.volume[busiest].cumsum(), roster.volume.sum() / 2)) + 1,
        }

    asked = {"order": order, "way": way, "search": search, "page": page, "size": PAGE, "enough": ENOUGH_CHECKED}
    return visit.page("workers.html", **asked, **await visit.read(read))


def _bars(volumes: Floats, ids: list[str]) -> list[tuple[str, float]]:
    """A bar for each worker, or in a large crowd for each run of them."""
    if len(volumes) <= MOST_BARS:
        return list(zip(ids, volumes.tolist(), strict=True))
    return [(f"{len(run):,} workers", float(run.sum())) for run in np.array_split(volumes, MOST_BARS)]


@routes.post("/workers")
@form_of(crowd)
async def add(visit: Visit) -> Response:
    new = forms.parsed(WorkerUpload, {name: text for name, text in visit.sent.items() if text})
    await visit.write_and_sweep(lambda project: workers.upload(project, [new]))
    return visit.go("worker", "Saved. Make a link, and they can start.", id=new.id)


@routes.get("/worker")
async def show(visit: Visit) -> Response:
    id = visit.query_params.get("id", "")

    def read(project: Project) -> dict[str, Any]:
        setup, number = project.setup, project.setup.worker(id).number
        portrait = Portrait(project, number)
        return {
            "standing": reliability.standings(project, Roster(project), np.array([number]))[0],
            "labels": setup.labels,
            "errs_with": [setup.workers[other].id for other in setup.learned.errs_with(number)],
            "group_accuracy": setup.learned.group_accuracy(number),
            "topics": reliability.topics(project, number),
            "confusion": portrait.confusion(),
            "trend": portrait.trend(),
            "disagreements": portrait.disagreements(DISAGREEMENTS),
            "voids": [each for each in voids.in_force(project, number) if each.answer is None],
        }

    return visit.page("worker.html", enough=ENOUGH_CHECKED, **await visit.read(read))


@routes.post("/worker")
@form_of(show)
async def change(visit: Visit, id: Id) -> Response:
    fields = forms.parsed(WorkerChange, visit.sent)
    await visit.write_and_sweep(lambda project: workers.change(project, id, fields))
    if "suspended" not in fields.model_fields_set:
        return visit.go("worker", "Saved.", id=id)
    return visit.go("worker", "They are suspended." if fields.suspended else "They are reinstated.", id=id)


@routes.get("/worker/act")
async def preview(visit: Visit, id: Id) -> Response:
    worker, found = await visit.read(lambda project: (project.setup.worker(id), void_preview.of_worker(project, id)))
    return visit.page("act.html", worker=worker, preview=found)


@routes.post("/worker/void")
@form_of(show)
async def void(visit: Visit, id: Id) -> Response:
    request = forms.parsed(VoidRequest, visit.sent, worker=id)

    def act(project: Project) -> int:
        if visit.sent.get("suspend"):
            workers.change(project, id, WorkerChange(suspended=True))
        return voids.void(project, request).answers

    return visit.go("worker", f"{await visit.write_and_sweep(act):,} answers are voided.", id=id)


@routes.post("/worker/restore")
@form_of(show)
async def restore(visit: Visit, id: Id, void: Number) -> Response:
    await visit.write_and_sweep(lambda project: voids.undo(project, void))
    return visit.go("worker", "Their answers count again.", id=id)
