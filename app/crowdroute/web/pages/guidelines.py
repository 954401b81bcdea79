"""Change midway: the labels, the instructions, the gold that they outdate, and reopening tasks."""

from fastapi import Response

from crowdroute.schemas.projects import LabelChange, ProjectChange
from crowdroute.schemas.tasks import Reopening, TaskFilter
from crowdroute.services.campaigns import projects, relabelling, reopening
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()


@routes.get("/guidelines")
async def guidelines(visit: Visit) -> Response:
    project, older = await visit.read(lambda project: (projects.read(project), relabelling.count_older_gold(project)))
    return visit.page("guidelines.html", project=project, older_gold=older)


@routes.post("/guidelines")
@form_of(guidelines)
async def change(visit: Visit) -> Response:
    """Each label's fields end in its position. A last, unnumbered pair adds one."""
    sent, names = visit.sent, await visit.read(lambda project: project.setup.labels)
    fields = ("rename_to", "description", "side", "retired")
    changes = [
        forms.parsed(LabelChange, {field: sent.get(f"{field}-{at}", "") for field in fields}, name=name)
        for at, name in enumerate(names)
        if f"rename_to-{at}" in sent
    ]
    if sent.get("name", "").strip():
        changes.append(forms.parsed(LabelChange, sent, name=sent["name"].strip()))
    instructions = forms.parsed(ProjectChange, {"instructions": sent.get("instructions", "")}).instructions
    given = instructions if "instructions" in sent else None
    await visit.write_and_sweep(lambda project: relabelling.change(project, changes, given))
    return visit.go("guidelines", "Saved. Workers see it with their next task.")


@routes.post("/older-gold")
async def act_on_gold(visit: Visit) -> Response:
    if visit.sent.get("action") != "retire":
        await visit.write(relabelling.keep_gold)
        return visit.go("guidelines", "The gold stays.")
    retired = await visit.write_and_sweep(lambda project: relabelling.retire_gold(project, None))
    return visit.go("guidelines", f"{retired.tasks:,} golden tasks are now ordinary ones.")


@routes.get("/reopen")
async def preview(visit: Visit) -> Response:
    request = _request(visit, dry_run=True)
    found, project = await reopening.reopen(visit.service, visit.project_id, request), await visit.read(projects.read)
    return visit.page("reopen.html", project=project, query=request, preview=found)


@routes.post("/reopen")
async def reopen(visit: Visit) -> Response:
    reopened = await reopening.reopen(visit.service, visit.project_id, _request(visit, dry_run=False))
    return visit.go("tasks", f"{reopened.tasks:,} tasks are open again.", status="open")


def _request(visit: Visit, dry_run: bool) -> Reopening:
    names = {*TaskFilter.model_fields, "same_workers"}
    return forms.parsed(Reopening, {name: visit.query_params.get(name, "") for name in names}, dry_run=dry_run)
