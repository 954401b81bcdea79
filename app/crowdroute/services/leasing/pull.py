"""Pull: choosing the task for a worker, or declining them."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from crowdroute.core import overlap, routing
from crowdroute.core.arrays import Floats
from crowdroute.core.model import freshness
from crowdroute.db.records import Task
from crowdroute.schemas.assignments import Leased
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.replies import Replies
from crowdroute.services.answering.settling import put_on_offer, settle
from crowdroute.services.leasing import assignments, capacity, gold, leases, offers
from crowdroute.services.leasing.no_work import no_work, out_of_money
from crowdroute.services.people import participants
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker

OUTCLASSED = 0.8  # of the better arrivals' merit. More saves answers, and turns away workers who are nearly as good
TRIES = 3  # started tasks of one priority are weighed before the rest are passed over. Fresh ones are much alike
MOST_TRIES = 16
WEAKER = 0.05  # than a worker's usual accuracy, in a topic that is not theirs


class _Option(NamedTuple):
    task: Task
    belief: Floats
    gain: float


def pull(project: Project, worker: Worker, limit: int, candidates: list[str] | None = None) -> Leased:
    ledger = project.ledger
    named = None if candidates is None else offers.open_candidates(project, worker, candidates)
    if worker.link is not None:
        return _pull_promised(project, worker)
    if worker.suspended:
        return no_work("suspended")
    if worker.paused or project.setup.settings.paused:
        return no_work("paused")
    if not ledger.open or named == []:
        return no_work("importing" if ledger.is_digesting else "finished")
    if worker.cost > ledger.remaining:
        return no_work(out_of_money(project, worker.cost))
    room, cap = capacity.room(project, worker)
    if room <= 0:
        return no_work(cap)
    limit = int(min(limit, room, ledger.remaining / worker.cost if worker.cost else limit))
    found = offers.search(project, worker, limit) if named is None else offers.available(worker, named)
    if not found:
        return no_work("importing" if ledger.is_digesting else offers.why_none(project, worker, named))
    if not (accepted := _accept(project, worker, _rank(project, worker, found), limit)):
        return no_work("not_worth_price")

    granted, chosen = [], []
    for option in accepted:
        if golden := gold.slip_in(project, worker, candidates):
            granted.append(gold.grant(project, golden, worker))
        else:
            granted.append(leases.grant(project, option.task, worker, _why(option, len(found))))
        chosen.append(golden or option.task)
    settle(project, chosen, "lease")
    return Leased(assignments=assignments.views(project, granted, chosen))


def _pull_promised(project: Project, worker: Worker) -> Leased:
    """A participant is never declined. They end early only if they have seen all that there is."""
    status = participants.review(project, worker.number)
    if status not in ("quiz", "working"):
        return no_work("place_lost" if status == "away" else status)
    if not project.setup.active[worker.number] or project.setup.settings.paused:
        return no_work("paused")
    if leases.held_by(project, worker.number):
        return no_work("lease_cap")
    if task := gold.any_unmet(project, worker) if status == "quiz" else gold.slip_in(project, worker, None):
        lease = gold.grant(project, task, worker)
    elif found := offers.search(project, worker, 1) or offers.spare(project, worker):
        [option, *_] = _rank(project, worker, found)
        lease = leases.grant(project, task := option.task, worker, _why(option, len(found)))
    elif offers.why_none(project, worker, None) == "all_leased":
        return no_work("all_leased")
    else:
        participants.complete(project, worker.number)
        return no_work("completed")
    settle(project, [task], "lease")
    return Leased(assignments=assignments.views(project, [lease], [task]))


def _why(option: _Option, considered: int) -> dict[str, Any]:
    why = {"mode": "pull", "confidence": float(option.belief.max()), "gain": option.gain, "considered": considered}
    return why | {"priority": option.task.priority, "started": bool(option.task.started)}


def _rank(project: Project, worker: Worker, found: Sequence[Task]) -> list[_Option]:
    """Best first: urgent tasks, then started ones, then by gain.

    Gain alone would always favour a fresh task, so that none would finish, and no worker be checked, until the end.
    """
    setup, number = project.setup, np.array([worker.number])
    stack = np.array([beliefs.belief_of(setup, task) for task in found])
    first = np.array([task.started for task in found], dtype=bool)
    if setup.settings.criterion and any(task.prediction and not task.started for task in found):
        first = np.array([_cannot_wait(task) for task in found])
    if setup.learning.subjects:  # a started task in a weak topic is better left to someone else
        own = [setup.on(task).model.channels for task in found]
        gains = np.array([each.gains(belief[None], number).item() for each, belief in zip(own, stack, strict=True)])
        usual = setup.model.channels.rates[worker.number].mean()
        first &= np.array([each.rates[worker.number].mean() >= usual - WEAKER for each in own])
    else:
        gains = setup.model.channels.gains(stack, number)[:, 0]
    if worker.principal_set:
        first &= routing.bearing(stack, setup.mask(worker.principal_set)) >= routing.RELEVANT
    if setup.model.is_grouped(worker.number):
        replies = Replies(project, found)
        news = np.hstack([freshness(setup.model, number, replies.heard(task)) for task in found])
        gains, first = gains * news, first & (news == 1)
    last = gold.giveaways(project, worker, found)
    options = list(map(_Option, found, stack, gains.tolist()))
    ahead = {task.number for task in compress(found, first.tolist())}

    def rank(option: _Option) -> tuple[float, ...]:
        task = option.task
        return -task.priority, task.number in last, task.number not in ahead, -option.gain, task.place

    return sorted(options, key=rank)


def _cannot_wait(task: Task) -> bool:
    """Where a model chooses the tasks, a started one otherwise waits until the model is surer of the fresh ones."""
    return task.unchecked is not None if task.started else bool(task.explored)


def _accept(project: Project, worker: Worker, ranked: list[_Option], limit: int) -> list[_Option]:
    """The first of them on which the worker's answer is worth its price."""
    accepted: list[_Option] = []
    passed: Counter[tuple[int, bool]] = Counter()
    outclassed = False
    for option in ranked:
        task = option.task
        if len(accepted) == limit or passed.total() == MOST_TRIES:
            break
        if passed[kind := (task.priority, bool(task.started))] == (TRIES if task.started else 1):
            continue
        replies = Replies(project, [task])
        if not _prevents_loss(project.on(task), worker, option, replies):
            passed[kind] += 1
            project.wait_for_better(task)
            put_on_offer(project, task)  # at the back, so that the next search meets other tasks
            project.tx.save([task])
        elif _is_outclassed(project.on(task), worker, option, replies):
            passed[kind] += 1
            outclassed = True
        else:
            accepted.append(option)
    if accepted or outclassed:
        project.arrivals.note(worker.number, project.now, declined=not accepted)
    return accepted


