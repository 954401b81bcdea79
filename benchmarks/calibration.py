"""Accuracy and calibration of the default model on real crowds: as shipped, audited, and with sets left out.

FOLDER has a folder for each set, with answers.csv (task,worker,label) and truth.csv (task,label).
For the left-out figure, each family of sets is scored with the constants that do best on all the other families.
"""

import argparse
import csv
import itertools
import random
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from crowdroute.core import learning
from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset, Declarations

GRID = {
    "em.COIN_ODDS": (1, 2.5, 5, 10, 20),
    "em.CORRELATION_COST": (0, 50, 100, 200),
    "em.MISFIT_COST": (0, 0.5, 1, 2),
    "correlation.KNEE": (0.1, 0.12, 0.14),
}
AUDITS, AUDIT_SIZE = 8, 100
BINS, SURE = 15, 0.95


def rows(path: Path, *names: str) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return [[row[name] for name in names] for row in csv.DictReader(file)]


def load(folder: Path) -> tuple[Dataset, Ints]:
    """The answers, and each task's truth: UNKNOWN if there is none, and past the last label if nobody named it."""
    columns = zip(*rows(folder / "answers.csv", "task", "worker", "label"), strict=True)
    (tasks, task), (workers, worker), (labels, reply) = (np.unique(c, return_inverse=True) for c in columns)
    given, numbers = dict(rows(folder / "truth.csv", "task", "label")), {name: at for at, name in enumerate(labels)}
    truth = np.array([numbers.get(given[name], len(labels)) if name in given else UNKNOWN for name in tasks])
    sets = np.zeros((len(workers), len(labels)), bool)
    declared = Declarations(np.full(len(workers), np.nan), sets, np.full(len(workers), UNGROUPED))
    answers = Answers(task, worker, reply, np.full(len(task), NAMED))
    return Dataset(answers, sets[:0], declared, np.full(len(tasks), UNKNOWN), np.zeros(len(tasks))), truth


def measure(data: Dataset, truth: Ints) -> Floats:
    """Accuracy, expected calibration error, the share of tasks that are sure, and the share that are sure and wrong."""
    fit, scored = learning.fit(data), (truth != UNKNOWN) & (data.known == UNKNOWN)
    beliefs = learning.LearnedModel(data.declared, fit.parameters).belief(fit.evidence[scored], None)
    confidence, right = beliefs.max(axis=1), beliefs.argmax(axis=1) == truth[scored]
    gaps = np.bincount(np.minimum(confidence * BINS, BINS - 1).astype(int), confidence - right)
    sure = confidence > SURE
    return np.array([right.mean(), np.abs(gaps).sum() / len(right), sure.mean(), (sure & ~right).mean()])


def audited(data: Dataset, truth: Ints, seed: int) -> Dataset:
    candidates = np.flatnonzero((truth != UNKNOWN) & (truth < data.labels)).tolist()
    sample = random.Random(seed).sample(candidates, min(AUDIT_SIZE, len(candidates) // 3))
    known = data.known.copy()
    known[sample] = truth[sample]
    return replace(data, known=known, audit=1.0 * (known != UNKNOWN))


def left_out(crowds: list[tuple[Dataset, Ints]], families: list[str]) -> Floats:
    """Each set's measures, under the constants that give the other families the highest accuracy less ECE."""
    results = []
    for values in itertools.product(*GRID.values()):
        with ExitStack() as patches:
            for name, value in zip(GRID, values, strict=True):
                patches.enter_context(patch(f"{learning.__name__}.{name}", value))
            results.append([measure(*crowd) for crowd in crowds])
    table = np.array(results)
    merit = table[..., 0] - table[..., 1]
    best = [merit[:, np.array(families) != family].mean(axis=1).argmax() for family in families]
    return table[best, np.arange(len(crowds))]


def report(title: str, names: list[str], measures: Floats) -> None:
    print(f"\n{title:12} accuracy    ECE  above {SURE}  of those, wrong")
    for name, (accuracy, ece, sure, wrong) in zip([*names, "mean"], [*measures, measures.mean(axis=0)], strict=True):
        print(f"{name:12} {accuracy:8.2%} {ece:6.3f} {sure:11.1%} {wrong / (sure or 1):16.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--skip", nargs="+", default=[], metavar="SET")
    parser.add_argument(
        "--family",
        nargs="+",
        action="append",
        default=[],
        metavar="SET",
        help="sets to leave out together; may be repeated. By default, those whose names agree up to the first _",
    )
    args = parser.parse_args()
    names = sorted({path.parent.name for path in args.folder.glob("*/truth.csv")} - set(args.skip))
    if not names:
        parser.error(f"no folder in {args.folder} has a truth.csv")
    given = {name: family[0] for family in args.family for name in family}
    families = [given.get(name, name).split("_")[0] for name in names]
    crowds = [load(args.folder / name) for name in names]

    report("As shipped", names, np.array([measure(*crowd) for crowd in crowds]))
    audits = [[measure(audited(data, truth, seed), truth) for data, truth in crowds] for seed in range(AUDITS)]
    report("Audited", names, np.mean(audits, axis=0))
    if len(set(families)) > 1:
        report("Left out", names, left_out(crowds, families))


if __name__ == "__main__":
    main()
