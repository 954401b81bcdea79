"""The services without HTTP, for tests that must choose the order of events or take thousands of steps."""

import asyncio
from random import Random

from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate
from crowdroute.schemas.answers import Submission
from crowdroute.schemas.assignments import LeaseRequest
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import answers
from crowdroute.services.campaigns import projects, tasks
from crowdroute.services.leasing import routing
from crowdroute.services.people import workers
from crowdroute.services.refitting import refits
from crowdroute.services.refitting.snapshots import fit_snapshot
from crowdroute.services.service import Service
from tests.support.service import Clock


def open_service(url):
    database = Database(url)
    migrate(database)
    return Service(database, Clock(), Random(0))


class Direct:
    def __init__(self, service, id, crowd, items, **settings):
        self.service, self.id, self.memory = service, id, {}
        with service.database.writing(id) as tx:
            projects.create(service, tx, NewProject(**{"id": id, "labels": ["cat", "dog"]} | settings))
        self.do(workers.upload, [WorkerUpload(**worker) for worker in crowd])
        self.do(tasks.upload, [TaskUpload(**item) for item in items])

    def do(self, use_case, *arguments):
        with self.service.database.writing(self.id, self.memory) as tx:
            return self.service.apply(tx, self.id, lambda project: use_case(project, *arguments))

    def lease(self, **request):
        return self.do(routing.lease, LeaseRequest(**request))

    def answer(self, **fields):
        return self.do(answers.submit, Submission(**fields))

    def snapshot(self):
        return fit_snapshot(self.service.database, self.id)

    def publish(self, refit):
        asyncio.run(refits.publish(self.service, self.id, refit, self.service.clock()))
