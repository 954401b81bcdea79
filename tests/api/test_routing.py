"""Who is asked about what."""

from collections import Counter

from pytest import approx


def test_push_asks_for_the_most_gain_at_the_price_and_says_why(api):
    crowd = [
        {"id": "weak", "quality": 0.6, "cost": 0.5},
        {"id": "fair", "quality": 0.8, "cost": 1},
        {"id": "expert", "quality": 0.99, "cost": 10},
    ]
    project = api.project(crowd)
    assignment = project.lease(task="t0")
    assert (assignment["worker"], assignment["price"]) == ("fair", 1)

    why = project.get(f"/assignments/{assignment['id']}")["why"]
    assert (why["gain"], why["confidence"], why["considered"]) == (approx(0.09), 0.5, 3)
    assert [rival["worker"] for rival in why["runners_up"]] == ["expert", "weak"]


def test_a_free_worker_comes_first_until_they_have_nothing_to_add(api):
    free = {"id": "free", "cost": 0, "quality": 0.95, "principal_set": ["fox"], "repeatable": True}
    project = api.project([free, {"id": "paid", "quality": 0.99}], labels=["cat", "dog", "fox"])
    asked = []
    while (assignment := project.lease(task="t0"))["worker"] == "free":
        asked.append(project.answer(assignment, yes=False))
    assert 1 <= len(asked) <= 3


def test_ties_are_broken_at_random(api):
    project = api.project(workers=3, tasks=60)
    assert set(Counter(project.lease(task=f"t{i}")["worker"] for i in range(60))) == {"w0", "w1", "w2"}


def test_candidates_narrow_the_choice(api):
    project = api.project(tasks=3)
    assert project.lease(task="t0", candidates=["w2"])["worker"] == "w2"
    assert project.lease(worker="w0", candidates=["t2"])["task"] == "t2"
    assert project.lease(task="t1", worker="w1")["worker"] == "w1"
    problem = project.post("/assignments", {"worker": "w0", "candidates": ["t1", "typo"]}, expect=404)
    assert problem["errors"][0]["field"] == "candidates[1]"


def test_pull_gives_urgent_tasks_then_started_ones_then_the_rest_in_order(api):
    project = api.project(tasks=4)
    project.say("t2", w1="cat")
    project.post("/tasks", [{"id": "urgent", "priority": 5}, {"id": "t0", "priority": -1}])
    assert [lease["task"] for lease in project.leases(worker="w0", limit=9)] == ["urgent", "t2", "t1", "t3", "t0"]


def test_a_specialist_is_not_spent_on_a_task_that_their_question_cannot_help(api):
    crowd = [{"id": "w0", "quality": 0.8}, {"id": "foxes", "quality": 0.9, "principal_set": ["fox"]}]
    tasks = [{"id": "pet", "prior": {"cat": 0.499, "dog": 0.499}}, {"id": "unknown"}]
    project = api.project(crowd, tasks, labels=["cat", "dog", "fox"])
    project.say("pet", w0="cat")
    assert project.lease(worker="foxes")["task"] == "unknown"


def test_a_queue_keeps_its_tasks_for_its_workers(api):
    crowd = [{"id": "anyone", "quality": 0.99}, {"id": "french", "queues": ["fr"]}]
    project = api.project(crowd, [{"id": "bonjour", "queue": "fr"}, {"id": "salut", "queue": "fr"}])
    assert project.no_work(worker="anyone") == "no_match"
    assert project.no_work(worker="anyone", candidates=["salut"]) == "no_match"
    assert project.no_work(task="salut", candidates=["anyone"]) == "no_match"
    assert project.lease(task="salut")["worker"] == "french"
    project.post("/tasks", [{"id": "hello"}])
    assert [lease["task"] for lease in project.leases(worker="french", limit=5)] == ["bonjour", "hello"]


def test_idle_workers_do_not_pile_on_to_one_task(api):
    project = api.project(workers=10)  # three 80% answers that agree pass 0.95
    leases = [lease for i in range(10) for lease in project.leases(worker=f"w{i}")]
    assert len(leases) == 3
    assert project.no_work(worker="w9") == project.no_work(task="t0") == "all_leased"

    project.answer(leases[0], label="cat")
    project.answer(leases[1], label="dog")
    assert len(project.leases(task="t0", limit=10)) == 2


