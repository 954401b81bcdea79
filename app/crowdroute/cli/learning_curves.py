"""`crowdroute replay --content`: how fast a model learns from the tasks that it chooses, beside random ones."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from crowdroute.cli.replay import Options, check_outputs, load_recording, validated
from crowdroute.cli.sources import Sources
from crowdroute.errors import Invalid
from crowdroute.files import csv, disk
from crowdroute.services.refitting import material
from crowdroute.simulation import plot
from crowdroute.simulation.curves import Trial
from crowdroute.simulation.learning import learning_curve

MOST_LABELS = 500
FEWEST_TASKS = 10


def run(
    sources: Sources, content: Path, selections: Sequence[str], options: Options, image: Path, output: Path | None
) -> None:
    if not material.can_train():
        raise Invalid(material.NO_LIBRARY)
    for selection in selections:
        validated({"task_selection": selection})
    format = check_outputs(image, output, sources.answers, sources.gold, content)
    recording = load_recording(sources, content=content)
    samples = Trial([recording], options.tasks, options.repeats, options.seed).samples()
    if samples[0][0].data.tasks < FEWEST_TASKS:
        raise Invalid(f"A learning curve needs at least {FEWEST_TASKS} tasks with answers.")
    model, curves = "features" if any(each["features"] for each in recording.contents) else "text", {}
    for selection in dict.fromkeys([*selections, "random"]):
        settings = {"model": model, "task_selection": selection}
        curves[selection] = np.mean([learning_curve(each, settings, MOST_LABELS, seed) for each, seed in samples], 0)

    measure, console = "Held-out accuracy" if sources.gold else "Held-out agreement", Console(highlight=False)
    rows = np.column_stack([curves["random"][:, 0], *(curve[:, 1] for curve in curves.values())]).tolist()
    shown = Table("Labels", *curves, title=measure, box=None)
    for labels, *accuracies in rows:
        shown.add_row(f"{labels:.0f}", *map("{:.1%}".format, accuracies))
    console.print(shown)
    files: dict[Path, Iterable[bytes]] = {output: [csv.encode([("labels", *curves), *rows])]} if output else {}
    if find_spec("matplotlib"):
        files[image] = [plot.draw_learning(curves, measure, format)]
    disk.write(files)
    console.print(plot.whereabouts(image), soft_wrap=True, markup=False)
