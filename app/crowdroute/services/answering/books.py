"""Writing an answer down, and paying for it."""

import math
from typing import Any

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import answers, workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.answers import Uncounted
from crowdroute.services.answering import beliefs
from crowdroute.services.leasing import capacity
from crowdroute.services.project import Project

_TALLIES = ("answers", "skips", "earned", "paid_out", "timed", "log_seconds")
_FLAGS = [column.name for column in answers.c if isinstance(column.type, sa.Boolean)]
_WAITING = (
    sa.select(answers)
    .where(
        matches(answers, "task"),
        answers.c.uncounted_reason != constant("reopened"),
        ~answers.c.superseded,
        answers.c.void.is_(None),
    )
    .order_by(answers.c.price, answers.c.number)
)
_CREDIT = (
    workers.update()
    .where(matches(workers, "project", "number"))
    .values({name: workers.c[name] + sa.bindparam(f"more_{name}") for name in _TALLIES})
)
_SO_FAR = sa.case((workers.c.answered_at >= sa.bindparam("midnight"), workers.c.day_answers), else_=constant(0))
_CREDIT_ANSWER = _CREDIT.values(answered_at=sa.bindparam("now"), day_answers=_SO_FAR + constant(1))


def append(project: Project, **values: Any) -> Row:
    project.ledger.last_answer += 1
    values["number"] = project.ledger.base + project.ledger.last_answer
    return project.tx.insert(answers, **values)


def supersede(project: Project, earlier: Row, **changes: Any) -> Row:
    """Append a changed copy of an answer, which stands in its place."""
    project.tx.update(answers, number=earlier.number, superseded=True)
    flags = {name: bool(getattr(earlier, name)) for name in _FLAGS}
    return append(project, **earlier._asdict() | flags | {"supersedes": earlier.number} | changes)


def obstacle(project: Project, task: Task, worker: int, price: int) -> Uncounted | None:
    """Why an answer that holds no lease cannot be bought now."""
    if project.setup.workers[worker].suspended:
        return "suspended"
    if price and project.setup.workers[worker].link is not None:  # what their promise covers is priced at nothing here
        return "not_promised"
    if task.truth_source != "gold" and task.answers + len(task.leased_to) >= project.setup.settings.max_answers:
        return "answer_cap"
    if capacity.has_had_enough_today(project, project.setup.workers[worker]):
        return "daily_cap"
    return "budget" if price > project.ledger.remaining else None


def bill(project: Project, answer: Row) -> None:
    """A provider charges for a reply whether it counts or not, and is paid by no payout of ours."""
    project.ledger.spent += answer.price
    credit(project, answer.worker, earned=answer.price, paid_out=answer.price)


def buy(project: Project, task: Task, answer: Row, price: int, seconds: float | None = None) -> None:
    """Pay what is still due for a counted answer, and add it to its task's belief."""
    project.ledger.spent += price
    project.ledger.answers += 1
    task.answers += 1
    task.waits_until = None
    pace = {} if seconds is None else {"timed": 1, "log_seconds": math.log1p(max(seconds, 0))}
    credit(project, answer.worker, answers=1, earned=price, **pace)
    reply = project.setup.reply(answer.worker, answer.reply, answer.principal_set, answer.guidelines)
    beliefs.revise(project, task, reply)
    in_play = project.setup.in_play(task)
    if in_play is not None and task.truth is None and not answer.principal_set and not in_play[answer.reply]:
        beliefs.judge_under(project, task, None)  # it names a label that came after the task was finished
    project.note_change()


def buy_waiting(project: Project, task: Task) -> bool:
    """Buy one of the answers that were kept without counting, if there is now room for it."""
    for answer in project.tx.all(_WAITING, task=task.number):
        if not obstacle(project, task, answer.worker, price := 0 if answer.paid else answer.price):
            task.waiting -= 1
            buy(project, task, supersede(project, answer, counted=True, paid=True, uncounted_reason=None), price)
            return True
    return False


def credit(project: Project, worker: int, **amounts: float) -> None:
    """Add to a worker's tallies."""
    more = {f"more_{name}": amounts.get(name, 0) for name in _TALLIES}
    more |= {"now": project.now, "midnight": capacity.midnight(project.now)}
    statement = _CREDIT_ANSWER if amounts.get("answers") else _CREDIT
    project.tx.run(statement, project=project.pk, number=worker, **more)
