"""Answers bought for what they teach. Greedy routing alone would never learn that its favourite is wrong."""

import hashlib

EVIDENCE = 20  # checked answers at which half of a worker's lone answers get a check. Fewer learn too slowly
LEAST_RATE = 0.03  # so that a worker who gets worse is noticed
EXPLORED = 0.1  # of tasks, on which the second answer goes to whoever might be best
EXPLORING = 1.5  # "might be", in standard deviations above a worker's estimate
DOUBT = 0.7  # the same, for the benefit that a worker gets before they are declined

_GOLDEN = (5**0.5 - 1) / 2


def lot(task: int) -> float:
    """In [0, 1), and evenly spread over any run of task numbers. It is fixed, so that a refit cannot draw again."""
    return task * _GOLDEN % 1


def shuffled(task: int) -> int:
    """As fixed, and with no pattern that a sorted upload could share."""
    return int.from_bytes(hashlib.blake2s(task.to_bytes(8), digest_size=8).digest())


def check_rate(evidence: float, price: float, checker_price: float) -> float:
    """The share of a worker's lone answers that wait for a second voice. It falls if only dearer workers can check."""
    affordable = price / checker_price if checker_price > price else 1
    return max(affordable * EVIDENCE / (EVIDENCE + evidence), LEAST_RATE)
