"""Times imports and exports: tasks beside Label Studio, and a million answers during labelling. Linux only."""

import argparse
import csv
import json
import random
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx
import peers
from aggregation import simulate
from rich.console import Console
from rich.table import Table
from service import LABELS, TOKEN, Client, children_of, cpu_seconds, megabytes, serving

import crowdroute
from crowdroute.files import writing

CONFIG = '<View><Text name="text" value="$text"/><Choices name="c" toName="text">{}</Choices></View>'
WORDS = ["".join(random.Random(n).choices("etaoinshrdlué", k=2 + n % 7)) for n in range(5000)]

show = Console(width=120).print


def write_tasks(folder: Path, count: int) -> dict[str, Path]:
    """Ids in no order, and twenty words each."""
    rng = random.Random(0)
    rows = [
        (f"{rng.getrandbits(64):016x}", " ".join(rng.choices(WORDS, k=20)), f"batch {n // 1000}") for n in range(count)
    ]
    paths = {format: folder / f"tasks.{format}" for format in ("csv", "json", "xlsx")}
    with paths["csv"].open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("task", "text", "source"), *rows])
    paths["json"].write_text(json.dumps([{"task": id, "text": text, "source": source} for id, text, source in rows]))
    writing.write(paths["xlsx"], writing.Export(("task", "text", "source"), [rows]), "xlsx")
    return paths


def spent(pid: int, action: Callable[[], Any]) -> tuple[float, float]:
    """Seconds on the clock, and of the service's CPU."""
    start, cpu = time.perf_counter(), cpu_seconds(pid)
    action()
    return time.perf_counter() - start, cpu_seconds(pid) - cpu


def ours(service: tuple[int, int], path: Path, count: int) -> tuple[float, float]:
    pid, port = service
    with crowdroute.Client(f"http://127.0.0.1:{port}", TOKEN) as client:
        project = client.create_project(uuid.uuid4().hex, LABELS)
        times = spent(pid, lambda: project.import_file("tasks", path))
        assert project.read().counts.tasks == count
        return times


def theirs(peer: tuple[int, int, str], path: Path, count: int) -> tuple[float, float]:
    pid, port, token = peer
    options: dict[str, Any] = {"headers": {"Authorization": f"Token {token}"}, "timeout": None, "trust_env": False}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/projects", **options) as http:
        config = CONFIG.format("".join(f'<Choice value="{label}"/>' for label in LABELS))
        id = http.post("/", json={"title": "tasks", "label_config": config}).raise_for_status().json()["id"]
        body: dict[str, Any] = {"content": path.read_bytes(), "headers": {"Content-Type": "application/json"}}
        body = body if path.suffix == ".json" else {"files": {"file": (path.name, path.read_bytes())}}
        times = spent(pid, lambda: http.post(f"/{id}/import", **body).raise_for_status())
        assert http.get(f"/{id}/").json()["task_number"] == count
        return times


def compare_tasks(folder: Path, options: argparse.Namespace) -> None:
    paths, results = write_tasks(folder, options.tasks), {}
    for format, path in paths.items():
        with serving(options.database) as service:
            results["crowdroute", format] = [ours(service, path, options.tasks) for _ in range(options.repeats)]
    if options.peer:
        for format in ("csv", "json"):
            with peers.label_studio() as peer:
                results["Label Studio", format] = [
                    theirs(peer, paths[format], options.tasks) for _ in range(options.repeats)
                ]
    table = Table(
        "", "Format", "Seconds", "CPU seconds", "First after a start", title=f"Importing {options.tasks:,} tasks"
    )
    for key, runs in results.items():
        table.add_row(*key, *(f"{median(each):.2f}" for each in zip(*runs, strict=True)), f"{runs[0][0]:.2f}")
    show(table)


def during_labelling(pid: int, port: int, project: str, action: Callable[[], Any]) -> list[str]:
    """Four simulated workers label meanwhile, each twenty tasks a second at most."""
    over, cycles, peaks = threading.Event(), [], [0.0, 0.0]

    def label(worker: int) -> None:
        client, rng = Client(port, project), random.Random(worker)
        while not over.wait(0.05):
            start = time.perf_counter()
            client.cycle(rng, worker=f"live{worker}")
            cycles.append((time.perf_counter() - start) * 1000)

    def weigh() -> None:
        while not over.wait(0.1):
            peaks[:] = max(peaks[0], megabytes(pid)), max([peaks[1], *map(megabytes, children_of(pid))])

    threads = [threading.Thread(target=weigh), *(threading.Thread(target=label, args=[n]) for n in range(4))]
    for thread in threads:
        thread.start()
    try:
        seconds, _ = spent(pid, action)
    finally:
        over.set()
        for thread in threads:
            thread.join()
    waits = (median(cycles), quantiles(cycles, n=100, method="inclusive")[-1])
    return [f"{seconds:.1f}", *(f"{figure:.0f}" for figure in (*peaks, *waits))]


def time_answers(folder: Path, answers: int, database: str | None) -> None:
    simulate(folder, answers)
    table = Table(
        "", "Seconds", "Service, MB", "Largest child, MB", "Cycle, median ms", "p99", title=f"{answers:,} answers"
    )
    with serving(database) as (pid, port), crowdroute.Client(f"http://127.0.0.1:{port}", TOKEN) as client:
        project = client.create_project(uuid.uuid4().hex, LABELS)
        project.add_workers({"id": f"live{n}"} for n in range(4))
        project.add_tasks({"id": f"live{n}", "data": {"text": f"item {n}"}, "priority": 1} for n in range(20_000))

        def store() -> None:
            id = project.import_file("answers", folder / "answers.csv", wait=False).id
            while project.read_import(id).status == "storing":
                time.sleep(0.1)

        steps = {"Labelling alone": partial(time.sleep, 10), "Import": store, "Learn from them": project.refit}
        steps["Import again"] = store
        for name in ("answers.csv", "answers.jsonl", "results.csv", "results.xlsx"):
            steps[f"Export {name}"] = partial(project.export, name.partition(".")[0], folder / f"our-{name}")
        for name, action in steps.items():
            table.add_row(name, *during_labelling(pid, port, project.id, action))
    show(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a Postgres URL; the default is a new SQLite file")
    parser.add_argument("--tasks", type=int, default=100_000, help="0 skips them")
    parser.add_argument("--answers", type=int, nargs="*", default=[250_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.tasks:
            compare_tasks(Path(folder), options)
        for answers in options.answers:
            time_answers(Path(folder), answers, options.database)


if __name__ == "__main__":
    main()
