"""The service as its users meet it: over HTTP, from a thread with a clock of ours or from a real process."""

import csv
import io
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager
from urllib.parse import quote

import httpx

from crowdroute import server
from crowdroute.config import Config
from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate

TOKEN = "admin-token-of-the-tests"


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


class Api:
    """Each call asserts its status, which is any success unless `expect` names one, and returns the body."""

    def __init__(self, http, prefix="", token=TOKEN):
        self.http, self.prefix, self.token = http, prefix, token

    def send(self, method, path="", body=None, expect=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        reply = self.http.request(method, self.prefix + path, json=body, headers=headers, **options)
        assert reply.status_code == expect if expect else reply.is_success, f"{reply.status_code} {reply.text}"
        if reply.is_error:
            assert reply.headers["content-type"] == "application/problem+json"
        return reply.json() if "json" in reply.headers.get("content-type", "") else reply.text

    def get(self, path="", expect=None, **query):
        return self.send("GET", path, expect=expect, params=query)

    def post(self, path, body=None, **options):
        return self.send("POST", path, body, **options)

    def patch(self, path="", expect=None, **fields):
        return self.send("PATCH", path, fields, expect)

    def delete(self, path, expect=None):
        return self.send("DELETE", path, expect=expect)

    @property
    def url(self):
        return str(self.http.base_url)

    def project(self, workers=3, tasks=1, **settings):
        """Two labels and declared qualities, unless told otherwise. A number makes `w0`, `w1`… or `t0`, `t1`…"""
        id = f"p-{uuid.uuid4().hex[:12]}"
        self.post("/v1/projects", {"id": id, "labels": ["cat", "dog"], "reliability": "declared"} | settings)
        project = Project(self.http, f"/v1/projects/{id}", self.token)
        crowd = [{"id": f"w{i}", "quality": 0.8} for i in range(workers)] if isinstance(workers, int) else workers
        project.post("/workers", crowd)
        project.post("/tasks", [{"id": f"t{i}"} for i in range(tasks)] if isinstance(tasks, int) else tasks)
        return project


class Project(Api):
    @property
    def id(self):
        return self.prefix.rpartition("/")[2]

    def through(self, api):
        return Project(api.http, self.prefix, api.token)

    def holding(self, token):
        return Project(self.http, self.prefix, token)

    def as_worker(self, worker):
        return self.holding(self.post("/tokens", {"worker": worker})["token"])

    def leases(self, key=None, **request):
        return self.post("/assignments", request, headers=key and {"Idempotency-Key": key})["assignments"]

    def lease(self, **request):
        [assignment] = self.leases(**request)
        return assignment

    def no_work(self, **request):
        reply = self.post("/assignments", request)
        assert reply["assignments"] == []
        assert reply["detail"]
        return reply["reason"]

    def answer(self, assignment=None, expect=None, key=None, **fields):
        body = fields | ({"assignment": assignment["id"]} if assignment else {})
        return self.post("/answers", body, expect=expect, headers=key and {"Idempotency-Key": key})

    def say(self, task, **labels):
        """`say("t0", w0="cat", w1="dog")` returns the task after the last answer."""
        return [self.answer(task=task, worker=worker, label=label) for worker, label in labels.items()][-1]["task"]

    def task(self, id="t0"):
        return self.get(f"/tasks/{quote(id, safe='')}")

    def money(self):
        project = self.get()
        return project["spent"], project["reserved"]

    def load(self, kind, content, expect=None, **options):
        """Import a file with this content."""
        content = content if isinstance(content, bytes) else content.encode()
        return self.send(
            "POST", "/imports", expect=expect, content=content, params={"kind": kind, "name": "f"} | options
        )

    def refusal(self, kind, content, **options):
        """Why an import was refused. It must have changed nothing."""
        before = self.get(), self.get("/imports")
        reply = self.http.post(
            f"{self.prefix}/imports",
            content=content,
            params={"kind": kind, "name": "f"} | options,
            headers={"Authorization": f"Bearer {self.token}"},
        )
        assert reply.is_client_error, reply.text
        assert (self.get(), self.get("/imports")) == before
        return reply.json()["detail"]

    def download(self, name):
        reply = self.http.get(f"{self.prefix}/{name}", headers={"Authorization": f"Bearer {self.token}"})
        return reply.raise_for_status().content

    def export(self, name, **query):
        return list(csv.DictReader(io.StringIO(self.get(f"/{name}.csv", **query), newline="")))


def counts(reply):
    return reply["created"], reply["updated"], reply["unchanged"]


def fields_at_fault(problem):
    return [error["field"] for error in problem["errors"]]


def connect(url, token=TOKEN):
    return Api(httpx.Client(base_url=url, timeout=60, trust_env=False), token=token)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=30, every=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return result


@contextmanager
def in_thread(database_url, clock=time.time, **config):
    with closing(Database(database_url)) as database:
        migrate(database)
    app = server.create_app(Config(database_url=database_url, **{"admin_token": TOKEN} | config), clock)
    with server.listen("127.0.0.1", 0) as listener, server.in_background(app, listener) as url:
        api = connect(url)
        with api.http:
            yield api


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CROWDROUTE_")}
    return inherited | {f"CROWDROUTE_{name.upper()}": value for name, value in settings.items()}


COMMAND = [sys.executable, "-m", "crowdroute"]


def run(*arguments, cwd=None, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), cwd=cwd, capture_output=True, text=True, timeout=120)


class Process:
    """`crowdroute serve`. It is killed, not stopped, when the block ends."""

    def __init__(self, command=COMMAND, cwd=None, port=0, options=(), log=None, **settings):
        self.output = ""
        self.process = subprocess.Popen(
            [*command, "serve", "--port", str(port), *options],
            env=environment(**settings),
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )

    def __enter__(self):
        for line in self.process.stdout:
            self.output += line
            if found := re.search(r"http://[\d.:]+", line):
                self.url = found[0]
                self.api = connect(self.url)
                self.api.get("/healthz")
                return self
        raise AssertionError(f"the service did not start: {self.output}")

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.api.http.close()
