import time
from collections import Counter

import pytest

from tests.support.service import TOKEN, Process, eventually, fields_at_fault, in_thread


def log(project, **query):
    return project.get("/deliveries", **query)["items"]


def tried(project, attempts):
    """The newest delivery, once that try has ended."""

    def newest():
        delivery = log(project)[0]
        failures = project.get(f"/webhooks/{delivery['webhook']}")["failures"]
        return (delivery["status"] == "delivered" or failures >= attempts) and log(project)[0]

    return eventually(newest)


def finish(project, task="t0"):
    project.post("/rulings", [{"task": task, "label": "cat"}])


def subscribe(project, receiver, *events, **settings):
    return project.post("/webhooks", {"url": receiver.url, "events": list(events) or None} | settings)


def test_a_campaign_is_told_in_signed_events(api, receive):
    receiver = receive()
    project = api.project(3, [{"id": "t0", "data": {"text": "é"}}], target_confidence=0.9, max_answers=2, budget=2.2)
    secret = subscribe(project, receiver)["secret"]
    lease = project.lease(task="t0", worker="w0")
    project.answer(lease, label="cat")
    project.say("t0", w1="cat")
    project.answer(task="t0", worker="w1", label="dog")
    project.patch(max_answers=5)
    project.patch("/workers/w2", suspended=True)

    events = receiver.events(10)
    assert [event["type"] for event in events] == [
        *("assignment.created", "task.done", "budget.low", "budget.spent", "project.finished"),
        *("task.review", "task.reopened", "worker.suspended", "task.review", "project.finished"),
    ]
    assert events[0]["data"] == lease
    assert {"id": "t0", "status": "done", "label": "cat", "answers": 2}.items() <= events[1]["data"].items()
    assert {"spent": 2, "budget": 2.2, "done": 1}.items() <= events[2]["data"].items()
    assert events[5]["data"]["reason"] == "answer_cap"
    assert events[7]["data"] == {"worker": "w2", "suspension": "by_admin"}
    assert {event["project"] for event in events} == {project.id}
    assert all(each.is_signed_with(secret) for each in receiver.received)
    assert secret not in str(project.get("/webhooks"))


def test_what_is_refused_sends_nothing(api, receive):
    project = api.project()
    subscribe(project, receive())
    project.post("/rulings", [{"task": "t0", "label": "cat"}, {"task": "t9", "label": "cat"}], expect=404)
    project.load("rulings", "task,label\nt0,cat", dry_run=True)
    assert log(project) == []


def test_a_failure_is_retried_with_backoff_under_one_id_then_given_up_and_replayed(api, clock, receive, monkeypatch):
    monkeypatch.setattr("crowdroute.services.outbound.returns.TRIES", 3)
    project, receiver = api.project(), receive(lambda event: 500)
    webhook = subscribe(project, receiver, "task.done")
    finish(project)
    for attempts, (too_soon, enough) in enumerate([(3, 2), (11, 4)], 1):
        assert tried(project, attempts)["error"] == "The reply was 500."
        clock.advance(too_soon)
        time.sleep(0.6)
        assert len(receiver.received) == attempts
        clock.advance(enough)
    assert (tried(project, 3)["status"], log(project)[0]["due_at"]) == ("failed", None)

    receiver.reply = lambda event: 204
    assert project.post(f"/webhooks/{webhook['id']}/replay") == {"deliveries": 1}
    [delivery] = eventually(lambda: log(project, status="delivered"))
    project.post(f"/deliveries/{delivery['id']}/replay")
    receiver.events(5)
    detail = project.get(f"/deliveries/{delivery['id']}")
    assert {(each.id, each.body) for each in receiver.received} == {(detail["message_id"], receiver.received[0].body)}
    assert detail["body"]["data"] == receiver.received[0].event["data"]
    assert project.get(f"/webhooks/{webhook['id']}")["failures"] == 0


def test_retry_after_is_obeyed_and_gone_pauses(api, clock, receive):
    project, receiver = api.project(), receive(lambda event: (429, b"", {"Retry-After": "100"}))
    path = f"/webhooks/{subscribe(project, receiver, 'task.done')['id']}"
    finish(project)
    tried(project, 1)
    clock.advance(99)
    time.sleep(0.6)
    assert len(receiver.received) == 1
    receiver.reply = lambda event: 410
    clock.advance(1)
    eventually(lambda: project.get(path)["paused"])
    receiver.reply = lambda event: 200
    clock.advance(100)
    project.patch(path, paused=False)
    eventually(lambda: log(project, status="delivered"))


