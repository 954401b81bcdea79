import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from crowdroute.services.inbound import quarantine
from tests.support.service import in_thread
from tests.support.webhooks import deliver

CAT = {"task": "t0", "worker": "w0", "label": "cat"}
DOG = CAT | {"label": "dog"}


def standing(project):
    return [(row["task"], row["worker"], row["label"]) for row in project.export("answers")]


def reasons(project):
    return [each["reason"] for each in project.get("/quarantine")["items"]]


@pytest.mark.parametrize("repeatable", [False, True])
def test_a_delivery_counts_once_under_any_id(api, clock, repeatable):
    project = api.project([{"id": "w0", "repeatable": repeatable}])
    inbox = project.post("/inboxes", {"format": "standard"})
    assert inbox["url"] == f"{api.url}/v1/inboxes/{inbox['id']}"
    outcomes = [deliver(api, inbox, CAT, id).json()["outcome"] for id in "aab"]
    clock.advance(60 * 86_400)
    outcomes.append(deliver(api, inbox, CAT, "a", timestamp="2027-02-01T00:00:00Z").json()["outcome"])
    assert outcomes == ["recorded", "repeated", "repeated", "repeated"]
    assert [row["source"] for row in project.get("/answers")["items"]] == ["inbox"]
    assert project.money() == (1, 0)


def test_a_pools_like_answers_are_told_apart_by_their_time_or_key(api):
    project = api.project([{"id": "w0", "repeatable": True}], target_confidence=0.999999)
    inbox = project.post("/inboxes")
    for id in ("first try", "second try"):
        deliver(api, inbox, CAT, f"a {id}", timestamp="2027-01-01T10:00:00Z")
        deliver(api, inbox, CAT, f"b {id}", timestamp="2027-01-01T10:00:01Z")
        deliver(api, inbox, CAT | {"idempotency_key": "c"}, f"c {id}", timestamp=len(id))
    assert project.task()["answers"] == 3


def test_a_retry_does_not_undo_a_correction(api):
    project = api.project()
    inbox = project.post("/inboxes")
    sent = [(CAT, "a"), (DOG, "b"), (CAT, "a"), (CAT, "a again")]
    assert [deliver(api, inbox, *each).json()["outcome"] for each in sent][1:] == ["corrected", "repeated", "repeated"]
    assert standing(project) == [("t0", "w0", "dog")]


def test_the_latest_word_stands_though_it_only_repeats_the_first(api):
    project = api.project()
    inbox = project.post("/inboxes")
    for data, second in ((CAT, 1), (CAT, 3), (DOG, 2)):
        deliver(api, inbox, data, str(second), timestamp=1_700_000_000 + second)
    assert "timestamp" in deliver(api, inbox, DOG, "a", timestamp="Wed, 01 Jan 2020 10:00:00 GMT").json()["reason"]
    assert standing(project) == [("t0", "w0", "cat")]


def test_a_correction_made_in_time_is_taken_however_late_it_comes(api, clock):
    project = api.project()
    inbox = project.post("/inboxes")
    deliver(api, inbox, CAT, "a", timestamp="2027-01-01T10:00:00Z")
    clock.advance(86_400)
    assert deliver(api, inbox, DOG, "b", timestamp="2027-01-01T11:00:30+01:00").json()["outcome"] == "corrected"
    assert "time to correct" in deliver(api, inbox, CAT, "c", timestamp="2027-01-01T12:00:00Z").json()["reason"]
    assert standing(project) == [("t0", "w0", "dog")]


def test_any_order_and_any_repeats_come_to_the_same_answers(api):
    rng = random.Random(1)
    project = api.project(4, 6, target_confidence=0.999999)
    inbox, last, sent = project.post("/inboxes"), {}, []
    for second in range(70):
        pair = f"t{rng.randrange(6)}", f"w{rng.randrange(4)}"
        last[pair] = rng.choice(["cat", "dog"])
        data = {"task": pair[0], "worker": pair[1], "label": last[pair]}
        sent += [(data, f"{second} {rng.randrange(2)}", 1_700_000_000 + second) for _ in range(3)]
    rng.shuffle(sent)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda each: deliver(api, inbox, *each[:2], timestamp=each[2]), sent))
    assert {reply.status_code for reply in replies} == {200}
    assert sorted(standing(project)) == sorted((*pair, label) for pair, label in last.items())
    assert project.money() == (len(last), 0)


def test_a_forged_or_stale_delivery_stores_nothing(api):
    project = api.project()
    inbox = project.post("/inboxes", {"register_workers": True})
    assert deliver(api, inbox, CAT, secret="whsec_Zm9yZ2Vk").status_code == 401
    assert deliver(api, inbox, CAT | {"task": "unknown"}, age=600).status_code == 401
    assert deliver(api, inbox, CAT, age=-600).status_code == 401
    assert api.http.post(inbox["url"], json=CAT).status_code == 401
    assert deliver(api, inbox, b" " * (2**20 + 1)).status_code == 413
    assert inbox["secret"] not in str(project.get("/inboxes"))
    project.delete(f"/inboxes/{inbox['id']}")
    assert deliver(api, inbox, CAT).status_code == 404
    assert project.get("/answers")["items"] == reasons(project) == []


