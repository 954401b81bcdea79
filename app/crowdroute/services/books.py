"""Writing an answer down, and paying for it."""

from typing import Any

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import matches
from crowdroute.db.tables import answers, workers
from crowdroute.db.transaction import Row
from crowdroute.schemas.answers import Uncounted
from crowdroute.services import beliefs
from crowdroute.services.project import Project

_FLAGS = [column.name for column in answers.c if isinstance(column.type, sa.Boolean)]
_WAITING = (
    sa.select(answers)
    .where(matches(answers, "task"), answers.c.uncounted_reason.is_not(None), ~answers.c.superseded)
    .order_by(answers.c.price, answers.c.number)
)
_CREDIT = (
    workers.update()
    .where(matches(workers, "project", "number"))
    .values({name: workers.c[name] + sa.bindparam(f"more_{name}") for name in ("answers", "skips", "earned")})
)


def append(project: Project, **values: Any) -> Row:
    project.ledger.last_answer += 1
    values["number"] = project.ledger.base + project.ledger.last_answer
    return project.tx.insert(answers, **values)


def supersede(project: Project, earlier: Row, **changes: Any) -> Row:
    """Append a changed copy of an answer, which stands in its place."""
    project.tx.update(answers, number=earlier.number, superseded=True)
    flags = {name: bool(getattr(earlier, name)) for name in _FLAGS}
    return append(project, **earlier._asdict() | flags | {"supersedes": earlier.number} | changes)


def obstacle(project: Project, task: Task, price: int) -> Uncounted | None:
    """Why an answer that holds no lease cannot be bought now."""
    if task.truth_source != "gold" and task.answers + len(task.leased_to) >= project.setup.settings.max_answers:
        return "answer_cap"
    return "budget" if price > project.ledger.remaining else None


def buy(project: Project, task: Task, answer: Row) -> None:
    """Pay for a counted answer, and add it to its task's belief."""
    project.ledger.spent += answer.price
    project.ledger.answers += 1
    task.answers += 1
    credit(project, answer.worker, answers=1, earned=answer.price)
    beliefs.revise(project, task, project.setup.reply(answer.worker, answer.reply, answer.principal_set))
    project.note_change()


def buy_waiting(project: Project, task: Task) -> bool:
    """Buy one of the answers that were kept without counting, if there is now room for it."""
    answer = project.tx.first(_WAITING, task=task.number)
    if answer is None or obstacle(project, task, answer.price):
        return False
    task.waiting -= 1
    buy(project, task, supersede(project, answer, counted=True, paid=True, uncounted_reason=None))
    return True


def credit(project: Project, worker: int, answers: int = 0, skips: int = 0, earned: int = 0) -> None:
    project.tx.run(
        _CREDIT, project=project.pk, number=worker, more_answers=answers, more_skips=skips, more_earned=earned
    )
