import random
from collections import Counter

import pytest

from tests.label_studio.people import LABELS
from tests.support.service import TOKEN, Process, Project, free_port, run

ACCURACIES = [0.95, 0.95, 0.92, 0.9, 0.85, 0.6]
TASKS, OVERLAP = 150, 5


def truth_of(text):
    return random.Random(text).choice(LABELS)


def simulated_label(annotator, text):
    rng, truth = random.Random(f"{annotator} {text}"), truth_of(text)
    return truth if rng.random() < ACCURACIES[annotator] else rng.choice([each for each in LABELS if each != truth])


def work(annotators, remote, rounds):
    """They take turns. Returns how many annotations they made."""
    made = 0
    for _ in range(rounds):
        before = made
        for number, annotator in enumerate(annotators):
            if task := annotator.next(remote):
                annotator.annotate(task, simulated_label(number, task["data"]["text"]))
                made += 1
        if made == before:
            break
    return made


@pytest.mark.only_on("sqlite")
def test_a_campaign_loses_nothing_to_a_kill_and_beats_a_fixed_overlap(new_database, admin, annotators, monkeypatch):
    remote = admin.new_project(TASKS, maximum_annotations=OVERLAP)
    settings = {"database_url": new_database(), "admin_token": TOKEN, "port": free_port()}
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", admin.token)

    with Process(**settings, webhook_allow_hosts="127.0.0.1") as service:
        connected = run("connect", "topics", f"{admin.url}/projects/{remote}", url=service.url, token=TOKEN)
        assert connected.returncode == 0, connected.stderr
        for _ in range(4):
            Project(service.api.http, "/v1/projects/topics").post("/label-studio/sync")
            work(annotators, remote, 5)
    missed = work(annotators, remote, 6)
    with Process(**settings, webhook_allow_hosts="127.0.0.1") as service:
        project = Project(service.api.http, "/v1/projects/topics")
        while all(map(project.post, ("/label-studio/sync", "/refit", "/label-studio/sync"))):
            if not work(annotators, remote, 5):
                break
        answers, results, view = project.export("answers"), project.export("results"), project.get()

    emails = {each.id: each.email for each in annotators}
    made = [
        (task["data"]["id"], emails[each["completed_by"]], each["result"][0]["value"]["choices"][0])
        for task in admin.tasks(remote)
        for each in task["annotations"]
    ]
    right = sum(row["label"] == truth_of(row["text"]) for row in results)
    print(
        f"\n{len(made)} simulated annotations, {missed} of them while crowdroute was down, and {len(answers)} answers."
        f"\n{right} of {TASKS} labels are right. Statuses: {dict(Counter(row['status'] for row in results))}"
    )
    for overlap in range(3, OVERLAP + 1):
        print(f"An overlap of {overlap} takes {overlap * TASKS}, and gets {by_majority(results, overlap):.1f} right.")
    assert missed >= 30
    assert sorted((row["task"], row["worker"], row["label"]) for row in answers) == sorted(made)
    assert (view["spent"], view["counts"]["open"]) == (len(made), 0)
    assert len(made) < OVERLAP * TASKS
    assert right >= by_majority(results, 3)


def by_majority(results, overlap, draws=200):
    rng, right = random.Random(0), 0
    for row in results * draws:
        votes = Counter(simulated_label(each, row["text"]) for each in rng.sample(range(len(ACCURACIES)), overlap))
        right += votes.most_common(1)[0][0] == truth_of(row["text"])
    return right / draws
