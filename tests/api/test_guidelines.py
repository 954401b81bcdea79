"""Change midway: labels, instructions, old gold, and reopening tasks."""

import random

import pytest

from tests.support.clouds import pool, teach

both = pytest.mark.parametrize("reliability", ["declared", "learned"])


def relabel(project, *changes, expect=None):
    return project.post("/labels", list(changes), expect=expect)


def campaign(api, reliability, labels=("cat", "dog"), tasks=60, **settings):
    """Five simulated workers who are right 90% of the time have answered each task. `open` has one answer."""
    rng, crowd = random.Random(0), [{"id": f"w{n}", "quality": 0.85} for n in range(8)]
    project = api.project(crowd, tasks, labels=list(labels), reliability=reliability, **settings)
    rows = [
        f"t{n},w{worker},{labels[(n + (rng.random() > 0.9)) % len(labels)]}"
        for n in range(tasks)
        for worker in range(5)
    ]
    project.load("answers", "\n".join(["task,worker,label", *rows]))
    project.post("/tasks", [{"id": "open"}, {"id": "fresh"}])
    project.say("open", w0=labels[0])
    project.post("/refit")
    return project


def finished(project):
    return {row["task"]: row["label"] for row in project.export("results") if row["status"] == "done"}


@both
def test_a_new_label_leaves_finished_tasks_finished_and_earlier_answers_say_nothing_of_it(api, reliability):
    project = campaign(api, reliability)
    before, odds = finished(project), project.task("open")["belief"]
    assert relabel(project, {"name": "bird", "description": "It flies"})["guidelines_version"] == 2
    for _ in range(2):
        assert finished(project).items() >= before.items()
        assert project.task(next(iter(before)))["belief"]["bird"] < 1e-9
        belief = project.task("open")["belief"]
        assert belief["bird"] == pytest.approx(project.task("fresh")["belief"]["bird"], abs=0.02)
        assert belief["bird"] == pytest.approx(1 / 3, abs=0.03)
        assert belief["cat"] / (1 - belief["bird"]) == pytest.approx(odds["cat"], abs=0.03)
        project.post("/refit")

    lease = project.lease(task="open", worker="w1")
    assert lease["question"]["descriptions"] == {"bird": "It flies"}
    project.answer(lease, label="bird")
    assert project.say("open", w2="bird", w3="bird")["label"] == "bird"
    project.post("/refit")
    assert (project.task("open")["label"], project.task("open")["status"]) == ("bird", "done")


@both
def test_a_finished_task_that_opens_again_may_take_the_new_label(api, reliability):
    project = campaign(api, reliability)
    task = next(iter(finished(project)))
    relabel(project, {"name": "bird"})
    project.patch(min_answers=6)
    assert project.task(task)["belief"]["bird"] == pytest.approx(1 / 3, abs=0.03)


@both
def test_a_retired_label_is_no_longer_offered_and_finished_tasks_keep_it(api, reliability):
    project = campaign(api, reliability, ("cat", "dog", "bird"))
    before, lease = finished(project), project.lease(task="fresh", worker="w0")
    relabel(project, {"name": "cat", "retired": True})
    project.post("/refit")
    assert "cat" in before.values()
    assert finished(project).items() >= before.items()
    assert project.task("open")["belief"]["cat"] < 1e-9
    assert project.lease(task="open", worker="w1")["question"]["labels"] == ["dog", "bird"]
    assert project.answer(lease, label="cat")["paid"] == 1
    assert "is retired" in project.answer(task="fresh", worker="w1", label="cat", expect=422)["detail"]
    assert "At least two" in relabel(project, {"name": "dog", "retired": True}, expect=422)["detail"]

    relabel(project, {"name": "cat", "retired": False})
    assert project.task("open")["label"] == "cat"


def test_a_renamed_label_keeps_its_answers_and_leases_that_are_out_may_use_the_old_name(api):
    project = api.project(tasks=2, target_confidence=0.7, error_cost={"cat": 5, "dog": 9})
    project.say("t0", w0="cat")
    lease = project.lease(task="t1")
    view = relabel(project, {"name": "cat", "rename_to": "feline"}, {"name": "bird"})
    assert view["error_cost"] == {"feline": 5, "dog": 9, "bird": 9}
    project.answer(lease, label="cat")
    assert [row["label"] for row in project.export("answers")] == ["feline", "feline"]
    assert "was, the name" in relabel(project, {"name": "dog", "rename_to": "cat"}, expect=422)["detail"]
    assert "not a label" in relabel(project, {"name": "fish"}, {"name": "cta", "retired": True}, expect=422)["detail"]
    assert relabel(project, {"name": "cat", "rename_to": "feline"})["guidelines_version"] == 2
    assert project.patch(labels=view["labels"])["labels"] == view["labels"]


