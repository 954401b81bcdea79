"""Dispatch: pushing open tasks to the workers who have an endpoint.

A task whose best worker is busy waits for them. Giving it to whoever is free would spend an expert's price on haste.
"""

from collections import Counter

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import matches
from crowdroute.db.tables import assignments, webhooks
from crowdroute.schemas.assignments import NoWork
from crowdroute.services.answering.settling import settle
from crowdroute.services.leasing import capacity, gold, leases, pricing, push
from crowdroute.services.outbound import events
from crowdroute.services.outbound.backlog import Backlog
from crowdroute.services.outbound.returns import DOWN_AFTER, FIRST_RETRY, LONGEST_RETRY, backoff
from crowdroute.services.outbound.webhooks import STANDING
from crowdroute.services.project import Project
from crowdroute.services.refitting import refits

STEP = 32  # tasks are weighed in a transaction, which is about as long as an answer should wait

_ENDPOINTS = STANDING.where(matches(webhooks, "project"), webhooks.c.worker.is_not(None), ~webhooks.c.paused)
_LEASES = sa.select(*assignments.c["worker", "status", "expires_at"]).where(matches(assignments, "task"))


def advance(project: Project) -> bool:
    """Returns whether there may be more to do at once."""
    settings, ledger = project.setup.settings, project.ledger
    if not settings.dispatch or settings.paused or not ledger.open:
        return False
    if project.setup.learns and refits.is_far_behind(ledger):  # fast workers could spend it all before any is known
        return False
    return _Step(project).run()


class _Step:
    def __init__(self, project: Project) -> None:
        self._project, self._backlog, setup = project, Backlog.of(project), project.setup
        endpoints = [row for row in project.tx.all(_ENDPOINTS, project=project.pk) if setup.active[row.worker]]
        self._webhooks: dict[int, int] = {row.worker: row.number for row in endpoints}
        loads = capacity.loads(project, self._webhooks)
        self._down = {row.worker for row in endpoints if row.failures >= DOWN_AFTER or loads[row.worker].absent}
        self._room: dict[int, float] = {}
        for row in endpoints:
            most = int(project.now >= row.rests_until) if row.worker in self._down else row.concurrency
            self._room[row.worker] = min(most - loads[row.worker].leases, loads[row.worker].room)
        left = project.ledger.remaining + project.ledger.reserved
        spent = {number for number, load in loads.items() if load.room_today <= 0 or setup.prices[number] > left}
        self._backlog.stop_awaiting(self._down | spent)

    def run(self) -> bool:
        project, backlog = self._project, self._backlog
        queues = {queue for number in self._webhooks for queue in project.setup.workers[number].queues}
        more = backlog.take_in(project, queues)
        for _ in range(STEP):
            affordable = project.setup.prices <= project.ledger.remaining
            free = [number for number, room in self._room.items() if room > 0 and affordable[number]]
            if not free or (task := backlog.pop(project, free, queues)) is None:
                return more and bool(free)
            if not self._place(task):
                queues.remove(task.queue)
        return True

    def _place(self, task: Task) -> bool:
        """Returns False for a fresh task that has to wait, as those behind it would."""
        project, resting = self._project, self._resting(task)
        choice = self._choose(task, resting)
        if isinstance(choice, str):
            return self._pass_over(task, choice)
        worker = choice.worker
        if self._room[worker.number] <= 0 or resting.get(worker.number, 0) > project.now:
            if task.started:
                self._backlog.put_off(task, worker.number, resting.get(worker.number, 0))
            return bool(task.started)
        golden = gold.slip_in(project, worker, None)
        golden = golden if golden and pricing.can_afford(project, golden, worker) else None
        lease = gold.grant(project, golden, worker) if golden else leases.grant(project, task, *choice)
        settle(project, [golden or task], "lease")
        if worker.number not in project.setup.wiring.models:  # which are sent every lease
            events.send(project, self._webhooks[worker.number], "assignment.created", lease.number)
        self._room[worker.number] -= 1
        if task.offer == "started":  # it wants another
            self._backlog.put_off(task, None)
        return True

    def _choose(self, task: Task, resting: dict[int, float]) -> push.Choice | NoWork:
        """Those who have lost a lease of this task, or are down, only if nobody else can be asked."""
        project, everyone = self._project, set(self._webhooks)
        sound = everyone - resting.keys() - {number for number in self._down if self._room[number] <= 0}
        choice = push.choose(project, task, project.setup.these_workers(sound), patient=True)
        if isinstance(choice, str) and sound != everyone:
            return push.choose(project, task, project.setup.these_workers(everyone), patient=True)
        return choice

    def _resting(self, task: Task) -> dict[int, float]:
        """The workers who have lost a lease of this task, and when each may have it again."""
        found = self._project.tx.all(_LEASES, task=task.number) if task.started else []
        lost = sorted((row for row in found if row.status in ("expired", "returned")), key=lambda row: row.expires_at)
        times = Counter(row.worker for row in lost)
        return {row.worker: row.expires_at + backoff(times[row.worker], LONGEST_RETRY) for row in lost}

    def _pass_over(self, task: Task, reason: NoWork) -> bool:
        if task.started:
            if reason == "budget_reserved":
                self._backlog.put_off(task, None, self._project.now + FIRST_RETRY)
            return True
        if reason != "already_seen":
            return False
        task.started = True  # its prior leaves these workers nothing to add, and it must not hold up the rest
        settle(self._project, [task], "lease")
        return True
