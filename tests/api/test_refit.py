"""Learning whom to trust."""

from random import Random

from pytest import approx

from tests.support.service import eventually

LABELS = ["cat", "dog", "fox", "unused"]
ACCURACIES = {"good-1": 0.95, "good-2": 0.95, "fair": 0.75, "random": 1 / 3}


def labelled(api, tasks=80, **settings):
    rng, used = Random(1), LABELS[:3]
    crowd = [{"id": id} for id in ACCURACIES]
    project = api.project(crowd, tasks + 1, **{"labels": LABELS, "reliability": "learned"} | settings)
    for number in range(tasks):
        truth = rng.choice(used)
        wrong = [label for label in used if label != truth]
        said = {id: truth if rng.random() < accuracy else rng.choice(wrong) for id, accuracy in ACCURACIES.items()}
        project.say(f"t{number}", **said)
    return project


def accuracies(project):
    return {worker["id"]: worker["accuracy"] for worker in project.get("/workers")["items"]}


def test_a_refit_finds_the_good_workers_and_routing_follows(api):
    project = labelled(api)
    assert project.post("/refit")["answers"] == 320
    assert accuracies(project) == approx(ACCURACIES, abs=0.15)
    assert project.lease(task="t80")["worker"].startswith("good")
    assert project.say("t80", **{"random": "cat", "good-1": "dog"})["label"] == "dog"

    project.post("/workers", [{"id": "newcomer"}])
    assert accuracies(project)["newcomer"] is None
    assert sum(project.say("t80", newcomer="unused")["belief"].values()) == approx(1)


def test_a_refit_runs_by_itself_as_answers_grow_and_when_they_stop(api, clock):
    project = labelled(api, tasks=10)
    eventually(lambda: accuracies(project)["good-1"])
    project.post("/refit")
    project.post("/workers", [{"id": "newcomer"}])
    project.say("t0", newcomer="cat")
    clock.advance(3600)
    eventually(lambda: accuracies(project)["newcomer"])


def test_a_declared_project_measures_its_workers_and_keeps_its_beliefs(api):
    project = labelled(api, tasks=30, reliability="declared")
    before = project.export("results")
    project.post("/refit")
    assert project.export("results") == before
    assert accuracies(project)["good-1"] > accuracies(project)["random"]

    project.patch(reliability="learned")
    project.post("/refit")
    assert project.export("results") != before
    project.patch(reliability="declared")
    assert project.export("results") == before


def test_yes_no_workers_are_learned_too(api):
    rng = Random(2)
    crowd = [{"id": id, "principal_set": ["cat"]} for id in ("sharp", "blind")]
    truth = {f"t{i}": rng.choice(LABELS[:2]) for i in range(60)}
    tasks = [{"id": id, "gold": label} for id, label in truth.items()]
    project = api.project(crowd, tasks, labels=LABELS, reliability="learned")
    for task, label in truth.items():
        project.answer(task=task, worker="sharp", yes=label == "cat")
        project.answer(task=task, worker="blind", yes=rng.random() < 0.5)
    project.post("/refit")
    assert accuracies(project) == approx({"sharp": 1, "blind": 0.5}, abs=0.15)


def test_a_lone_worker_does_not_confirm_themselves(api):
    project = api.project([{"id": "alone"}, {"id": "idle"}], tasks=40, reliability="learned")
    for number in range(40):
        project.say(f"t{number}", alone=LABELS[number % 2])
    project.post("/refit")
    assert accuracies(project)["alone"] is None
    assert project.get()["counts"]["done"] == 0


def test_a_refit_with_nothing_to_learn_from_works(api):
    assert api.project(workers=0, tasks=0, reliability="learned").post("/refit")["answers"] == 0
    project = api.project(reliability="learned")
    project.patch("/workers/w0", quality=0.9)
    assert project.post("/refit") == {"version": 1, "answers": 0}
    assert project.task()["confidence"] == approx(0.5)
