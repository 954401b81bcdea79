"""A model in the loop, the choice of tasks, and competence. Every worker here is simulated."""

from typing import get_args

import numpy as np
import pytest

from crowdroute.schemas.projects import Selection
from tests.support.clouds import pool, specialists, teach

SURE = [{"id": f"w{i}", "quality": 0.99} for i in range(3)]


def pulled(project, count):
    return [project.lease(worker="w1")["task"] for _ in range(count)]


@pytest.mark.parametrize(
    "settings",
    [
        *({"task_selection": each} for each in get_args(Selection)),
        {"task_selection": "margin", "density": 1},
        {"task_selection": "entropy", "exploration": "adaptive"},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
@pytest.mark.only_on("sqlite")
def test_every_selection_serves_each_task_once_with_a_model_or_without(api, settings):
    tasks, truths = pool(16)
    project = api.project(SURE, tasks, **settings)
    served = []
    for at in range(len(tasks)):
        if at in (0, 1, 8):  # with no label, with one class, and with both
            project.get("/model")
        assignment = project.lease(worker="w0")
        served.append(assignment["task"])
        project.answer(assignment, label=truths[assignment["task"]])
    assert sorted(served) == sorted(truths)
    assert (served == list(truths)) == (settings["task_selection"] == "sequential")


@pytest.mark.parametrize("selection", get_args(Selection)[2:])
@pytest.mark.only_on("postgres")
def test_each_criterion_asks_near_the_boundary(api, selection):
    tasks, truths = pool(300)
    project = api.project(SURE, tasks, task_selection=selection, exploration=0)
    teach(project, truths, 60)
    distances = {task["id"]: abs(task["features"][0]) for task in tasks}
    assert np.mean([distances[task] for task in pulled(project, 5)]) < np.mean(list(distances.values())) / 2


@pytest.mark.parametrize("reliability", ["learned", "declared"])
def test_an_unanswered_task_shows_the_models_label_and_stays_open(api, reliability):
    tasks, truths = pool(100, gap=3)
    project = api.project(SURE, tasks, reliability=reliability)
    report = teach(project, truths, 60)
    assert (report["source"], report["trained_on"], report["closes_above"]) == ("features", 60, None)
    for id in ("t0-90", "t0-91"):
        task = project.task(id)
        assert (task["label"], task["decided_by"], task["status"]) == (truths[id], "model", "open")


def test_a_tasks_own_answer_does_not_reach_its_prediction(api):
    tasks, truths = pool(60, gap=3)
    project = api.project(SURE, tasks)
    teach(project, truths | {"t0-0": "dog"}, 60)
    assert project.task("t0-0")["prediction"]["cat"] > 0.7


def test_the_model_closes_tasks_once_an_audit_shows_it_accurate(api):
    tasks, truths = pool(300, gap=4)
    project = api.project(SURE, tasks, target_confidence=0.9)
    teach(project, truths, 60)
    drawn = [task["task"] for task in project.post("/audit/sample", {"size": 80, "of": "model"})["tasks"]]
    project.post("/rulings", [{"task": task, "label": truths[task], "audit": True} for task in drawn])
    assert project.get("/model")["closes_above"] == pytest.approx(0.9)
    rest = [project.task(id) for id in list(truths)[60:100] if id not in drawn]
    closed = [task for task in rest if task["status"] == "done"]
    assert len(closed) > 0.8 * len(rest)
    assert all(task["label"] == truths[task["id"]] for task in closed)

    project.patch(model_closes="never")
    assert project.task(closed[0]["id"])["status"] == "open"


def test_a_task_added_later_is_scored_at_once(api):
    tasks, truths = pool(200, gap=4)
    project = api.project(SURE, tasks, task_selection="margin", exploration=0)
    teach(project, truths, 60)
    project.post("/tasks", [{"id": "plain", "features": [-5, 0]}, {"id": "puzzling", "features": [0, 0]}])
    assert project.task("plain")["label"] == "cat"
    assert "puzzling" in pulled(project, 5)


def test_it_learns_from_text(api):
    words = {"cat": ["purrs", "whiskers", "meows", "litter"], "dog": ["barks", "leash", "fetches", "kennel"]}
    rng, truths = np.random.default_rng(0), {f"t{i}": ("cat", "dog")[i % 2] for i in range(50)}
    tasks = [{"id": id, "data": {"text": " ".join(rng.choice(words[label], 3))}} for id, label in truths.items()]
    project = api.project(SURE, tasks, model="text", text_field="text")
    assert teach(project, truths, 40)["source"] == "text"
    assert [project.task(id)["label"] for id in ("t48", "t49")] == ["cat", "dog"]


def test_uploaded_predictions_choose_the_tasks(api):
    tasks = [{"id": f"t{at}", "prior": {"cat": chance}} for at, chance in enumerate([0.9, 0.1, 0.52, 0.8])]
    project = api.project(SURE, tasks, model="uploaded", task_selection="margin", exploration=0)
    assert project.get("/model")["source"] == "uploaded"
    assert pulled(project, 1) == ["t2"]


def test_learning_curves_are_scored_on_the_tasks_chosen_at_random(api):
    tasks, truths = pool(100, gap=3)
    project = api.project(SURE, tasks, task_selection="random")
    assert project.get("/model/curves") == {"chosen": [], "random": [], "held_out": 0}
    teach(project, truths, 50)
    curves = project.get("/model/curves")
    assert curves["held_out"] == 50
    assert curves["random"][-1]["labels"] == 40
    assert curves["random"][-1]["accuracy"] > 0.9


@pytest.mark.parametrize("differ", [True, False])
def test_competence_is_learned_only_where_it_differs_by_topic(api, differ):
    project, topics = specialists(api, differ), ["law", "medicine"]
    found = {each["topic"]: each["accuracy"] for each in project.get("/workers/w0")["topics"]}
    if not differ:
        assert found == {}
        return
    assert found["law"] > found["medicine"] + 0.2
    project.post("/tasks", [{"id": topic, "topic": topic} for topic in topics])
    law, medicine = (project.say(topic, w0="cat")["belief"]["cat"] for topic in topics)
    assert law > medicine + 0.15


def test_workers_who_pull_at_once_do_not_all_get_near_duplicates(api):
    tasks, truths = pool(200)
    copies = [{"id": f"copy{at}", "features": [at * 1e-6, 0]} for at in range(20)]
    project = api.project(SURE, tasks + copies, task_selection="margin", exploration=0)
    teach(project, truths, 60)
    assert sum(task.startswith("copy") for task in pulled(project, 8)) <= 1


def test_a_started_task_waits_while_the_model_is_less_sure_of_a_fresh_one(api):
    priors = {"started": 0.5, "puzzling": 0.55, "plain": 0.97}
    tasks = [{"id": id, "prior": {"cat": chance}} for id, chance in priors.items()]
    crowd = [{"id": id, "quality": 0.8} for id in ("w0", "w1")]
    project = api.project(crowd, tasks, model="uploaded", task_selection="margin", exploration=0)
    project.say("started", w0="cat")
    project.get("/model")
    assert pulled(project, 3) == ["puzzling", "started", "plain"]


def test_predictions_are_not_too_sure_when_the_workers_are_better_than_assumed(api):
    rng = np.random.default_rng(0)
    points = rng.normal(size=600) * 2
    truths = {f"t{at}": ("cat", "dog")[int(x > rng.logistic())] for at, x in enumerate(points)}
    tasks = [{"id": id, "features": [x]} for id, x in zip(truths, points, strict=True)]
    project = api.project(1, tasks, reliability="learned")
    teach(project, truths, 400)
    rest = project.get("/tasks", decided_by="model", limit=500)["items"]
    assert len(rest) == 200
    right = np.mean([task["label"] == truths[task["id"]] for task in rest])
    assert np.mean([task["confidence"] for task in rest]) < right + 0.05
