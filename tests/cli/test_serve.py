"""The service as a real process."""

import re
import signal
import socket
from contextlib import ExitStack

import pytest

from tests.support.postgres import running
from tests.support.service import TOKEN, Process, connect, in_thread, run


def test_beliefs_leases_and_money_survive_a_kill(new_database):
    settings = {"database_url": new_database(), "admin_token": TOKEN}
    with Process(**settings) as first:
        project = first.api.project()
        task = project.say("t0", w0="cat")
        assignment = project.leases(key="k", worker="w1")[0]
    with Process(**settings) as second:
        project = project.through(second.api)
        assert (project.task()["belief"], project.money()) == (task["belief"], (1, 1))
        assert project.leases(key="k", worker="w1") == [assignment]
        assert not project.answer(assignment, label="cat")["late"]


def test_replicas_that_start_together_migrate_once_and_share_one_token(new_database):
    url = new_database()
    with ExitStack() as stack:
        replicas = [stack.enter_context(process) for process in [Process(database_url=url) for _ in range(3)]]
        [token] = re.findall(r"cr_admin_\S+", "".join(replica.output for replica in replicas))
        for replica in replicas:
            replica.api.token = token
            assert replica.api.get("/v1/projects")["items"] == []


def test_a_first_start_needs_no_settings_and_a_lost_token_can_be_replaced(tmp_path):
    with Process(cwd=tmp_path) as service:
        assert service.url.startswith("http://127.0.0.1:")
        assert (tmp_path / "crowdroute.db").stat().st_mode & 0o077 == 0
        [lost] = re.findall(r"cr_admin_\S+", service.output)
        [new] = re.findall(r"cr_admin_\S+", run("reset-admin-token", cwd=tmp_path).stdout)
        connect(service.url, lost).get("/v1/projects", 401)
        connect(service.url, new).project(reliability="learned").post("/refit")
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait(30) == 0
    with Process(cwd=tmp_path, admin_token=TOKEN) as service:
        connect(service.url, new).get("/v1/projects", 401)
        assert len(service.api.get("/v1/projects")["items"]) == 1


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://host/name", "must look like"),
        ("crowdroute.db", "must look like"),
        ("sqlite://", "in-memory"),
        ("sqlite:///no/such/folder/x.db", "Cannot open the database"),
    ],
)
def test_a_bad_database_url_is_explained(url, message, tmp_path):
    result = run("serve", "--port", 0, cwd=tmp_path, database_url=url)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr


def test_a_wrong_postgres_url_is_explained_without_its_password(postgres):
    url = postgres.new_database().replace("test@", "test:hunter2@") + "_missing"
    error = run("serve", "--port", 0, database_url=url).stderr
    assert "does not exist" in error
    assert "hunter2" not in error


def test_a_port_in_use_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in run("serve", "--port", taken.getsockname()[1], cwd=tmp_path).stderr


def test_the_service_says_503_without_postgres_and_recovers_with_it(postgres_programs):
    with running(postgres_programs) as server, in_thread(server.new_database()) as api:
        project = api.project()
        assignment = project.lease(worker="w0")
        server.stop()
        try:
            project.answer(assignment, 503, label="cat")
            assert api.http.get("/healthz").headers["retry-after"]
        finally:
            server.start()
        assert project.answer(assignment, label="cat")["outcome"] == "recorded"


def test_the_demo_beats_five_answers_a_task():
    result = run("demo", "--no-stay", "--port", 0, "--tasks", 300)
    (accuracy, cost), (fixed_accuracy, fixed_cost) = re.findall(r"([\d.]+)% .* ([\d.]+) [│|]\n", result.stdout)
    assert float(cost) < float(fixed_cost)
    assert float(accuracy) > float(fixed_accuracy)
