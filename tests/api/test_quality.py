"""Review, audits, voiding and what is reported about reliability."""

from random import Random

import pytest
from pytest import approx


def test_the_review_queue_shows_each_task_with_its_answers_by_reason(api):
    project = api.project(workers=2, tasks=3, max_answers=2)
    project.say("t0", w0="cat", w1="dog")
    for worker in ("w0", "w1"):
        project.answer(task="t1", worker=worker, skip=True, reason="Blurred")
    assert project.get("/review")["counts"] == {"answer_cap": 1, "nobody_left": 1}
    [item] = project.get("/review", reason="nobody_left")["items"]
    assert (item["id"], [reply["reason"] for reply in item["replies"]]) == ("t1", ["Blurred"] * 2)
    project.post("/rulings", [{"task": "t1", "label": "cat"}])
    assert [item["id"] for item in project.get("/review")["items"]] == ["t0"]


@pytest.mark.parametrize("reliability", ["learned", "declared"])
def test_an_audit_reveals_an_error_that_the_whole_crowd_shares(api, reliability):
    rng, truth = Random(0), {}
    project = api.project(tasks=[{"id": f"t{i}", "data": i} for i in range(121)], reliability=reliability)
    for number in range(120):
        said, other = rng.sample(["cat", "dog"], 2)
        truth[f"t{number}"] = other if number % 4 == 0 else said
        project.say(f"t{number}", **{f"w{i}": said if rng.random() < 0.95 else other for i in range(3)})
    assert (project.get()["audited"], project.get("/audit")["accuracy"]) == (False, None)

    sample = project.post("/audit/sample")["tasks"]
    assert (len(sample), set(sample[0])) == (100, {"task", "data"})
    rulings = [{"task": each["task"], "label": truth[each["task"]], "audit": True} for each in sample]
    project.post("/rulings", rulings[:60])
    assert project.post("/audit/sample")["tasks"] == sample[60:]
    project.post("/rulings", rulings[60:])

    report = project.get("/audit")
    assert (report["audited"], report["rulings"], report["pending"]) == (True, 100, 0)
    assert report["accuracy"]["low"] < 0.75 < report["accuracy"]["high"] < 0.9
    assert report["labels"]["cat"]["recall"]["value"] == approx(0.75, abs=0.15)
    assert project.get()["audited"]
    rest = project.post("/audit/sample")["tasks"]
    assert len(rest) == 20
    if reliability == "learned":
        assert max(project.task(each["task"])["confidence"] for each in rest) < 0.93


def test_only_rulings_marked_as_audits_are_measured(api):
    project = api.project(tasks=4)
    for number in range(3):
        project.say(f"t{number}", w0="cat")
    rulings = [
        {"task": "t0", "label": "dog"},
        *({"task": id, "label": "cat", "audit": True} for id in ("t1", "t2", "t3")),
    ]
    project.post("/rulings", rulings)
    accuracy = project.get("/audit")["accuracy"]
    assert (accuracy["value"], accuracy["tasks"]) == (1, 2)

    project.post("/rulings", [{"task": "t1", "label": "dog"}])
    project.patch("/tasks/t2", gold="cat")
    assert project.get("/audit")["accuracy"]["value"] == 0.5


def test_a_balanced_audit_finds_the_rare_label(api):
    project = api.project(tasks=60)
    for number in range(60):
        project.say(f"t{number}", w0="dog" if number < 3 else "cat")
    assert {"t0", "t1", "t2"} < {
        each["task"] for each in project.post("/audit/sample", {"size": 20, "balance": True})["tasks"]
    }


def test_voiding_an_answer_reopens_its_task_and_can_be_undone(api):
    project = api.project(target_confidence=0.9, max_answers=2)
    project.say("t0", w0="cat", w1="cat")
    void = project.post("/voids", {"answer": 2, "reason": "Copied"})
    assert (project.task()["status"], project.task()["confidence"]) == ("open", approx(0.8))
    assert [row["counted"] for row in project.export("answers")] == ["true", "false"]
    assert (project.money(), project.get()["counts"]["answers"]) == ((2, 0), 1)
    assert project.no_work(worker="w1") == "already_seen"

    project.delete(f"/voids/{void['id']}")
    assert project.task()["confidence"] == approx(16 / 17)
    assert project.get("/voids")["items"][0]["undone_at"]
    history = project.get("/history", task="t0")["results"]
    assert [(each["status"], each["cause"]) for each in history] == [
        ("done", "answer"),
        ("open", "void"),
        ("done", "void"),
    ]
    project.post("/voids", {"answer": 99}, expect=404)


def test_voiding_a_worker_reaches_all_their_tasks_and_their_corrections(api):
    project = api.project(tasks=230, target_confidence=0.7)
    for number in range(230):
        project.say(f"t{number}", w0="cat")
    project.say("t0", w1="dog")
    assert project.post("/voids", {"worker": "w0"})["answers"] == 230
    assert project.say("t1", w0="dog")["label"] is None
    counts = project.get()["counts"]
    assert (counts["open"], counts["done"], counts["answers"]) == (229, 1, 1)
    assert project.post("/refit")["answers"] == 1

    project.delete("/voids/1")
    assert (project.task("t1")["label"], project.task("t229")["status"]) == ("dog", "done")


