"""Times the methods beside crowd-kit's Dawid-Skene on simulated answers, and weighs the command's memory. Linux only.

crowd-kit runs in a virtual environment of its own, which is made on first use and kept. This file is also the program
that each side runs, so each side's imports are late, and neither is timed.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import peers

PEER = "crowd-kit==1.4.2"
ONE_CORE = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
WORKERS, LABELS, OVERLAP = 2000, 4, 5
THEIRS = "crowd-kit"
OURS = ("dawid-skene", "default", "weighted", "glad", "majority")


def simulate(folder: Path, answers: int) -> None:
    """Workers are right 70% of the time on average, each with their own rate for each label. Rows are shuffled."""
    rng, tasks = np.random.default_rng(0), answers // OVERLAP
    truth, task = rng.integers(LABELS, size=tasks), np.repeat(np.arange(tasks), OVERLAP)
    steps = rng.integers(1, WORKERS // OVERLAP, size=(tasks, OVERLAP)).cumsum(axis=1)  # so nobody answers twice
    worker = (rng.integers(WORKERS, size=(tasks, 1)) + steps).ravel() % WORKERS
    hit = np.clip(rng.beta(7, 3, (WORKERS, 1)) + rng.normal(0, 0.08, (WORKERS, LABELS)), 0.05, 0.99)
    wrong = rng.random(len(task)) >= hit[worker, truth[task]]
    label = (truth[task] + wrong * rng.integers(1, LABELS, size=len(task))) % LABELS
    rows = np.stack([task, worker, label])[:, rng.permutation(len(task))]
    np.savez(folder / "answers.npz", rows=np.ascontiguousarray(rows), truth=truth)
    with (folder / "answers.csv").open("w") as file:
        file.write("task,worker,label\n")
        for start in range(0, len(task), 100_000):
            file.writelines(f"t{t},w{w},c{c}\n" for t, w, c in rows[:, start : start + 100_000].T.tolist())


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def run_theirs(folder: Path) -> dict[str, float]:
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    def from_file() -> None:
        model = DawidSkene().fit(pd.read_csv(folder / "answers.csv", dtype=str, keep_default_na=False))
        labels = pd.DataFrame({"label": model.labels_, "confidence": model.probas_.max(axis=1).round(6)})
        labels.to_csv(folder / f"{THEIRS}.csv", index_label="task")

    frame = pd.DataFrame(dict(zip(("task", "worker", "label"), np.load(folder / "answers.npz")["rows"], strict=True)))
    fit, model = timed(lambda: DawidSkene().fit(frame))
    return {"fit": fit, "file": timed(from_file)[0], "rounds": len(model.loss_history_)}


def run_ours(folder: Path, method: str) -> dict[str, float]:
    from unittest import mock

    from crowdroute.cli import aggregate
    from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset, Declarations
    from crowdroute.core.methods import METHODS, em

    task, worker, label = np.load(folder / "answers.npz")["rows"]
    tasks = int(task.max()) + 1
    declared = Declarations(np.full(WORKERS, np.nan), np.zeros((WORKERS, LABELS), bool), np.full(WORKERS, UNGROUPED))
    answers = Answers(task, worker, label, np.full(len(task), NAMED))
    data = Dataset(answers, np.zeros((0, LABELS), bool), declared, np.full(tasks, UNKNOWN), np.zeros(tasks))
    fit, _ = timed(lambda: METHODS[method](data).beliefs.argmax(axis=1))
    sources = aggregate.Sources(folder / "answers.csv")
    file, _ = timed(lambda: aggregate.run(sources, method, folder / f"{method}.csv", None, escape=True))
    if method != "dawid-skene":
        return {"fit": fit, "file": file}
    with mock.patch.object(em, "posterior", wraps=em.posterior) as e_steps:
        METHODS[method](data)
    return {"fit": fit, "file": file, "rounds": e_steps.call_count}


def in_child(python: Path | str, *step: object) -> Any:
    return json.loads(subprocess.check_output([python, __file__, "--step", *map(str, step)], env=ONE_CORE))


def labels_in(path: Path) -> np.ndarray:
    with path.open(newline="") as file:
        rows = sorted((int(row["task"][1:]), int(row["label"][1:])) for row in csv.DictReader(file))
    return np.array(rows)[:, 1]


def compare_speed(folder: Path, answers: int, repeats: int, peer: Path, methods: list[str]) -> None:
    from rich.console import Console
    from rich.table import Table

    in_child(sys.executable, "simulate", folder, answers)
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in (THEIRS, *methods)}
    for _ in range(repeats):  # in turns, so that a change in the machine's load falls on all alike
        for name in runs:
            runs[name].append(in_child(peer if name == THEIRS else sys.executable, "run", folder, name))
    truth, theirs = np.load(folder / "answers.npz")["truth"], labels_in(folder / f"{THEIRS}.csv")
    table = Table("", "Fit", "Speed-up", "File to file", "Speed-up", "Rounds", "Accuracy", "Same label")
    table.title = f"{answers:,} answers: median CPU seconds of {repeats} runs, beside {PEER}'s Dawid-Skene"
    for name, results in runs.items():
        cells, labels = [], labels_in(folder / f"{name}.csv")
        for key in ("fit", "file"):
            seconds, base = (median(run[key] for run in each) for each in (results, runs[THEIRS]))
            cells += [f"{seconds:.2f}", f"{base / seconds:.1f}×"]
        shares = [f"{(labels == other).mean():.2%}" for other in (truth, theirs)]
        table.add_row(name, *cells, str(results[0].get("rounds", "")), *shares)
    Console(width=110).print(table)


def weigh_command(folder: Path, answers: int, methods: list[str]) -> None:
    in_child(sys.executable, "simulate", folder, answers)
    for method in methods:
        command = ["-m", "crowdroute", "aggregate", folder / "answers.csv", "--method", method, "-o", folder / "o.csv"]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *command], ONE_CORE), 0)
        if status:
            sys.exit(f"{method} failed")
        peak, seconds = usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime
        print(f"{answers:,} answers, {method}: peak {peak:.2f} GB, {seconds:.0f} CPU seconds", flush=True)


def step(name: str, folder: str, argument: str) -> dict[str, float] | None:
    if name == "simulate":
        return simulate(Path(folder), int(argument))
    return run_theirs(Path(folder)) if argument == THEIRS else run_ours(Path(folder), argument)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1_000_000, help="for the speed; 0 skips it")
    parser.add_argument("--memory-answers", type=int, default=10_000_000, help="for the memory; 0 skips it")
    parser.add_argument("--methods", nargs="+", choices=OURS, default=OURS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        print(json.dumps(step(*options.step)))
        return
    with tempfile.TemporaryDirectory() as folder:
        if options.answers:
            peer = peers.programs(PEER) / "python"
            compare_speed(Path(folder), options.answers, options.repeats, peer, options.methods)
        if options.memory_answers:
            weigh_command(Path(folder), options.memory_answers, options.methods)


if __name__ == "__main__":
    main()
