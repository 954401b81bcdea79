"""Golden tasks."""

import json
from random import Random

LABELS = ["cat", "dog", "fox", "owl"]


def with_gold(api, workers=3, gold=60, real=400, **settings):
    """Each task's data holds its true label."""
    tasks = [{"id": f"t{i}", "data": LABELS[i % 4]} for i in range(real)]
    tasks += [{"id": f"g{i}", "data": LABELS[i % 4], "gold": LABELS[i % 4]} for i in range(gold)]
    return api.project(workers, tasks, labels=LABELS, **settings)


def work(project, worker, reply, count):
    """Returns the tasks answered."""
    tasks = []
    while len(tasks) < count and (leases := project.leases(worker=worker, limit=min(10, count - len(tasks)))):
        for lease in leases:
            project.answer(lease, label=reply(lease["data"]))
            tasks.append(lease["task"])
    return tasks


def test_gold_is_slipped_in_more_often_for_a_newcomer_and_is_paid(api):
    project = with_gold(api, gold=200, real=1000, gold_rate=0.1)

    def share():
        return sum(lease["task"][0] == "g" for _ in range(2) for lease in project.leases(worker="w0", limit=100)) / 200

    assert 0.24 < share() < 0.56
    answered = work(project, "w0", str, 100)
    assert 0.01 < share() < 0.22
    worker, golden = project.get("/workers/w0"), sum(task[0] == "g" for task in answered)
    assert worker["gold"] == {"answers": golden, "right": golden, "exhausted": False}
    assert (worker["earned"], worker["suspended"]) == (100, False)


def test_a_worker_cannot_tell_gold_from_other_tasks(api):
    project = with_gold(api, gold=1, real=4, gold_rate=1)
    worker, seen = project.as_worker("w0"), []
    for _ in range(2):
        lease = worker.lease()
        shown = [
            lease | {"id": ""},
            worker.answer(lease, label="dog"),
            worker.get(f"/assignments/{lease['id']}") | {"id": ""},
        ]
        seen.append(json.dumps(shown))
    assert [row["task"] for row in project.export("answers")] == ["g0", "t0"]
    assert seen[0] == seen[1]


def test_nobody_gets_a_golden_task_twice_and_running_out_is_reported(api, clock):
    project = with_gold(api, [{"id": "pool", "repeatable": True}], gold=3, gold_rate=1, lease_seconds=5)
    answered, returned, expired = project.leases(worker="pool", limit=3)
    project.answer(answered, label="cat")
    project.delete(f"/assignments/{returned['id']}")
    clock.advance(5)
    assert {answered["task"], returned["task"], expired["task"]} == {"g0", "g1", "g2"}
    assert project.lease(worker="pool")["task"] == "t0"
    assert project.get("/workers")["items"][0]["gold"]["exhausted"]


def test_gold_has_no_cap_keeps_to_its_queue_and_stops_with_the_real_work(api):
    tasks = [{"id": "t0"}, {"id": "g0", "gold": "cat"}, {"id": "private", "gold": "cat", "queue": "q"}]
    project = api.project(4, tasks, gold_rate=1, max_answers=1)
    for worker in ("w0", "w1", "w2"):
        assert project.answer(project.lease(worker=worker), label="cat")["task"]["id"] == "g0"
    project.answer(project.lease(worker="w0"), label="cat")
    assert project.no_work(worker="w3") == "finished"


def test_pushed_gold_goes_only_to_a_worker_who_is_owed_some(api):
    project = with_gold(api, gold=3)
    newcomers = project.leases(task="g0", limit=9)
    assert (len(newcomers), project.get(f"/assignments/{newcomers[0]['id']}")["why"]["mode"]) == (3, "gold")
    assert project.no_work(task="g1") == "gold_not_due"
    for number in range(5):
        project.say(f"t{number}", w1="cat")
    assert [lease["worker"] for lease in project.leases(task="g1", limit=9)] == ["w1"]


