import asyncio
import json
import time

import pytest

from crowdroute.integrations.label_studio import LabelStudio
from tests.label_studio.people import LABELS, interface, result
from tests.support.service import TOKEN, Project, eventually, fields_at_fault, in_thread, run

DECLARED = {"labels": LABELS, "reliability": "declared", "target_confidence": 0.9}


def connect(project, admin, remote, expect=None, **options):
    request = {"url": admin.url, "token": admin.token, "project": remote} | options
    return project.post("/label-studio", request, expect=expect)


def sync(project):
    assert project.post("/label-studio/sync")["error"] is None
    return project


def standing(project):
    return {(row["task"], row["worker"]): row["label"] for row in project.export("answers") if row["counted"] == "true"}


@pytest.fixture
def steered(api, admin, annotators):
    """Two annotators who agree finish a task."""

    def steered(tasks, **settings):
        project = api.project([{"id": each.email, "quality": 0.8} for each in annotators], 0, **DECLARED | settings)
        connect(project, admin, remote := admin.new_project(tasks))
        return sync(project), remote, admin.tasks(remote)

    return steered


def test_one_command_brings_in_labels_tasks_and_past_annotations(api, admin, annotators, monkeypatch):
    ann, bob = annotators[:2]
    past = [{"completed_by": each.id, "result": result("arts")} for each in (ann, bob)]
    tasks = [
        {"data": {"text": "Opera", "id": "a/1", "source": "blog"}, "annotations": past},
        {"data": {"text": "Goal"}},
    ]
    remote = admin.new_project(tasks, maximum_annotations=3, expert_instruction="Pick the topic.")
    time.sleep(1)  # its clock is known to the second
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", admin.token)
    command = ("connect", "topics", f"{admin.url}/projects/{remote}/data?tab=1", "--cost", "0.05")
    for _ in range(2):
        done = run(*command, url=api.url, token=TOKEN)
        assert "steering 2 task(s), and has 2 answer(s)" in done.stdout, done.stderr

    project, (_, second) = Project(api.http, "/v1/projects/topics"), admin.tasks(remote)
    view = project.get()
    assert ([label["name"] for label in view["labels"]], view["instructions"]) == (LABELS, "Pick the topic.")
    assert (project.task("a/1")["data"], project.task("a/1")["meta"]["source"]) == ({"text": "Opera"}, "blog")
    assert standing(project) == {("a/1", ann.email): "arts", ("a/1", bob.email): "arts"}
    assert project.money() == (0, 0)
    [hook] = admin.call("GET", "webhooks/", project=remote)
    assert hook["url"] == project.get("/inboxes")["items"][0]["url"]

    ann.annotate(second, "sports")
    assert eventually(lambda: project.money() == (0.05, 0), seconds=5)  # by the webhook, before any poll
    assert run("disconnect", "topics", url=api.url, token=TOKEN).returncode == 0
    assert admin.call("GET", "webhooks/", project=remote) == project.get("/inboxes")["items"] == []
    project.get("/label-studio", expect=404)


def test_annotations_that_are_made_changed_skipped_and_deleted(steered, annotators):
    (project, _, [task]), (ann, bob, *_) = steered(1, correction_seconds=0), annotators
    first, skip = ann.annotate(task, "arts"), bob.annotate(task)
    assert standing(sync(project)) == {("t0", ann.email): "arts"}
    assert [row["skip"] for row in project.get("/answers")["items"]] == [False, True]

    ann.edit(first, "science")
    bob.call("DELETE", f"annotations/{skip['id']}/")
    bob.annotate(task, "science")
    assert standing(sync(project)) == {("t0", ann.email): "science", ("t0", bob.email): "science"}
    assert project.task()["status"] == "done"

    ann.call("DELETE", f"annotations/{first['id']}/")
    assert standing(sync(project)) == {("t0", bob.email): "science"}
    assert project.task()["status"] == "open"

    for label in ("sports", "politics"):
        ann.annotate(task, label)
    assert standing(sync(sync(project))) == {("t0", ann.email): "politics", ("t0", bob.email): "science"}
    assert project.money() == (2, 0)
    assert {row["source"] for row in project.get("/answers")["items"]} == {"label-studio"}


def test_an_edit_by_someone_else_is_their_own_answer(steered, annotators):
    (project, _, [task]), (ann, bob, cy, *_) = steered(1), annotators
    annotation = ann.annotate(task, "arts")
    sync(project)
    cy.edit(annotation, "arts")
    assert standing(sync(project)) == {("t0", ann.email): "arts"}
    bob.edit(annotation, "sports")
    assert standing(sync(sync(project))) == {("t0", ann.email): "arts", ("t0", bob.email): "sports"}
    bob.edit(annotation, "arts")
    assert standing(sync(sync(project))) == {("t0", ann.email): "arts", ("t0", bob.email): "arts"}


