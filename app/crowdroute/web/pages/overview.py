"""A project at a glance."""

import time
from typing import Annotated, Any, NamedTuple

import numpy as np
from fastapi import Query, Response

from crowdroute.schemas.fields import MAX_PAGE, Paging
from crowdroute.schemas.forecasts import Forecast
from crowdroute.services.campaigns import forecasts, progress, projects, relabelling
from crowdroute.services.label_studio import links
from crowdroute.services.outbound import language_models, webhooks
from crowdroute.services.people import reliability
from crowdroute.services.people.roster import Roster
from crowdroute.services.project import Project
from crowdroute.services.quality import findings
from crowdroute.web.visits import Visit, router

routes = router()

SHOWN = 5  # workers in each short list
REST = 30  # times its own duration, before a forecast is made again for a page that keeps asking


class _Kept(NamedTuple):
    forecast: Forecast
    terms: object
    until: float


@routes.get("")
async def overview(visit: Visit, overlap: Annotated[int, Query(ge=1, le=100)] = 5) -> Response:
    kept = visit.scope["state"]["forecasts"]
    shown = await visit.read(lambda project: _read(project, overlap, kept))
    return visit.page("overview.html", overlap=overlap, **shown)


def _read(project: Project, overlap: int, kept: dict[int, _Kept]) -> dict[str, Any]:
    roster, link = Roster(project), links.stored(project)
    ranked = roster.ranked("accuracy", descending=True)
    known = ranked[~np.isnan(roster.accuracy[ranked]) & ~project.setup.suspended[ranked]]
    doubtful = known[roster.doubtful[known]][::-1]
    return {
        "project": projects.read(project),
        "forecast": _forecast(project, kept) if project.ledger.open and project.setup.active.any() else None,
        "saving": progress.saving(project, overlap),
        "timeline": progress.timeline(project),
        "audit": findings.report(project),
        "trusted": reliability.standings(project, roster, known[~roster.doubtful[known]][:SHOWN]),
        "doubtful": reliability.standings(project, roster, doubtful[:SHOWN]),
        "doubts": len(doubtful),
        "suspended": int(project.setup.suspended.sum()),
        "failing": [each for each in webhooks.search(project, Paging(limit=MAX_PAGE)).items if each.error],
        "stalled": [each for each in language_models.search(project, Paging(limit=MAX_PAGE)).items if each.error],
        "older_gold": relabelling.count_older_gold(project),
        "model_problem": project.setup.learning.findings.get("problem"),
        "studio_error": link.error if link and link.active else None,
    }


def _forecast(project: Project, kept: dict[int, _Kept]) -> Forecast:
    """A change by the admin shows at once, and the progress of the work within seconds."""
    setup, began = project.setup, time.monotonic()
    terms = (setup.settings, project.ledger.budget, project.ledger.tasks, setup.prices[setup.active].sum())
    if (last := kept.get(project.pk)) and last.terms == terms and began < last.until:
        return last.forecast
    forecast = forecasts.read(project, [setup.settings.target_confidence])
    kept[project.pk] = _Kept(forecast, terms, began + REST * (time.monotonic() - began))
    return forecast
