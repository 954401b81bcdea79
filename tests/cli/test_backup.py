from contextlib import closing
from functools import partial

import pytest
import sqlalchemy as sa

from crowdroute.db import archive, holdings
from crowdroute.db.database import Database
from crowdroute.db.tables import SPAN, is_spanned, metadata, projects
from crowdroute.errors import Conflict
from crowdroute.services.operating import backups
from tests.support.service import in_thread, run

READINGS = ["", "/tasks", "/workers", "/answers", "/assignments", "/tokens", "/keys", "/voids", "/payouts", "/imports"]


def lived_in(api):
    """A project with a row in every table that keeps any."""
    tasks = [{"id": f"t{n}", "data": {"n": n}, "queue": "q" if n == 9 else None} for n in range(holdings.PAGE + 9)]
    project = api.project(4, tasks, reliability="learned", budget=100)
    project.post("/keys")
    project.post("/inboxes")
    project.load("answers", "task,worker,label\n" + "".join(f"t{n},w3,cat\n" for n in range(holdings.PAGE + 5)))
    lease = project.lease(task="t0", worker="w0")
    project.answer(lease, label="dog", next=True, key="k")
    project.answer(lease, label="cat")
    project.say("t1", w1="dog", w2="dog")
    project.post("/voids", {"worker": "w2"})
    project.patch("/workers/w1", suspended=True)
    project.patch("/workers/w1", suspended=False)
    drawn = project.post("/audit/sample", {"size": 3})["tasks"]
    project.post("/rulings", [{"task": drawn[0]["task"], "label": "cat", "audit": True}])
    project.post("/payouts")
    project.post("/refit")
    return project, lease