def test_priors_predictions_and_an_audit_outlive_a_new_label(api):
    tasks, truths = pool(80, gap=3)
    project = api.project([{"id": "w0", "quality": 0.99}], [*tasks, {"id": "own", "prior": {"cat": 0.9}}])
    teach(project, truths, 60)
    drawn = project.post("/audit/sample", {"size": 10})["tasks"]
    project.post("/rulings", [{"task": each["task"], "label": truths[each["task"]], "audit": True} for each in drawn])
    relabel(project, {"name": "bird"})
    assert project.task("own")["belief"] == pytest.approx({"cat": 0.6, "dog": 0.2 / 3, "bird": 1 / 3})
    assert project.get("/audit")["rulings"] == 10
    assert list(project.get("/agreement")["by_label"]) == ["cat", "dog", "bird"]
    assert project.task("t0-79")["belief"]["bird"] > 0.1
    assert project.get("/forecast")["cost"] > 0


def test_old_gold_is_retired_so_that_nobody_is_suspended_for_following_the_new_rules(api):
    gold = [{"id": f"g{n}", "gold": ("cat", "dog")[n % 2]} for n in range(30)]
    project = api.project(tasks=[*gold, {"id": "t0"}])
    project.patch(instructions="Swap them.")
    project.post("/tasks", [{"id": "new", "gold": "cat"}])
    for task in gold:
        project.say(task["id"], w0="dog" if task["gold"] == "cat" else "cat")
    assert project.get("/workers/w0")["suspended"]

    assert project.delete("/gold") == {"tasks": 30}
    assert not project.get("/workers/w0")["suspended"]
    assert project.get()["counts"]["gold"] == 1
    assert project.lease(task="t0", worker="w0")["question"]["instructions"] == "Swap them."


def test_gold_does_not_convict_for_a_label_that_came_after_it(api):
    gold = [{"id": f"g{n}", "gold": ("cat", "dog", "fox")[n % 3]} for n in range(30)]
    project = api.project(tasks=gold, labels=["cat", "dog", "fox"])
    relabel(project, {"name": "puppy"})
    for task in gold:
        project.say(task["id"], w0="puppy")
    assert not project.get("/workers/w0")["suspended"]
    assert relabel(project, {"name": "fox", "retired": True})["counts"]["gold"] == 20


@pytest.mark.parametrize("same_workers", [False, True])
def test_tasks_are_reopened_by_a_filter_after_a_preview_of_the_cost(api, same_workers):
    crowd = [{"id": f"w{n}", "quality": 0.99, "cost": 0.5} for n in range(2)]
    project = api.project(crowd, 5)
    leases = [project.lease(task=f"t{n}", worker="w0") for n in range(5)]
    for lease, label in zip(leases, ["cat", "cat", "cat", "dog"], strict=False):
        project.answer(lease, label=label)
    project.post("/rulings", [{"task": "t2", "label": "cat"}])
    project.patch(instructions="Lions are no cats.")
    project.answer(project.delete(f"/assignments/{leases[4]['id']}") and project.lease(task="t4"), label="cat")

    request = {"label": "cat", "before_version": 2, "same_workers": same_workers}
    preview = project.post("/reopenings", request | {"dry_run": True})
    assert (preview["tasks"], preview["cost"], preview["unstaffed"]) == (2, 1, 0)
    assert project.get()["counts"]["open"] == 0
    assert project.post("/reopenings", request) == preview
    assert project.post("/reopenings", request)["tasks"] == 0
    assert (project.task()["status"], project.task()["label"], project.money()) == ("open", None, (2.5, 0))
    assert project.get("/history", task="t0")["results"][-1]["cause"] == "reopen"

    again = project.leases(worker="w0")
    assert len(again) == same_workers
    assert project.answer(leases[0], label="cat")["outcome"] == "repeated"
    assert project.task()["answers"] == 0
    assert project.answer(*again or project.leases(worker="w1"), label="dog")["task"]["label"] == "dog"
    assert project.say("t1", **{"w0" if same_workers else "w1": "dog"})["status"] == "done"
    old, new = project.get("/answers", task="t0")["items"]
    assert (old["paid"], old["counted"], old["uncounted_reason"], new["counted"]) == (0.5, False, "reopened", True)
    assert (project.money(), project.get()["counts"]["answers"]) == ((3.5, 0), 5)


def test_the_preview_says_when_nobody_is_left_to_ask(api):
    project = api.project([{"id": "w0", "quality": 0.99}], 2)
    project.say("t0", w0="cat")
    assert project.post("/reopenings", {"tasks": ["t0", "t1"], "dry_run": True})["unstaffed"] == 1
    project.post("/reopenings", {"tasks": ["t9"]}, expect=404)
    project.post("/reopenings", {"decided_by": "gold"}, expect=422)


def test_an_answer_that_names_a_new_label_is_heard_on_a_finished_task(api):
    project = api.project(target_confidence=0.7)
    project.say("t0", w0="cat")
    relabel(project, {"name": "lion"})
    assert project.say("t0", w1="lion", w2="lion")["label"] == "lion"
