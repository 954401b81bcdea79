"""Leases, and the money that they hold."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.service import fields_at_fault


def at_once(count, action):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, range(count)))


def test_fifty_requests_for_one_slot_give_one_lease(api, replica):
    project = api.project(workers=50, max_answers=1)
    doors = [project, project.through(replica)]
    granted = at_once(50, lambda i: doors[i % 2].leases(**{"worker": f"w{i}"} if i % 4 < 2 else {"task": "t0"}))
    assert sum(map(len, granted)) == 1
    assert project.money() == (0, 1)


def test_two_replicas_spend_the_budget_to_the_cent_and_no_further(api, replica):
    project = api.project([{"id": f"w{i}", "cost": 0.03} for i in range(16)], tasks=100, budget=1)
    doors = [project, project.through(replica)]

    def work(i):
        while leases := doors[i % 2].leases(worker=f"w{i}"):
            doors[(i + 1) % 2].answer(leases[0], label="cat")

    at_once(16, work)
    assert project.money() == (0.99, 0)
    assert len(project.export("answers")) == 33
    assert sum(row["earned"] for row in project.get("/earnings")["items"]) == pytest.approx(0.99)
    assert project.no_work(worker="w0") == "budget_spent"


def test_a_replica_sees_a_change_at_once(api, replica):
    project = api.project(tasks=2)
    other = project.through(replica)
    assert other.lease(worker="w0")["price"] == 1
    project.patch("/workers/w0", cost=2)
    assert other.lease(worker="w0")["price"] == 2


def test_the_price_is_the_one_of_the_lease(api):
    project = api.project()
    assignment = project.lease(worker="w0")
    project.patch("/workers/w0", cost=5)
    assert project.answer(assignment, label="cat")["paid"] == 1
    assert project.money() == (1, 0)


def test_push_passes_over_a_worker_whom_the_budget_cannot_pay(api):
    crowd = [{"id": "best", "quality": 0.99, "cost": 2}, {"id": "cheap", "quality": 0.55}]
    assert api.project(crowd, budget=1.5).lease(task="t0")["worker"] == "cheap"


def test_a_budget_cannot_fall_below_what_is_promised(api):
    project = api.project(tasks=5, budget=2)
    assert len(project.leases(worker="w0", limit=5)) == 2
    assert project.no_work(worker="w1") == project.no_work(task="t4") == "budget_reserved"
    assert fields_at_fault(project.patch(expect=409, budget=1.99)) == ["budget"]
    assert project.patch(budget=None)["budget"] is None
    assert project.leases(worker="w1")


def test_an_expired_lease_is_free_for_the_very_next_request(api, clock):
    project = api.project(max_answers=1, budget=1, lease_seconds=1)
    project.lease(worker="w0")
    clock.advance(1)
    second = project.lease(worker="w1")
    clock.advance(1)
    assert project.money() == (0, 0)
    assert project.get(f"/assignments/{second['id']}")["status"] == "expired"


def test_a_lease_can_be_listed_extended_and_handed_back(api, clock):
    project = api.project(lease_seconds=10)
    assignment = project.lease(worker="w0")
    path = f"/assignments/{assignment['id']}"
    clock.advance(9)
    assert project.post(f"{path}/extend")["expires_at"] > assignment["expires_at"]
    clock.advance(9)
    assert [lease["id"] for lease in project.get("/assignments", worker="w0")["items"]] == [assignment["id"]]

    assert project.delete(path)["status"] == project.delete(path)["status"] == "returned"
    assert project.money() == (0, 0)
    assert project.get("/assignments")["items"] == []
    assert len(project.get("/assignments", status="any", task="t0")["items"]) == 1
    project.post(f"{path}/extend", expect=409)
    assert project.lease(worker="w0")["task"] == "t0"


def test_a_lease_request_repeated_under_its_key_reserves_once(api, replica):
    project = api.project(tasks=20)
    doors = [project, project.through(replica)]
    replies = at_once(10, lambda i: doors[i % 2].leases(key="k", worker="w0", limit=2))
    assert all(reply == replies[0] for reply in replies)
    assert project.money() == (0, 2)
    project.post("/assignments", {"worker": "w1"}, headers={"Idempotency-Key": "k"}, expect=422)


def test_cancelling_frees_the_money_and_still_pays_work_under_way(api, clock):
    project = api.project(lease_seconds=10)
    prompt, tardy = project.leases(task="t0", limit=2)
    assert project.patch("/tasks/t0", cancelled=True)["status"] == "cancelled"
    assert project.money() == (0, 0)
    assert project.no_work(task="t0") == "finished"

    assert project.answer(prompt, label="cat")["paid"] == 1
    clock.advance(10)
    assert project.answer(tardy, label="cat")["uncounted_reason"] == "cancelled"
    assert project.task()["status"] == "cancelled"
    assert project.patch("/tasks/t0", cancelled=False)["status"] == "open"


def test_an_assignment_of_another_project_matches_nothing(api):
    one, other = api.project(), api.project()
    other.lease(worker="w0")
    other.answer(one.lease(worker="w0"), 404, label="cat")
