"""Push: choosing the worker for a task."""

from typing import Any, NamedTuple

import numpy as np

from crowdroute.core import overlap, routing
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.model import freshness
from crowdroute.core.policies import Policy
from crowdroute.db.records import Task
from crowdroute.db.transaction import Row
from crowdroute.schemas.assignments import Leased, NoWork
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.replies import Replies
from crowdroute.services.answering.settling import settle
from crowdroute.services.leasing import assignments, capacity, gold, leases, pricing
from crowdroute.services.leasing.no_work import no_work, out_of_money
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker

RUNNERS_UP = 3
FIELD = 128  # of a large crowd are scored exactly, after all have been roughly
SHORTLIST = 8  # workers whose load is looked up for each choice


class Choice(NamedTuple):
    worker: Worker
    why: dict[str, Any]


class _Ask(NamedTuple):
    task: Task
    belief: Floats
    heard: list[int]  # the workers whose answers it has, or awaits
    patient: bool


def push(project: Project, task: Task, candidates: Flags, limit: int) -> Leased:
    setup = project.setup
    if setup.settings.paused:
        return no_work("paused")
    if task.truth_source == "gold" and task.status == "done":
        return _push_gold(project, task, candidates, limit)
    if task.status != "open":
        return no_work("finished")
    granted: list[Row] = []
    while len(granted) < limit:
        choice = choose(project, task, candidates)
        if isinstance(choice, str):
            if not granted:
                return no_work(choice)
            break
        granted.append(leases.grant(project, task, *choice))
        settle(project, [task], "lease")
    return Leased(assignments=assignments.views(project, granted, [task]))


def choose(project: Project, task: Task, candidates: Flags, patient: bool = False) -> Choice | NoWork:
    """The next worker for an open task. If `patient`, that may be one who holds as many leases as they may."""
    project = project.on(task)
    setup = project.setup
    if not (candidates & setup.members(task.queue)).any():
        return "no_match"
    belief, replies = beliefs.belief_of(setup, task), Replies(project, [task])
    unused = candidates & replies.unused(task)
    if task.unchecked is not None:
        unused &= ~setup.router.voice_of(task.unchecked)
    if not setup.settings.error_cost and (asking := unused & setup.model.channels.yes_no).any():
        unused[asking] = routing.bearing(belief, setup.declared.sets[asking]) >= routing.SETTLED
    if not unused.any():
        return "already_seen"
    if setup.has_last_resort and not (unused := unused & replies.askable(task)).any():
        return "not_worth_price"
    if not (free := unused & setup.active).any():
        return "paused"
    free[[number for number in task.leased_to if not setup.repeatable[number]]] = False
    if not (task.offer and free.any()):
        return "importing" if task.model_version == beliefs.IMPORTED else "all_leased"
    prices = pricing.at_most(project, task, free)
    if not (affordable := free & (prices <= project.ledger.remaining)).any():
        return out_of_money(project, prices[free].min())
    choice = _choose_if_worth(project, _Ask(task, belief, replies.heard(task) + task.leased_to, patient), affordable)
    return _decline(project, task, unused) if choice == "not_worth_price" else choice


def _push_gold(project: Project, task: Task, candidates: Flags, limit: int) -> Leased:
    setup = project.setup
    granted: list[Row] = []
    owed = np.flatnonzero(candidates & setup.active & setup.members(task.queue) & gold.owed(project, task)).tolist()
    for worker in (setup.workers[number] for number in project.rng.sample(owed, len(owed))):
        if len(granted) < limit and pricing.can_afford(project, task, worker) and capacity.room(project, worker)[0] > 0:
            granted.append(gold.grant(project, task, worker))
    settle(project, [task], "lease")
    return Leased(assignments=assignments.views(project, granted, [task])) if granted else no_work("gold_not_due")


def _choose_if_worth(project: Project, ask: _Ask, able: Flags) -> Choice | NoWork:
    """If the policy's worker is not worth their price, a stronger one still may be."""
    setup, task = project.setup, ask.task
    choice = _choose(project, ask, np.flatnonzero(able))
    if isinstance(choice, str) or not (stakes := beliefs.stakes_of(setup, task)):
        return choice
    left, refusal = setup.settings.max_answers - task.answers, None
    if stakes.is_worth_asking(choice.worker.number, setup.router.best_of(able), left):
        return choice
    while (opener := stakes.opener(setup.router.best_of(able), left)) is not None:
        if not isinstance(choice := _choose(project, ask, np.array([opener])), str):
            return Choice(choice.worker, choice.why | {"cause": "loss"})
        able[opener], refusal = False, choice
    return refusal or "not_worth_price"


