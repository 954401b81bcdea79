"""A simulated crowd at work through the HTTP API, each worker at their own pace."""

import heapq
import time
from collections.abc import Iterator
from random import Random

from crowdroute.client import Client
from crowdroute.schemas.assignments import Assignment
from crowdroute.simulation.crowd import INSTRUCTIONS, LABELS, Outcome, SimulatedCrowd

GOLD_SHARE = 0.01
MAX_ANSWERS = 5
BUDGET_A_TASK = 0.12
REFITS = 3  # at the end. Each reopens some tasks, and fewer each time
BREAK_SECONDS = 30  # after a worker is given nothing


class Clock:
    """It starts in the past, and skips ahead until it has caught up."""

    def __init__(self, behind: float) -> None:
        self.behind = behind

    def __call__(self) -> float:
        return time.time() - self.behind

    def wait_until(self, moment: float) -> None:
        self.behind -= min(max(moment - self(), 0), self.behind)
        time.sleep(max(moment - self(), 0))


class Campaign:
    """The service is told no worker's accuracy."""

    def __init__(self, client: Client, id: str, crowd: SimulatedCrowd, clock: Clock) -> None:
        self._crowd, self._clock, self._rng, ids = crowd, clock, Random(0), list(crowd.truth)
        golden = set(ids[len(ids) - int(GOLD_SHARE * len(ids)) :])
        self.tasks = [task for task in ids if task not in golden]
        labels = [{"name": name, "description": text} for name, text in LABELS.items()]
        budget = round(BUDGET_A_TASK * len(ids), 2)
        settings = {"instructions": INSTRUCTIONS, "max_answers": MAX_ANSWERS, "budget": budget}
        self.project = client.create_project(id, labels, **settings)
        self.project.add_workers({"id": worker.id, "cost": worker.cost} for worker in crowd.workers.values())
        self.project.add_tasks(
            {"id": task, "data": {"text": crowd.text(task)}, "gold": crowd.truth[task] if task in golden else None}
            for task in ids
        )

    def work(self) -> Iterator[None]:
        """Yields after each step, until nobody has been given work for a while."""
        clock, project = self._clock, self.project
        for _ in range(REFITS):
            turns: list[tuple[float, str, Assignment | None]] = [(clock(), id, None) for id in self._crowd.workers]
            worked_at = clock()
            while any(held for *_, held in turns) or clock() < worked_at + 2 * BREAK_SECONDS:
                moment, id, held = heapq.heappop(turns)
                clock.wait_until(moment)
                if held and held.task:
                    held, worked_at = project.answer(held, self._crowd.answer(held.task, id), next=True).next, clock()
                else:
                    held = next(iter(project.lease(worker=id).assignments), None)
                seconds = self._crowd.workers[id].seconds * self._rng.lognormvariate(0, 0.3) if held else BREAK_SECONDS
                heapq.heappush(turns, (clock() + seconds, id, held))
                yield
            project.refit()

    def audit(self, size: int) -> None:
        """By a simulated expert, who is always right."""
        sample = self.project.draw_audit(size).tasks
        self.project.rule({each.task: self._crowd.truth[each.task] for each in sample}, audit=True)
        self.project.refit()

    def outcome(self) -> Outcome:
        truth, view = self._crowd.truth, self.project.read()
        labels = {task.id: task.label for task in self.project.tasks() if task.id in truth and not task.gold}
        return Outcome(self._crowd.accuracy(labels), view.counts.answers, view.spent)
