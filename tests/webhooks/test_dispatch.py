import re
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support.service import TOKEN, Process, environment, eventually
from tests.support.webhooks import deliver

CHEAP, DEAR = {"id": "cheap", "cost": 1, "quality": 0.97}, {"id": "dear", "cost": 50, "quality": 0.99}


def says(label):
    return lambda event: (200, {"label": label, "confidence": 0.7})


@pytest.fixture
def staff(receive):
    def staff(project, worker, reply=None, **settings):
        receiver = receive(reply or says("cat"))
        receiver.webhook = project.post("/webhooks", {"url": receiver.url, "worker": worker} | settings)
        return receiver

    return staff


def run(project):
    project.patch(dispatch=True)
    eventually(lambda: not project.get()["counts"]["open"])
    return Counter(row["worker"] for row in project.export("answers"))


def test_it_asks_only_when_told_to_and_shows_a_worker_only_their_own(api, staff):
    project = api.project([CHEAP, {"id": "person", "cost": 0.1}], [{"id": "t0", "data": {"n": 1}, "meta": "hidden"}])
    endpoint = staff(project, "cheap")
    time.sleep(0.7)
    assert endpoint.received == []
    assert run(project) == {"cheap": 1}
    [received] = endpoint.received
    assert received.is_signed_with(endpoint.webhook["secret"])
    assert (received.event["data"]["data"], received.event["data"]["question"]["labels"]) == ({"n": 1}, ["cat", "dog"])
    assert not re.search(r'"t0"|hidden|why', received.body.decode())
    assert (project.get("/answers")["items"][0]["source"], project.money()) == ("dispatch", (1, 0))
    project.post("/webhooks", {"url": endpoint.url, "worker": "cheap"}, expect=409)


@pytest.mark.parametrize(("cap", "concurrency"), [(None, 3), (3, 8)])
def test_a_busy_worker_is_waited_for_within_their_limit(api, staff, cap, concurrency):
    project, at_once, seen = api.project([CHEAP | {"max_leases": cap}, DEAR], 40), [], []

    def slowly(event):
        at_once.append(1)
        time.sleep(0.02)
        seen.append(len(at_once))
        at_once.pop()
        return 200, {"label": "cat"}

    staff(project, "cheap", slowly, concurrency=concurrency)
    staff(project, "dear")
    assert run(project) == {"cheap": 40}
    assert max(seen) == 3


def test_tasks_that_await_a_slow_expert_hold_up_no_others(api, staff):
    tasks = [{"id": f"t{n}", "data": {"hard": n % 2}, "priority": (n == 150 and 1) or 0} for n in range(200)]
    project, awake = api.project([CHEAP, DEAR], tasks), threading.Event()
    cheap = staff(project, "cheap", lambda e: (200, {"skip": True} if e["data"]["data"]["hard"] else {"label": "cat"}))
    staff(project, "dear", lambda event: awake.wait() and (200, {"label": "dog"}), concurrency=1)
    project.patch(dispatch=True)
    eventually(lambda: project.get()["counts"]["done"] == 100)
    assert project.get(f"/assignments/{cheap.events(1)[0]['data']['id']}")["task"] == "t150"
    awake.set()
    assert run(project) == {"cheap": 100, "dear": 100}


