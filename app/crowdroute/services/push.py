"""Push: choosing the worker for a task."""

from typing import Any, NamedTuple

import numpy as np

from crowdroute.core import overlap, routing
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.model import freshness
from crowdroute.db.records import Task
from crowdroute.db.transaction import Row
from crowdroute.schemas.assignments import Leased, NoWork
from crowdroute.services import assignments, beliefs, capacity, gold, leases
from crowdroute.services.no_work import no_work, out_of_money
from crowdroute.services.project import Project
from crowdroute.services.replies import Replies
from crowdroute.services.settling import settle
from crowdroute.services.setup import Worker

RUNNERS_UP = 3
FIELD = 128  # of a large crowd are scored exactly, after all have been roughly
SHORTLIST = 8  # workers whose load is looked up for each choice


class _Choice(NamedTuple):
    worker: Worker
    why: dict[str, Any]


def push(project: Project, task: Task, candidates: Flags, limit: int) -> Leased:
    setup = project.setup
    if setup.settings.paused:
        return no_work("paused")
    if task.truth_source == "gold" and task.status == "done":
        return _push_gold(project, task, candidates, limit)
    if task.status != "open":
        return no_work("finished")
    if not (candidates & setup.members(task.queue)).any():
        return no_work("no_match")
    belief, replies = beliefs.belief_of(setup, task), Replies(project, [task])
    unused = candidates & replies.unused(task)
    if task.unchecked is not None:
        unused &= ~setup.router.voice_of(task.unchecked)
    if (asking := unused & setup.model.channels.yes_no).any():
        unused[asking] = routing.bearing(belief, setup.declared.sets[asking]) >= routing.SETTLED
    if not unused.any():
        return no_work("already_seen")
    if not (unused := unused & setup.active).any():
        return no_work("paused")

    granted: list[Row] = []
    refusal = no_work("all_leased")
    while len(granted) < limit and task.offer:
        unused[[number for number in task.leased_to if not setup.repeatable[number]]] = False
        if not (affordable := unused & (setup.prices <= project.ledger.remaining)).any():
            refusal = out_of_money(project, setup.prices[unused].min()) if unused.any() else refusal
            break
        choice = _choose_if_worth(project, task, belief, affordable, replies.heard(task) + task.leased_to)
        if isinstance(choice, str):
            refusal = no_work(choice)
            break
        granted.append(leases.grant(project, task, *choice))
        settle(project, [task], "lease")
    return Leased(assignments=assignments.views(project, granted, [task])) if granted else refusal


def _push_gold(project: Project, task: Task, candidates: Flags, limit: int) -> Leased:
    setup = project.setup
    granted: list[Row] = []
    owed = np.flatnonzero(candidates & setup.active & setup.members(task.queue) & gold.owed(project, task)).tolist()
    for worker in (setup.workers[number] for number in project.rng.sample(owed, len(owed))):
        if len(granted) < limit and worker.cost <= project.ledger.remaining and capacity.room(project, worker)[0] > 0:
            granted.append(gold.grant(project, task, worker))
    settle(project, [task], "lease")
    return Leased(assignments=assignments.views(project, granted, [task])) if granted else no_work("gold_not_due")


def _choose_if_worth(project: Project, task: Task, belief: Floats, able: Flags, heard: list[int]) -> _Choice | NoWork:
    """If the policy's worker is not worth their price, a stronger one still may be."""
    setup = project.setup
    choice = _choose(project, task, belief, np.flatnonzero(able), heard)
    if isinstance(choice, str) or not (stakes := beliefs.stakes_of(setup, task)):
        return choice
    left = setup.settings.max_answers - task.answers
    if stakes.is_worth_asking(choice.worker.number, setup.router.best_of(able), left):
        return choice
    while (opener := stakes.opener(setup.router.best_of(able), left)) is not None:
        if not isinstance(choice := _choose(project, task, belief, np.array([opener]), heard), str):
            return _Choice(choice.worker, choice.why | {"cause": "loss"})
        able[opener] = False
    if isinstance(choice, str):
        return choice
    project.wait_for_better(task)
    project.tx.save([task])
    return "not_worth_price"


def _choose(project: Project, task: Task, belief: Floats, able: Ints, heard: list[int]) -> _Choice | NoWork:
    setup, spread, noise = project.setup, project.setup.router.spread, project.noise()
    exploring = setup.learns and len(heard) == 1 and overlap.lot(task.position) < overlap.EXPLORED
    policy = setup.router.policy(overlap.EXPLORING if exploring else 0)
    luck, news = routing.luck(able.shape, spread, noise), freshness(setup.model, able, heard)
    fields = [np.arange(len(able))]
    if len(able) > 4 * FIELD and (rough := policy.rough_merits(belief, able)) is not None:
        fields.insert(0, routing.leaders(routing.weigh(rough * news, spread) + luck, FIELD))
    for field in fields:  # the whole crowd is scored only if its front runners are all at their caps
        numbers = able[field]
        merits = policy.merits(belief[None], numbers, noise)[0] * news[field]
        if not isinstance(chosen := _with_room(project, numbers, routing.weigh(merits, spread) + luck[field]), str):
            break
    if isinstance(chosen, str):
        return chosen
    best = routing.leaders(merits, RUNNERS_UP + 1)
    shown = numbers[np.r_[chosen, best[best != chosen][:RUNNERS_UP]]]
    gain, *gains = setup.model.channels.gains(belief[None], shown)[0].tolist()
    why = {"mode": "push", "confidence": float(belief.max()), "gain": gain, "considered": len(able)}
    why["runners_up"] = list(zip(shown[1:].tolist(), gains, setup.prices[shown[1:]].tolist(), strict=True))
    why["policy"] = setup.settings.policy
    if exploring or merits[chosen] < merits[best[0]] * (1 - routing.TIE):
        why["cause"] = "exploring" if exploring else "spread"
    return _Choice(setup.workers[numbers[chosen]], why)


def _with_room(project: Project, numbers: Ints, scores: Floats) -> int | capacity.Cap:
    """The position of the best score, after load balancing, among the workers who are under their caps."""
    setup = project.setup
    if not (setup.router.spread or setup.has_caps):
        return int(scores.argmax())
    count = SHORTLIST
    while True:
        top = routing.leaders(scores, count)
        found = capacity.loads(project, numbers[top].tolist())
        loads = [found[number] for number in numbers[top].tolist()]
        answers, held, absent, room = np.array([load[:4] for load in loads]).T
        if (room > 0).any():
            mean = project.ledger.answers / len(setup.workers)
            burdens = routing.burden(answers, held, absent > 0, mean) if setup.router.spread else 0
            return int(top[np.where(room > 0, scores[top] - burdens, -np.inf).argmax()])
        if count >= len(numbers):
            return "lease_cap" if any(load.cap == "lease_cap" for load in loads) else "daily_cap"
        count *= SHORTLIST
