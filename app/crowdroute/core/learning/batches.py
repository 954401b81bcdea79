"""The arithmetic of answers: what they say about their tasks, and what they add to their authors' records.

A fit works through runs of whole tasks, a label at a time, so that its arrays stay in the cache and none grows with
answers × labels. Scores and posteriors are label × task, which NumPy reduces far faster when labels are few.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, repeat

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.dataset import NAMED, UNKNOWN, Answers, Dataset
from crowdroute.core.learning.groups import peers
from crowdroute.core.learning.pool import TINY
from crowdroute.core.learning.views import INSIDE, OUTSIDE, Record, View


@dataclass(frozen=True)
class Namings:
    """Answers that name a label."""

    answers: Answers
    voice: Floats  # of each answer: a group shares one

    def agrees(self, label: int) -> Flags:
        return np.asarray(self.answers.reply == label)

    def credit(self, posterior: Floats) -> Floats:
        """The chance that each answer is right."""
        credit: Floats = posterior.take(self.answers.reply * posterior.shape[1] + self.answers.task)
        return credit

    def count(self, posterior: Floats, slots: Record, errors: Floats) -> None:
        task, worker, reply, _ = self.answers
        np.add.at(slots.right.reshape(-1), reply * slots.right.shape[1] + worker, self.credit(posterior))
        for label, of_tasks in enumerate(posterior):
            mass = of_tasks.take(task)
            np.add.at(slots.seen[label], worker, mass)
            np.add.at(errors[label], reply, mass)

    def scores(self, view: View, counted: Floats | None) -> Iterator[Floats]:
        """log P(reply | label), for each label in turn. See `Batch.scores` for `counted`."""
        _, worker, reply, _ = self.answers
        if counted is None:
            hit = view.log_hits.take(reply * len(view.quality) + worker)
            misses: Iterator[Floats] = (row.take(worker) for row in view.log_misses[:OUTSIDE])
        else:
            hit, misses = self._left_out(view, counted)
        most = hit * view.beats_chance.take(worker)
        for label, (miss, pattern) in enumerate(zip(misses, view.log_pattern, strict=True)):
            score = np.minimum(miss + pattern.take(reply), most)
            named = np.flatnonzero(self.agrees(label))
            score[named] = hit[named]
            yield score

    def _left_out(self, view: View, counted: Floats) -> tuple[Floats, Iterator[Floats]]:
        """The logarithms of the hit rate for the label named, and of the miss rate for each label."""
        task, worker, reply, _ = self.answers
        credit = self.credit(counted)
        accuracy = view.overall.of(worker).without(credit, counted.sum(axis=0)[task]).accuracy
        accuracy = view.heeded(accuracy, view.heed.take(worker))
        if view.coin:
            return np.log(accuracy), repeat(np.log(1 - accuracy), len(counted))
        hit = view.slots.of((reply, worker)).without(credit, credit).rate(accuracy)
        records = (view.slots.of(label).of(worker).without(0, mass[task]) for label, mass in enumerate(counted))
        return np.log(hit), (np.log(1 - record.rate(accuracy)) for record in records)


@dataclass(frozen=True)
class Questions:
    """Answers of yes or no."""

    answers: Answers
    voice: Floats
    sets: Flags  # question × label

    def inside(self, label: int) -> Flags:
        return self.sets[:, label].take(self.answers.question)

    def agrees(self, label: int) -> Flags:
        return np.asarray(self.inside(label) == self.answers.reply)

    def credit(self, posterior: Floats) -> Floats:
        credit = np.zeros(len(self.voice))
        for label, mass in enumerate(posterior):
            credit += mass.take(self.answers.task) * self.agrees(label)
        return credit

    def count(self, posterior: Floats, slots: Record, errors: Floats) -> None:
        for slot, own in zip((OUTSIDE, INSIDE), self._records(posterior), strict=True):
            np.add.at(slots.right[slot], self.answers.worker, own.right)
            np.add.at(slots.seen[slot], self.answers.worker, own.seen)

    def scores(self, view: View, counted: Floats | None) -> Iterator[Floats]:
        _, worker, yes, _ = self.answers
        outside, inside = view.rates[OUTSIDE:, worker]
        if counted is not None:
            out, within = self._records(counted)
            accuracy = view.overall.of(worker).without(*out).without(*within).accuracy
            outside = view.slots.of(OUTSIDE).of(worker).without(*out).rate(accuracy)
            inside = view.slots.of(INSIDE).of(worker).without(*within).rate(accuracy)
        if_outside, if_inside = np.log(np.where(yes, [1 - outside, inside], [outside, 1 - inside]))
        return (np.where(self.inside(label), if_inside, if_outside) for label in range(len(view.pattern)))

    def _records(self, posterior: Floats) -> tuple[Record, Record]:
        """What each answer adds to the slot for labels outside the set, and to that for labels inside it."""
        yes, right = self.answers.reply, self.credit(posterior)
        wrong = posterior.sum(axis=0)[self.answers.task] - right
        return Record(right * (1 - yes), np.where(yes, wrong, right)), Record(right * yes, np.where(yes, right, wrong))


@dataclass(frozen=True)
class Batch:
    """A run of tasks, which its answers number from zero."""

    tasks: slice
    named: Namings
    asked: Questions
    known: Ints
    log_prior: Floats | None  # label × task, with NaN for a task that has no prior of its own
    offered: Flags | None  # label × task
    verdicts: Floats | None  # label × task
    checked: Flags  # the tasks to learn from: only a second voice or a known label can check an answer

    @property
    def parts(self) -> list[Namings | Questions]:
        return [part for part in (self.named, self.asked) if len(part.voice)]

    def scores(self, view: View, weights: list[Floats], counted: Floats | None = None) -> Floats:
        """log P(answers | label), with a weight for each answer of each part.

        Given the posterior that the view `counted`, an answer is scored by its author's record without it, so that it
        cannot vouch for itself.
        """
        scores = np.zeros((len(view.pattern), len(self.known)))
        for part, weight in zip(self.parts, weights, strict=True):
            for row, score in zip(scores, part.scores(view, counted), strict=True):
                np.add.at(row, part.answers.task, weight * score)
        return scores


def split(data: Dataset, group: Ints) -> list[Batch]:
    task, worker, reply, question = data.answers
    # One order for the sums, so that even the rounding does not depend on the order of the rows.
    order = np.lexsort((question * max(data.labels, 2) + reply, task * data.workers + worker))
    size = max(2**16 // data.labels, 2**12)
    edges = np.unique(np.r_[0, task[order[size::size]], data.tasks]).tolist()
    rows = np.r_[0, np.bincount(task, minlength=data.tasks).cumsum()]
    return [_batch(data, group, slice(a, b), order[rows[a] : rows[b]]) for a, b in pairwise(edges)]


def _batch(data: Dataset, group: Ints, tasks: slice, rows: Ints) -> Batch:
    answers, known = data.answers.take(rows), data.known[tasks]
    answers = answers._replace(task=answers.task - tasks.start)
    voice, named = 1 / peers(group[answers.worker], answers.task), answers.question == NAMED
    first = (np.diff(answers.task, prepend=-1) | np.diff(answers.worker, prepend=-1)) != 0  # of a worker's repeats
    voices = np.minimum(*(np.bincount(answers.task, each, len(known)) for each in (voice, first)))
    verdicts = None if data.verdicts is None else data.verdicts[tasks].T
    return Batch(
        tasks,
        Namings(answers.take(named), voice[named]),
        Questions(answers.take(~named), voice[~named], data.questions),
        known,
        log_prior=None if data.prior is None else np.log(np.maximum(data.prior[tasks].T, TINY)),
        offered=None if data.offered is None else data.offered[tasks].T,
        verdicts=verdicts,
        checked=(voices > 1.5) | (known != UNKNOWN) | (verdicts is not None and ~np.isnan(verdicts[0])),
    )
