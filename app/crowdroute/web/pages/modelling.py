"""The model of the tasks' content: how good it is, and its settings."""

from fastapi import Response

from crowdroute.schemas.projects import ProjectChange
from crowdroute.services.campaigns import projects
from crowdroute.services.refitting import guiding
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()


@routes.get("/model")
async def model(visit: Visit) -> Response:
    project, report = await visit.read(projects.read), await visit.read(guiding.report)
    curves = await visit.refitter.curves(visit.project_id) if report.trained_on else None
    return visit.page("model.html", project=project, report=report, curves=curves)


@routes.post("/model")
@form_of(model)
async def change_model(visit: Visit) -> Response:
    await visit.change_project(forms.parsed(ProjectChange, visit.sent))
    await visit.refitter.catch_up(visit.project_id)
    return visit.go("model", "The settings are saved.")
