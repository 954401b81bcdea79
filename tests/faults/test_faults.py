"""Faults, on real processes. tests/webhooks kills one during a delivery, and during dispatch."""

import random
import resource
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from crowdroute.db import tables
from crowdroute.db.database import Database
from tests.faults.load import Load, differences, new_project
from tests.support.postgres import running
from tests.support.service import TOKEN, Process, environment, eventually, free_port


def test_two_replicas_are_killed_at_random_under_load(new_database):
    """On SQLite, that is two processes on one file."""
    url, ports, rng = new_database(), [free_port(), free_port()], random.Random(0)
    with ExitStack() as stack:
        starting = [Process(port=port, database_url=url, admin_token=TOKEN) for port in ports]
        replicas = list(map(stack.enter_context, starting))
        project = new_project(replicas[0].api, budget=100)
        with Load(project, [replica.url for replica in replicas]) as load:
            for at in (0, 1):
                load.goes_on(rng.randrange(10, 60))
                replicas[at].process.kill()
                replicas[at].process.wait()
                replicas[at] = stack.enter_context(Process(port=ports[at], database_url=url, admin_token=TOKEN))
            project = project.through(replicas[0].api)
            budget = project.patch(budget=round(project.get()["spent"] + 1, 2))["budget"]
            eventually(lambda: project.get()["spent"] == budget)
        load.verify(project, url)


def test_postgres_restarts_under_load(postgres_programs):
    with (
        running(postgres_programs) as server,
        Process(database_url=(url := server.new_database()), admin_token=TOKEN) as service,
    ):
        with Load(project := new_project(service.api), [service.url]) as load:
            load.goes_on()
            server.stop()
            try:
                eventually(lambda: len(load.refusals) > 10)
                service.api.get("/healthz", 503)
            finally:
                server.start()
            load.goes_on()
        project.post("/refit")
        load.verify(project, url)


def test_the_disk_fills_up_under_load(tmp_path):
    url = f"sqlite:///{tmp_path}/full.db"
    with Process(database_url=url, admin_token=TOKEN, log=subprocess.DEVNULL) as service:
        with Load(project := new_project(service.api, 500), [service.url]) as load:
            load.goes_on()
            size = Path(f"{tmp_path}/full.db-wal").stat().st_size
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size // 2, resource.RLIM_INFINITY))
            eventually(lambda: len(load.refusals) > 10)
            assert project.get()["spent"] > 0
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            load.goes_on()
        load.verify(project, url)


@pytest.mark.only_on("sqlite")
def test_a_kill_during_an_import_and_another_during_its_refit(new_database):
    url, rng, size = new_database(), random.Random(0), 3_000
    rows = [f"t{n},w{w},{('cat', 'dog')[(n + (rng.random() < 0.2)) % 2]}" for n in range(size) for w in range(2)]
    with closing(Database(url)) as database:

        def stored(*columns):
            with database.reading() as tx:
                return tx.tuples(sa.select(*columns))

        with Process(database_url=url, admin_token=TOKEN) as service:
            project = new_project(service.api, size + 1)
            project.patch(lease_seconds=600)
            project.lease(task=f"t{size}")  # while someone is at work, each batch is committed alone
            project.load("answers", "\n".join(["task,worker,label", *rows]), wait=False)
            eventually(lambda: stored(tables.projects.c.answers) != [(0,)], every=0.002)
        assert stored(tables.projects.c.answers) < [(len(rows),)]
        with Process(database_url=url, admin_token=TOKEN):
            eventually(lambda: stored(tables.fits.c.version) >= [(len(rows),)], every=0.002)
        assert stored(tables.projects.c.published) < [(len(rows),)]
        assert differences(url, project) == []

    with Process(database_url=url, admin_token=TOKEN) as service:
        project = project.through(service.api)
        eventually(lambda: project.get("/imports/1")["status"] == "done")
        assert sorted(f"{row['task']},{row['worker']},{row['label']}" for row in project.export("answers")) == sorted(
            rows
        )
        assert differences(url, project) == []


DIES_WHILE_MIGRATING = """
import os, sqlalchemy as sa
from crowdroute.cli.main import app

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "CREATE TABLE participants" in statement:
        os.kill(os.getpid(), 9)

app(["serve", "--port", "0"])
"""


def test_a_kill_during_a_migration(new_database):
    settings = {"database_url": new_database(), "admin_token": TOKEN}
    assert subprocess.call([sys.executable, "-c", DIES_WHILE_MIGRATING], env=environment(**settings), timeout=60) == -9
    with closing(Database(settings["database_url"])) as database:
        assert sa.inspect(database.backend.engine).get_table_names() == []
    with Process(**settings) as service:
        assert service.api.project().say("t0", w0="cat")["label"] == "cat"
