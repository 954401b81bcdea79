"""Erasing, deleting, and starting from another project's workers."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from crowdroute.db.database import Database
from crowdroute.db.tables import metadata
from tests.support.service import counts


def traces(database_url, text):
    """The tables that hold the text, and for SQLite the files too."""
    with closing(Database(database_url)) as database, database.reading() as tx:
        found = [name for name, table in metadata.tables.items() if text in str(tx.tuples(sa.select(table)))]
    if not database_url.startswith("sqlite"):
        return found
    # In another process: closing one of these files would drop the locks that the service, in this one, holds on it.
    files = Path(database_url.removeprefix("sqlite:///")).parent.glob("test.db*")
    search = subprocess.run(["grep", "-lF", text, *files], capture_output=True, text=True, check=False)
    assert not search.stderr
    return found + search.stdout.splitlines()


def test_an_erased_worker_leaves_their_answers_and_nothing_else(api, database_url):
    project = api.project([{"id": "jo-secret", "quality": 0.99}, {"id": "w"}], 2)
    token = project.post("/tokens", {"worker": "jo-secret", "name": "jo-secret's phone"})["token"]
    lease = project.lease(worker="jo-secret", key="lease")
    project.answer(lease, label="cat", meta="I am jo-secret", key="answer", next=True)
    assert "No payout has covered 1.0" in project.post("/erasures", {"workers": ["jo-secret"]}, expect=409)["detail"]
    project.post("/payouts")
    assert traces(database_url, "jo-secret")

    alias = project.post("/erasures", {"workers": ["jo-secret"]})["workers"]["jo-secret"]
    assert traces(database_url, "jo-secret") == []
    assert (project.task()["label"], project.money()[0]) == ("cat", 1)
    assert project.export("payouts/1")[0]["worker"] == project.export("answers")[0]["worker"] == alias
    assert project.no_work(worker=alias) == "suspended"
    project.holding(token).get("/earnings", expect=401)


def test_an_erased_task_keeps_its_label_and_is_never_shown_again(api, database_url):
    tasks = [{"id": f"t{n}", "data": "x-ray 17", "meta": {"of": "x-ray 17"}} for n in range(3)]
    project = api.project(tasks=[*tasks[:2], tasks[2] | {"gold": "cat"}], target_confidence=0.7, gold_rate=0)
    project.answer(task="t0", worker="w0", label="dog", meta="x-ray 17 shows a dog")
    project.lease(task="t1", key="lease")
    project.post("/erasures", {"tasks": ["t0", "t9"]}, expect=404)

    project.post("/erasures", {"tasks": ["t0", "t1", "t2"]})
    assert traces(database_url, "x-ray 17") == []
    assert [(row["label"], row["status"]) for row in project.export("results")][:2] == [
        ("dog", "done"),
        ("", "cancelled"),
    ]
    assert (project.task("t2")["status"], project.money()) == ("cancelled", (1, 0))
    project.patch(target_confidence=0.99)
    assert project.no_work(worker="w1") == "finished"
    assert project.patch("/tasks/t1", data="new", cancelled=False)["status"] == "open"


def test_the_model_forgets_the_words_of_an_erased_task(api, database_url):
    texts = ["zymurgy purrs", "zymurgy barks", "it purrs", "it barks"]
    project = api.project(tasks=[{"id": f"t{n}", "data": text} for n, text in enumerate(texts)], model="text")
    project.get("/model")
    assert len(traces(database_url, "zymurgy")) > 1
    project.post("/erasures", {"tasks": ["t0", "t1"]})
    assert traces(database_url, "zymurgy") == []


def test_a_deleted_project_is_gone_and_its_tokens_reach_no_successor(api, replica, database_url):
    project, neighbour = api.project(tasks=[{"id": f"doomed{n}"} for n in range(1500)]), api.project()
    worker = project.as_worker("w0")
    worker.through(replica).holding(worker.token).answer(worker.lease(), label="cat")
    project.delete("", expect=409)
    project.send("DELETE", params={"force": True})
    project.get(expect=404)
    assert traces(database_url, "doomed") == []
    assert neighbour.get()["counts"]["tasks"] == 1

    api.post("/v1/projects", {"id": project.id, "labels": ["a", "b"]})
    project.post("/workers", [{"id": "w0"}])
    assert project.get()["counts"]["tasks"] == 0
    for service in (api, replica):
        worker.through(service).holding(worker.token).get("/earnings", expect=401)


def test_a_new_project_starts_from_what_was_learned(api):
    crowd = [
        {"id": "lazy", "cost": 0.5},
        *({"id": id, "cost": 0.5} for id in "abc"),
        {"id": "asked", "principal_set": ["cat"]},
    ]
    old = api.project(crowd, 0, reliability="learned")
    rows = [
        f"t{n},{id},{'cat' if id == 'lazy' else ('cat', 'dog')[n % 2]}" for n in range(80) for id in ("lazy", *"abc")
    ]
    old.load("answers", "\n".join(["task,worker,label", *rows]))
    before = {worker["id"]: worker["accuracy"] for worker in old.get("/workers")["items"]}

    new = api.project(0, 1, reliability="learned", workers_from=old.id, spread=0)
    workers = new.get("/workers")["items"]
    assert {each["id"]: each["inherited_accuracy"] for each in workers} == before
    assert [(each["cost"], each["answers"], each["imported"]) for each in workers[:4]] == [(0.5, 0, 0)] * 4
    assert new.lease(task="t0", candidates=["lazy", "a"])["worker"] == "a"
    assert counts(new.post("/workers", [{"id": "a", "quality": 0.6}])) == (0, 1, 0)
    assert new.get("/workers/a")["inherited_accuracy"] is None

    wider = api.project(0, 0, labels=list("wxyz"), workers_from=old.id).get("/workers")["items"]
    assert [each["id"] for each in wider] == ["lazy", *"abc"]
    assert wider[1]["inherited_accuracy"] == pytest.approx(0.25 + 1.5 * (before["a"] - 0.5))
    api.post("/v1/projects", {"id": "orphan", "labels": ["a", "b"], "workers_from": "nobody"}, expect=404)
    api.get("/v1/projects/orphan", expect=404)