def test_a_rotation_holds_on_every_replica(api, database_url, clock):
    project = api.project()
    old = project.post("/inboxes")
    with in_thread(database_url, clock) as replica:

        def statuses(*inboxes):
            return [deliver(replica, inbox, CAT).status_code for inbox in inboxes]

        assert statuses(old) == [200]
        new = project.post(f"/inboxes/{old['id']}/rotate", {"grace_seconds": 60})
        assert statuses(old, new) == [200, 200]
        clock.advance(60)
        assert statuses(old, new) == [401, 200]
        newest = project.post(f"/inboxes/{old['id']}/rotate", {"grace_seconds": 0})
        assert statuses(new, newest) == [401, 200]


def test_what_cannot_be_applied_waits_until_its_cause_is_fixed(api):
    project = api.project()
    inbox = project.post("/inboxes")
    wrong = [CAT | {"task": "t9"}, CAT | {"worker": "w9"}, CAT | {"label": "Cat"}, CAT | {"lable": 1}, b"\xff{"]
    replies = [deliver(api, inbox, data, f"{at} {again}") for again in range(2) for at, data in enumerate(wrong)]
    assert {(reply.status_code, reply.json()["outcome"]) for reply in replies} == {(202, "quarantined")}
    causes = ["no task 't9'", "no worker 'w9'", "'Cat' is not a label", "data.lable", "not valid JSON"]
    assert all(cause in reason for cause, reason in zip(causes, reasons(project), strict=True))
    assert (project.get()["counts"]["quarantined"], project.money()) == (5, (0, 0))

    project.post("/tasks", [{"id": "t9"}])
    project.post("/workers", [{"id": "w9"}])
    assert project.post("/quarantine/replay") == {"applied": 2, "remaining": 3}
    misspelt, *junk = (each["id"] for each in project.get("/quarantine")["items"])
    project.post(f"/quarantine/{misspelt}/replay", expect=422)
    assert project.post(f"/quarantine/{misspelt}/replay", {"label": "cat"})["counted"]
    for id in junk:
        project.delete(f"/quarantine/{id}")
    project.post(f"/quarantine/{misspelt}/replay", expect=404)
    assert [deliver(api, inbox, wrong[at], f"{at} 0").json()["outcome"] for at in (0, 2)] == ["repeated"] * 2
    assert standing(project) == [("t9", "w0", "cat"), ("t0", "w9", "cat"), ("t0", "w0", "cat")]
    assert project.get()["counts"]["quarantined"] == 0


def test_a_senders_own_retry_clears_the_quarantine_and_an_old_replay_corrects_nothing(api, clock):
    project = api.project(tasks=0)
    inbox = project.post("/inboxes")
    deliver(api, inbox, CAT, "a")
    deliver(api, inbox, CAT | {"worker": "w1"}, "b")
    project.post("/tasks", [{"id": "t0"}])
    clock.advance(1)
    deliver(api, inbox, DOG, "c")
    deliver(api, inbox, CAT | {"worker": "w1"}, "b")
    assert project.post("/quarantine/replay") == {"applied": 1, "remaining": 0}
    assert standing(project) == [("t0", "w0", "dog"), ("t0", "w1", "cat")]


def test_a_long_quarantine_is_replayed_whole_and_a_full_one_asks_for_a_retry(api, monkeypatch):
    monkeypatch.setattr(quarantine, "MOST", 60)
    project = api.project(tasks=0)
    inbox = project.post("/inboxes")
    statuses = [deliver(api, inbox, CAT | {"task": f"t{n}"}, str(n)).status_code for n in range(61)]
    assert statuses == [202] * 60 + [503]
    project.post("/tasks", [{"id": f"t{n}"} for n in range(1, 60)])
    assert project.post("/quarantine/replay") == {"applied": 59, "remaining": 1}


def test_an_inbox_may_register_workers(api):
    project = api.project(0)
    inbox = project.post("/inboxes", {"register_workers": True, "worker_cost": 0.25})
    assert deliver(api, inbox, CAT).json()["paid"] == 0.25
    assert project.get("/workers/w0")["cost"] == 0.25


def test_an_erasure_reaches_the_quarantine(api):
    project = api.project()
    inbox = project.post("/inboxes")
    for at, data in enumerate([CAT | {"task": "t9"}, DOG | {"worker": "w9"}, CAT | {"task": "t9", "worker": "w1"}]):
        deliver(api, inbox, data, str(at))
    project.post("/erasures", {"workers": ["w0"], "tasks": ["t0"]})
    assert [each["worker"] for each in project.get("/quarantine")["items"]] == ["w1"]
    assert project.get()["counts"]["quarantined"] == 1
