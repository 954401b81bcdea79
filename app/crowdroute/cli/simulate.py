"""`crowdroute simulate`: the policies on simulated crowds, the paper's or a user's own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.table import Table

from crowdroute.cli.sources import load_workers
from crowdroute.core.arrays import Floats
from crowdroute.core.policies import POLICIES
from crowdroute.errors import Invalid
from crowdroute.schemas.fields import MAX_LABELS
from crowdroute.simulation import studies, trials

UNCAPPED = 100_000
OVERLAP = 5
SLACK_CROWDS = 10


def paper(only: str | None, runs: int, seed: int) -> None:
    console = Console()
    for name, study in {"scenarios": _scenarios, "slack": _slack, "prices": _prices}.items():
        if only in (None, name):
            with console.status(f"Simulating: {name}"):
                table = study(runs, np.random.default_rng(seed))
            console.print(table, "")


def own(
    path: Path, labels: Sequence[str], target: float, max_answers: int, runs: int, seed: int, encoding: str | None
) -> None:
    if not 0 < target < 1:
        raise Invalid("--target must be above 0 and below 1.")
    crowd, rng, console = _load(path, labels, encoding), np.random.default_rng(seed), Console()
    truth = rng.integers(crowd.sets.shape[1], size=runs)
    title = f"{runs:,} simulated tasks with {crowd.sets.shape[1]} labels, at a target of {target:g}"
    table = _table(title, ["Policy"], ["Answers a task", "Cost a task", "Wrong", "Done"])
    rules = [(name, name, target, max_answers) for name in POLICIES]
    rules.append((f"up to {OVERLAP} at random", "random", 1, OVERLAP))
    with console.status("Simulating"):
        for name, policy, goal, cap in rules:
            answers, cost, wrong, done = trials.run(crowd, policy, goal, truth, cap, rng)
            table.add_row(name, _mean(answers), _mean(cost), f"{wrong.mean():.1%}", f"{done.mean():.0%}" * (goal < 1))
    console.print(table, "Qualities are known and errors independent here. `replay` shows a real crowd.", sep="\n")


def _scenarios(runs: int, rng: Generator) -> Table:
    policies, first = ("ibag", "chernoff", "gbs"), np.zeros(runs, dtype=np.int64)
    table = _table("The paper's scenarios: mean answers to finish", ["", "Workers", "δ"], policies)
    for name, workers, delta, crowd in studies.PAPER:
        cells = (_mean(trials.run(crowd, policy, 1 - delta, first, UNCAPPED, rng).answers) for policy in policies)
        table.add_row(name, workers, f"{delta:g}", *cells)
    return table


def _slack(runs: int, rng: Generator) -> Table:
    columns = ["A: declared 0.55–0.6", "B: truly 0.85–0.9"]
    table = _table("Slack: mean answers with workers better than declared", ["By"], columns)
    each, target = -(-runs // SLACK_CROWDS), 1 - studies.SLACK_DELTA
    draws = [studies.slack_crowds(rng) for _ in range(SLACK_CROWDS)]

    def answers(crowd: trials.Crowd) -> float:
        return float(trials.run(crowd, "ibag", target, rng.integers(100, size=each), UNCAPPED, rng).answers.mean())

    for slack, *pairs in zip(studies.SLACKS, *draws, strict=True):
        means = [list(map(answers, pair)) for pair in pairs]
        table.add_row(f"{slack:g}", *map(_mean, np.transpose(means)))
    return table


def _prices(runs: int, rng: Generator) -> Table:
    columns = ["ibag", "wrong", "lookahead", "wrong"]
    table = _table("Mixed prices on two labels: mean cost to finish", ["Qualities", "Prices", "δ"], columns)
    for qualities, prices, delta, crowd in studies.PRICED:
        truth = rng.integers(2, size=10 * runs)  # they are quick, and errors are rare
        found = (trials.run(crowd, policy, 1 - delta, truth, UNCAPPED, rng) for policy in columns[::2])
        cells = (cell for each in found for cell in (_mean(each.cost), f"{each.wrong.mean():.2%}"))
        table.add_row(qualities, prices, f"{delta:g}", *cells)
    return table


def _load(path: Path, labels: Sequence[str], encoding: str | None) -> trials.Crowd:
    names = list(dict.fromkeys(labels))
    profiles = load_workers(path, "accuracy", names, encoding)
    if not profiles:
        raise Invalid(f"{path} has no workers below its header.")
    if not 2 <= len(names) <= MAX_LABELS:
        raise Invalid(f"Name each label with --label: there must be from 2 to {MAX_LABELS:,}.")
    cost, accuracy, quality, asked, repeatable = zip(*profiles.values(), strict=True)
    sets = np.array([[name in own for name in names] for own in asked])
    declared, chance = np.where(np.isnan(quality), accuracy, quality), 1 / np.where(sets.any(axis=1), 2, len(names))
    for id, whole, stated, least in zip(profiles, map(all, sets), quality, chance, strict=True):
        if whole:
            raise Invalid(f"{path}: the principal set of {id!r} must leave some label out.")
        if stated <= least:
            raise Invalid(f"{path}: the quality of {id!r} must be above {least:.3g}, which they would get by guessing.")
    return trials.Crowd(np.array(accuracy), np.maximum(declared, chance), sets, np.array(cost), np.array(repeatable))


def _table(title: str, names: Sequence[str], figures: Sequence[str]) -> Table:
    table = Table(*names, title=title, title_justify="left", box=None, padding=(0, 1), min_width=len(title))
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _mean(values: Floats) -> str:
    """With its standard error."""
    mean = values.mean()
    digits = max(2 - int(np.floor(np.log10(mean))), 0) if mean else 0
    return f"{mean:.{digits}f} ±{values.std(ddof=1) / len(values) ** 0.5:.{digits}f}"
