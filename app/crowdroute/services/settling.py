"""Decides each task's status, and whether it wants another lease. Every change to a task ends here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from crowdroute.core import stopping
from crowdroute.core.arrays import Flags
from crowdroute.db.records import Status, Task
from crowdroute.db.sql import among, packed
from crowdroute.db.tables import SPAN, answers, results
from crowdroute.schemas.quality import Cause
from crowdroute.schemas.tasks import ReviewReason
from crowdroute.services import beliefs, books
from crowdroute.services.project import Project

_PLACES_A_PRIORITY = 2**42

_REPLIES = (
    sa.select(answers.c.task, answers.c.worker, answers.c.reply.is_(None).label("skipped"))
    .where(among(answers.c.task, "tasks"), ~answers.c.superseded)
    .distinct()
)


def settle(project: Project, tasks: Sequence[Task], cause: Cause) -> None:
    beliefs.refresh(project, tasks)
    for task in tasks:
        if task.status != "cancelled":
            _decide(project, task)
    doubtful = [task for task in tasks if _could_be_stuck(project, task)]
    for task, unused in zip(doubtful, unused_workers(project, doubtful), strict=True):
        if reason := _stuck(project, task, unused):
            move(project, task, "review", reason)
    for task in tasks:
        if not _wants_lease(project, task):
            task.offer = None
        elif task.offer != ("started" if task.started else "fresh"):
            put_on_offer(project, task)
    project.tx.insert_many(results, [_result(project, task, cause) for task in tasks if _has_new_result(task)])
    project.tx.save(tasks)


def move(project: Project, task: Task, status: Status, reason: ReviewReason | None = None) -> None:
    project.ledger.count(task.status, -1)
    project.ledger.count(status, +1)
    task.status, task.reason = status, reason


def put_on_offer(project: Project, task: Task) -> None:
    """Within a priority, fresh tasks stand in the order of upload, and started ones in the order of coming back."""
    if task.started:
        project.ledger.last_turn += 1
        task.turn = project.ledger.last_turn
    task.offer = "started" if task.started else "fresh"
    task.place = -task.priority * _PLACES_A_PRIORITY + (task.turn if task.started else task.number % SPAN)


def unused_workers(project: Project, tasks: Sequence[Task]) -> list[Flags]:
    """For each task, the workers of its queue who are not suspended, have not skipped it, and may answer it (again)."""
    setup = project.setup
    used = defaultdict(list)
    if replied := [task.number for task in tasks if task.replies]:
        for task, worker, skipped in project.tx.tuples(_REPLIES, tasks=packed(replied)):
            if skipped or not setup.workers[worker].repeatable:
                used[task].append(worker)
    return [setup.members(task.queue) & ~setup.suspended & ~setup.these_workers(used[task.number]) for task in tasks]


def _decide(project: Project, task: Task) -> None:
    status, reason = _verdict(project, task)
    while status == "open" and task.waiting and books.buy_waiting(project, task):
        status, reason = _verdict(project, task)
    move(project, task, status, reason)
    task.passed = project.setup.settings.target_confidence if status == "done" and task.truth is None else None


def _verdict(project: Project, task: Task) -> tuple[Status, ReviewReason | None]:
    settings = project.setup.settings
    if task.truth is not None:
        return ("review", "disputed_gold") if task.reason == "disputed_gold" else ("done", None)
    target = settings.target_confidence
    bar = stopping.holding_target(target) if task.passed == target and project.setup.learns else target
    if task.answers >= settings.min_answers and stopping.past(task.confidence or 0, bar):
        return "done", None
    if task.answers >= settings.max_answers:
        return "review", "answer_cap"
    return "open", None


def _has_new_result(task: Task) -> bool:
    closed_with = ("truth",) if task.truth is not None else ("truth", "label")
    names = ("status", "reason") if task.status == "open" else ("status", "reason", *closed_with)
    return any(getattr(task, name) != task.was(name) for name in names)


def _result(project: Project, task: Task, cause: Cause) -> dict[str, Any]:
    project.ledger.last_turn += 1
    label, confidence = beliefs.result_of(project.setup, task)
    return {
        "task": task.number,
        "turn": project.ledger.last_turn,
        "status": task.status,
        "reason": task.reason,
        "label": label,
        "confidence": confidence,
        "answers": task.answers,
        "cause": "void" if task.was("model_version") == beliefs.OUTDATED else cause,  # only a void stores that
        "created_at": project.now,
    }


def _could_be_stuck(project: Project, task: Task) -> bool:
    """Spares most answers a query: while anyone who names labels has yet to reply, the task can go on."""
    idle = task.status == "open" and not task.holders
    return idle and task.replies > 0 and task.replies >= project.setup.namers(task.queue)


def _stuck(project: Project, task: Task, unused: Flags) -> ReviewReason | None:
    """Paused workers count as left to ask: a pause should not fill the review queue."""
    setup = project.setup
    if not unused.any():
        return "nobody_left"
    if not setup.model.channels.yes_no[unused].all():
        return None
    belief, target = beliefs.belief_of(setup, task), setup.settings.target_confidence
    return "inseparable" if stopping.deadlocked(belief, setup.declared.sets[unused], target) else None


def _wants_lease(project: Project, task: Task) -> bool:
    """Only if the task would still be open after every lease that is out came back agreeing with its leader.

    Whatever is bought at once would thus have been bought one by one too.
    """
    if task.status != "open":
        return False
    if not task.holders:
        return True
    setup, holders = project.setup, task.leased_to
    promised = task.answers + len(holders)
    if promised >= setup.settings.max_answers:
        return False
    if promised < setup.settings.min_answers:
        return True
    leader, agreeing = int(beliefs.belief_of(setup, task).argmax()), []
    for number in holders:
        asked = setup.workers[number].principal_set
        agreeing.append(setup.reply(number, int(setup.mask(asked)[leader]) if asked else leader, asked))
    *_, evidence = beliefs.accumulate(setup.model, beliefs.evidence_of(setup, task), agreeing, len(agreeing))
    hoped = setup.model.belief(evidence, beliefs.prior_of(task))
    return not stopping.past(hoped[leader], setup.settings.target_confidence)
