"""Three simulated models that share some errors, and a simulated expert of last resort, through the services."""

import argparse
from collections import Counter
from random import Random
from typing import NamedTuple

from crowdroute.schemas.answers import Submission
from crowdroute.schemas.assignments import LeaseRequest
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import answers
from crowdroute.services.leasing import routing
from crowdroute.simulation.sandbox import sandbox

MODELS, MODEL_ACCURACY = ["m1", "m2", "m3"], 0.9
EXPERT_ACCURACY, EXPERT_PRICE = 0.99, 50
SITTING = 25  # of the expert's answers between refits


class Outcome(NamedTuple):
    right: float
    right_of_done: float
    claimed: float  # the mean confidence of the done
    majority_right: float
    cost: float  # as a share of the expert's alone


def replies(rng: Random, labels: list[str], shared: float) -> tuple[str, dict[str, str]]:
    """A task's truth, and what each worker would say. On a `shared` part of the tasks the models all err alike."""
    truth, *wrong = rng.sample(labels, len(labels))

    def reply(accuracy: float) -> str:
        return truth if rng.random() < accuracy else rng.choice(wrong)

    is_trap = rng.random() < shared
    said = {model: wrong[0] if is_trap else reply(MODEL_ACCURACY / (1 - shared)) for model in MODELS}
    return truth, said | {"expert": reply(EXPERT_ACCURACY)}


def cascade(seed: int, size: int = 5_000, labels: int = 2, shared: float = 0.03) -> Outcome:
    """Nothing is declared of anyone's accuracy. The models are quick, and so finish before the expert begins."""
    rng, names = Random(seed), list(map(str, range(labels)))
    truths, said = zip(*(replies(rng, names, shared) for _ in range(size)), strict=True)
    crowd = [WorkerUpload(id=model, group="models") for model in MODELS]
    crowd.append(WorkerUpload(id="expert", cost=EXPERT_PRICE, last_resort=True))
    ids = list(map(str, range(size)))
    with sandbox(NewProject(id="cascade", labels=names), crowd, [TaskUpload(id=id) for id in ids], rng) as box:

        def buy(**request: object) -> bool:
            leases = box.do(routing.lease, LeaseRequest(**request)).assignments
            for lease in leases:
                box.do(answers.submit, Submission(assignment=lease.id, label=said[int(lease.task)][lease.worker]))
            return bool(leases)

        tried = set()
        while box.do(lambda project: project.ledger.open):
            apart = box.do(lambda project: project.setup.learned.errs_apart.tobytes())
            for id, task in box.tasks(ids).items():
                while (
                    task.status == "open"
                    and (id, "open", task.answers, apart) not in tried
                    and buy(task=id, candidates=MODELS)
                ):
                    if box.refit_is_due():
                        box.refit()
                tried.add((id, task.status, task.answers, apart))
            buy(worker="expert", limit=SITTING)
            box.refit()
        tasks, spent = box.tasks(ids), box.do(lambda project: project.ledger.spent) / 1e6
    right = {id: names[tasks[id].label] == truths[int(id)] for id in ids}
    done = [task for task in tasks.values() if task.status == "done"]
    votes = (Counter(each[model] for model in MODELS).most_common(1)[0][0] for each in said)
    return Outcome(
        right=sum(right.values()) / size,
        right_of_done=sum(right[task.id] for task in done) / len(done),
        claimed=sum(task.confidence for task in done) / len(done),
        majority_right=sum(vote == truth for vote, truth in zip(votes, truths, strict=True)) / size,
        cost=spent / (size * EXPERT_PRICE),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tasks", type=int, default=5_000)
    parser.add_argument("--labels", type=int, default=2)
    parser.add_argument("--shared", type=float, default=0.03)
    given = parser.parse_args()
    for seed in range(given.seeds):
        outcome = cascade(seed, given.tasks, given.labels, given.shared)
        print(", ".join(f"{name} {value:.1%}" for name, value in outcome._asdict().items()), flush=True)


if __name__ == "__main__":
    main()
