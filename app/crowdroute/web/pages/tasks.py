"""The list of tasks, one task, and the golden ones."""

from typing import Any

from fastapi import Response

from crowdroute.db.tables import SPAN
from crowdroute.schemas.answers import AnswerQuery
from crowdroute.schemas.assignments import AssignmentQuery
from crowdroute.schemas.fields import Id
from crowdroute.schemas.quality import HistoryQuery
from crowdroute.schemas.tasks import Ruling, TaskChange, TaskQuery
from crowdroute.services.answering import answer_log
from crowdroute.services.campaigns import catalogue, projects, tasks
from crowdroute.services.leasing import assignments
from crowdroute.services.project import Project
from crowdroute.services.quality import review, rulings
from crowdroute.web import forms
from crowdroute.web.pages.review import label_at
from crowdroute.web.visits import Visit, form_of, router

routes = router()

PAGE = 50
REACH = 20_000  # tasks that a filter without an index reads, unless it is told to go on


@routes.get("/tasks")
async def search(visit: Visit, everywhere: bool = False) -> Response:
    query = forms.parsed(TaskQuery, visit.query_params, limit=PAGE)
    exact = await visit.read(lambda project: project.tasks([query.search or ""])) if query.search else {}
    if exact:
        return visit.go("task", id=query.search)
    unindexed = (query.search, query.label, query.queue, query.below, query.before_version)
    is_indexed = not any(unindexed) and query.decided_by in (None, "gold")
    reach = SPAN if everywhere or is_indexed else REACH
    page, project = await visit.read(lambda project: (catalogue.search(project, query, reach), projects.read(project)))
    is_cut_short = page.next_cursor is not None and len(page.items) < PAGE
    return visit.page("tasks.html", page=page, project=project, query=query, is_cut_short=is_cut_short)


@routes.get("/gold")
async def gold(visit: Visit) -> Response:
    query = forms.parsed(TaskQuery, visit.query_params, limit=PAGE, decided_by="gold")
    page, project = await visit.read(lambda project: (catalogue.search(project, query), projects.read(project)))
    return visit.page("gold.html", page=page, project=project)


@routes.get("/task")
async def show(visit: Visit) -> Response:
    id = forms.parsed(HistoryQuery, {"task": visit.query_params.get("id", "")}).task

    def read(project: Project) -> dict[str, Any]:
        return {
            "task": catalogue.read(project, id),
            "labels": project.setup.labels,
            "target": project.setup.settings.target_confidence,
            "history": review.history(project, id),
            "answers": answer_log.search(project, AnswerQuery(task=id)),
            "assignments": assignments.search(project, AssignmentQuery(task=id, status="any")),
        }

    return visit.page("task.html", **await visit.read(read))


@routes.post("/task")
@form_of(show)
async def change(visit: Visit, id: Id) -> Response:
    fields = forms.parsed(TaskChange, visit.sent)
    await visit.write(lambda project: tasks.change(project, id, fields))
    return visit.go("task", "Saved.", id=id)


@routes.post("/task/decide")
@form_of(show)
async def decide(visit: Visit, id: Id, gold: bool = False) -> Response:
    """Without a label, it withdraws the ruling or the gold."""

    def act(project: Project) -> None:
        label = label_at(project, visit.sent["label"]) if visit.sent.get("label") else None
        if gold:
            tasks.make_gold(project, id, label)
        else:
            rulings.rule(project, [Ruling(task=id, label=label)])

    await visit.write(act)
    return visit.go("task", "Saved.", id=id)