def test_answer_and_next_leases_once_however_often_it_is_sent(api):
    project = api.project(tasks=2)
    first = project.lease(worker="w0")
    second = project.answer(first, label="cat", next=True)["next"]
    assert second["task"] == "t1"
    assert project.answer(first, label="cat", next=True)["next"]["id"] == second["id"]
    assert project.money() == (1, 1)
    last = project.answer(second, label="cat", next=True)
    assert (last["next"], last["reason"]) == (None, "already_seen")
    project.post("/tasks", [{"id": "t2"}])
    assert project.answer(first, label="cat", next=True)["next"]["id"] == second["id"]
    assert project.money() == (2, 0)


def test_only_a_repeatable_worker_is_asked_again(api):
    project = api.project([{"id": "person"}, {"id": "pool", "repeatable": True}])
    for worker in ("person", "pool"):
        project.answer(project.lease(worker=worker), label="cat")
    assert project.no_work(worker="person") == project.no_work(task="t0", worker="person") == "already_seen"
    assert project.lease(worker="pool")["task"] == "t0"


def test_pausing_stops_leases_and_still_takes_answers(api):
    project = api.project(workers=2, tasks=2)
    assignment = project.lease(worker="w0")
    project.patch(paused=True)
    assert project.no_work(worker="w1") == project.no_work(task="t1") == "paused"
    assert project.answer(assignment, label="cat")["counted"]

    project.patch(paused=False)
    project.patch("/workers/w1", paused=True)
    assert project.no_work(worker="w1") == project.no_work(task="t0") == "paused"
    assert project.task()["status"] == "open"
    assert project.lease(task="t1")["worker"] == "w0"


def test_an_empty_project_has_no_work(api):
    assert api.project(tasks=0).no_work(worker="w0") == "finished"
    assert api.project(workers=0).no_work(task="t0") == "no_match"


def test_a_worker_far_ahead_still_finds_urgent_freed_and_reopened_tasks(api):
    project = api.project(tasks=40, target_confidence=0.9)
    project.post("/tasks", [{"id": "closed", "priority": 1}])
    project.say("closed", w1="cat", w2="cat")
    held = project.lease(worker="w0")
    while leases := project.leases(worker="w0"):
        project.answer(leases[0], label="cat")

    project.delete(f"/assignments/{held['id']}")
    assert project.lease(worker="w0")["task"] == held["task"]
    project.patch(target_confidence=0.99)
    assert project.lease(worker="w0")["task"] == "closed"
    urgent = [f"urgent-{i}" for i in range(20)]
    project.post("/tasks", [{"id": id, "priority": 9} for id in urgent])
    for id in urgent:
        project.say(id, w1="cat")
    assert sorted(project.lease(worker="w0")["task"] for _ in urgent) == sorted(urgent)
    assert project.no_work(worker="w0") == "all_leased"


def test_an_assignment_keeps_the_question_as_it_was_asked(api):
    labels = [{"name": "cat", "description": "Lions too"}, "dog"]
    project = api.project(tasks=[{"id": "t0", "data": {"url": "old"}}], labels=labels, instructions="Look closely.")
    early = project.lease(worker="w0")
    assert early["question"]["descriptions"] == {"cat": "Lions too"}
    assert project.patch(instructions="Look twice.", labels=["cat", "dog"])["labels"][0] == labels[0]
    project.patch("/tasks/t0", data={"url": "new"})

    again = project.get(f"/assignments/{early['id']}")
    assert (again["question"]["instructions"], again["data"]) == ("Look closely.", {"url": "new"})
    assert project.lease(worker="w1")["question"]["instructions"] == "Look twice."
    project.answer(early, label="cat")
    assert project.get("/answers")["items"][0]["guidelines_version"] == 1


def test_a_sensor_is_not_asked_a_question_that_is_settled(api):
    sensor = {"id": "cats", "quality": 0.9, "principal_set": ["cat"], "repeatable": True}
    project = api.project([sensor, {"id": "person", "quality": 0.99}], tasks=20, labels=["cat", "dog", "fox"])
    while leases := project.leases(worker="cats"):
        project.answer(leases[0], yes=False)
    assert (project.get()["counts"]["open"], project.money()) == (20, (60, 0))
    assert project.no_work(task="t0", worker="cats") == project.no_work(worker="cats", candidates=["t0"])

    project.say("t7", person="cat")
    assert project.lease(worker="cats")["task"] == "t7"


def test_a_queue_without_workers_is_reported(api):
    project = api.project([{"id": "w0", "queues": ["french"]}], [{"id": "t0", "queue": "French"}])
    assert project.get()["unstaffed_queues"] == ["French"]
    project.patch("/tasks/t0", queue="french")
    assert project.get()["unstaffed_queues"] == []
