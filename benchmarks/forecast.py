"""How often a forecast's range holds what a replay of a recorded crowd then spends.

Each SET is a folder with answers.csv. It should have about as many answers a task as the cap of ten, since a replay
stops buying when a task's answers run out.
"""

import argparse
from itertools import product
from pathlib import Path
from random import Random

import numpy as np

from crowdroute.cli.replay import load_recording
from crowdroute.cli.sources import Sources
from crowdroute.services.campaigns import forecasts
from crowdroute.simulation.replay import Mode, Recording, routed
from crowdroute.simulation.sandbox import Sandbox

CAMPAIGNS: list[tuple[Mode, float]] = [("push", 0.8), ("push", 0.95), ("pull", 0.9)]
TASKS = 800
LEAST_AHEAD = 0.1  # of the whole cost


def trials(recording: Recording, mode: Mode, target: float, seed: int) -> list[tuple[float, bool]]:
    """After each refit: what was then spent against the forecast, and whether the range held it."""
    made = []

    def watch(box: Sandbox) -> None:
        made.append((box.do(lambda project: project.ledger.answers), box.do(forecasts.read, [target])))

    total = routed(recording, mode, {"target_confidence": target}, Random(seed), watch).answers * recording.data.tasks
    ahead = [(total - bought, forecast) for bought, forecast in made if total - bought > LEAST_AHEAD * total]
    return [(spent / (each.cost or 1), each.cost_range[0] <= spent <= each.cost_range[1]) for spent, each in ahead]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", metavar="SET", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    options, found = parser.parse_args(), []
    for folder, campaign in product(options.sets, CAMPAIGNS):
        recording = load_recording(Sources(folder / "answers.csv")).sample(TASKS, np.random.default_rng(options.seed))
        found += trials(recording, *campaign, options.seed)
    ratios, held = np.transpose(found)
    low, middle, high = np.quantile(ratios, [0.25, 0.5, 0.75])
    print(f"{held.mean():.0%} of {len(found)} ranges held the cost.")
    print(f"It was {middle:.2f} times the forecast at the median, with quartiles {low:.2f} and {high:.2f}.")


if __name__ == "__main__":
    main()
