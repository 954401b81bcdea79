"""`crowdroute replay`: what routing would have bought of a team's past answers, and how right it would have been."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError
from rich import progress
from rich.console import Console
from rich.table import Table

from crowdroute.cli.contents import load_contents
from crowdroute.cli.showing import note
from crowdroute.cli.sources import Sources, load, load_workers
from crowdroute.core.arrays import Floats
from crowdroute.core.dataset import UNKNOWN
from crowdroute.core.methods import METHODS
from crowdroute.datasets import Names
from crowdroute.errors import Invalid
from crowdroute.files import csv, disk
from crowdroute.files.sheet import some
from crowdroute.schemas.projects import Settings
from crowdroute.simulation import plot
from crowdroute.simulation.curves import BASELINES, Point, Trial, cost_to_match
from crowdroute.simulation.replay import Mode, Recording, Score

TARGETS = (0.6, 0.7, 0.8, 0.9, 0.95)
MOST_OVERLAP = 9
FEW_SCORED = 100


class Options(NamedTuple):
    workers: Path | None
    mode: Mode
    targets: Sequence[float]
    error_costs: Sequence[float]
    settings: dict[str, Any]
    overlap: int
    tasks: int
    repeats: int
    seed: int


def run(sources: Sources, options: Options, image: Path, output: Path | None) -> None:
    sweep, format = _sweep(options), check_outputs(image, output, sources.answers, sources.gold, options.workers)
    recording = load_recording(sources, options.workers)
    most = int(np.bincount(recording.data.answers.task).max())
    if most == 1:
        raise Invalid(f"Each task in {sources.answers} has one answer, so there is nothing to choose from.")

    console = Console(highlight=False, markup=False)
    console.print(_about(sources, recording, options), soft_wrap=True)
    trial = Trial([recording], options.tasks, options.repeats, options.seed)
    overlap = min(options.overlap, most)
    overlaps = sorted({*range(1, min(most, MOST_OVERLAP) + 1, 2), overlap})
    fixed = {method: trial.fixed(overlaps, method) for method in BASELINES}
    routed = trial.routed(options.mode, sweep, track)
    goal = max((curve[overlaps.index(overlap)] for curve in fixed.values()), key=lambda point: point.score.accuracy)

    measure, points = "Accuracy" if sources.gold else "Agreement", [*routed, *(p for c in fixed.values() for p in c)]
    console.print(table(points, measure, priced=options.workers is not None))
    console.print(_saving(routed, goal, "money" if options.workers else "answers", measure), soft_wrap=True)
    files: dict[Path, Iterable[bytes]] = {output: _rows(points)} if output else {}
    if find_spec("matplotlib"):
        axes = "Cost a task" if options.workers else "Answers a task", measure
        curves = {f"Fixed overlap, {method}": curve for method, curve in fixed.items()}
        files[image] = [plot.draw({f"crowdroute, {options.mode}": routed}, curves, goal, axes, format)]
    disk.write(files)
    console.print(plot.whereabouts(image), soft_wrap=True)


def check_outputs(image: Path, output: Path | None, *inputs: Path | None) -> str:
    """Returns the plot's format."""
    if (format := image.suffix.lower().removeprefix(".")) not in plot.FORMATS:
        raise Invalid(f"Cannot write {image}: the plot's name must end in .png, .svg or .pdf.")
    disk.check_outputs(filter(None, [image, output]), filter(None, inputs))
    return format


def load_recording(sources: Sources, workers: Path | None = None, content: Path | None = None) -> Recording:
    """Without known labels, what all the answers make of each task stands in for its truth."""
    data, names = load(sources)
    blind = replace(data, known=np.full(data.tasks, UNKNOWN))
    truth = data.known if sources.gold else METHODS["default"](blind).beliefs.argmax(axis=1)
    if (truth[data.answers.task] == UNKNOWN).all():
        raise Invalid(f"None of the tasks in {sources.gold} has an answer in {sources.answers}.")
    contents = load_contents(content, names.tasks.tolist(), sources.hints) if content else ()
    return Recording(blind, truth, _prices(workers, names, sources.hints.encoding), contents)


