"""Any order of events leaves counts, money and beliefs that follow from the answers, and within their caps."""

import asyncio
import uuid
from collections import Counter
from contextlib import closing, suppress
from random import Random

import sqlalchemy as sa
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from crowdroute.db import tables
from crowdroute.db.records import Task
from crowdroute.db.sql import spanned
from crowdroute.errors import CrowdrouteError
from crowdroute.schemas.files import PayoutRequest
from crowdroute.schemas.projects import LabelChange, ProjectChange
from crowdroute.schemas.public_links import Joining, Terms
from crowdroute.schemas.quality import VoidRequest
from crowdroute.schemas.tasks import Reopening, TaskChange
from crowdroute.schemas.workers import WorkerChange
from crowdroute.services.campaigns import projects, relabelling, reopening, tasks
from crowdroute.services.leasing import assignments, offers
from crowdroute.services.operating import reconciling
from crowdroute.services.people import payouts, public_links, workers
from crowdroute.services.quality import voids
from crowdroute.services.service import Service
from tests.support.direct import Direct, open_service
from tests.support.service import Clock

CROWD = [
    {"id": "w0", "quality": 0.7, "cost": 0.01},
    {"id": "w1", "quality": 0.9, "cost": 0.05, "queues": ["q"]},
    {"id": "pool", "quality": 0.6, "cost": 0, "repeatable": True},
    {"id": "sensor", "quality": 0.995, "cost": 0.02, "principal_set": ["a"], "repeatable": True, "queues": ["q"]},
    {"id": "expert", "cost": 0.1, "last_resort": True},
]
TASKS, MOST_ANSWERS = [f"t{i}" for i in range(6)], 4
LABELS = st.sampled_from("abcd")
WORKERS = st.sampled_from([*(worker["id"] for worker in CROWD), "p0", "p1"])
RECENT = st.integers(1, 6)

_TASKS = Task.select().where(spanned(tables.tasks))
_ANSWERS, _LEASES = (sa.select(table).where(spanned(table)) for table in (tables.answers, tables.assignments))


