"""What the benchmarks share: a service in a process of its own, and simulated clients. Linux only."""

import http.client
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sized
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


def truth_of(text: str) -> str:
    return LABELS[zlib.crc32(text.encode()) % len(LABELS)]


class Client:
    """On `http.client`, which leaves the most CPU to the service."""

    def __init__(self, port: int, project: str) -> None:
        self.connection, self.base = http.client.HTTPConnection("127.0.0.1", port), f"/v1/projects/{project}"

    def send(self, method: str, path: str, body: Any = None, token: str = TOKEN) -> Any:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        url = path if path.startswith(("/v1", "/metrics", "/openapi", "/healthz")) else self.base + path
        self.connection.request(method, url, None if body is None else json.dumps(body).encode(), headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            sys.exit(f"{method} {url}: {content!r}")
        return json.loads(content) if "json" in reply.getheader("content-type", "") else content

    def cycle(self, rng: random.Random, token: str = TOKEN, **request: str) -> bool:
        """Returns whether there was work."""
        for lease in (leases := self.send("POST", "/assignments", request, token)["assignments"]):
            truth = truth_of(lease["data"]["text"])
            label = truth if rng.random() < 0.75 else rng.choice(LABELS)
            self.send("POST", "/answers", {"assignment": lease["id"], "label": label}, token)
        return bool(leases)


Cycle = Callable[[Client, random.Random], Any]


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
    """With its children's, whether they live or have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    own = sum(map(int, fields[11 : 15 if children else 13])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children_of(pid) if children else ()))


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


def at_work(port: int, project: str, cycle: Cycle, until: Callable[[], Any], clients: int = CLIENTS) -> list[float]:
    """So many clients repeat the cycle for as long as `until` runs. Gives the milliseconds of each that had work."""
    over = threading.Event()

    def work(seed: int) -> list[float]:
        client, rng, times = Client(port, project), random.Random(f"{seed} {uuid.uuid4()}"), []
        while not over.is_set():
            began = time.perf_counter()
            if cycle(client, rng):
                times.append(1000 * (time.perf_counter() - began))
        return times

    with ThreadPoolExecutor(clients) as pool:
        results = pool.map(work, range(clients))
        try:
            until()
        finally:
            over.set()
        return [each for times in results for each in times]


def pulls(workers: int) -> Cycle:
    return lambda client, rng: client.cycle(rng, worker=f"w{rng.randrange(workers)}")


def cost_of(pids: list[int], work: Callable[[], Sized]) -> float:
    """CPU ms for each of what `work` returns."""
    before = sum(map(cpu_seconds, pids))
    count = len(work())
    return 1000 * (sum(map(cpu_seconds, pids)) - before) / count


def show(headings: list[str], rows: Iterable[Iterable[Any]]) -> None:
    table = Table(*headings)
    for row in rows:
        table.add_row(*(f"{cell:,.{2 if cell < 10 else 0}f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=120).print(table)