def state(project):
    return [project.get(path) for path in READINGS], project.export("results"), project.get("/history", task="t0")


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_running_service_is_restored_whole_on_either_database(request, new_database, clock, tmp_path, target):
    source, file = new_database(), tmp_path / "a backup?"
    url = request.getfixturevalue("postgres").new_database() if target == "postgres" else f"sqlite:///{tmp_path}/new.db"
    with in_thread(source, clock) as old, in_thread(url, clock) as new:
        (project, lease), neighbour = lived_in(old), new.project()
        worker = project.as_worker("w0")
        old.post("/v1/experiments", {"id": "oven", "method": "nelder_mead", "bounds": [[0, 1]]})
        old.post("/v1/experiments/oven/tell", {"trial": old.post("/v1/experiments/oven/ask")["trial"], "value": 2})
        assert run("backup", file, database_url=source).returncode == 0
        assert run("restore", file, database_url=url).returncode == 0
        moved = project.through(new)
        assert state(moved) == state(project)
        assert new.post("/v1/experiments/oven/ask") == old.post("/v1/experiments/oven/ask")

        assert "already has" in run("restore", file, database_url=url).stderr
        assert moved.answer(lease, label="dog", next=True, key="k")["outcome"] == "recorded"
        [held] = moved.holding(worker.token).get("/assignments")["items"]
        assert moved.holding(worker.token).answer(held, label="cat", next=True)["paid"] == 1
        assert neighbour.post("/keys")["id"] > moved.get("/tokens")["items"][-1]["id"]

    with closing(Database(url)) as database, database.reading() as tx:
        for table in metadata.tables.values():
            for column in (each for each in table.c if isinstance(each.type, sa.BigInteger)):
                values = {value for (value,) in tx.tuples(sa.select(column)) if value}
                if is_spanned(column):
                    assert len({value for value in values if value // SPAN != 2}) <= 1, column  # the neighbour's task
                else:
                    assert column.name == "revision" or max(values, default=0) < SPAN, column


def test_a_token_works_again_once_its_project_is_restored(api, database_url, tmp_path):
    project = api.project()
    worker = project.as_worker("w0")
    worker.get("/earnings")
    run("backup", tmp_path / "b", "--project", project.id, database_url=database_url)
    project.delete("")
    run("restore", tmp_path / "b", database_url=database_url)
    assert worker.lease()["worker"] == "w0"


@pytest.mark.only_on("sqlite")
def test_what_cannot_be_backed_up_or_restored_is_explained(api, database_url, tmp_path):
    assert "There is no database at" in run("backup", "b", cwd=tmp_path).stderr
    assert (
        "no project 'lost'" in run("backup", "b", "--project", "lost", cwd=tmp_path, database_url=database_url).stderr
    )
    assert list(tmp_path.iterdir()) == []
    run("backup", "b", "--project", api.project().id, cwd=tmp_path, database_url=database_url)
    assert "exists already" in run("backup", "b", cwd=tmp_path, database_url=database_url).stderr
    (tmp_path / "b").write_bytes((tmp_path / "b").read_bytes()[:-5000])
    result = run("restore", "b", cwd=tmp_path)
    assert (result.returncode, "is damaged" in result.stderr, len(list(tmp_path.iterdir()))) == (1, True, 1)


def hidden_projects(url):
    with closing(Database(url)) as database, database.reading() as tx:
        return tx.tuples(sa.select(projects).where(projects.c.deleted_at.is_not(None)))


@pytest.fixture
def restoring(api, database_url, tmp_path, monkeypatch):
    """Restores a deleted project a page at a time, and calls its argument between the pages."""
    project = api.project(2, holdings.PAGE + 1)
    token = project.as_worker("w0").token
    run("backup", tmp_path / "b", "--project", project.id, database_url=database_url)
    project.delete("")
    monkeypatch.setattr(backups, "STRETCH_SECONDS", 0.001)

    def restore(between):
        with archive.opened(tmp_path / "b", tmp_path) as source, closing(Database(database_url)) as target:
            backups.copy(source, target, [project.id], lambda rows: between(), is_live=True)

    return restore, project, project.holding(token)


def test_work_goes_on_during_a_restore_whose_project_appears_only_once_it_is_whole(api, restoring):
    (restore, project, worker), neighbour = restoring, api.project(1, 50)

    def between():
        assert neighbour.answer(neighbour.lease(worker="w0"), label="cat")["paid"] == 1
        project.get(expect=404)
        worker.get("/earnings", expect=401)

    restore(between)
    assert neighbour.get()["counts"]["answers"] > 1
    assert project.get()["counts"]["tasks"] == holdings.PAGE + 1
    assert worker.lease()["worker"] == "w0"


def test_a_restore_that_stands_still_is_cleared_away_and_can_be_run_again(api, restoring, database_url, monkeypatch):
    restore, project, _ = restoring
    with monkeypatch.context() as patch:
        patch.setattr(backups, "KEPT_SECONDS", -(10**9))
        with pytest.raises(Conflict, match="cleared away"):
            restore(lambda: api.project().delete(""))
    assert hidden_projects(database_url) == []
    restore(lambda: None)
    assert project.get()["counts"]["tasks"] == holdings.PAGE + 1


def test_a_restore_whose_id_is_taken_meanwhile_leaves_nothing(api, restoring, database_url):
    restore, project, _ = restoring
    with pytest.raises(Conflict, match="already has"):
        restore(lambda: api.post("/v1/projects", {"id": project.id, "labels": ["a", "b"]}))
    assert hidden_projects(database_url) == []
    assert project.get()["counts"]["tasks"] == 0


def test_a_purge_goes_on_though_a_later_one_has_joined_it(api, database_url):
    id = api.project(1, 2 * holdings.PAGE).id
    with closing(Database(database_url)) as database, database.writing(id) as tx:
        pk = tx.scalar(sa.select(projects.c.pk).where(projects.c.id == id))
        tx.update(projects, pk=pk, deleted_at=1)
        assert holdings.purge(tx, pk, now=3)
        while holdings.purge(tx, pk, now=2):
            pass
    assert hidden_projects(database_url) == []


@pytest.mark.only_on("postgres")
def test_a_second_restore_is_not_taken_for_the_first(api, database_url, new_database, clock, tmp_path):
    api.project().post("/inboxes")  # so that the restored inbox gets another number each time
    with in_thread(source := new_database(), clock) as old:
        inbox = (project := old.project()).post("/inboxes")
    run("backup", tmp_path / "b", database_url=source)
    restore = partial(run, "restore", tmp_path / "b", "--project", project.id, database_url=database_url)
    restore()
    project.through(api).delete("")
    restore()
    assert project.through(api).post(f"/inboxes/{inbox['id']}/rotate", {})["secret"] != inbox["secret"]
