"""Plays recorded answers to the service. It sees an answer only once it has bought it, and never sees the truth."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Literal, NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Dataset
from crowdroute.core.methods import METHODS
from crowdroute.schemas.answers import Submission
from crowdroute.schemas.assignments import LeaseRequest
from crowdroute.schemas.fields import MAX_BATCH
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import answers
from crowdroute.services.leasing import routing
from crowdroute.simulation.sandbox import Sandbox, sandbox

Mode = Literal["push", "pull"]
Watch = Callable[[Sandbox], None]

PASSES = 3  # of pushes over the open tasks: a refit reopens some, and fewer each time
OFFERED = 64  # of the open tasks that a worker answered in the recording, at each pull


class Score(NamedTuple):
    answers: float  # a task
    cost: float
    accuracy: float
    done: float = np.nan  # the share of scored tasks
    done_wrong: float = np.nan  # the share that is done and wrong
    busiest: float = np.nan  # the share of the answers that the busiest worker gave


@dataclass(frozen=True)
class Recording:
    data: Dataset  # without known labels
    truth: Ints  # for each task, or UNKNOWN
    prices: Floats
    contents: Sequence[dict[str, Any]] = ()  # each task's `data` and `features`, if they are on file

    def sample(self, size: int, rng: np.random.Generator) -> "Recording":
        """At most so many tasks, in a random order. Those whose truth is known are kept first."""
        order = rng.permutation(np.unique(self.data.answers.task))
        kept = rng.permutation(order[np.argsort(self.truth[order] == UNKNOWN, kind="stable")[:size]])
        position = np.full(self.data.tasks, -1)
        position[kept] = np.arange(len(kept))
        given = self.data.answers.take(position[self.data.answers.task] >= 0)
        blank = np.full(len(kept), UNKNOWN)
        data = replace(self.data, answers=given._replace(task=position[given.task]), known=blank, audit=0.0 * blank)
        return Recording(data, self.truth[kept], self.prices, self.contents and [self.contents[at] for at in kept])

    def mean(self, of_tasks: Any) -> float:
        return float(np.mean(np.asarray(of_tasks)[self.truth != UNKNOWN]))


def fixed_overlap(recording: Recording, overlap: int, method: str, rng: np.random.Generator) -> Score:
    """So many of each task's answers, at random."""
    given, tasks = recording.data.answers, recording.data.tasks
    order = np.lexsort((rng.random(len(given.task)), given.task))
    bought = given.take(order[np.arange(len(order)) - given.task[order].searchsorted(given.task[order]) < overlap])
    beliefs = METHODS[method](replace(recording.data, answers=bought)).beliefs
    labels = (beliefs * (1 + 1e-9 * rng.random(beliefs.shape))).argmax(axis=1)  # a tie must not favour the first label
    cost = float(recording.prices[bought.worker].sum())
    return Score(len(bought.task) / tasks, cost / tasks, recording.mean(labels == recording.truth))


def routed(
    recording: Recording, mode: Mode, settings: dict[str, Any], rng: Random, watch: Watch = lambda box: None
) -> Score:
    """`watch` is called after each refit."""
    replay, data = Replay(recording, rng, watch), recording.data
    new = NewProject.model_validate({"id": "replay", "labels": list(map(str, range(data.labels)))} | settings)
    with sandbox(new, replay.crowd, [TaskUpload(id=id) for id in replay.ids], rng) as box:
        for play in [replay.push] * PASSES if mode == "push" else [replay.pull]:
            play(box)
            replay.refit(box)
        found = box.tasks(replay.ids)
    right = np.array([found[id].label for id in replay.ids]) == recording.truth
    done, bought = np.array([found[id].status == "done" for id in replay.ids]), replay.bought
    return Score(
        bought.total() / data.tasks,
        sum(float(recording.prices[worker]) * count for worker, count in bought.items()) / data.tasks,
        recording.mean(right),
        recording.mean(done),
        recording.mean(done & ~right),
        max(bought.values()) / bought.total(),
    )


class Replay:
    """Someone who was asked several kinds of question is played as one worker for each."""

    def __init__(self, recording: Recording, rng: Random, watch: Watch = lambda box: None) -> None:
        data, self._rng, self._watch = recording.data, rng, watch
        self.ids = list(map(str, range(data.tasks)))
        self.bought: Counter[int] = Counter()
        self._open = set(self.ids)
        self._replies: dict[str, dict[str, list[int]]] = defaultdict(dict)  # by task, then worker
        self._roles: dict[str, tuple[int, int]] = {}
        self._arrivals: list[tuple[str, str]] = []
        rows = list(zip(*(column.tolist() for column in data.answers), strict=True))
        for task, worker, reply, question in rng.sample(rows, len(rows)):
            self._roles[id := f"{worker} {question}"] = worker, question
            self._replies[str(task)].setdefault(id, []).append(reply)
            self._arrivals.append((id, str(task)))
        repeatable = {id for (id, _), times in Counter(self._arrivals).items() if times > 1}
        self.crowd = [
            WorkerUpload(
                id=id,
                cost=float(recording.prices[worker]),
                principal_set=None if asked == NAMED else list(map(str, np.flatnonzero(data.questions[asked]))),
                group=None if data.declared.group[worker] == UNGROUPED else str(data.declared.group[worker]),
                repeatable=id in repeatable,
            )
            for id, (worker, asked) in self._roles.items()
        ]

    def able(self, task: str) -> list[str]:
        return list(self._replies[task])[:MAX_BATCH]

    def push(self, box: Sandbox) -> None:
        """The service chooses among the workers who answered each task."""
        for task in self.ids:
            while task in self._open and (able := self.able(task)):
                if not self.buy(box, LeaseRequest(task=task, candidates=able)):
                    break

    def pull(self, box: Sandbox) -> None:
        """Workers turn up in a random order, as often as they answered."""
        tasks_of = defaultdict(list)
        for worker, task in dict.fromkeys(self._arrivals):
            tasks_of[worker].append(task)
        for worker, _ in self._arrivals:
            if able := [task for task in tasks_of[worker] if task in self._open and worker in self._replies[task]]:
                self.buy(box, LeaseRequest(worker=worker, candidates=self._rng.sample(able, min(len(able), OFFERED))))

    def refit(self, box: Sandbox) -> None:
        box.refit()
        self._watch(box)
        self._open = {id for id, task in box.tasks(self.ids).items() if task.status == "open"}

    def buy(self, box: Sandbox, request: LeaseRequest) -> bool:
        leased = box.do(routing.lease, request).assignments
        for lease in leased:
            assert lease.task is not None
            worker, question = self._roles[lease.worker]
            reply = self._replies[lease.task][lease.worker].pop()
            if not self._replies[lease.task][lease.worker]:
                del self._replies[lease.task][lease.worker]
            said: dict[str, Any] = {"label": str(reply)} if question == NAMED else {"yes": bool(reply)}
            state = box.do(answers.submit, Submission(assignment=lease.id, **said)).task
            self.bought[worker] += 1
            if state and state.status != "open":
                self._open.discard(lease.task)
            if box.refit_is_due():
                self.refit(box)
        return bool(leased)
