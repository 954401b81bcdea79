from typing import Annotated

from fastapi import Body, Query

from crowdroute.api.calls import Call, StaffRoute, router
from crowdroute.schemas.fields import Batch, Counts, Id, Page, Paging
from crowdroute.schemas.workers import WorkerChange, WorkerDetail, WorkerUpload, WorkerView
from crowdroute.services.people import reliability, workers

routes = router(StaffRoute, "Workers")


@routes.post("/workers")
async def upload_workers(call: Call, items: Annotated[Batch[WorkerUpload], Body()]) -> Counts:
    """Add workers, all or none. A known id has the fields given updated."""
    return await call.write_and_sweep(lambda project: workers.upload(project, items))


@routes.get("/workers")
async def list_workers(call: Call, paging: Annotated[Paging, Query()]) -> Page[WorkerView]:
    return await call.read(lambda project: reliability.search(project, paging))


@routes.get("/workers/{worker:text}")
async def read_worker(call: Call, worker: Id) -> WorkerDetail:
    return await call.read(lambda project: reliability.read(project, worker))


@routes.patch("/workers/{worker:text}")
async def change_worker(call: Call, worker: Id, fields: WorkerChange) -> WorkerDetail:
    return await call.write_and_sweep(lambda project: workers.change(project, worker, fields))
