from typing import Annotated

from fastapi import Body, Query

from crowdroute.api.calls import Call, StaffRoute, router
from crowdroute.schemas.fields import Batch, Counts, Id, Page
from crowdroute.schemas.tasks import (
    GoldRetirement,
    Reopened,
    Reopening,
    RetiredGold,
    TaskChange,
    TaskQuery,
    TaskUpload,
    TaskView,
)
from crowdroute.services.campaigns import catalogue, relabelling, reopening, tasks

routes = router(StaffRoute, "Tasks")


@routes.post("/tasks")
async def upload_tasks(call: Call, items: Annotated[Batch[TaskUpload], Body()]) -> Counts:
    """Add tasks, all or none. A known id has the fields given updated, and keeps its answers."""
    return await call.write(lambda project: tasks.upload(project, items))


@routes.get("/tasks")
async def list_tasks(call: Call, query: Annotated[TaskQuery, Query()]) -> Page[TaskView]:
    return await call.read(lambda project: catalogue.search(project, query))


@routes.post("/reopenings")
async def reopen_tasks(call: Call, request: Reopening) -> Reopened:
    """Set aside the answers of the tasks that match, to label them afresh. A `dry_run` gives the count and the cost."""
    return await reopening.reopen(call.service, call.project_id, request)


@routes.delete("/gold")
async def retire_gold(call: Call, query: Annotated[GoldRetirement, Query()]) -> RetiredGold:
    """Make the gold of earlier guidelines ordinary tasks, and reinstate those whom it had suspended."""
    return await call.write_and_sweep(lambda project: relabelling.retire_gold(project, query.before_version))


@routes.get("/tasks/{task:text}")
async def read_task(call: Call, task: Id) -> TaskView:
    return await call.read(lambda project: catalogue.read(project, task))


@routes.patch("/tasks/{task:text}")
async def change_task(call: Call, task: Id, fields: TaskChange) -> TaskView:
    return await call.write(lambda project: tasks.change(project, task, fields))