def test_it_stops_at_the_budget_and_at_a_pause(api, staff):
    project = api.project([CHEAP], 20, budget=7.5, dispatch=True)
    endpoint = staff(project, "cheap")
    eventually(lambda: project.money() == (7, 0))
    project.patch(budget=100, paused=True)
    time.sleep(0.7)
    assert len(endpoint.received) == 7
    project.patch(paused=False)
    assert run(project) == {"cheap": 20}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("hang", "no reply within"),
        (500, "The reply was 500"),
        ((200, {"label": "bird"}), "'bird' is not a label"),
        ((200, b"OK"), "not valid JSON"),
        ((200, {"answer": "cat"}), "reply 202"),
        ((200, b" " * 2**21), "at most 1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_worker_who_fails_loses_the_lease_to_another(api, staff, reply, cause):
    project = api.project([CHEAP, DEAR], 30)
    cheap = staff(project, "cheap", timeout_seconds=0.5, concurrency=2)
    cheap.reply = cheap.hang if reply == "hang" else lambda event: reply
    staff(project, "dear")
    assert run(project) == {"dear": 30}
    assert eventually(lambda: project.money() == (1500, 0))
    assert len(cheap.received) <= 4
    assert cause in project.get("/webhooks/1")["error"]
    assert {each["status"] for each in project.get("/assignments", status="any", worker="cheap")["items"]} == {
        "expired"
    }


def test_a_lone_worker_is_asked_again_once_they_are_back(api, clock, staff):
    project = api.project([CHEAP], 20, dispatch=True)
    endpoint = staff(project, "cheap", lambda event: 502, concurrency=4)
    eventually(lambda: project.get("/webhooks/1")["failures"] == 3 and project.money() == (0, 0))
    tries = len(endpoint.received)
    time.sleep(0.7)
    assert len(endpoint.received) == tries
    endpoint.reply = says("cat")
    clock.advance(5)
    assert run(project) == {"cheap": 20}


def test_a_rate_limit_is_waited_out(api, clock, staff):
    project = api.project([CHEAP, DEAR], 5)
    cheap = staff(project, "cheap", lambda event: (429, b"", {"Retry-After": "20"}), concurrency=2)
    staff(project, "dear")
    project.patch(dispatch=True)
    eventually(lambda: [each["reply_status"] for each in project.get("/deliveries")["items"]] == [429, 429])
    cheap.reply = says("cat")
    clock.advance(20)
    assert run(project) == {"cheap": 5}


def test_an_answer_may_come_later_by_inbox_or_never(api, clock, staff):
    project = api.project([CHEAP, DEAR], 2, lease_seconds=60)
    inbox, cheap = project.post("/inboxes"), staff(project, "cheap", lambda event: 202)
    staff(project, "dear")
    project.patch(dispatch=True)
    first, _ = cheap.events(2)
    assert deliver(api, inbox, {"assignment": first["data"]["id"], "label": "dog"}).json()["counted"]
    clock.advance(60)
    assert run(project) == {"cheap": 1, "dear": 1}


def test_a_worker_who_accepts_and_never_answers_is_passed_over(api, clock, staff):
    project = api.project([CHEAP, DEAR], 20, lease_seconds=60)
    cheap = staff(project, "cheap", lambda event: 202, concurrency=2)
    staff(project, "dear")
    project.patch(dispatch=True)
    cheap.events(2)
    clock.advance(60)
    eventually(lambda: project.get()["counts"]["done"] == 19)


def test_tasks_stop_waiting_for_a_worker_who_has_had_their_day(api, staff):
    second = {"id": "second", "cost": 2, "quality": 0.97, "max_daily_answers": 5}
    project = api.project([CHEAP, second, DEAR], 30, min_answers=2)
    staff(project, "cheap")
    staff(project, "second", lambda event: time.sleep(0.1) or (200, {"label": "cat"}), concurrency=1)
    staff(project, "dear")
    assert run(project) == {"cheap": 30, "second": 5, "dear": 25}


def test_gold_yes_no_workers_and_queues_work_as_in_any_push(api, staff):
    crowd = [CHEAP | {"queues": ["a"]}, {"id": "sensor", "quality": 0.97, "principal_set": ["cat"], "queues": ["b"]}]
    tasks = [{"id": f"t{n}", "queue": "ab"[n % 2]} for n in range(40)] + [{"id": "g", "gold": "cat"}]
    project = api.project(crowd, tasks, gold_rate=0.5)
    staff(project, "cheap")
    staff(project, "sensor", lambda event: (200, {"yes": True}))
    assert run(project) == {"cheap": 21, "sensor": 21}


@pytest.mark.only_on("postgres")
def test_a_kill_loses_no_answer_and_buys_none_twice(new_database, staff):
    settings = {"database_url": new_database(), "admin_token": TOKEN, "webhook_allow_hosts": "127.0.0.1"}
    with Process(**settings) as service:
        project = service.api.project([CHEAP], 300, dispatch=True)
        staff(project, "cheap", lambda event: time.sleep(0.02) or (200, {"label": "cat"}), timeout_seconds=2).events(50)
    with Process(**settings) as service:
        assert run(project.through(service.api)) == {"cheap": 300}
        assert project.through(service.api).money() == (300, 0)


def test_the_example_finishes_unattended_for_less_than_the_expert_alone(tmp_path):
    with Process(cwd=tmp_path, admin_token=TOKEN, webhook_allow_hosts="127.0.0.1") as service:
        example = Path(__file__).parents[2] / "examples/cascade.py"
        env = environment(token=TOKEN, url=service.url)
        output = subprocess.check_output([sys.executable, example], env=env, text=True, timeout=120)
    accuracy, cost, alone = map(float, re.findall(r"\d+\.\d+", output))
    assert accuracy >= 95
    assert cost < 0.8 * alone
