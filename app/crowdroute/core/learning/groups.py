"""Workers who count as one voice: declared groups, and *twins*, who all but never disagree.

Twins may be copies of one model, or experts. Only known labels can tell which.
"""

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Dataset
from crowdroute.core.learning.views import Record
from crowdroute.core.model import GROUP_ECHO

ECHO_POWER = 10  # a twin's repeat counts 0.95 at an accuracy of 0.995, and 0.1 at 0.8. More suits copies, less experts
TWINS = 0.08  # twins disagree at most this much as often as chance; more would join good independent workers
IMAGINED_DISAGREEMENTS = 1  # more finds copies later; fewer lets a short run of luck make twins
CLOSE_PAIR = 0.6  # two good independent workers may disagree this much as often as the crowd's usual pair
LUCK = 0.5  # the most pairs that are expected to pass for twins by luck, at that rate
EXPERT_ERROR = 0.03  # on known labels; a worker who errs less is nobody's twin
IMAGINED_ERRORS = 0.75  # so that it takes 25 known labels without an error to show that
CANDIDATES, SAMPLE = 32, 5000  # twins are sought among so many of the busiest workers, on at most so many tasks


def gold_record(data: Dataset) -> Record:
    """Each worker's answers to tasks with a known label."""
    task, worker, reply, question = data.answers.take((data.known != UNKNOWN)[data.answers.task])
    truth, asked = data.known[task], question != NAMED
    truth[asked] = data.questions[question[asked], truth[asked]]
    right, seen = (np.bincount(worker, counts, data.workers) for counts in (reply == truth, None))
    return Record(right.astype(float), seen.astype(float))


def find_twins(data: Dataset, gold: Record) -> Ints:
    """Pairs of workers, one a row. One who is asked again, and all but never changes their reply, is their own twin."""
    task, worker, reply, question = data.answers
    expert = gold.seen - gold.right + IMAGINED_ERRORS <= EXPERT_ERROR * gold.seen
    eligible = (question == NAMED) & ~expert[worker]
    busiest = np.sort(np.argsort(-np.bincount(worker, eligible, data.workers), kind="stable")[:CANDIDATES])
    eligible &= np.isin(worker, busiest)
    overlap = np.flatnonzero(np.bincount(task[eligible]) > 1)
    sample = overlap[:: 1 + len(overlap) // SAMPLE]
    task, worker, reply, _ = data.answers.take(eligible & np.isin(task, sample))

    cell, shape = (busiest.searchsorted(worker), sample.searchsorted(task)), (len(busiest), len(sample))
    said, least, times = np.full(shape, -1), np.full(shape, data.labels), np.zeros(shape, int)
    np.maximum.at(said, cell, reply)  # not the last row's
    np.minimum.at(least, cell, reply)
    np.add.at(times, cell, 1)
    chance = 1 - ((np.bincount(reply) / max(len(reply), 1)) ** 2).sum()
    both = (said >= 0)[:, None] & (said >= 0)
    shared, disagreements = both.sum(axis=2), (both & (said[:, None] != said)).sum(axis=2)
    np.fill_diagonal(shared, (times > 1).sum(axis=1))
    np.fill_diagonal(disagreements, (least < said).sum(axis=1))
    alike = disagreements + IMAGINED_DISAGREEMENTS <= TWINS * chance * shared
    return busiest[np.argwhere(np.triu(alike & _beyond_luck(disagreements, shared, ~alike, chance)))]


def _beyond_luck(disagreements: Ints, shared: Ints, ordinary: Flags, chance: float) -> Flags:
    """Among many good workers, some pairs agree for a long run by luck. This is a Chernoff bound over all the pairs."""
    usual = (disagreements[ordinary].sum() + chance) / (shared[ordinary].sum() + 1)
    expected = CLOSE_PAIR * usual * shared + 1e-9
    surprise = expected - disagreements * (1 + np.log(expected / np.maximum(disagreements, 1)))
    return np.asarray((disagreements < expected) & (surprise > np.log((shared > 0).sum().clip(1) / LUCK)))


def join(declared: Ints, twins: Ints) -> Ints:
    """Each worker's group. One that holds no declared group has a number below UNGROUPED."""
    group = declared.copy()
    for pair in twins:
        group[pair] = np.where(group[pair] == UNGROUPED, UNGROUPED - 1 - pair, group[pair])
        if group[pair[0]] != group[pair[1]]:
            group[group == group[pair].min()] = group[pair].max()
    return group


def echo(group: Ints, accuracy: Floats) -> Floats:
    """For each worker, how much a repeat of a reply within their group counts, against the one before.

    Twins who often err must be erring together. Those who seem never to err would agree anyway.
    """
    _, index = np.unique(group, return_inverse=True)
    least = np.ones(len(group))
    np.minimum.at(least, index, accuracy)
    return np.where(group < UNGROUPED, least[index] ** ECHO_POWER, GROUP_ECHO)


def peers(group: Ints, key: Ints) -> Floats:
    """For each answer, given its author's group, how many of that group's answers have its key, itself included."""
    counts, rows = np.ones(len(key)), np.flatnonzero(group != UNGROUPED)
    if len(rows):
        numbers, index = np.unique(group[rows], return_inverse=True)
        _, cell, sizes = np.unique(key[rows] * len(numbers) + index, return_inverse=True, return_counts=True)
        counts[rows] = sizes[cell]
    return counts
