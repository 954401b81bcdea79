"""Writes a small database of the current format to `formats/`, for each backend, with what the API says of it.

Run `python -m tests.db.keep_format` before a release that adds a migration. Never change the files of an earlier one.
Every worker in it is simulated.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import postgres
from tests.support.clouds import pool
from tests.support.provider import Provider
from tests.support.service import Clock, eventually, in_thread
from tests.support.webhooks import deliver

FORMATS = Path(__file__).with_name("formats")
LISTS = "tasks workers answers voids payouts imports tokens keys inboxes quarantine webhooks deliveries"
READS = ["", *(f"/{name}" for name in LISTS.split()), "/assignments?status=any", "/language-models", "/participants"]
READS += ["/history?task=t0-0", "/audit", "/model"]


def populate(api):
    """Something in nearly every table. Returns the project's path, and a worker's token."""
    tasks, truths = pool(30, gap=3)
    crowd = [{"id": f"w{n}", "cost": 0.02} for n in range(3)] + [{"id": "sensor", "principal_set": ["cat"]}]
    extra = [{"id": "é/1", "data": {"text": "très"}, "meta": 1, "queue": "q"}, {"id": "g", "gold": "cat"}]
    project = api.project(crowd, tasks + extra, reliability="learned", budget=50, gold_rate=0)
    project.post("/webhooks", {"url": "http://127.0.0.1:9/", "events": ["task.done"], "paused": True})
    rows = [f"{task},w{n},{truths[task]}" for task in list(truths)[:20] for n in range(3)]
    project.load("answers", "\n".join(["task,worker,label", *rows]))
    project.say("t0-20", w0="cat", w1="dog")
    project.answer(task="t0-20", worker="w1", label="cat", meta={"why": "a correction"}, key="k")
    project.answer(task="t0-21", worker="sensor", yes=False)
    project.answer(task="t0-21", worker="w0", skip=True, reason="Too dark.")
    project.post("/voids", {"answer": 2})
    drawn = project.post("/audit/sample", {"size": 4})["tasks"]
    project.post("/rulings", [{"task": each["task"], "label": truths[each["task"]], "audit": True} for each in drawn])
    project.post("/labels", [{"name": "bird"}, {"name": "dog", "rename_to": "hound"}])
    project.post("/language-models", {"provider": "local", "model": "small", "input_price": 1, "output_price": 2})
    project.lease(task="t0-22", worker="small")
    eventually(lambda: project.task("t0-22")["answers"])
    link = project.post("/public-links", {"places": 3, "tasks": 2, "cost": 0.1, "consent": "Yes."})
    joined = project.post(f"/join/{link['url'].rpartition('/')[2]}", {"secret": "s" * 24, "consent": True})
    deliver(api, project.post("/inboxes"), {"task": "unknown", "worker": "w0", "label": "cat"})
    project.post("/keys")
    project.post("/payouts")
    project.holding(joined["token"]).lease()
    project.post("/refit")
    api.post("/v1/experiments", {"id": "oven", "method": "nelder_mead", "bounds": [[0, 1]]})
    api.post("/v1/experiments/oven/ask")
    return project.prefix, joined["token"]


def read(api, path):
    return api.http.get(path, headers={"Authorization": f"Bearer {api.token}"}).raise_for_status().json()


def keep(url, backend, dump):
    with (
        Provider() as provider,
        in_thread(url, Clock(), providers=provider.settings, webhook_allow_hosts="127.0.0.1") as api,
    ):
        prefix, token = populate(api)
        replies = {path: read(api, path) for path in (*(prefix + each for each in READS), "/v1/experiments/oven")}
    content = {"sql": dump(), "project": prefix, "token": token, "replies": replies}
    newest = max(path.name[:4] for path in Path("migrations/versions").glob("0*.py"))
    (FORMATS / f"{newest}.{backend}.json.gz").write_bytes(gzip.compress(json.dumps(content).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, postgres.running(programs := postgres.find_programs()) as server:

        def of_sqlite():
            with closing(sqlite3.connect(f"{folder}/a.db")) as connection:
                return "\n".join(connection.iterdump())

        def of_postgres():
            lines = subprocess.check_output(
                [programs / "pg_dump", "--inserts", "--no-owner", url], text=True
            ).splitlines()
            return "\n".join(line for line in lines if not line.startswith(("\\", "SET ", "--")))

        keep(f"sqlite:///{folder}/a.db", "sqlite", of_sqlite)
        keep(url := server.new_database(), "postgres", of_postgres)
