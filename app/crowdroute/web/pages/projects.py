"""The list of projects, a new one, and a project's settings."""

from typing import Any

from fastapi import Response

from crowdroute.errors import Invalid
from crowdroute.schemas.fields import Cursor, Paging
from crowdroute.schemas.projects import NewProject, ProjectChange
from crowdroute.services.campaigns import projects
from crowdroute.web import forms
from crowdroute.web.visits import AdminPage, ReviewerPage, Visit, form_of, router

front_routes = router(ReviewerPage, "/admin")
creation_routes = router(AdminPage, "/admin")
routes = router()


@front_routes.get("")
async def front(visit: Visit, cursor: Cursor | None = None) -> Response:
    if visit.caller.role == "reviewer":
        return visit.go(f"/admin/projects/{visit.caller.project}/review")
    return visit.page("projects.html", page=await projects.search(visit.service, Paging(cursor=cursor)))


@creation_routes.get("/new")
async def new_project(visit: Visit) -> Response:
    return visit.page("new_project.html")


@creation_routes.post("/new")
@form_of(new_project)
async def create(visit: Visit) -> Response:
    new = forms.parsed(NewProject, visit.sent, labels=forms.lines(visit.sent.get("labels", "")))
    await visit.service.transact(new.id, lambda tx: projects.create(visit.service, tx, new))
    return visit.go(f"/admin/projects/{new.id}/upload", "The project is ready. Give it some tasks.")


@routes.get("/settings")
async def settings(visit: Visit) -> Response:
    return visit.page("settings.html", project=await visit.read(projects.read))


@routes.post("/settings")
@form_of(settings)
async def change(visit: Visit) -> Response:
    sent: dict[str, Any] = dict(visit.sent)
    if sent.get("error_cost"):
        sent["error_cost"] = forms.number(sent["error_cost"])
    fields = forms.parsed(ProjectChange, sent)
    await visit.change_project(fields)
    if sent.keys() == {"paused"}:
        return visit.go("", "The project is paused." if fields.paused else "The project is running.")
    return visit.go("settings", "The settings are saved.")


@routes.post("/delete")
@form_of(settings)
async def delete(visit: Visit) -> Response:
    if visit.sent.get("confirmation") != visit.project_id:
        raise Invalid("To delete the project, type its id.")
    await visit.liaison.delete_project(visit.project_id, force=False)
    return visit.go("/admin", f"Project {visit.project_id} is deleted.")