class Campaign(RuleBasedStateMachine):
    """A step may be refused. What it is then held to is that it changed nothing."""

    def __init__(self, database):
        super().__init__()
        self.service, self.leases, self.paid, self.spent = Service(database, Clock(), Random(0)), [], 0, 0

    def teardown(self):
        self.service.close()

    def attempt(self, use_case, *arguments):
        with suppress(CrowdrouteError):
            return self.project.do(use_case, *arguments)

    @initialize(reliability=st.sampled_from(["declared", "learned"]), budget=st.sampled_from([0.3, 5]))
    def begin(self, reliability, budget):
        items = [*({"id": id} for id in TASKS), {"id": "gold", "gold": "a"}]
        limits = {"budget": budget, "max_answers": MOST_ANSWERS, "lease_seconds": 8}
        id = uuid.uuid4().hex
        self.project = Direct(self.service, id, CROWD, items, labels=list("abc"), reliability=reliability, **limits)
        self.project.do(public_links.create, Terms(places=2, tasks=3, cost=0.03, consent="Yes.", idle_seconds=15), "")
        nonce = self.project.do(public_links.numbered, 1).nonce
        for id in ("p0", "p1"):
            self.project.do(public_links.join, nonce, Joining(participant=id, secret="s" * 24, consent=True))
        for worker in ("w0", "pool", "p0"):
            self.pull(worker, 2)

    @rule(worker=WORKERS, limit=st.integers(1, 3))
    def pull(self, worker, limit):
        self.leases += self.project.lease(worker=worker, limit=limit).assignments

    @rule(task=st.sampled_from(TASKS))
    def push(self, task):
        self.leases += self.project.lease(task=task).assignments

    @rule(replies=st.lists(st.tuples(RECENT, st.none() | LABELS | LABELS, st.booleans()), min_size=1, max_size=4))
    def answer(self, replies):
        for back, label, next in replies:
            lease = self.leases[-min(back, len(self.leases))]
            said = {"yes": label == "a"} if lease.question.kind == "yes_no" else {"label": label}
            with suppress(CrowdrouteError):
                receipt = self.project.answer(assignment=lease.id, next=next, **said if label else {"skip": True})
                self.paid += receipt.paid * (receipt.outcome == "recorded")
                self.leases += filter(None, [receipt.next])

    @rule(back=RECENT)
    def hand_back(self, back):
        self.attempt(assignments.hand_back, self.leases[-min(back, len(self.leases))].id)

    @rule(seconds=st.sampled_from([3, 9, 400]))
    def wait(self, seconds):
        self.service.clock.advance(seconds)

    @rule(worker=WORKERS, undo=st.booleans())
    def void(self, worker, undo):
        self.attempt(voids.undo, 1) if undo else self.attempt(voids.void, VoidRequest(worker=worker))

    @rule(
        task=st.sampled_from(TASKS),
        change=st.sampled_from([{"priority": 2}, {"queue": "q"}, {"cancelled": True}, {"cancelled": False}]),
    )
    def edit(self, task, change):
        self.attempt(tasks.change, task, TaskChange(**change))

    @rule(change=st.sampled_from([{"target_confidence": 0.8}, {"target_confidence": 0.99}, {"budget": 0.5}]))
    def reconfigure(self, change):
        self.attempt(projects.change, ProjectChange(**change))

    @rule(worker=WORKERS, change=st.sampled_from([{"quality": 0.8}, {"cost": 0.07}, {"suspended": True}]))
    def change_worker(self, worker, change):
        self.attempt(workers.change, worker, WorkerChange(**change))

    @rule(label=LABELS, retired=st.booleans())
    def relabel(self, label, retired):
        self.attempt(relabelling.change, [LabelChange(name=label, retired=retired)])

    @rule(same_workers=st.booleans(), status=st.sampled_from([None, "open"]))
    def reopen(self, **request):
        asyncio.run(reopening.reopen(self.service, self.project.id, Reopening(**request)))

    @precondition(lambda self: self.paid)
    @rule()
    def refit_and_pay(self):
        self.project.publish(self.project.snapshot())
        self.project.do(payouts.make, PayoutRequest(decimals=2))

    @invariant()
    def the_books_hold(self):
        self.project.do(self.check)

    def check(self, project):
        tx, ledger, span = project.tx, project.ledger, project.ledger.span()
        assert list(reconciling.differences(project)) == []
        assert max(self.spent, round(self.paid * 1e6)) <= ledger.spent <= ledger.budget - ledger.reserved
        self.spent, stored = ledger.spent, tx.records(Task, _TASKS, **span)
        assert all(task.answers + len(task.leased_to) <= MOST_ANSWERS for task in stored if task.truth is None)
        standing = [row for row in tx.all(_ANSWERS, **span) if not (row.superseded or row.released)]
        leases = [row for row in tx.all(_LEASES, **span) if row.status == "open"]
        assert all(row.expires_at > project.now for row in leases)
        pairs = Counter((row.task, row.worker) for row in standing + leases if not project.setup.repeatable[row.worker])
        assert set(pairs.values()) <= {1}

        for worker in project.setup.workers:  # the bookmarked search finds the first task that a full scan would
            if not worker.suspended:
                seen = {row.task for row in standing if row.worker == worker.number and row.reply is None}
                seen |= {task for task, number in pairs if number == worker.number}
                offered = [t for t in stored if t.offer and t.queue in worker.queues and t.number not in seen]
                available = {task.number: task.place for task in offers.helped_by(project, worker, offered)}
                found = {task.number: task.place for task in offers.search(project, worker, 1)}
                assert found.keys() <= available.keys()
                assert min(found.values(), default=None) == min(available.values(), default=None)


def test_a_campaign_keeps_its_books(new_database):
    quick = settings(
        max_examples=15,
        stateful_step_count=40,
        suppress_health_check=list(HealthCheck),
    )
    with closing(open_service(new_database())) as service:
        run_state_machine_as_test(lambda: Campaign(service.database), settings=quick)