def test_an_answer_follows_its_annotation_through_the_quarantine(steered, annotators):
    (project, _, [task]), ann = steered(1, correction_seconds=0), annotators[0]
    project.patch(f"/workers/{ann.email}", repeatable=True)
    annotation = ann.annotate(task, "arts")
    for labels, counted, held in ((["arts"], 1, 0), (["arts", "sports"], 0, 1), (["science"], 1, 0), (LABELS, 0, 1)):
        ann.call("PATCH", f"annotations/{annotation['id']}/", {"result": result(*labels)})
        counts = sync(project).get()["counts"]
        assert (counts["answers"], counts["quarantined"]) == (counted, held)
    project.post(f"/quarantine/{project.get('/quarantine')['items'][0]['id']}/replay", {"label": "sports"})
    assert (standing(sync(project)), project.money()) == ({("t0", ann.email): "sports"}, (1, 0))


def test_a_task_that_takes_the_number_of_a_deleted_one_is_another_task(steered, admin, annotators):
    project, remote, [task] = steered(1)
    for each in annotators[:2]:
        each.annotate(task, "arts")
    sync(project)
    admin.call("DELETE", f"tasks/{task['id']}/")
    past = [{"completed_by": annotators[0].id, "result": result("sports")}]
    admin.call("POST", f"projects/{remote}/import", [{"data": {"id": "other", "text": "Goal"}, "annotations": past}])
    found = [(each["id"], each["label"], each["answers"]) for each in sync(project).get("/tasks")["items"]]
    assert (found, project.money()) == ([("t0", "arts", 2), ("other", "sports", 1)], (2, 0))


def test_leaving_gives_back_what_a_pause_withdrew_and_removes_the_webhook(steered, admin, annotators):
    project, remote, _ = steered(2, paused=True)
    assert annotators[0].next(remote) is None
    project.delete("/label-studio")
    assert annotators[0].next(remote)
    connect(project, admin, remote)
    project.delete("")
    assert admin.call("GET", "webhooks/", project=remote) == []


def test_a_slow_call_does_not_lose_the_sync_to_another_replica(api, database_url, admin, monkeypatch):
    async def slow_count(studio, count=LabelStudio.count):
        await asyncio.sleep(2)
        return await count(studio)

    monkeypatch.setattr(LabelStudio, "count", slow_count)
    monkeypatch.setattr("crowdroute.services.label_studio.links.CLAIM_SECONDS", 0.9)
    with in_thread(database_url, webhook_allow_hosts="127.0.0.1"):
        connect(project := api.project(0, 0, labels=LABELS), admin, admin.new_project(2))
        assert eventually(lambda: project.get("/label-studio")["synced_at"], seconds=10)


def test_a_doubtful_task_comes_back_first_and_a_finished_one_is_retired(steered, annotators):
    (project, remote, tasks), (ann, bob, cy, dan, eve, _) = steered(6), annotators
    ann.annotate(tasks[3], "arts")
    project.post("/rulings", [{"task": "t0", "label": "arts"}])
    sync(project)
    bob.annotate(again := bob.next(remote), "arts")
    assert again["id"] == tasks[3]["id"]

    project.post("/tasks", [{"id": "t5", "priority": 1}, {"id": "t1", "priority": -1}])
    sync(project)
    order = []
    while task := cy.next(remote):
        order.append(task["data"]["id"])
        cy.annotate(task, "arts")
    assert order == ["t5", "t2", "t4", "t1"]

    project.patch(paused=True)
    sync(project)
    assert dan.next(remote) is None
    project.patch(paused=False)
    sync(project)
    assert eve.next(remote)["data"]["id"] == "t5"


def test_it_offers_nothing_more_once_the_budget_is_spent(steered, annotators):
    project, remote, tasks = steered(3, budget=1)
    annotators[0].annotate(tasks[0], "arts")
    sync(project)
    assert annotators[1].next(remote) is None


def test_tasks_that_are_added_changed_and_deleted_there(steered, admin, annotators):
    project, remote, tasks = steered(3)
    for each in annotators[:2]:
        each.annotate(tasks[0], "arts")
    sync(project).post("/erasures", {"tasks": ["t2"]})
    admin.call("PATCH", f"tasks/{tasks[2]['id']}/", {"data": {"id": "t2", "text": "Changed"}})
    for task in tasks[:2]:
        admin.call("DELETE", f"tasks/{task['id']}/")
    admin.call("POST", f"projects/{remote}/import", [{"data": {"id": "new", "text": text}} for text in "ab"])
    found = {task["id"]: (task["status"], task["data"]) for task in sync(project).get("/tasks")["items"]}
    twin = f"new (Label Studio {admin.tasks(remote)[-1]['id']})"
    assert found == {
        "t0": ("done", {"text": "Text 0"}),
        "t1": ("cancelled", {"text": "Text 1"}),
        "t2": ("cancelled", None),
        "new": ("open", {"text": "a"}),
        twin: ("open", {"text": "b"}),
    }
    assert project.get("/label-studio")["tasks"] == 3


def test_an_export_that_was_imported_earlier_is_not_counted_again(api, admin, annotators):
    past = [{"completed_by": annotators[0].id, "result": result("arts")}]
    remote = admin.new_project([{"data": {"text": "Opera"}, "annotations": past}])
    project = api.project(0, 0, **DECLARED)
    project.load("answers", json.dumps(admin.tasks(remote)))
    connect(project, admin, remote)
    counts = sync(project).get()["counts"]
    assert (counts["tasks"], counts["workers"], counts["answers"], project.money()) == (1, 1, 1, (0, 0))