def _decline(project: Project, task: Task, unused: Flags) -> NoWork:
    """Nobody who can be asked is worth their price. Perhaps someone is who is paused, or too dear for the budget."""
    setup, stakes = project.setup, beliefs.stakes_of(project.setup, task)
    left = setup.settings.max_answers - task.answers
    opener = stakes.opener(setup.router.best_of(unused), left) if stakes else None
    if opener is not None and not setup.active[opener]:
        return "paused"
    if opener is not None and setup.prices[opener] > project.ledger.remaining:
        return out_of_money(project, setup.prices[opener])
    project.wait_for_better(task)
    project.tx.save([task])
    return "not_worth_price"


def _choose(project: Project, ask: _Ask, able: Ints) -> Choice | NoWork:
    """The best score after load balancing. Workers at a cap are dropped, and the absent while anyone else is left."""
    setup, spread, (task, belief, heard, patient) = project.setup, project.setup.router.spread, ask
    exploring = setup.learns and len(heard) == 1 and overlap.lot(task.position) < overlap.EXPLORED
    policy = setup.router.policy(overlap.EXPLORING if exploring else 0)
    dropped: dict[int, capacity.Load] = {}
    left, count, choosy = able, SHORTLIST, bool(spread)
    while True:
        numbers, merits, scores = _score(project, policy, belief, left, heard)
        top = routing.leaders(scores, count)
        if not (spread or setup.has_caps):
            chosen = top[0]
            break
        found = capacity.loads(project, numbers[top].tolist())
        if patient:
            found = {number: load._replace(room=load.room_today, cap="daily_cap") for number, load in found.items()}
        barred = {number: load for number, load in found.items() if load.room <= 0 or (choosy and load.absent)}
        if numbers[top[0]] not in barred:
            top = top[[number not in barred for number in numbers[top].tolist()]]
            answers, held = np.array([found[number][:2] for number in numbers[top].tolist()]).T
            burdens = routing.burden(answers, held, project.ledger.answers / len(setup.workers)) if spread else 0
            chosen = top[(scores[top] - burdens).argmax()]
            break
        dropped |= barred
        left, count = left[~np.isin(left, list(barred))], count * SHORTLIST
        if not len(left):
            left, choosy = np.array([number for number, load in dropped.items() if load.room > 0]), False
        if not len(left):
            return "lease_cap" if any(load.cap == "lease_cap" for load in dropped.values()) else "daily_cap"

    best = routing.leaders(merits, RUNNERS_UP + 1)
    shown = numbers[np.r_[chosen, best[best != chosen][:RUNNERS_UP]]]
    gain, *gains = setup.model.channels.gains(belief[None], shown)[0].tolist()
    why = {"mode": "push", "confidence": float(belief.max()), "gain": gain, "considered": len(able)}
    why["runners_up"] = list(zip(shown[1:].tolist(), gains, setup.prices[shown[1:]].tolist(), strict=True))
    why["policy"] = setup.settings.policy
    if exploring or dropped or merits[chosen] < merits[best[0]] * (1 - routing.TIE):
        why["cause"] = "exploring" if exploring else "spread"
    return Choice(setup.workers[numbers[chosen]], why)


def _score(
    project: Project, policy: Policy, belief: Floats, able: Ints, heard: list[int]
) -> tuple[Ints, Floats, Floats]:
    """The workers who are in the running, their merits, and their scores in this draw."""
    spread, noise = project.setup.router.spread, project.noise()
    luck, news = routing.luck(able.shape, spread, noise), freshness(project.setup.model, able, heard)
    if len(able) > 4 * FIELD and (rough := policy.rough_merits(belief, able)) is not None:
        field = routing.leaders(routing.weigh(rough * news, spread) + luck, FIELD)
        able, luck, news = able[field], luck[field], news[field]
    merits = policy.merits(belief[None], able, noise)[0] * news
    return able, merits, routing.weigh(merits, spread) + luck
