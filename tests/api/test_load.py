"""Spreading the work, capping it, and declining those who are outclassed."""

from collections import Counter
from random import Random

import pytest

UNEVEN = [{"id": "best", "quality": 0.9}, {"id": "good", "quality": 0.85}, {"id": "poor", "quality": 0.65}]


def first_choices(project, tasks, answer=True):
    chosen = Counter()
    for number in range(tasks):
        lease = project.lease(task=f"t{number}")
        chosen[lease["worker"]] += 1
        if answer:
            project.answer(lease, label="cat")
    return chosen


def test_declared_projects_take_the_best_and_learned_ones_spread_a_little(api):
    close = [{"id": "best", "quality": 0.9}, {"id": "close", "quality": 0.895}, {"id": "poor", "quality": 0.65}]
    assert first_choices(api.project(close, 40), 40) == {"best": 40}
    assert set(first_choices(api.project(close, 40, reliability="learned"), 40)) == {"best", "close"}


def test_full_spread_shares_the_work_and_says_so(api):
    project = api.project(UNEVEN, 90, spread=1)
    assert first_choices(project, 90)["poor"] >= 12
    [lease, *_] = project.get("/assignments", worker="poor", status="any")["items"]
    assert "spread the work" in lease["why"]["summary"]


def test_a_worker_who_lets_a_lease_expire_is_passed_over_for_a_while(api, clock):
    project = api.project(UNEVEN[:2], 30, spread=0.05, lease_seconds=10)
    project.lease(task="t29", worker="best")
    clock.advance(11)
    assert first_choices(project, 10) == {"good": 10}
    clock.advance(10)
    assert "best" in {project.lease(task=f"t{number}")["worker"] for number in range(10, 20)}


def test_open_leases_are_capped_for_all_and_for_one(api):
    project = api.project([UNEVEN[0], UNEVEN[1] | {"max_leases": 1}], 20, max_leases=3)
    held = project.leases(worker="best", limit=5)
    assert len(held) == 3
    assert project.no_work(worker="best") == "lease_cap"
    assert project.lease(task="t10")["worker"] == "good"
    assert project.no_work(task="t11") == "lease_cap"
    assert project.answer(held[0], label="cat", next=True)["next"]
    assert project.no_work(worker="best") == "lease_cap"


def test_a_push_looks_past_any_number_of_full_workers(api):
    crowd = [{"id": f"w{i}", "quality": 0.95 - i / 1000} for i in range(80)]
    project = api.project(crowd, 81, max_leases=1)
    assert list(first_choices(project, 80, answer=False)) == [worker["id"] for worker in crowd]
    assert project.no_work(task="t80") == "lease_cap"


def test_in_a_large_crowd_the_choice_is_still_the_exact_best(api):
    rng = Random(0)
    crowd = [{"id": f"w{i}", "quality": rng.uniform(0.4, 0.99), "cost": rng.randint(90, 110)} for i in range(2000)]
    tasks = [{"id": f"t{i}", "prior": {"a": rng.uniform(0.01, 0.9)}} for i in range(10)]
    project = api.project(crowd, tasks, labels=["a", "b", "c"])
    for task in tasks:
        chosen = project.lease(task=task["id"])
        project.delete(f"/assignments/{chosen['id']}")
        for start in range(0, 2000, 500):  # few enough to be scored one by one
            rivals = [chosen["worker"], *(worker["id"] for worker in crowd[start : start + 500])]
            again = project.lease(task=task["id"], candidates=rivals)
            assert again["worker"] == chosen["worker"]
            project.delete(f"/assignments/{again['id']}")


def test_a_days_answers_are_capped_with_open_leases_and_gold_until_midnight(api, clock):
    clock.advance(86_400 - clock.now % 86_400 + 3600)
    project = api.project(1, [{"id": f"t{i}"} for i in range(9)], max_daily_answers=2, lease_seconds=200_000)
    project.answer(project.lease(worker="w0"), skip=True)
    project.answer(project.lease(worker="w0"), label="cat")
    held = project.lease(worker="w0")
    project.post("/tasks", [{"id": "gold", "gold": "cat"}])
    assert project.no_work(worker="w0") == project.no_work(task="t8") == "daily_cap"
    assert project.leases(task="gold") == []
    project.answer(held, label="cat")
    clock.advance(22 * 3600)
    assert project.no_work(worker="w0") == "daily_cap"
    clock.advance(3600)
    assert len(project.leases(worker="w0", limit=5)) == 2


