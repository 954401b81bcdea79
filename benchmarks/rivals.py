"""The CPU time of a lease and its answer, beside Label Studio's and Potato's, in one run. It needs `initdb`.

Each has 10,000 tasks and eight simulated annotators who work at once. A database server's time is included.
"""

import argparse
import random
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import peers
from fastapi import FastAPI
from service import LABELS, Client, cost_of, populate, serving, show, truth_of

from tests.label_studio import people
from tests.support import postgres

TASKS, ANNOTATORS, OVERLAP = 10_000, 8, 3

empty = FastAPI()


@empty.post("/v1/nothing")
async def nothing() -> None:
    pass


def timed_cycles(pids: list[int], annotators: list[Callable[[], bool]], seconds: float) -> float:
    """CPU ms for each cycle that succeeds, after a fifth as long to warm up."""

    def work(cycle: Callable[[], bool], until: float) -> list[bool]:
        return [True for _ in iter(lambda: time.monotonic() < until, False) if cycle()]

    def together(duration: float) -> list[bool]:
        with ThreadPoolExecutor(len(annotators)) as pool:
            return [
                each for done in pool.map(partial(work, until=time.monotonic() + duration), annotators) for each in done
            ]

    together(seconds / 5)
    print(f"{(cost := cost_of(pids, partial(together, seconds))):.2f} ms", file=sys.stderr)
    return cost


def of_floor(seconds: float) -> float:
    port = peers.free_port()
    command = [sys.executable, "-m", "uvicorn", "rivals:empty", "--app-dir", Path(__file__).parent, "--no-access-log"]
    with peers.started([*command, "--port", str(port)], port) as pid:

        def cycle(client: Client) -> bool:
            return [client.send("POST", "/v1/nothing") for _ in range(2)] == [None, None]

        return timed_cycles([pid], [partial(cycle, Client(port, "")) for _ in range(ANNOTATORS)], seconds)


def of_ours(seconds: float, database: str | None = None, *server: int) -> float:
    with serving(database) as (pid, port):
        populate(Client(port, "bench"), TASKS, ANNOTATORS, max_answers=OVERLAP)
        cycles = [partial(Client(port, "bench").cycle, random.Random(n), worker=f"w{n}") for n in range(ANNOTATORS)]
        return timed_cycles([pid, *server], cycles, seconds)


def of_label_studio(seconds: float, database: str | None = None, *server: int) -> float:
    with peers.label_studio(database) as (pid, port, token):
        url = f"http://127.0.0.1:{port}"
        project = people.Account(url, token).new_project(TASKS, maximum_annotations=OVERLAP)

        def cycle(account: people.Account) -> bool:
            with suppress(AssertionError):  # as when its database is locked
                return bool((task := account.next(project)) and account.annotate(task, random.choice(people.LABELS)))
            return False

        return timed_cycles(
            [pid, *server], [partial(cycle, people.Account.sign_up(url)) for _ in range(ANNOTATORS)], seconds
        )


def of_potato(seconds: float) -> float:
    """Only the two requests that save an answer and bring the next task. Its page makes a dozen more."""

    def annotator(name: str) -> Callable[[], bool]:
        http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False, follow_redirects=True)
        page = http.post("/auth", data={"action": "login", "email": name})

        def cycle() -> bool:
            nonlocal page
            if not (shown := re.search(r'id="instance_id"[^>]*value="(\w+)"', page.text)):
                print(f"Potato replied {page.status_code} without a task.", file=sys.stderr)
                page = http.get("/annotate")
                return False
            task = shown[1]
            label = truth_of(task) if random.random() < 0.75 else random.choice(LABELS)
            saved = http.post("/updateinstance", json={"instance_id": task, "annotations": {f"c:{label}": label}})
            page = http.post("/annotate", json={"action": "next_instance", "instance_id": task})
            return saved.is_success and f'value="{task}"' not in page.text

        return cycle

    with peers.potato(TASKS, LABELS, OVERLAP) as (pid, port):
        return timed_cycles([pid], [annotator(f"w{n}") for n in range(ANNOTATORS)], seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=25)
    seconds = parser.parse_args().seconds
    ours = of_ours(seconds)
    rows = [("Two empty FastAPI requests", "", of_floor(seconds / 5), ours)]
    rows += [
        ("Label Studio", "SQLite", of_label_studio(seconds), ours),
        ("Potato", "Its files", of_potato(seconds), ours),
    ]
    with postgres.running(postgres.find_programs() or sys.exit("Postgres is not installed.")) as server:
        pid = int(Path(server.folder, "data/postmaster.pid").read_text().split()[0])
        theirs, own = (each(seconds, server.new_database(), pid) for each in (of_label_studio, of_ours))
        rows.append(("Label Studio", "Postgres", theirs, own))
    show(["", "On", "CPU ms a cycle", "Ours", "Ratio"], ((*row, row[2] / row[3]) for row in rows))


if __name__ == "__main__":
    main()
