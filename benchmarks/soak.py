"""Steady simulated work for half an hour on SQLite, to see what grows. Linux only."""

import argparse
import random
import re
import tempfile
import threading
import time
from pathlib import Path
from statistics import quantiles

from service import Client, children_of, megabytes, populate, serving

CLIENTS, WORKERS, REPORTS = 8, 200, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=80, help="cycles a second")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, serving(f"sqlite:///{folder}/soak.db") as (pid, port):
        populate(Client(port, "soak"), int(given.minutes * 60 * given.rate), WORKERS)
        over, waits = threading.Event(), []

        def work(seed: int) -> None:
            client, rng, due = Client(port, "soak"), random.Random(seed), time.monotonic()
            while not over.wait((due := due + rng.expovariate(given.rate / CLIENTS)) - time.monotonic()):
                began = time.monotonic()
                client.cycle(rng, worker=f"w{rng.randrange(WORKERS)}")
                waits.append(time.monotonic() - began)

        for seed in range(CLIENTS):
            threading.Thread(target=work, args=[seed], daemon=True).start()
        admin, log = Client(port, "soak"), Path(folder, "soak.db-wal")
        print("minute  answers  p99 ms  and the peaks of: service MB  child MB  WAL MB  queued writes  refit lag")
        for report in range(1, REPORTS + 1):
            samples, until = [], time.monotonic() + given.minutes * 60 / REPORTS
            while time.monotonic() < until:
                gauges = dict(re.findall(r"^crowdroute_(\w+)\S* (\S+)", admin.send("GET", "/metrics").decode(), re.M))
                memory = megabytes(pid), max(map(megabytes, children_of(pid)), default=0), log.stat().st_size / 1e6
                samples.append((*memory, float(gauges["queued_writes"]), float(gauges["refit_lag"])))
                time.sleep(1)
            p99, waits[:] = 1000 * quantiles(waits, n=100)[-1], []
            figures = (
                given.minutes * report / REPORTS,
                float(gauges["answers"]),
                p99,
                *map(max, zip(*samples, strict=True)),
            )
            print(*(f"{each:8.0f}" for each in figures), flush=True)
        over.set()
        time.sleep(1)


if __name__ == "__main__":
    main()
