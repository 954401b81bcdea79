"""A throw-away project, driven through the services in this process."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from random import Random
from typing import Any, Concatenate, ParamSpec, TypeVar

from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate
from crowdroute.db.records import Task
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.campaigns import projects, tasks
from crowdroute.services.people import workers
from crowdroute.services.project import Project
from crowdroute.services.refitting import refits
from crowdroute.services.refitting.snapshots import fit_snapshot
from crowdroute.services.service import Service

P = ParamSpec("P")
T = TypeVar("T")


class Sandbox:
    """Its clock stands still, and all the work between two refits shares a transaction."""

    def __init__(self, service: Service, new: NewProject, transaction: ExitStack) -> None:
        self._service, self._id, self._transaction = service, new.id, transaction
        self._memory: dict[Any, Any] = {}
        self._begin()
        projects.create(service, self._tx, new)

    def do(self, use_case: Callable[Concatenate[Project, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self._service.apply(self._tx, self._id, lambda project: use_case(project, *args, **kwargs))

    def tasks(self, ids: Sequence[str]) -> dict[str, Task]:
        return self.do(Project.tasks, ids)

    def refit_is_due(self) -> bool:
        return self.do(lambda project: refits.has_grown(project.ledger))

    def refit(self) -> None:
        self._transaction.close()
        refit = fit_snapshot(self._service.database, self._id)
        asyncio.run(refits.publish(self._service, self._id, refit, self._service.clock()))
        self._begin()

    def _begin(self) -> None:
        self._tx = self._transaction.enter_context(self._service.database.writing(self._id, self._memory))


@contextmanager
def sandbox(new: NewProject, crowd: list[WorkerUpload], items: list[TaskUpload], rng: Random) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/sandbox.db")
        migrate(database)
        with closing(Service(database, lambda: 1.0, rng)) as service, ExitStack() as transaction:
            box = Sandbox(service, new, transaction)
            box.do(workers.upload, crowd)
            box.do(tasks.upload, items)
            yield box
