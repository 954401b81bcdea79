"""Times the service through HTTP, in a small project and a large one. Linux only: CPU time is read from /proc."""

import argparse
import http.client
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from rich.console import Console
from rich.table import Table

TOKEN = uuid.uuid4().hex
LABELS = ["c0", "c1", "c2", "c3"]
CLIENTS = 16
BATCH = 10_000
READS = ["", "/tasks/t1", "/tasks", "/workers/w2", "/workers", "/answers", "/assignments?status=any", "/earnings"]
READS += ["/review", "/history?task=t1", "/audit", "/agreement"]


def truth_of(text: str) -> str:
    return LABELS[zlib.crc32(text.encode()) % len(LABELS)]


class Client:
    """On `http.client`, which leaves the most CPU to the service."""

    def __init__(self, port: int, project: str) -> None:
        self.connection, self.base = http.client.HTTPConnection("127.0.0.1", port), f"/v1/projects/{project}"

    def send(self, method: str, path: str, body: Any = None, token: str = TOKEN) -> Any:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        url = path if path.startswith(("/v1", "/metrics")) else self.base + path
        self.connection.request(method, url, None if body is None else json.dumps(body).encode(), headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            sys.exit(f"{method} {url}: {content!r}")
        return json.loads(content) if "json" in reply.getheader("content-type", "") else content

    def cycle(self, rng: random.Random, token: str = TOKEN, **request: str) -> None:
        for lease in self.send("POST", "/assignments", request, token)["assignments"]:
            truth = truth_of(lease["data"]["text"])
            label = truth if rng.random() < 0.75 else rng.choice(LABELS)
            self.send("POST", "/answers", {"assignment": lease["id"], "label": label}, token)


@contextmanager
def serving(database: str | None) -> Iterator[tuple[int, int]]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"CROWDROUTE_DATABASE_URL": database or f"sqlite:///{folder}/b.db", "CROWDROUTE_ADMIN_TOKEN": TOKEN}
        command = [sys.executable, "-m", "crowdroute", "serve", "--port", "0"]
        with subprocess.Popen(
            command, env=os.environ | settings, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                yield process.pid, int(re.findall(r":(\d+)", process.stdout.readline())[0])
            finally:
                process.terminate()


def children_of(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cpu_seconds(pid: int, children: bool = True) -> float:
    pids = [pid, *children_of(pid)] if children else [pid]
    stats = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in pids)
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000


def timed(action: Callable[[], Any], repeats: int = 1) -> float:
    """The median, in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times) * 1000


def populate(admin: Client, tasks: int, workers: int, **settings: Any) -> None:
    admin.send("POST", "/v1/projects", {"id": admin.base.rpartition("/")[2], "labels": LABELS} | settings)
    for start in range(0, workers, BATCH):
        admin.send(
            "POST", "/workers", [{"id": f"w{i}", "cost": 0.01} for i in range(start, min(start + BATCH, workers))]
        )
    for start in range(0, tasks, BATCH):
        numbers = range(start, min(start + BATCH, tasks))
        admin.send("POST", "/tasks", [{"id": f"t{i}", "data": {"text": f"item {i}"}} for i in numbers])


def measure(database: str | None, tasks: int, workers: int, cycles: int) -> dict[str, float]:
    with serving(database) as (pid, port):
        project, figures = uuid.uuid4().hex, {}
        admin = Client(port, project)

        def cpu_a_cycle(count: int, cycle: Callable[[Client, random.Random, int], None]) -> float:
            def work(first: int) -> None:
                client, rng = Client(port, project), random.Random(first)
                for number in range(first, count, CLIENTS):
                    cycle(client, rng, number)

            before = cpu_seconds(pid)
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(work, range(CLIENTS)))
            return (cpu_seconds(pid) - before) / count * 1000

        def upload() -> None:
            for start in range(0, tasks, BATCH):
                numbers = range(start, min(start + BATCH, tasks))
                admin.send("POST", "/tasks", [{"id": f"t{i}", "data": {"text": f"item {i}"}} for i in numbers])

        def pull(client: Client, rng: random.Random, _: int) -> None:
            client.cycle(rng, worker=f"w{rng.randrange(workers)}")

        admin.send("POST", "/v1/projects", {"id": project, "labels": LABELS})
        admin.send("POST", "/workers", [{"id": f"w{i}", "cost": 0.01} for i in range(workers)])
        tokens = [admin.send("POST", "/tokens", {"worker": f"w{i}"})["token"] for i in range(64)]
        figures["Upload, ms for 1,000 tasks"] = timed(upload) / tasks * 1000
        cpu_a_cycle(500, pull)  # starts the refit process
        figures["Pull and answer, CPU ms"] = cpu_a_cycle(cycles, pull)
        figures["The same with worker tokens, CPU ms"] = cpu_a_cycle(
            cycles, lambda c, r, _: c.cycle(r, r.choice(tokens))
        )
        figures["Push and answer, CPU ms"] = cpu_a_cycle(cycles, lambda c, r, i: c.cycle(r, task=f"t{tasks - 1 - i}"))
        golden = [{"id": f"g{i}", "data": {"text": f"gold {i}"}, "gold": truth_of(f"gold {i}")} for i in range(500)]
        admin.send("POST", "/tasks", golden)
        figures["Pull and answer with gold, CPU ms"] = cpu_a_cycle(cycles, pull)
        figures["Refit, ms"] = timed(lambda: admin.send("POST", "/refit"))
        figures["Change the target, ms"] = timed(lambda: admin.send("PATCH", "", {"target_confidence": 0.9}))
        figures["Add a worker, ms"] = timed(lambda: admin.send("POST", "/workers", [{"id": uuid.uuid4().hex}]), 9)
        figures["Draw an audit sample, ms"] = timed(lambda: admin.send("POST", "/audit/sample"))
        figures["Void a worker, ms"] = timed(lambda: admin.send("POST", "/voids", {"worker": "w1"}))
        for path in READS:
            figures[f"GET P{path}, ms"] = timed(lambda path=path: admin.send("GET", path), 9)
        for name, rows in (("results", tasks), ("answers", admin.send("GET", "")["counts"]["answers"])):
            milliseconds = timed(lambda name=name: admin.send("GET", f"/{name}.csv"))
            figures[f"{name}.csv, ms for 1,000 rows"] = milliseconds / rows * 1000
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a Postgres URL; the default is a new SQLite file")
    parser.add_argument("--cycles", type=int, default=3000)
    options = parser.parse_args()
    sizes = [(10_000, 200), (500_000, 10_000)]
    results = [measure(options.database, tasks, workers, options.cycles) for tasks, workers in sizes]
    table = Table("", *(f"{tasks:,} tasks, {workers:,} workers" for tasks, workers in sizes))
    for name in results[0]:
        table.add_row(name, *(f"{figures[name]:.2f}" for figures in results))
    Console(width=110).print(table)


if __name__ == "__main__":
    main()
