"""What a model in the loop, the choice of tasks and competence save, through the services.

A SET is a folder with answers.csv and truth.csv, and either text.csv or features.csv.
"""

import argparse
import csv
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from sklearn.datasets import load_digits

from crowdroute.db.records import Task
from crowdroute.schemas.answers import Submission
from crowdroute.schemas.assignments import LeaseRequest
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import answers, beliefs
from crowdroute.services.leasing import assignments, routing
from crowdroute.simulation.sandbox import Sandbox, sandbox

BATCH = 10  # labels between refits
SCOUT = "(scout)"
TOPICS = 4


def digits(selection: str, seed: int, goal: float = 0.94) -> int:
    """The labels that a perfect worker gives before the model is that accurate on a held-out 30%."""
    images, truths = load_digits(return_X_y=True)
    order = np.random.default_rng(seed).permutation(len(truths)).tolist()
    held = {str(at) for at in order[: len(order) * 3 // 10]}
    items = [
        TaskUpload(id=str(at), features=images[at].tolist(), queue="held" if str(at) in held else None) for at in order
    ]
    new = NewProject(id="digits", labels=list("0123456789"), reliability="declared", task_selection=selection)
    with sandbox(new, [WorkerUpload(id="perfect", quality=0.999)], items, Random(seed)) as box:
        for _ in range(0, len(order) - len(held), BATCH):
            box.refit()
            if accuracy(box.tasks(list(held)), {id: truths[int(id)] for id in held}) >= goal:
                break
            for lease in box.do(routing.lease, LeaseRequest(worker="perfect", limit=BATCH)).assignments:
                box.do(answers.submit, Submission(assignment=lease.id, label=str(truths[int(lease.task)])))
        return box.do(lambda project: project.ledger.answers)


def accuracy(tasks: dict, truths: dict[str, int]) -> float:
    def label(task: Task) -> int | None:
        return task.label if task.answers else task.prediction and beliefs.from_bytes(task.prediction).argmax()

    return float(np.mean([label(tasks[id]) == truth for id, truth in truths.items()]))


def recorded(folder: Path, answers_a_task: float | None, seed: int, **settings: object) -> float:
    """Accuracy on every task, after buying so many recorded answers in the service's order, or all of them."""
    rng, said = Random(seed), defaultdict(dict)
    for task, worker, label in rows(folder / "answers.csv"):
        said[task][worker] = label
    truths = dict(rows(folder / "truth.csv"))
    if (folder / "text.csv").exists():
        items = [TaskUpload(id=id, data={"text": text}) for id, text in rows(folder / "text.csv")]
    else:
        items = [TaskUpload(id=id, features=list(map(float, rest))) for id, *rest in rows(folder / "features.csv")]
    rng.shuffle(items)
    labels, ids = sorted(set(truths.values())), [item.id for item in items]
    crowd = [WorkerUpload(id=id) for id in sorted({worker for each in said.values() for worker in each})]
    with sandbox(NewProject(id="set", labels=labels, **settings), [*crowd, WorkerUpload(id=SCOUT)], items, rng) as box:
        if answers_a_task is None:
            for task, worker in [(id, each) for id in ids for each in said[id]]:
                box.do(answers.submit, Submission(task=task, worker=worker, label=said[task][worker]))
        for bought in range(int((answers_a_task or 0) * len(ids))):
            if bought % BATCH == 0:
                box.refit()
            task = next_task(box, said)
            [lease] = box.do(routing.lease, LeaseRequest(task=task, candidates=list(said[task]))).assignments
            box.do(answers.submit, Submission(assignment=lease.id, label=said[task].pop(lease.worker)))
        box.refit()
        box.refit()
        return accuracy(box.tasks(ids), {id: labels.index(label) for id, label in truths.items()})


def next_task(box: Sandbox, said: dict[str, dict[str, str]]) -> str:
    """The one that a pull would give, of those with a recorded answer left. The scout who pulls never answers."""
    while True:
        [lease] = box.do(routing.lease, LeaseRequest(worker=SCOUT)).assignments
        if said[lease.task]:
            box.do(assignments.hand_back, lease.id)
            return lease.task
        box.do(answers.submit, Submission(assignment=lease.id, skip=True))


def rows(path: Path) -> list[list[str]]:
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


def by_topic(specialists: bool, competence: bool, seed: int, size: int = 2_000) -> tuple[float, float]:
    """Answers a task, and accuracy. A simulated specialist is right 95% of the time on one topic, and 70% elsewhere."""
    rng = Random(seed)
    truths = {str(at): rng.randrange(2) for at in range(size)}
    items = [TaskUpload(id=id, topic=str(int(id) % TOPICS)) for id in truths]
    new = NewProject(id="topics", labels=["0", "1"], competence=competence)
    with sandbox(new, [WorkerUpload(id=str(at)) for at in range(3 * TOPICS)], items, rng) as box:
        for _ in range(2):  # a refit reopens some
            for id, truth in truths.items():
                while box.tasks([id])[id].status == "open":
                    for lease in box.do(routing.lease, LeaseRequest(task=id)).assignments:
                        is_own = (int(lease.worker) - int(id)) % TOPICS == 0
                        chance = (0.95 if is_own else 0.7) if specialists else 0.7625
                        label = truth ^ (Random(f"{seed} {id} {lease.worker}").random() > chance)
                        box.do(answers.submit, Submission(assignment=lease.id, label=str(label)))
                    if box.refit_is_due():
                        box.refit()
            box.refit()
        return box.do(lambda project: project.ledger.answers) / size, accuracy(box.tasks(list(truths)), truths)


def costs(size: int, selection: str, cycles: int = 300) -> tuple[float, float, float]:
    """Seconds for the upload and for a refit, and CPU ms for a lease with its answer, on 32 random features."""
    points = np.random.default_rng(0).normal(size=(size, 32)).round(3)
    items = [TaskUpload(id=str(at), features=each) for at, each in enumerate(points.tolist())]
    model = "none" if selection == "sequential" else "features"
    new = NewProject(id="pool", labels=["0", "1"], model=model, task_selection=selection)
    marks = [time.process_time()]
    with sandbox(new, [WorkerUpload(id=str(at)) for at in range(10)], items, Random(0)) as box:
        for _ in range(2):
            marks.append(time.process_time())
            box.refit()
            marks.append(time.process_time())
            for at in range(cycles):
                for lease in box.do(routing.lease, LeaseRequest(worker=str(at % 10))).assignments:
                    box.do(answers.submit, Submission(assignment=lease.id, label=f"{points[int(lease.task), 0] > 0:d}"))
        upload, *_, refit, work = np.diff([*marks, time.process_time()])
    return upload, refit, 1e3 * work / cycles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["digits", "topics", "all-answers", "few-answers", "costs"])
    parser.add_argument("set", metavar="SET", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    seeds = range(given.seeds)
    if given.study == "digits":
        for selection in ("margin", "random"):
            print(selection, [digits(selection, seed) for seed in seeds], flush=True)
    elif given.study == "topics":
        for specialists, competence in product((True, False), repeat=2):
            cost, right = np.mean([by_topic(specialists, competence, seed) for seed in seeds], axis=0)
            print(f"{specialists=} {competence=}: {cost:.2f} answers a task, {right:.1%} right", flush=True)
    elif given.study == "costs":
        for size, selection in product((10_000, 100_000), ("sequential", "margin")):
            upload, refit, cycle = costs(size, selection)
            print(
                f"{size:,} {selection}: upload {upload:.1f} s, refit {refit:.1f} s, {cycle:.2f} ms a cycle", flush=True
            )
    elif given.study == "all-answers":
        for model in ("none", "text" if (given.set / "text.csv").exists() else "features"):
            print(model, f"{recorded(given.set, None, 0, model=model):.1%}", flush=True)
    else:
        found = [recorded(given.set, 0.4, seed, task_selection="margin") for seed in seeds]
        print(f"0.4 answers a task: {np.mean(found):.1%} right, from {min(found):.1%} to {max(found):.1%}")


if __name__ == "__main__":
    main()
