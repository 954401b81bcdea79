"""Random campaigns, after each step of which the stored state must follow from the answers and assignments."""

from collections import Counter
from contextlib import closing, suppress
from random import Random

import numpy as np
import pytest
import sqlalchemy as sa

from crowdroute.db import tables
from crowdroute.db.records import Task
from crowdroute.errors import Conflict
from crowdroute.schemas.projects import ProjectChange
from crowdroute.schemas.quality import VoidRequest
from crowdroute.schemas.tasks import TaskChange
from crowdroute.schemas.workers import WorkerChange
from crowdroute.services import assignments, beliefs, offers, projects, tasks, voids, workers
from tests.support.direct import Direct, open_service

LABELS = ["a", "b", "c"]
CROWD = [
    {"id": "w0", "quality": 0.7, "cost": 0.01},
    {"id": "w1", "quality": 0.9, "cost": 0.05, "queues": ["q"]},
    {"id": "w2", "quality": 0.6, "cost": 0, "repeatable": True},
    {"id": "w3", "quality": 0.995, "cost": 0.02, "principal_set": ["a"], "repeatable": True, "queues": ["q"]},
]
TASKS = [f"t{i}" for i in range(24)]
SELECT = {name: sa.select(table) for name, table in tables.metadata.tables.items()} | {"tasks": Task.select()}


def step(project, rng, issued):
    worker, task, roll = rng.choice(CROWD)["id"], rng.choice(TASKS), rng.random()
    if roll < 0.4 or not issued:
        issued += project.lease(limit=rng.randint(1, 3), **rng.choice([{"worker": worker}, {"task": task}])).assignments
    elif roll < 0.8:
        lease = rng.choice(issued[-12:])
        reply = {"yes": rng.random() < 0.5} if lease.question.kind == "yes_no" else {"label": rng.choice(LABELS)}
        project.answer(assignment=lease.id, next=rng.random() < 0.1, **{"skip": True} if roll < 0.45 else reply)
    elif roll < 0.84:
        project.do(assignments.hand_back, rng.choice(issued[-12:]).id)
    elif roll < 0.88:
        project.service.clock.advance(rng.uniform(0, 10))
    elif roll < 0.95:
        change = rng.choice(
            [{"priority": rng.randint(0, 3)}, {"queue": rng.choice(["q", None])}, {"cancelled": roll < 0.9}]
        )
        project.do(tasks.change, task, TaskChange(**change))
    elif roll < 0.96:
        project.do(voids.void, VoidRequest(worker=worker))
    elif roll < 0.98:
        project.do(projects.change, ProjectChange(target_confidence=rng.choice([0.8, 0.99])))
    else:
        project.do(workers.change, worker, WorkerChange(quality=rng.uniform(0.55, 0.95)))


def check(project):
    tx, ledger, setup = project.tx, project.ledger, project.setup
    standing = [row for row in tx.all(SELECT["answers"]) if not row.superseded]
    counted = [row for row in standing if row.counted and not row.void]
    leases = [row for row in tx.all(SELECT["assignments"]) if row.status == "open"]
    stored = tx.records(Task, SELECT["tasks"])

    assert (
        ledger.spent
        == sum(row.price for row in standing if row.paid)
        == sum(row.earned for row in tx.all(SELECT["workers"]))
    )
    assert (ledger.reserved, ledger.leases) == (sum(row.price for row in leases), len(leases))
    assert ledger.answers == len(counted)
    assert ledger.spent + ledger.reserved <= ledger.budget
    assert all(row.expires_at > project.now for row in leases)
    assert all(getattr(ledger, status) == count for status, count in Counter(t.status for t in stored).items())
    pairs = Counter((row.task, row.worker) for row in standing + leases if not setup.workers[row.worker].repeatable)
    assert set(pairs.values()) <= {1}

    for task in stored:
        own = [row for row in counted if row.task == task.number]
        assert sorted(task.leased_to) == sorted(row.worker for row in leases if row.task == task.number)
        assert task.answers == len(own) <= setup.settings.max_answers - len(task.leased_to)
        assert task.replies == sum(row.task == task.number for row in standing)
        assert task.waiting == sum(row.task == task.number and bool(row.uncounted_reason) for row in standing)
        assert task.offer or task.holders or task.status != "open"
        evidence = setup.model.blank()
        for row in own:
            evidence = setup.model.absorb(evidence, setup.reply(row.worker, row.reply, row.principal_set))
        assert np.allclose(beliefs.belief_of(setup, task), setup.model.belief(evidence, None))

    for worker in setup.workers:  # the bookmarked search finds the first task that a full scan would
        seen = {row.task for row in standing if row.worker == worker.number and row.reply is None}
        seen |= {task for task, number in pairs if number == worker.number}
        offered = [t for t in stored if t.offer and t.queue in worker.queues and t.number not in seen]
        available = {task.number: task.place for task in offers.helped_by(project, worker, offered)}
        found = {task.number: task.place for task in offers.search(project, worker, 1)}
        assert found.keys() <= available.keys()
        assert min(found.values(), default=None) == min(available.values(), default=None)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_campaign_keeps_its_books(new_database, seed):
    rng, issued = Random(seed), []
    with closing(open_service(new_database())) as service:
        settings = {"labels": LABELS, "reliability": "declared", "budget": 1, "max_answers": 4, "lease_seconds": 8}
        project = Direct(service, "p", CROWD, [{"id": id} for id in TASKS], **settings)
        for _ in range(300):
            with suppress(Conflict):
                step(project, rng, issued)
            project.do(check)
        assert project.do(projects.read).spent > 0.3
