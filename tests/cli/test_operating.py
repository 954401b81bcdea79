"""Metrics, logs, shutting down, several processes, and `check`."""

import json
import os
import signal
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from crowdroute.db import tables
from crowdroute.db.database import Database
from tests.faults.load import Load, differences, new_project
from tests.support.direct import Direct, open_service
from tests.support.service import TOKEN, Process, connect, eventually, run


def scraped(api, name, **labels):
    families = text_string_to_metric_families(api.get("/metrics"))
    found = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in found if labels.items() <= sample.labels.items())


def test_metrics_and_logs_name_routes_and_no_secret_and_a_shutdown_finishes_its_requests(tmp_path):
    with Process(cwd=tmp_path, admin_token=TOKEN, metrics_token="scraper", log=subprocess.PIPE) as service:
        project = service.api.project(tasks=[{"id": "secret-task", "data": "secret"}], budget=5)
        worker, scraper = project.as_worker("w0"), connect(service.url, "scraper")
        lease = worker.lease()
        project.task("secret-task")
        project.post("/refit")
        assert scraped(scraper, "crowdroute_budget_left", project=project.id) == 4
        route = "/v1/projects/{project}/tasks/{task:text}"
        assert scraped(scraper, "crowdroute_request_seconds_count", route=route, status="200") == 1
        metrics = scraper.get("/metrics")

        body = json.dumps({"assignment": lease["id"], "label": "cat"})
        head = f"POST {project.prefix}/answers HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {worker.token}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
        address = ("127.0.0.1", int(service.url.rpartition(":")[2]))
        with socket.create_connection(address) as slow:
            slow.sendall(head.encode())
            assert b" 100 " in slow.recv(1000)
            service.process.terminate()
            eventually(lambda: socket.socket().connect_ex(address))
            slow.sendall(body.encode())
            assert b" 200 " in slow.recv(1000)
        assert service.process.wait(30) == 0
        log = service.process.stderr.read()

    lines = [json.loads(line) for line in log.splitlines()]
    assert (lines[0]["message"], lines[-1]["message"], lines[-1]["level"]) == ("Started.", "Stopped.", "INFO")
    assert not [secret for secret in (TOKEN, worker.token, "secret") if secret in log + metrics]


def test_several_processes_share_a_port_and_their_metrics_and_one_that_dies_is_replaced(postgres):
    url = postgres.new_database()
    with Process(options=["--processes", "2"], database_url=url, admin_token=TOKEN) as service:
        pid = service.process.pid

        def servers():
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            return {int(each) for each in children if "spawn_main" in Path(f"/proc/{each}/cmdline").read_text()}

        try:
            with Load(project := new_project(service.api), [service.url]) as load:
                load.goes_on()
                assert scraped(service.api, "crowdroute_request_seconds_count", method="POST") >= 80
                os.kill(killed := min(servers()), signal.SIGKILL)
                load.goes_on()
                eventually(lambda: len(servers() - {killed}) == 2)
            load.verify(project.through(connect(service.url)), url)
        finally:
            service.process.terminate()
            assert service.process.wait(60) == 0


@pytest.fixture
def campaign(new_database):
    with closing(open_service(url := new_database())) as service:
        crowd = [{"id": f"w{n}", "cost": 0.5} for n in range(3)]
        project = Direct(service, "p", crowd, [{"id": f"t{n}"} for n in range(5)])
        for n in range(9):
            project.answer(task=f"t{n // 3}", worker=f"w{n % 3}", label="dog" if n == 4 else "cat")
        project.lease(worker="w0")
        project.url = url
        yield project


def tamper(url, statement):
    with closing(Database(url)) as database, database.writing("p") as tx:
        tx.run(statement)


def test_check_passes_a_sound_database_and_names_what_was_tampered_with(campaign):
    result = run("check", database_url=campaign.url)
    assert (result.returncode, result.stdout) == (0, "p: everything agrees.\n")
    tamper(campaign.url, tables.projects.update().values(spent=1, reserved=0))
    result = run("check", "--json", database_url=campaign.url)
    assert result.returncode == 1
    assert json.loads(result.stdout)["differences"]["p"] == [
        "The project has 1 millionths as `spent`, and the records give 4,500,000.",
        "The project has 0 millionths as `reserved`, and the records give 500,000.",
    ]


@pytest.mark.parametrize("is_refitted", [False, True])
def test_check_finds_a_belief_that_the_answers_do_not_give(campaign, is_refitted):
    if is_refitted:
        campaign.publish(campaign.snapshot())
    assert differences(campaign.url, campaign) == []
    tamper(campaign.url, tables.answers.update().where(tables.answers.c.reply == 1).values(reply=0))
    assert any(line.startswith("Task 't1' has") for line in differences(campaign.url, campaign))
