"""A simulated crowd, in which price says little about quality."""

from collections import Counter
from dataclasses import dataclass
from random import Random

LABELS = ("billing", "delivery", "returns", "other")

# How many workers, the range of their accuracy, and the range of their price.
_KINDS = ((6, 0.30, 0.55, 0.01, 0.03), (12, 0.65, 0.85, 0.01, 0.04), (6, 0.88, 0.97, 0.02, 0.06))


@dataclass(frozen=True)
class SimulatedWorker:
    id: str
    accuracy: float
    cost: float


@dataclass(frozen=True)
class Outcome:
    accuracy: float
    answers: int
    cost: float


class SimulatedCrowd:
    def __init__(self, tasks: int, seed: int) -> None:
        self._seed = seed
        rng = Random(seed)
        traits = [
            (rng.uniform(worst, best), round(rng.uniform(cheapest, dearest), 2))
            for count, worst, best, cheapest, dearest in _KINDS
            for _ in range(count)
        ]
        rng.shuffle(traits)
        crowd = (SimulatedWorker(f"simulated-{number:02}", *each) for number, each in enumerate(traits, 1))
        self.workers = {worker.id: worker for worker in crowd}
        self.truth = {f"ticket-{number}": rng.choice(LABELS) for number in range(1, tasks + 1)}

    def answer(self, task: str, worker: str) -> str:
        """Always the same for one task and worker, so that two ways of buying answers meet the same crowd."""
        rng, truth = Random(f"{self._seed} {task} {worker}"), self.truth[task]
        if rng.random() < self.workers[worker].accuracy:
            return truth
        return rng.choice([label for label in LABELS if label != truth])

    def accuracy(self, labels: dict[str, str]) -> float:
        return sum(labels[task] == truth for task, truth in self.truth.items()) / len(self.truth)

    def fixed_overlap(self, overlap: int) -> Outcome:
        """The usual way: the majority of so many workers, taken as they come."""
        rng, labels, cost = Random(self._seed), {}, 0.0
        for task in self.truth:
            asked = rng.sample(list(self.workers.values()), overlap)
            labels[task] = Counter(self.answer(task, worker.id) for worker in asked).most_common(1)[0][0]
            cost += sum(worker.cost for worker in asked)
        return Outcome(self.accuracy(labels), overlap * len(labels), cost)