def test_a_slow_receiver_holds_up_nothing_else(api, receive):
    project, slow, quick = api.project(tasks=40), receive(), receive()
    slow.reply = slow.hang
    subscribe(project, slow, "task.done", concurrency=3)
    subscribe(project, quick, "task.done")
    for n in range(40):
        project.say(f"t{n}", w0="cat", w1="cat", w2="cat")
    assert len(quick.events(40)) == 40
    assert len(slow.received) == 3
    assert len(log(project, status="pending", webhook=1)) == 40


def test_two_replicas_share_the_sending(api, database_url, clock, receive):
    project, receiver = api.project(tasks=300), receive()
    subscribe(project, receiver, "task.done")
    with in_thread(database_url, clock, webhook_allow_hosts="127.0.0.1"):
        project.post("/rulings", [{"task": f"t{n}", "label": "cat"} for n in range(300)])
        eventually(lambda: not log(project, status="pending"))
    assert Counter(event["data"]["id"] for event in receiver.events(300)) == {f"t{n}": 1 for n in range(300)}
    first = project.get("/deliveries", limit=200)
    ids = [each["id"] for each in first["items"] + log(project, limit=200, cursor=first["next_cursor"])]
    assert ids == list(range(300, 0, -1))


def test_an_event_outlives_a_kill_in_the_middle_of_its_delivery(new_database, receive):
    settings = {"database_url": new_database(), "admin_token": TOKEN, "webhook_allow_hosts": "127.0.0.1"}
    receiver = receive()
    receiver.reply = receiver.hang
    with Process(**settings) as service:
        project = service.api.project()
        subscribe(project, receiver, "task.done", timeout_seconds=1)
        finish(project)
        receiver.events(1)
    receiver.reply = lambda event: 200
    with Process(**settings) as service:
        eventually(lambda: log(project.through(service.api), status="delivered"))
    assert receiver.received[0].id == receiver.received[-1].id


def test_a_ping_says_how_it_went(api, receive):
    project, receiver, elsewhere = api.project(), receive(), receive()
    path = f"/webhooks/{subscribe(project, receiver, timeout_seconds=0.3)['id']}"
    assert project.post(f"{path}/ping")["status"] == "delivered"
    assert receiver.received[0].event["type"] == "ping"
    receiver.reply = lambda event: (307, b"", {"Location": elsewhere.url})
    assert "Redirects are not followed" in project.post(f"{path}/ping")["error"]
    receiver.reply = receiver.hang
    assert project.post(f"{path}/ping")["error"] == "There was no reply within 0.3 seconds."
    assert [each["status"] for each in log(project)] == ["failed", "failed", "delivered"]
    assert elsewhere.received == []


def test_both_secrets_sign_during_a_rotation(api, clock, receive):
    project, receiver = api.project(), receive()
    old = subscribe(project, receiver)
    new = project.post(f"/webhooks/{old['id']}/rotate")
    for _ in range(2):
        project.post(f"/webhooks/{old['id']}/ping")
        clock.advance(86_400)
    signed = [[each.is_signed_with(webhook["secret"]) for webhook in (old, new)] for each in receiver.received]
    assert signed == [[True, True], [False, True]]


def test_the_log_is_pruned(api, database_url, clock, receive):
    project = api.project()
    for status in (200, 500):
        webhook = subscribe(project, receive(lambda event, status=status: status))
        project.post(f"/webhooks/{webhook['id']}/ping")
    for days, left in ((8, ["failed"]), (23, [])):
        clock.advance(days * 86_400)
        with in_thread(database_url, clock):  # a service prunes as it starts
            eventually(lambda left=left: [each["status"] for each in log(project)] == left)


def test_the_log_keeps_nothing_that_was_erased_and_a_deleted_webhook_gets_no_more(api, receive):
    project = api.project([{"id": "Zed"}], [{"id": "t0", "data": {"text": "a secret"}}])
    webhook = subscribe(project, receive(), paused=True)
    project.lease(task="t0")
    project.patch("/workers/Zed", suspended=True)
    project.post("/erasures", {"workers": ["Zed"], "tasks": ["t0"]})
    bodies = str([project.get(f"/deliveries/{each['id']}") for each in log(project)])
    assert "erased-" in bodies
    assert "Zed" not in bodies
    assert "a secret" not in bodies
    project.delete(f"/webhooks/{webhook['id']}")
    assert {each["error"] for each in log(project)} == {"The webhook was deleted."}
    assert project.get("/webhooks")["items"] == []


@pytest.mark.parametrize(
    ("fields", "at_fault"),
    [
        ({"url": "ftp://127.0.0.1/"}, "url"),
        ({"url": "http://me:word@127.0.0.1/"}, "url"),
        ({"events": ["task.finished"]}, "events[0]"),
        ({"worker": "w0", "events": ["task.done"]}, "events"),
    ],
)
def test_a_wrong_webhook_is_refused(api, receive, fields, at_fault):
    assert fields_at_fault(api.project().post("/webhooks", {"url": receive().url} | fields, expect=422)) == [at_fault]