@pytest.mark.parametrize("reliability", ["learned", "declared"])
def test_five_copies_of_one_model_do_not_close_a_task(api, reliability):
    copies = [{"id": f"copy{i}", "quality": 0.8, "group": "one model"} for i in range(5)]
    project = api.project([*copies, {"id": "person"}], target_confidence=0.99, reliability=reliability)
    confidences = [project.say("t0", **{copy["id"]: "cat"})["confidence"] for copy in copies]
    assert confidences == sorted(confidences)
    project.post("/refit")
    assert max(*confidences, project.task()["confidence"]) < 0.9
    assert len(project.get("/workers/copy0")["errs_with"]) == 4


def test_a_history_shows_how_each_answer_moved_the_belief(api):
    project = api.project(tasks=3)
    project.say("t0", w0="cat", w1="dog", w2="dog")
    project.say("t1", w0="dog", w1="dog", w2="dog")
    project.post("/rulings", [{"task": "t0", "label": "cat"}])
    history = project.get("/history", task="t0")
    assert history["start"] == {"cat": 0.5, "dog": 0.5}
    steps = [(step["answer"]["worker"], step["belief"]["dog"]) for step in history["steps"]]
    assert steps == [("w0", approx(0.2)), ("w1", approx(0.5)), ("w2", approx(0.8))]
    results = [(each["status"], each["label"], each["cause"]) for each in history["results"]]
    assert results == [("review", "dog", "answer"), ("done", "cat", "ruling")]
    assert history["difficulty"] > 0.3 > project.get("/history", task="t1")["difficulty"]
    assert project.get("/history", task="t2")["difficulty"] is None


def test_a_worker_has_an_interval_a_confusion_matrix_and_a_pace(api, clock):
    tasks = [{"id": f"t{i}", "gold": "dog" if i % 2 else "cat"} for i in range(20)]
    project = api.project(tasks=[*tasks, {"id": "lone"}], gold_rate=0)
    for number in range(20):
        project.say(f"t{number}", w0="dog" if number % 4 == 1 else "cat")
    assignment = project.lease(worker="w0")
    clock.advance(12)
    project.answer(assignment, label="dog")
    project.post("/refit")

    worker = project.get("/workers/w0")
    assert worker["confusion"] == {"cat": {"cat": 10}, "dog": {"cat": 5, "dog": 5}}
    assert worker["accuracy_interval"][0] < 0.75 < worker["accuracy_interval"][1]
    assert (worker["gold"]["right"], worker["answers"], worker["seconds_an_answer"]) == (15, 21, approx(12))
    assert project.get("/workers/w1")["accuracy_interval"] is None


def test_agreement_is_null_until_it_is_defined(api):
    project = api.project(tasks=3)
    assert project.get("/agreement") == {"alpha": None, "by_label": {"cat": None, "dog": None}, "answers": 0}
    project.say("t0", w0="cat", w1="cat")
    assert project.get("/agreement")["alpha"] is None
    project.say("t1", w0="dog", w1="dog")
    project.say("t2", w0="cat", w1="dog")
    assert project.get("/agreement") == {
        "alpha": approx(4 / 9),
        "by_label": approx({"cat": 2 / 3, "dog": 2 / 3}),
        "answers": 6,
    }


def audit(project, truth, count=None, **request):
    drawn = [each["task"] for each in project.post("/audit/sample", request)["tasks"]]
    project.post("/rulings", [{"task": task, "label": truth(int(task[1:])), "audit": True} for task in drawn[:count]])
    return project.get("/audit")


def test_a_second_draw_in_a_grown_project_is_weighted_for_all_of_it(api):
    project = api.project(tasks=110)
    for start, end, truth in ((0, 10, "cat"), (10, 110, "dog")):
        for number in range(start, end):
            project.say(f"t{number}", w0="cat")
        report = audit(project, lambda _, truth=truth: truth, count=10, size=20)
        project.delete("/audit/sample")
    assert (report["accuracy"]["value"], report["pending"]) == (approx(10 / 110), 10)
    assert project.get("/audit")["pending"] == 0


def test_drawn_tasks_that_were_settled_in_review_stay_in_the_audit(api):
    project = api.project(tasks=30)
    for number in range(30):
        project.say(f"t{number}", w0="cat")
    project.post("/audit/sample")
    project.post("/rulings", [{"task": f"t{number}", "label": "dog"} for number in range(10)])
    assert project.get("/audit")["rulings"] < 10
    assert audit(project, lambda _: "cat")["accuracy"]["value"] == approx(2 / 3)
    project.patch("/tasks/t0", cancelled=True)
    assert project.get("/audit")["rulings"] == 29


def test_an_answer_stays_void_while_any_void_covers_it(api):
    project = api.project()
    project.say("t0", w0="cat")
    single, whole = (project.post("/voids", request)["id"] for request in ({"answer": 1}, {"worker": "w0"}))
    assert project.post("/voids", {"worker": "w0"})["id"] == whole
    project.delete(f"/voids/{single}")
    assert project.task()["answers"] == 0
    project.delete(f"/voids/{whole}")
    assert project.task()["answers"] == 1


def test_a_declared_group_is_one_voice_across_different_questions(api):
    crowd = [{"id": "names"}, {"id": "cats", "principal_set": ["cat"]}, {"id": "dogs", "principal_set": ["dog"]}]
    project = api.project([worker | {"quality": 0.8, "group": "one model"} for worker in crowd])
    project.say("t0", names="cat")
    project.answer(task="t0", worker="cats", yes=True)
    assert project.answer(task="t0", worker="dogs", yes=False)["task"]["confidence"] < 0.86
