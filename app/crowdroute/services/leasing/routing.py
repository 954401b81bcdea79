"""A request for work, which is a push or a pull."""

import numpy as np

from crowdroute.core.arrays import Flags
from crowdroute.errors import Forbidden, Invalid
from crowdroute.schemas.assignments import Leased, LeaseRequest
from crowdroute.services import idempotency
from crowdroute.services.leasing.pull import pull
from crowdroute.services.leasing.push import push
from crowdroute.services.project import Project


def lease(project: Project, request: LeaseRequest, key: str | None = None) -> Leased:
    """An empty reply is not remembered under the key: it reserved nothing, and a retry may find work."""
    if (remembered := idempotency.recall(project, key, request, Leased)) is not None:
        return remembered
    if not project.caller.is_staff and (request.task is not None or request.candidates is not None):
        raise Forbidden("A worker's token cannot name tasks.", "candidates" if request.task is None else "task")
    number = project.worker_named(request.worker)
    if request.task is not None:
        leased = push(project, project.task(request.task, "task"), _workers(project, request, number), request.limit)
    elif number is not None:
        if number in project.setup.wiring.models:
            raise Invalid("A language model does not ask for work. Turn on `dispatch`, or push a `task`.", "worker")
        leased = pull(project, project.setup.workers[number], request.limit, request.candidates)
    else:
        raise Invalid("Give a `task`, for us to choose its worker, or a `worker`, for us to choose their task.")
    if leased.assignments:
        idempotency.remember(project, key, request, leased)
    return leased


def _workers(project: Project, request: LeaseRequest, only: int | None) -> Flags:
    setup = project.setup
    allowed = np.ones(len(setup.workers), dtype=bool) if only is None else setup.these_workers([only])
    allowed &= ~setup.joined  # a participant's promised tasks come by pull
    if request.candidates is not None:
        allowed &= setup.these_workers(
            setup.worker(id, "candidates", i).number for i, id in enumerate(request.candidates)
        )
    return allowed
