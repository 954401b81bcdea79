"""Handing out work. Push chooses the worker for a task, and pull the task for a worker."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdroute.core import routing
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.db.records import Task
from crowdroute.db.transaction import Row
from crowdroute.errors import Forbidden, Invalid
from crowdroute.schemas.assignments import Leased, LeaseRequest, NoWork
from crowdroute.services import assignments, beliefs, gold, idempotency, leases, offers
from crowdroute.services.project import Project
from crowdroute.services.settling import settle, unused_workers
from crowdroute.services.setup import Worker

RUNNERS_UP = 3

_DETAILS: dict[NoWork, str] = {
    "finished": "No task is open, or none of those named.",
    "budget_spent": "What remains of the budget does not cover an answer.",
    "budget_reserved": "Open leases hold the rest of the budget. Some may be freed.",
    "paused": "The project, or every worker who could be asked, is paused.",
    "suspended": "This worker is suspended.",
    "gold_not_due": "No worker who could be asked, and paid, is due this golden task.",
    "all_leased": "The open tasks have as many leases out as they are likely to need. Ask again shortly.",
    "already_seen": "The workers who could be asked have answered, skipped or can add nothing to each open task.",
    "no_match": "No worker who could be asked is in the queue of an open task.",
}


def lease(project: Project, request: LeaseRequest, key: str | None = None) -> Leased:
    """An empty reply is not remembered under the key: it reserved nothing, and a retry may find work."""
    if (remembered := idempotency.recall(project, key, request, Leased)) is not None:
        return remembered
    if not project.caller.is_staff and (request.task is not None or request.candidates is not None):
        raise Forbidden("A worker's token cannot name tasks.", "candidates" if request.task is None else "task")
    number = project.worker_named(request.worker)
    if request.task is not None:
        leased = _push(project, project.task(request.task, "task"), _workers(project, request, number), request.limit)
    elif number is not None:
        leased = pull(project, project.setup.workers[number], request.limit, request.candidates)
    else:
        raise Invalid("Give a `task`, for us to choose its worker, or a `worker`, for us to choose their task.")
    if leased.assignments:
        idempotency.remember(project, key, request, leased)
    return leased


def pull(project: Project, worker: Worker, limit: int, candidates: list[str] | None = None) -> Leased:
    ledger = project.ledger
    named = None if candidates is None else offers.open_candidates(project, worker, candidates)
    if worker.suspended:
        return _no_work("suspended")
    if worker.paused or project.setup.settings.paused:
        return _no_work("paused")
    if not ledger.open or named == []:
        return _no_work("finished")
    if worker.cost > ledger.remaining:
        return _out_of_money(project, worker.cost)
    found = offers.search(project, worker, limit) if named is None else offers.available(worker, named)
    if not found:
        return _no_work(offers.why_none(project, worker, named))

    granted, chosen = [], []
    for task, gain, confidence in _rank(project, worker, found)[:limit]:
        if worker.cost > ledger.remaining:
            break
        if golden := gold.slip_in(project, worker, candidates):
            granted.append(gold.grant(project, golden, worker))
        else:
            why = {"mode": "pull", "confidence": confidence, "gain": gain, "considered": len(found)}
            why |= {"priority": task.priority, "started": bool(task.started)}
            granted.append(leases.grant(project, task, worker, why))
        chosen.append(golden or task)
    settle(project, chosen, "lease")
    return Leased(assignments=assignments.views(project, granted, chosen))


def _rank(project: Project, worker: Worker, found: Sequence[Task]) -> list[tuple[Task, float, float]]:
    """Tasks with their gain and confidence, best first: urgent ones, then started ones, then by gain.

    Gain alone would always favour a fresh task, so that none would finish, and no worker be checked, until the end.
    """
    setup = project.setup
    stack = np.array([beliefs.belief_of(setup, task) for task in found])
    gains = setup.model.channels.gains(stack, np.array([worker.number])).tolist()
    first = [task.started for task in found]
    if worker.principal_set:
        relevant = routing.bearing(stack, setup.mask(worker.principal_set)) >= routing.RELEVANT
        first = np.logical_and(first, relevant).tolist()
    confidences = stack.max(axis=1).tolist()
    last = gold.giveaways(project, worker, found)
    order = sorted(
        range(len(found)),
        key=lambda i: (-found[i].priority, found[i].number in last, not first[i], -gains[i], found[i].place),
    )
    return [(found[i], gains[i], confidences[i]) for i in order]


def _push(project: Project, task: Task, candidates: Flags, limit: int) -> Leased:
    setup = project.setup
    if setup.settings.paused:
        return _no_work("paused")
    if task.truth_source == "gold" and task.status == "done":
        return _push_gold(project, task, candidates, limit)
    if task.status != "open":
        return _no_work("finished")
    if not (candidates & setup.members(task.queue)).any():
        return _no_work("no_match")
    belief, unused = beliefs.belief_of(setup, task), candidates & unused_workers(project, [task])[0]
    if (asking := unused & setup.model.channels.yes_no).any():
        unused[asking] = routing.bearing(belief, setup.declared.sets[asking]) >= routing.SETTLED
    if not unused.any():
        return _no_work("already_seen")
    if not (unused & setup.active).any():
        return _no_work("paused")

    granted: list[Row] = []
    while len(granted) < limit:
        busy = setup.these_workers(number for number in task.leased_to if not setup.workers[number].repeatable)
        free = np.flatnonzero(unused & setup.active & ~busy)
        affordable = free[setup.prices[free] <= project.ledger.remaining]
        if not (task.offer and len(affordable)):
            break
        worker, why = _choose(project, belief, affordable)
        granted.append(leases.grant(project, task, worker, why))
        settle(project, [task], "lease")
    if granted:
        return Leased(assignments=assignments.views(project, granted, [task]))
    return _out_of_money(project, setup.prices[free].min()) if task.offer and len(free) else _no_work("all_leased")


def _push_gold(project: Project, task: Task, candidates: Flags, limit: int) -> Leased:
    setup = project.setup
    granted: list[Row] = []
    owed = np.flatnonzero(candidates & setup.active & setup.members(task.queue) & gold.owed(project, task)).tolist()
    for number in project.rng.sample(owed, len(owed)):
        if len(granted) < limit and setup.workers[number].cost <= project.ledger.remaining:
            granted.append(gold.grant(project, task, setup.workers[number]))
    settle(project, [task], "lease")
    return Leased(assignments=assignments.views(project, granted, [task])) if granted else _no_work("gold_not_due")


def _choose(project: Project, belief: Floats, numbers: Ints) -> tuple[Worker, dict[str, Any]]:
    setup = project.setup
    gains = setup.model.channels.gains(belief, numbers)
    merits = routing.merits(gains, setup.prices[numbers])
    chosen = routing.best(merits, project.rng)
    rivals = [i for i in routing.leaders(merits, RUNNERS_UP + 1) if i != chosen][:RUNNERS_UP]
    why = {"mode": "push", "confidence": float(belief.max()), "gain": float(gains[chosen]), "considered": len(numbers)}
    why["runners_up"] = [(int(numbers[i]), float(gains[i]), int(setup.prices[numbers[i]])) for i in rivals]
    return setup.workers[numbers[chosen]], why


def _workers(project: Project, request: LeaseRequest, only: int | None) -> Flags:
    setup = project.setup
    allowed = np.ones(len(setup.workers), dtype=bool) if only is None else setup.these_workers([only])
    if request.candidates is not None:
        allowed &= setup.these_workers(
            setup.worker(id, "candidates", i).number for i, id in enumerate(request.candidates)
        )
    return allowed


def _out_of_money(project: Project, price: float) -> Leased:
    ledger = project.ledger
    return _no_work("budget_reserved" if price <= ledger.remaining + ledger.reserved else "budget_spent")


def _no_work(reason: NoWork) -> Leased:
    return Leased(assignments=[], reason=reason, detail=_DETAILS[reason])
