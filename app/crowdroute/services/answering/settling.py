"""Decides each task's status, and whether it wants another lease. Every change to a task ends here."""

from collections.abc import Sequence
from typing import Any

from crowdroute.core import stopping
from crowdroute.db.records import Status, Task
from crowdroute.db.tables import SPAN, results
from crowdroute.schemas.quality import Cause
from crowdroute.schemas.tasks import ReviewReason
from crowdroute.services.answering import beliefs, books
from crowdroute.services.answering.verdicts import Verdicts
from crowdroute.services.label_studio import twins
from crowdroute.services.outbound import events
from crowdroute.services.project import Project

_PLACES_A_PRIORITY = 2**42
_LEFT_BY = {beliefs.OUTDATED: "void", beliefs.IMPORTED: "import"}  # nothing else stores these versions


def settle(project: Project, tasks: Sequence[Task], cause: Cause) -> None:
    beliefs.refresh(project, tasks)
    verdicts = Verdicts(project, tasks)
    for task in tasks:
        if cause in ("settings", "edit", "void") and task.status != "open":
            task.waits_until = None  # whoever was not there in time gets another chance
        if task.status != "cancelled":
            _decide(project, task, verdicts)
        if not _wants_lease(project, task):
            task.offer = None
        elif task.offer != ("started" if task.started else "fresh"):
            put_on_offer(project, task)
    decided = [task for task in tasks if _has_new_result(task)]
    project.tx.insert_many(results, [_result(project, task, cause) for task in decided])
    events.of_tasks(project, decided)
    if project.setup.wiring.has_studio:
        twins.mark_stale(project, tasks)
    project.tx.save(tasks)


def move(project: Project, task: Task, status: Status, reason: ReviewReason | None = None) -> None:
    project.ledger.count(task.status, -1)
    project.ledger.count(status, +1)
    task.status, task.reason = status, reason


def put_on_offer(project: Project, task: Task) -> None:
    """Within a priority, fresh tasks stand by rank or else as uploaded, and started ones as they came back."""
    if task.started:
        project.ledger.last_turn += 1
        task.turn = project.ledger.last_turn
        task.offer, order = "started", task.turn
    else:
        task.offer, order = "fresh", task.position if task.rank is None else task.rank - SPAN
    task.place = place(task.priority, order)


def place(priority: int, order: int) -> int:
    return -priority * _PLACES_A_PRIORITY + order


def _decide(project: Project, task: Task, verdicts: Verdicts) -> None:
    status, reason = verdicts.of(task)
    if status != "done" and task.truth is None and beliefs.judge_under(project, task, None):
        status, reason = verdicts.of(task)
    while status == "open" and task.waiting and books.buy_waiting(project, task):
        verdicts = Verdicts(project, [task])
        status, reason = verdicts.of(task)
    if status == "open" and (reason := verdicts.dead_end(task)):
        status = "review"
    if task.erased and (status != "done" or task.truth_source == "gold"):  # there is nothing left to show
        status, reason = "cancelled", None
    move(project, task, status, reason)
    if status == "done":
        task.finished_under = task.finished_under or project.setup.guidelines.version
    task.passed = project.setup.settings.target_confidence if status == "done" and task.truth is None else None
    if status == "open" and task.waits_until is not None:
        task.waits_until = None if task.has_waited(project.now) else project.ledger.watch(task.waits_until)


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
        "cause": _LEFT_BY.get(task.was("model_version"), cause),
        "created_at": project.now,
    }


def _wants_lease(project: Project, task: Task) -> bool:
    """Only if the task would still be open after every lease that is out came back agreeing with its leader.

    Whatever is bought at once would thus have been bought one by one too.
    """
    if task.status != "open":
        return False
    if not task.holders:
        return True
    setup, holders = project.setup.on(task), task.leased_to
    promised = task.answers + len(holders)
    if promised >= setup.settings.max_answers:
        return False
    if promised < setup.settings.min_answers:
        return True
    if setup.settings.error_cost:  # what a further answer is worth depends on those that are coming
        return False
    leader, agreeing = int(beliefs.belief_of(setup, task).argmax()), []
    for number in holders:
        asked = setup.workers[number].principal_set
        agreeing.append(setup.reply(number, int(setup.mask(asked)[leader]) if asked else leader, asked))
    evidence = beliefs.absorbed(setup.model, beliefs.evidence_of(setup, task), agreeing, len(agreeing))
    hoped = setup.model.belief(evidence, beliefs.prior_of(setup, task))
    return not stopping.past(hoped[leader], setup.settings.target_confidence)
