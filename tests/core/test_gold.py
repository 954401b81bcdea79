"""Simulated workers against the suspension test."""

import numpy as np
import pytest

from crowdroute.core import gold


def suspended_at(said, truth, labels, every=1):
    counts = range(every, len(said) + 1, every)
    return next((count for count in counts if gold.judge(said[:count], truth[:count], labels).spamming), None)


def noisy(truth, accuracy, labels, rng):
    return np.where(rng.random(len(truth)) < accuracy, truth, (truth + rng.integers(1, labels, len(truth))) % labels)


@pytest.mark.parametrize("labels", [2, 4, 10])
def test_spammers_are_caught(labels):
    rng = np.random.default_rng(labels)
    truths = rng.integers(labels, size=(20, 400))
    at_random = [suspended_at(rng.integers(labels, size=400), truth, labels) for truth in truths]
    always_the_same = [suspended_at(np.zeros(400, int), truth, labels) for truth in truths]
    assert np.median(at_random) < 80
    assert np.median(always_the_same) < 40


@pytest.mark.parametrize("by_label", [(0.7, 0.7), (0.9, 0.5)])
def test_honest_workers_of_seventy_percent_are_hardly_ever_suspended(by_label):
    rng = np.random.default_rng(0)
    truths = rng.integers(2, size=(400, 200))
    assert (
        sum(bool(suspended_at(noisy(truth, np.take(by_label, truth), 2, rng), truth, 2, every=8)) for truth in truths)
        < 4
    )


def test_gold_of_one_label_cannot_convict_a_worker_who_is_always_right():
    assert suspended_at(np.zeros(300, int), np.zeros(300, int), 2) is None


def test_a_worker_who_misses_half_of_a_rare_label_stays():
    rng = np.random.default_rng(0)
    truth = (rng.random(2000) < 0.1).astype(int)
    said = noisy(truth, np.where(truth, 0.45, 0.97), 2, rng)
    assert not gold.judge(said, truth, 2).spamming


def test_only_good_workers_failures_count_against_a_golden_task():
    failures = np.zeros(4, dtype=bool)
    assert gold.is_flawed(failures, np.full(4, 0.9))
    assert not gold.is_flawed(failures, np.full(4, 0.5))
    assert not gold.is_flawed(np.arange(40) >= 4, np.full(40, 0.9))
