"""A simulated crowd that sorts support tickets, and in which price says little about quality."""

from collections import Counter
from dataclasses import dataclass
from random import Random

LABELS = {
    "billing": "Charges, invoices and payment",
    "delivery": "Where a parcel is, or how it came",
    "returns": "Sending something back, or exchanging it",
    "other": "Anything else",
}
INSTRUCTIONS = "Read the customer's message, and choose the team that should answer it."

_GOODS = ("kettle", "lamp", "backpack", "desk chair", "rain jacket", "blender", "tent", "keyboard", "rug", "watch")
_MESSAGES = {
    "billing": (
        "I was charged twice for my {}. Could you look into it?",
        "The invoice for the {} shows the wrong tax number.",
        "My card was declined when I tried to pay for a {}, but the money has left my account.",
    ),
    "delivery": (
        "My {} was due on Monday, and the tracking has not moved since.",
        "The courier left my {} with a neighbour, and I do not know which one.",
        "Can the {} go to my office instead? Nobody will be at home.",
    ),
    "returns": (
        "The {} is not the colour that I expected. How do I send it back?",
        "I would like to exchange the {} for a larger one.",
        "I have lost the label for sending back my {}. Can you make another?",
    ),
    "other": (
        "Will the {} come out in green this year?",
        "I only wanted to say that the {} is excellent.",
        "I cannot sign in to leave a review of my {}.",
    ),
}
# How many workers, and the range of their accuracy. The biased take one label for another, as well.
_KINDS = {"good": (10, 0.9, 0.97), "fair": (7, 0.78, 0.88), "careless": (4, 0.3, 0.55), "biased": (3, 0.9, 0.96)}
_BIAS = 0.85


@dataclass(frozen=True)
class SimulatedWorker:
    id: str
    kind: str
    accuracy: float
    cost: float
    seconds: float  # for an answer, typically
    confuses: list[str]  # a label, and the one that they take it for


@dataclass(frozen=True)
class Outcome:
    accuracy: float
    answers: int
    cost: float


class SimulatedCrowd:
    def __init__(self, tasks: int, seed: int) -> None:
        self._seed, rng = seed, Random(seed)
        kinds = [kind for kind, (count, *_) in _KINDS.items() for _ in range(count)]
        rng.shuffle(kinds)
        crowd = (_worker(f"simulated-{number:02}", kind, rng) for number, kind in enumerate(kinds, 1))
        self.workers = {worker.id: worker for worker in crowd}
        self.truth = {f"ticket-{number}": rng.choice(list(LABELS)) for number in range(1, tasks + 1)}

    def text(self, task: str) -> str:
        rng = Random(f"{self._seed} {task}")
        return rng.choice(_MESSAGES[self.truth[task]]).format(rng.choice(_GOODS))

    def answer(self, task: str, id: str) -> str:
        """Always the same for one task and worker, so that two ways of buying answers meet the same crowd."""
        rng, truth, worker = Random(f"{self._seed} {task} {id}"), self.truth[task], self.workers[id]
        if worker.confuses[:1] == [truth] and rng.random() < _BIAS:
            return worker.confuses[1]
        return truth if rng.random() < worker.accuracy else rng.choice([label for label in LABELS if label != truth])

    def accuracy(self, labels: dict[str, str | None]) -> float:
        return sum(self.truth[task] == label for task, label in labels.items()) / len(labels)

    def fixed_overlap(self, tasks: list[str], overlap: int) -> Outcome:
        """The usual way: the majority of so many workers, taken as they come."""
        rng, cost = Random(self._seed), 0.0
        labels: dict[str, str | None] = {}
        for task in tasks:
            asked = rng.sample(list(self.workers.values()), overlap)
            labels[task] = Counter(self.answer(task, worker.id) for worker in asked).most_common(1)[0][0]
            cost += sum(worker.cost for worker in asked)
        return Outcome(self.accuracy(labels), overlap * len(labels), cost)


def _worker(id: str, kind: str, rng: Random) -> SimulatedWorker:
    accuracy, seconds = rng.uniform(*_KINDS[kind][1:]), rng.uniform(4, 7) if kind == "careless" else rng.uniform(8, 16)
    confuses = rng.sample(list(LABELS), 2) if kind == "biased" else []
    return SimulatedWorker(id, kind, accuracy, round(rng.uniform(0.02, 0.04), 3), seconds, confuses)
