"""Beliefs, and how a task ends."""

from pytest import approx

from tests.support.service import fields_at_fault

THREE = ["cat", "dog", "fox"]


def sensor(id, *labels, quality=0.9, **fields):
    return {"id": id, "principal_set": list(labels), "quality": quality, "repeatable": True, **fields}


def test_a_task_starts_uniform_and_without_a_label(api):
    task = api.project(labels=THREE).task()
    assert task["belief"] == approx(dict.fromkeys(THREE, 1 / 3))
    assert (task["status"], task["label"]) == ("open", None)


def test_a_task_starts_from_its_prior_and_left_out_labels_share_the_rest(api):
    project = api.project(labels=THREE, tasks=[{"id": "t0", "prior": {"cat": 0.6}}])
    assert project.task()["belief"] == approx({"cat": 0.6, "dog": 0.2, "fox": 0.2})
    assert project.say("t0", w0="dog")["belief"] == approx({"cat": 6 / 24, "dog": 16 / 24, "fox": 2 / 24})


def test_a_new_prior_keeps_the_answers(api):
    project = api.project()
    project.say("t0", w0="cat")
    assert project.patch("/tasks/t0", prior={"cat": 0.2, "dog": 0.8})["confidence"] == approx(0.5)
    assert project.patch("/tasks/t0", prior=None)["confidence"] == approx(0.8)


def test_a_prior_of_zero_can_be_outweighed(api):
    crowd = [{"id": f"w{i}", "quality": 0.9999} for i in range(3)]
    project = api.project(crowd, [{"id": "t0", "prior": {"cat": 1, "dog": 0}}])
    assert project.say("t0", w0="dog", w1="dog", w2="dog")["label"] == "dog"


def test_named_labels_and_yes_no_answers_join_in_one_belief(api):
    project = api.project([{"id": "w0", "quality": 0.8}, sensor("pets", "cat", "dog")], labels=THREE)
    project.say("t0", w0="fox")
    assignment = project.lease(worker="pets")
    assert assignment["question"]["kind"] == "yes_no"
    assert assignment["question"]["text"] == "Is it one of these: cat, dog?"
    assert fields_at_fault(project.answer(assignment, 422, label="cat")) == ["label"]
    belief = project.answer(assignment, yes=True)["task"]["belief"]
    assert belief == approx({"cat": 9 / 26, "dog": 9 / 26, "fox": 8 / 26})


def test_a_belief_comes_back_from_beyond_the_smallest_float(api):
    crowd = [sensor("s", "cat", quality=0.999999999)]
    project = api.project(crowd, min_answers=1000)
    for number, yes in enumerate([True] * 40 + [False] * 41):
        task = project.answer(task="t0", worker="s", yes=yes, key=str(number))["task"]
        assert sum(task["belief"].values()) == approx(1)
        if number == 39:
            assert project.lease(task="t0")["worker"] == "s"
    assert task["belief"]["dog"] == approx(0.999999999, abs=1e-11)


def test_a_task_is_done_past_the_target_and_not_at_it(api):
    project = api.project(target_confidence=0.8)
    assert project.say("t0", w0="cat")["status"] == "open"
    task = project.say("t0", w1="cat")
    assert (task["status"], task["label"], task["confidence"]) == ("done", "cat", approx(16 / 17))
    assert project.no_work(task="t0") == "finished"


def test_min_answers_holds_a_sure_task_open(api):
    project = api.project(target_confidence=0.6, min_answers=2)
    assert project.say("t0", w0="cat")["status"] == "open"
    assert project.say("t0", w1="cat")["status"] == "done"


def test_the_cap_sends_a_task_to_review_and_a_higher_one_brings_it_back(api):
    project = api.project(max_answers=2)
    task = project.say("t0", w0="cat", w1="dog")
    assert (task["status"], task["reason"], task["confidence"]) == ("review", "answer_cap", approx(0.5))
    assert [task["id"] for task in project.get("/tasks", reason="answer_cap")["items"]] == ["t0"]
    assert project.patch(max_answers=3)["counts"]["open"] == 1
    assert project.lease(worker="w2")["task"] == "t0"


def test_with_nobody_left_a_task_waits_in_review_for_a_new_worker(api):
    project = api.project(workers=2)
    project.say("t0", w0="cat")
    assert project.answer(task="t0", worker="w1", skip=True)["task"]["reason"] == "nobody_left"
    project.post("/workers", [{"id": "new"}])
    assert project.lease(task="t0")["worker"] == "new"


def test_labels_that_nobody_can_separate_are_reported_and_not_paid_for_forever(api):
    project = api.project([sensor("pets", "cat", "dog")], labels=THREE, max_answers=100)
    assert project.get()["inseparable_pairs"] == [["cat", "dog"]]
    task = project.answer(project.lease(task="t0"), yes=True)["task"]
    task = project.answer(project.lease(task="t0"), yes=True)["task"]
    assert (task["status"], task["reason"]) == ("review", "inseparable")

    project.post("/workers", [sensor("cats", "cat")])
    assert project.get()["inseparable_pairs"] == []
    assert project.lease(task="t0")["worker"] == "cats"


def test_a_new_target_reaches_every_task_before_the_reply(api):
    project = api.project(tasks=450, target_confidence=0.7)
    for _ in range(5):
        for assignment in project.leases(worker="w0", limit=100):
            project.answer(assignment, label="cat")
    assert project.get()["counts"]["done"] == 450
    assert project.patch(target_confidence=0.9)["counts"]["open"] == 450
    assert project.patch(target_confidence=0.75)["counts"]["done"] == 450


def test_a_new_declared_quality_reweighs_earlier_answers(api):
    project = api.project()
    project.say("t0", w0="cat")
    project.patch("/workers/w0", quality=0.99)
    assert (project.task()["status"], project.task()["confidence"]) == ("done", approx(0.99))


def test_a_ruling_outranks_answers_and_refits_until_it_is_withdrawn(api):
    project = api.project(reliability="learned")
    project.say("t0", w0="cat", w1="cat")
    assert project.post("/rulings", [{"task": "t0", "label": "dog"}])["created"] == 1
    project.say("t0", w2="cat")
    project.patch("/tasks/t0", 409, gold="cat")
    project.post("/refit")
    task = project.task()
    assert (task["status"], task["label"], task["confidence"], task["decided_by"]) == ("done", "dog", 1, "ruling")
    project.post("/rulings", [{"task": "t0", "label": None}])
    assert (project.task()["label"], project.task()["decided_by"]) == ("cat", None)


def test_a_gold_task_is_done_from_the_start(api):
    project = api.project(tasks=[{"id": "t0", "gold": "dog"}])
    assert (project.task()["label"], project.task()["decided_by"]) == ("dog", "gold")
    assert project.get()["counts"]["done"] == 1
    project.post("/rulings", [{"task": "t0", "label": "cat"}], expect=409)
    assert project.patch("/tasks/t0", gold=None)["status"] == "open"