def _prevents_loss(project: Project, worker: Worker, option: _Option, replies: Replies) -> bool:
    setup, task = project.setup, option.task
    if not (stakes := beliefs.stakes_of(setup, task)):
        return True
    others, left = setup.router.best_of(replies.unused(task)), setup.settings.max_answers - task.answers
    return stakes.is_worth_asking(worker.number, others, left)


def _is_outclassed(project: Project, worker: Worker, option: _Option, replies: Replies) -> bool:
    """Whether enough of the workers who keep turning up would give this task clearly more for the money."""
    setup, arrivals = project.setup, project.arrivals
    rivals, quorum = arrivals.workers, arrivals.quorum
    if len(rivals) < quorum or setup.router.spread == 1:
        return False
    rivals = rivals[setup.router.could_beat(rivals, worker.number)]
    if len(rivals) < quorum or len(rivals := rivals[(replies.unused(option.task) & setup.active)[rivals]]) < quorum:
        return False
    everyone, at = np.unique(np.r_[worker.number, rivals], return_inverse=True)
    noise, news = project.noise(), freshness(setup.model, everyone, replies.heard(option.task))
    plain, hoped = (
        setup.router.policy(z).merits(option.belief[None], everyone, noise)[0] * news for z in (0, overlap.DOUBT)
    )
    own, bar = float(hoped[at[0]]), OUTCLASSED * float(np.sort(plain[at[1:]])[-quorum])
    return own < bar and project.rng.random() >= (own / bar) ** routing.power(setup.router.spread)