def track(scores: Iterator[Score], total: int) -> Iterable[Score]:
    console = Console(stderr=True)
    return progress.track(scores, "Replaying", total, console=console, transient=True, disable=not console.is_terminal)


def table(points: Sequence[Point], measure: str, priced: bool = False) -> Table:
    shown = Table("Rule", box=None, padding=(0, 1))
    costs = ["Cost\na task"] * priced
    for heading in ("Answers\na task", *costs, measure, "Done", "Of those,\nwrong", "Busiest\nworker"):
        shown.add_column(heading, justify="right", no_wrap=True)
    for name, score, error in points:
        accuracy = f"{score.accuracy:.1%}" + ("" if math.isnan(error) else f" ±{error * 100:.1f}")
        wrong = f"{score.done_wrong / score.done:.1%}" if score.done else ""
        routed = () if math.isnan(score.done) else (f"{score.done:.0%}", wrong, f"{score.busiest:.0%}")
        shown.add_row(name, f"{score.answers:.2f}", *[f"{score.cost:.4g}"] * priced, accuracy, *routed)
    return shown


def _sweep(options: Options) -> dict[str, dict[str, Any]]:
    if options.error_costs and len(options.targets) > 1:
        raise Invalid("Give several of --target or of --error-cost, and not of both.")
    sweep = {f"target {target:g}": {"target_confidence": target} for target in sorted(options.targets or TARGETS)}
    if options.error_costs:
        only = {"target_confidence": options.targets[0]} if options.targets else {}
        sweep = {f"error cost {cost:g}": only | {"error_cost": cost} for cost in sorted(options.error_costs)}
    return {name: validated(each | options.settings) for name, each in sweep.items()}


def validated(settings: dict[str, Any]) -> dict[str, Any]:
    try:
        return Settings.model_validate(settings).model_dump()
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(f"{fault['input']} cannot be the {fault['loc'][0]}: {fault['msg'].lower()}.") from None


def _prices(path: Path | None, names: Names, encoding: str | None) -> Floats:
    if path is None:
        return np.ones(len(names.workers))
    profiles = load_workers(path, "cost", (), encoding)
    if missing := [id for id in names.workers if id not in profiles]:
        raise Invalid(f"{path} has no price for these workers: {some(missing)}.")
    return np.array([profiles[id].cost for id in names.workers])


def _about(sources: Sources, recording: Recording, options: Options) -> str:
    data, answered = recording.data, np.unique(recording.data.answers.task)
    scored = min(int((recording.truth[answered] != UNKNOWN).sum()), options.tasks)
    if scored < FEW_SCORED:
        note(f"Only {scored} task(s) can be scored, so the figures say little.")
    text = f"{len(data.answers.task):,} answers by {data.workers:,} workers to {len(answered):,} tasks."
    if len(answered) > options.tasks:
        text += f" Each replay takes {options.tasks:,} of them; more (--tasks) learn more."
    if sources.gold:
        return f"{text} Labels are scored against {scored:,} known ones, which routing never sees."
    return (
        f"{text} Without --truth, labels are compared with what all the answers together make of each task. That is "
        "agreement, not accuracy: it favours buying everything, and cannot show routing doing better than the crowd."
    )


def _saving(routed: Sequence[Point], goal: Point, spent: str, measure: str) -> str:
    cost, level = cost_to_match(routed, goal.score.accuracy), f"{goal.score.accuracy:.1%} {measure.lower()}"
    if cost is None:
        return f"No setting tried reaches the {level} of {goal.name}. Try a higher --target or --error-cost."
    share = f", which is {cost / goal.score.cost:.0%} of the {spent}" if goal.score.cost else ""
    return f"For the {level} of {goal.name}, routing spends {cost:.3g} a task against {goal.score.cost:.3g}{share}."


def _rows(points: Sequence[Point]) -> Iterator[bytes]:
    yield csv.encode([("rule", *Score._fields, "accuracy_error")])
    yield csv.encode(
        (name, *(None if math.isnan(x) else round(x, 6) for x in (*score, error))) for name, score, error in points
    )
