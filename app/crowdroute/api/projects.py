from typing import Annotated

from fastapi import Body, Query, Response

from crowdroute.api.calls import AdminRoute, Call, StaffRoute, router
from crowdroute.schemas.fields import Page, Paging
from crowdroute.schemas.files import DeletionQuery, Erasure, ErasureRequest
from crowdroute.schemas.forecasts import Forecast, ForecastQuery
from crowdroute.schemas.modelling import LearningCurves, ModelReport
from crowdroute.schemas.projects import LabelChanges, NewProject, ProjectChange, ProjectView, RefitView
from crowdroute.services.campaigns import forecasts, projects, relabelling
from crowdroute.services.operating import erasing
from crowdroute.services.refitting import guiding

admin_routes = router(AdminRoute, "Projects", "/v1/projects")
routes = router(StaffRoute, "Projects")


@admin_routes.post("", status_code=201)
async def create_project(call: Call, new: NewProject) -> ProjectView:
    return await call.service.transact(new.id, lambda tx: projects.create(call.service, tx, new))


@admin_routes.get("")
async def list_projects(call: Call, paging: Annotated[Paging, Query()]) -> Page[ProjectView]:
    return await projects.search(call.service, paging)


@admin_routes.delete("/{project}", status_code=204, response_class=Response)
async def delete_project(call: Call, query: Annotated[DeletionQuery, Query()]) -> None:
    """Delete it for good, with its tasks, answers, workers and credentials."""
    await call.liaison.delete_project(call.project_id, query.force)


@admin_routes.post("/{project}/erasures")
async def erase(call: Call, request: ErasureRequest) -> Erasure:
    """Forget who some workers were, or what some tasks showed. Answers, labels and money stay."""
    erasure = await call.write_and_sweep(lambda project: erasing.erase(project, request))
    await erasing.scrub(call.service)
    return erasure


@routes.get("")
async def read_project(call: Call) -> ProjectView:
    return await call.read(projects.read)


@routes.patch("")
async def change_project(call: Call, fields: ProjectChange) -> ProjectView:
    """Change settings. It returns once every task has been re-evaluated under them."""
    await call.change_project(fields)
    return await call.read(projects.read)


@routes.post("/labels")
async def change_labels(call: Call, changes: Annotated[LabelChanges, Body()]) -> ProjectView:
    """Add, rename or retire labels, all or none. Finished tasks stay finished."""
    await call.write_and_sweep(lambda project: relabelling.change(project, changes))
    return await call.read(projects.read)


@routes.get("/forecast")
async def read_forecast(call: Call, query: Annotated[ForecastQuery, Query()]) -> Forecast:
    """What finishing will cost, at the project's target and at others."""
    return await call.read(lambda project: forecasts.read(project, query.target))


@routes.get("/model")
async def read_model(call: Call) -> ModelReport:
    """The model of the tasks' content. It waits for a refit if one is outstanding."""
    await call.refitter.catch_up(call.project_id)
    return await call.read(guiding.report)


@routes.get("/model/curves")
async def read_learning_curves(call: Call) -> LearningCurves:
    """Its held-out accuracy against the labels bought, beside random choice."""
    return await call.refitter.curves(call.project_id)


@routes.post("/refit")
async def refit(call: Call) -> RefitView:
    """Learn from the answers now. It returns once a refit that covers every answer so far is published."""
    return await call.refitter.catch_up(call.project_id)