def test_many_pages_are_read(api, admin, annotators, monkeypatch):
    monkeypatch.setattr("crowdroute.integrations.label_studio.PAGE", 70)
    past = [{"completed_by": each.id, "result": result("arts")} for each in annotators[:3]]
    remote = admin.new_project([{"data": {"text": str(n)}, "annotations": past} for n in range(150)])
    project = api.project(0, 0, labels=LABELS)
    connect(project, admin, remote)
    assert sync(project).get()["counts"]["answers"] == 450


def test_what_is_no_label_is_quarantined_and_stops_nothing(steered, annotators):
    project, _, tasks = steered(2)
    annotators[0].annotate(tasks[0], "arts", "sports")
    annotators[1].call("POST", f"tasks/{tasks[0]['id']}/annotations/", {"result": [{"value": {"choices": 5}}]})
    annotators[0].annotate(tasks[1], "arts")
    assert standing(sync(sync(project))) == {("t1", annotators[0].email): "arts"}
    [held] = project.get("/quarantine")["items"]
    assert "'arts + sports' is not a label" in held["reason"]
    assert project.post(f"/quarantine/{held['id']}/replay", {"label": "arts"})["counted"]


def forged(task, user):
    annotation = {"id": 9, "result": result("arts"), "completed_by": user} | dict.fromkeys(
        ("created_at", "updated_at"), "2027-01-04T18:10:08.721721Z"
    )
    task = {"id": 1, "overlap": 1, "is_labeled": True} | annotation | task
    return {"action": "ANNOTATION_CREATED", "annotation": annotation, "task": task, "project": {"token": "its-secret"}}


def test_an_annotator_who_reads_the_header_cannot_answer_as_another(api, steered, annotators):
    project, remote, [task] = steered(1)
    [hook] = annotators[0].call("GET", "webhooks/", project=remote)
    assert api.http.post(hook["url"], json=forged(task, annotators[1].id), headers=hook["headers"]).status_code == 202
    assert api.http.post(hook["url"], json=forged(task, annotators[1].id)).status_code == 401
    assert sync(project).get("/answers")["items"] == project.get("/quarantine")["items"] == []


def test_without_a_connection_a_delivery_waits_to_be_trusted(api):
    project = api.project(0, 1, labels=LABELS)
    inbox = project.post("/inboxes", {"format": "label-studio", "register_workers": True})
    headers = {"Authorization": f"Bearer {inbox['secret']}"}
    for body in (forged({"data": {"id": "t0"}}, 7), {"action": "TASKS_CREATED", "tasks": ["x" * 3 * 2**20]}) * 2:
        assert api.http.post(inbox["url"], json=body, headers=headers).status_code == 202
    [held] = project.get("/quarantine")["items"]
    assert "its-secret" not in str(held)
    assert standing(project) == {}
    project.post("/quarantine/replay")
    assert standing(project) == {("t0", "7"): "arts"}


def test_either_kind_of_token_works_and_is_never_shown(api, admin, personal_token, caplog):
    replies = []
    for token in (admin.token, personal_token):
        project, remote = api.project(0, 0, labels=LABELS), admin.new_project(2)
        replies += [connect(project, admin, remote, token=wrong, expect=422) for wrong in (token + "x", f"a\n{token}")]
        assert [fields_at_fault(each) for each in replies[-2:]] == [["token"], ["token"]]
        replies.append(connect(project, admin, remote, token=f" {token}\n"))
        replies += [sync(project).get(path) for path in ("", "/label-studio", "/inboxes", "/tasks", "/results.csv")]
        assert project.get()["counts"]["tasks"] == 2
    connect(api.project(0, 0, labels=LABELS), admin, admin.new_project(0), token=personal_token)
    sync(project)  # whose access token the stand-in has just let expire
    assert admin.token not in f"{replies} {caplog.text}"
    assert personal_token not in f"{replies} {caplog.text}"


def test_a_connection_that_cannot_work_says_why_and_changes_nothing(api, admin):
    new, remote = Project(api.http, "/v1/projects/new"), admin.new_project(1, maximum_annotations=3)
    two = admin.new_project(0, label_config=interface("topic", "mood"))
    assert "'mood'" in connect(new, admin, two, expect=422)["detail"]
    assert "no Choices" in connect(new, admin, admin.new_project(0, label_config=interface()), expect=422)["detail"]
    assert "project's number" in connect(new, admin, 10**6, expect=404)["detail"]
    assert "'sports'" in connect(api.project(), admin, remote, expect=409)["detail"]
    new.get(expect=404)
    assert admin.call("GET", f"projects/{remote}/")["maximum_annotations"] == 3

    assert "overlap was 3" in connect(new, admin, remote)["notes"][0]
    assert "belongs with" in connect(new, admin, two, expect=409, question="mood")["detail"]
    assert "'new' is steering" in connect(api.project(labels=LABELS), admin, remote, expect=409)["detail"]
