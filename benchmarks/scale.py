"""Whether a cycle stays as cheap in a large or a late project, and as quick while something else is under way."""

import argparse
import random
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from service import LABELS, TOKEN, Client, Cycle, at_work, cost_of, populate, pulls, serving, show, truth_of

import crowdroute

SECONDS, WORKERS, LATE_TASKS = 10, 200, 100_000
A_WHILE = partial(time.sleep, SECONDS)


class Site:
    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.port, self.id = pid, port, uuid.uuid4().hex
        self.admin = Client(port, self.id)
        self.project = crowdroute.Client(f"http://127.0.0.1:{port}", TOKEN).project(self.id)

    def run(self, cycle: Cycle, until: Callable[[], Any] = A_WHILE) -> list[float]:
        return at_work(self.port, self.id, cycle, until)

    def cost(self, cycle: Cycle) -> float:
        self.run(cycle, partial(time.sleep, 3))  # starts the refit process
        return cost_of([self.pid], partial(self.run, cycle))

    def import_answers(self, tasks: range, workers: int, each: int) -> None:
        """They are simulated, and 90% right."""
        rng = random.Random(0)
        pairs = ((task, worker) for task in tasks for worker in rng.sample(range(workers), each))
        rows = (f"t{t},w{w},{truth_of(f'item {t}') if rng.random() < 0.87 else rng.choice(LABELS)}\n" for t, w in pairs)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "answers.csv")).write_text("task,worker,label\n" + "".join(rows))
            self.project.import_file("answers", path)


@contextmanager
def site(database: str | None, tasks: int, workers: int) -> Iterator[Site]:
    with serving(database) as service:
        populate((made := Site(*service)).admin, tasks, workers)
        yield made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a Postgres URL; the default is a new SQLite file")
    database, costs, waits = parser.parse_args().database, {}, {}
    with site(database, 10_000, WORKERS) as small:
        costs["10,000 tasks and 200 workers"] = small.cost(pulls(WORKERS))
        pushed = iter(range(9_999, 0, -1))
        costs["The same, by push"] = small.cost(lambda client, rng: client.cycle(rng, task=f"t{next(pushed)}"))
    with site(database, 1_000_000, WORKERS) as large:
        costs["A million tasks"] = large.cost(pulls(WORKERS))
    with site(database, 10_000, 10_000) as crowded:
        costs["10,000 workers"] = crowded.cost(pulls(10_000))
    with site(database, LATE_TASKS, WORKERS) as late:
        meanwhile = {
            "Nothing": A_WHILE,
            "An import of 50,000 answers, and its refit": partial(
                late.import_answers, range(10_000, 26_667), WORKERS, 3
            ),
            "A refit": late.project.refit,
            "An export of the results": lambda: [sum(map(len, late.project.download("results"))) for _ in range(3)],
        }
        late.cost(pulls(WORKERS))
        for name, action in meanwhile.items():
            times = late.run(pulls(WORKERS), action)
            waits[name] = len(times), median(times), quantiles(times, n=100)[-1]
    with site(database, LATE_TASKS, 5) as late:
        late.import_answers(range(LATE_TASKS * 9 // 10), 5, 3)
        counts = late.project.read().counts
        costs[f"{counts.done:,} of {LATE_TASKS:,} done, and each worker has seen most"] = late.cost(pulls(5))
    usual, calm = next(iter(costs.values())), waits["Nothing"][-1]
    show(["", "CPU ms a cycle", "Ratio"], ((name, cost, cost / usual) for name, cost in costs.items()))
    show(
        ["During", "Cycles", "Median ms", "p99", "Ratio"], ((name, *row, row[-1] / calm) for name, row in waits.items())
    )


if __name__ == "__main__":
    main()
