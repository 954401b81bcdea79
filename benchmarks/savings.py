"""Accuracy against answers bought on recorded crowds, as a mean over sets, beside a fixed overlap.

Each SET is a folder with answers.csv (task,worker,label) and truth.csv (task,label).
"""

import argparse
import json
from pathlib import Path

from rich.console import Console

from crowdroute.cli.replay import load_recording, table, track
from crowdroute.cli.sources import Sources
from crowdroute.simulation import plot
from crowdroute.simulation.curves import BASELINES, Trial, cost_to_match

OVERLAPS = (1, 3, 5, 7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", metavar="SET", type=Path, nargs="+")
    parser.add_argument("--modes", nargs="+", choices=("push", "pull"), default=("push", "pull"))
    parser.add_argument("--vary", default="target_confidence", help="the setting to sweep")
    parser.add_argument("--values", nargs="+", type=float, default=(0.6, 0.7, 0.8, 0.85, 0.9))
    parser.add_argument("--settings", type=json.loads, default={}, help="the others, as JSON")
    parser.add_argument("--tasks", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path)
    options, console = parser.parse_args(), Console(highlight=False, width=110)

    recordings = [load_recording(Sources(each / "answers.csv", each / "truth.csv")) for each in options.sets]
    trial = Trial(recordings, options.tasks, options.repeats, options.seed)
    sweep = {f"{options.vary} {value:g}": options.settings | {options.vary: value} for value in options.values}
    fixed = {f"Fixed overlap, {method}": trial.fixed(OVERLAPS, method) for method in BASELINES}
    goal = max((curve[OVERLAPS.index(5)] for curve in fixed.values()), key=lambda point: point.score.accuracy)
    console.print(table([point for curve in fixed.values() for point in curve], "Accuracy"))
    routed = {}
    for mode in options.modes:
        curve = routed[f"crowdroute, {mode}"] = trial.routed(mode, sweep, track)
        cost = cost_to_match(curve, goal.score.accuracy)
        saving = f"at {cost:.2f} answers a task, {goal.score.cost / cost:.2f} times fewer" if cost else "nowhere"
        console.print(table(curve, "Accuracy"), f"{mode} matches {goal.name} {saving}.")
    if options.plot:
        options.plot.write_bytes(
            plot.draw(routed, fixed, goal, ("Answers a task", "Accuracy"), options.plot.suffix[1:])
        )


if __name__ == "__main__":
    main()