def with_good_workers_about(api, **settings):
    project = api.project([*UNEVEN, {"id": "cheap", "quality": 0.65, "cost": 0.1}], 200, max_answers=1, **settings)
    for _ in range(10):
        project.answer(project.lease(worker="best"), label="cat")
    return project


def test_a_worker_is_declined_only_if_clearly_worse_for_the_price(api):
    project = with_good_workers_about(api)
    assert project.no_work(worker="poor") == "not_worth_price"
    assert project.leases(worker="cheap")
    assert with_good_workers_about(api, spread=1).leases(worker="poor")


@pytest.mark.parametrize("sign", ["time passes", "nobody else asks", "they are paused"])
def test_once_the_better_workers_have_left_the_project_makes_do(api, clock, sign):
    project = with_good_workers_about(api)
    assert project.no_work(worker="poor") == "not_worth_price"
    if sign == "time passes":
        clock.advance(601)
    elif sign == "they are paused":
        project.patch("/workers/best", paused=True)
    else:
        assert any(project.leases(worker="poor") for _ in range(40))
    assert all(project.leases(worker="poor") for _ in range(5))


def test_a_poor_worker_gets_the_tasks_that_the_better_ones_have_seen(api):
    project = api.project(UNEVEN, 12)
    while leases := project.leases(worker="best"):
        project.answer(leases[0], label="cat")
    assert project.leases(worker="poor")


def test_a_second_voice_is_bought_before_a_groups_echo(api):
    models = [{"id": f"model-{i}", "quality": 0.9, "group": "one family"} for i in range(3)]
    project = api.project([*models, {"id": "person", "quality": 0.8}])
    project.answer(project.lease(task="t0"), label="cat")
    assert project.lease(task="t0")["worker"] == "person"


@pytest.mark.parametrize(("policy", "chosen"), [("ibag", "expert"), ("lookahead", "cheap"), ("chernoff", "expert")])
def test_the_projects_policy_chooses(api, policy, chosen):
    crowd = [{"id": "cheap", "quality": 0.8, "repeatable": True}, {"id": "expert", "quality": 0.99, "cost": 10}]
    project = api.project(crowd, [{"id": "t0", "prior": {"cat": 0.98}}], target_confidence=0.99, policy=policy)
    lease = project.lease(task="t0")
    assert lease["worker"] == chosen
    assert chosen in project.get(f"/assignments/{lease['id']}")["why"]["summary"]


def test_a_free_worker_at_their_cap_does_not_blur_the_choice_among_the_rest(api):
    crowd = [{"id": "free", "cost": 0, "max_leases": 1}, UNEVEN[0], UNEVEN[2] | {"cost": 50}]
    assert first_choices(api.project(crowd, 15, spread=1e-320), 15, answer=False) == {"free": 1, "best": 14}


def test_an_absent_worker_is_passed_over_however_cheap_unless_nobody_else_is_left(api, clock):
    project = api.project([{"id": "gone", "cost": 0}, UNEVEN[0]], 2, spread=0.05, lease_seconds=10)
    assert project.lease(task="t0")["worker"] == "gone"
    clock.advance(11)
    assert project.lease(task="t0")["worker"] == "best"
    assert project.lease(task="t1", candidates=["gone"])["worker"] == "gone"


def test_taking_skips_back_does_not_get_past_the_daily_cap(api):
    project = api.project(1, 4, max_daily_answers=2)
    worker, skipped = project.as_worker("w0"), []
    for _ in range(4):
        skipped.append(worker.lease())
        worker.answer(skipped[-1], skip=True)
    reasons = [worker.answer(lease, label="cat")["uncounted_reason"] for lease in skipped]
    assert reasons == [None, None, "daily_cap", "daily_cap"]
