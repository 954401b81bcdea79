"""How soon gold catches a simulated spammer, and how often it suspends an honest simulated worker."""

import argparse
from collections.abc import Callable

import numpy as np
from rich.console import Console
from rich.table import Table

from crowdroute.core import gold
from crowdroute.core.arrays import Ints
from crowdroute.schemas.projects import Settings

Replies = Callable[[Ints, int, np.random.Generator], Ints]


def honest(on_first: float, on_others: float) -> Replies:
    def replies(truth: Ints, labels: int, rng: np.random.Generator) -> Ints:
        wrong = (truth + rng.integers(1, labels, len(truth))) % labels
        return np.where(rng.random(len(truth)) < np.where(truth == 0, on_first, on_others), truth, wrong)

    return replies


SPAMMERS: dict[str, Replies] = {
    "At random": lambda truth, labels, rng: rng.integers(labels, size=len(truth)),
    "Always the same": lambda truth, labels, rng: np.zeros_like(truth),
}


def caught_after(
    replies: Replies, shares: list[float], length: int, rng: np.random.Generator
) -> tuple[int, int] | None:
    """The golden answers, and all the answers, that a worker gave before they were suspended."""
    truth = rng.choice(len(shares), length, p=shares)
    said, answers, watched = replies(truth, len(shares), rng), 0, True
    for count in range(1, length + 1):
        answers += rng.geometric(gold.rate(Settings().gold_rate, watched))
        verdict = gold.judge(said[:count], truth[:count], len(shares))
        if verdict.spamming:
            return count, answers
        watched = verdict.watched
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1000)
    parser.add_argument("--gold", type=int, default=300, help="golden answers in an honest worker's campaign")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    table = Table(
        "Labels",
        *(f"{name}: median gold, all answers" for name in SPAMMERS),
        "Honest 70%: suspended",
        "50% on the first label, 90% on the rest",
    )
    for name, shares in {"2": [0.5] * 2, "2, 90% one": [0.9, 0.1], "4": [0.25] * 4, "10": [0.1] * 10}.items():
        cells = []
        for replies in SPAMMERS.values():
            caught = [caught_after(replies, shares, options.gold, rng) or (np.inf, np.inf) for _ in range(200)]
            cells.append("{:.0f}, {:.0f}".format(*np.median(caught, axis=0)))
        for replies in (honest(0.7, 0.7), honest(0.5, 0.9)):
            wronged = sum(bool(caught_after(replies, shares, options.gold, rng)) for _ in range(options.workers))
            cells.append(f"{wronged} of {options.workers}")
        table.add_row(name, *cells)
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
