"""Re-evaluating every task after a change to the project, in short transactions that survive a restart."""

from crowdroute.db.conditions import STARTED
from crowdroute.db.records import Sweep, Task
from crowdroute.db.sql import constant, in_order, unindexed
from crowdroute.db.tables import tasks
from crowdroute.services.answering.settling import settle
from crowdroute.services.project import Project

BATCH = 200  # about ten milliseconds, which is how long an answer may wait behind one

_FROM = in_order(Task.select(), tasks, BATCH)
_NEXT = {  # each scope covers those below it
    "all": _FROM.where(STARTED),  # nothing can change the status of the rest
    "unfinished": _FROM.where(STARTED, unindexed(tasks.c.status) != constant("done")),
    "review": _FROM.where(tasks.c.status == constant("review")),
}


def request(project: Project, scope: Sweep) -> None:
    """The first batch is done at once, which for a small project is all."""
    ledger = project.ledger
    ledger.sweep, ledger.swept_to = min(scope, ledger.sweep or scope, key=list(_NEXT).index), 0
    step(project)


def all_tasks(project: Project, after: int) -> list[Task]:
    return project.tx.records(Task, _FROM, **project.ledger.span(after))


def started_tasks(project: Project, after: int) -> list[Task]:
    return project.tx.records(Task, _NEXT["all"], **project.ledger.span(after))


def step(project: Project) -> bool:
    """Returns whether there is more to do."""
    ledger = project.ledger
    if ledger.sweep:
        batch = project.tx.records(Task, _NEXT[ledger.sweep], **ledger.span(ledger.swept_to))
        settle(project, batch, "settings")
        if len(batch) == BATCH:
            ledger.swept_to = batch[-1].number
        else:
            ledger.sweep = None
    return ledger.sweep is not None