def test_spammers_are_suspended_and_can_be_reinstated(api, clock):
    project, rng = with_gold(api, gold=300, gold_rate=1, lease_seconds=5), Random(0)
    expired = project.lease(worker="w0")
    clock.advance(5)
    assert len(work(project, "w0", lambda _: "cat", 300)) < 100
    assert len(work(project, "w1", lambda _: rng.choice(LABELS), 300)) < 300
    assert [worker["suspension"] for worker in project.get("/workers")["items"]] == [
        "same_answer",
        "random_answers",
        None,
    ]
    assert project.no_work(worker="w0") == "suspended"
    assert project.lease(task="t0")["worker"] == "w2"
    assert project.answer(expired, label="cat")["uncounted_reason"] == "suspended"

    project.post("/workers", [{"id": "w0", "cost": 2}])
    assert project.no_work(worker="w0") == "suspended"
    assert project.patch("/workers/w0", suspended=False)["suspension"] is None
    assert len(work(project, "w0", str, 20)) == 20


def test_a_task_left_to_a_suspended_worker_goes_to_review(api):
    project = api.project(workers=2)
    project.say("t0", w0="cat")
    project.patch("/workers/w1", suspended=True)
    assert project.task()["reason"] == "nobody_left"
    project.patch("/workers/w1", suspended=False)
    assert project.task()["status"] == "open"


def test_gold_that_good_workers_keep_failing_is_set_aside_for_an_expert(api):
    crowd = [{"id": f"w{i}", "quality": 0.9} for i in range(9)]
    project = api.project(crowd, [{"id": "g0", "gold": "cat"}, {"id": "t0"}], gold_rate=1)
    assert project.say("g0", w0="dog", w1="dog", w2="dog", w3="dog")["reason"] == "disputed_gold"
    assert project.get("/review")["counts"] == {"disputed_gold": 1}
    assert project.lease(worker="w4")["task"] == "t0"
    assert project.get("/workers/w0")["gold"]["answers"] == 0

    project.post("/rulings", [{"task": "g0", "label": "dog"}])
    assert (project.task("g0")["status"], project.task("g0")["gold"]) == ("done", "dog")
    assert project.get("/workers/w0")["gold"]["right"] == 1
    project.post("/tasks", [{"id": "g0", "gold": "cat"}], expect=409)
    assert project.lease(worker="w5")["task"] == "g0"


def test_gold_that_an_expert_confirms_is_not_disputed_again(api):
    project = api.project([{"id": f"w{i}", "quality": 0.9} for i in range(5)], [{"id": "g0", "gold": "cat"}])
    project.say("g0", w0="dog", w1="dog", w2="dog", w3="dog")
    project.post("/rulings", [{"task": "g0", "label": "cat"}])
    assert project.say("g0", w4="dog")["status"] == "done"


def test_handing_back_does_not_give_gold_away(api):
    project = with_gold(api, gold=1, gold_rate=1)
    worker, receipts = project.as_worker("w0"), []
    for _ in range(3):
        lease = worker.lease()
        worker.delete(f"/assignments/{lease['id']}")
        receipts.append(lease)
    assert [lease["task"] for lease in project.get("/assignments", status="any")["items"]] == ["g0", "t0", "t1"]
    assert worker.answer(receipts[0], label="cat") == worker.answer(receipts[1], label="cat")


def test_gold_that_was_uploaded_a_label_at_a_time_is_served_mixed(api):
    tasks = [{"id": f"g{i}", "data": label, "gold": label} for i, label in enumerate(["cat"] * 150 + ["dog"] * 150)]
    project = api.project(tasks=tasks + [{"id": f"t{i}"} for i in range(40)], gold_rate=1)
    assert {lease["data"] for lease in project.leases(worker="w0", limit=40)} == {"cat", "dog"}


def test_correcting_wrong_gold_lifts_the_suspension_that_it_caused(api):
    def gold(labels):
        return [{"id": f"g{i}", "gold": labels[i % 2]} for i in range(20)]

    project = api.project(tasks=gold(["dog", "cat"]))
    project.patch("/workers/w1", suspended=True)
    for task in gold(["cat", "dog"]):
        project.say(task["id"], w0=task["gold"])
    assert project.get("/workers/w0")["suspended"]
    project.post("/tasks", gold(["cat", "dog"]))
    assert [worker["suspended"] for worker in project.get("/workers")["items"]] == [False, True, False]
