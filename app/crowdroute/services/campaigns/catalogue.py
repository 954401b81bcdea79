"""Finding tasks, and showing them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from crowdroute.db.conditions import COUNTED, STARTED
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, packed, unindexed
from crowdroute.db.tables import SPAN, answers, contents, tasks
from crowdroute.db.transaction import Row
from crowdroute.schemas.fields import Page, from_json
from crowdroute.schemas.tasks import TaskFilter, TaskQuery, TaskView
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project, page

DOCUMENTS = ("data", "meta", "features")
_CONTENTS = sa.select(contents).where(among(contents.c.task, "tasks"))
_OLDEST_VERSION = (
    sa.select(sa.func.min(answers.c.guidelines)).where(answers.c.task == tasks.c.number, COUNTED).scalar_subquery()
)


def shown(project: Project, found: Sequence[Task]) -> dict[str, Any]:
    """Each one's `data`, by its id."""
    data = project.data(task.number for task in found)
    return {task.id: data[task.number] for task in found}


def read(project: Project, id: str) -> TaskView:
    return views(project, [project.task(id)])[0]


def search(project: Project, query: TaskQuery, reach: int = SPAN) -> Page[TaskView]:
    """It looks at no more than `reach` tasks. A page that this cuts short has a cursor, even if it is empty."""
    found, last = matching(project, query), min(int(query.cursor or 0) + reach, project.ledger.tasks)
    base = project.ledger.base
    rows, cursor = page(project.tx, found.where(tasks.c.number <= base + last), tasks.c.number, query, base)
    cursor = cursor or (str(last) if last < project.ledger.tasks else None)
    return Page(items=views(project, [Task.load(row) for row in rows]), next_cursor=cursor)


def matching(project: Project, query: TaskFilter) -> sa.Select[Any]:
    """The caller keeps it to the project's range."""
    found = Task.select()
    if status := query.status or (query.reason and "review"):
        found = found.where(tasks.c.status == constant(status))
    if query.reason:
        found = found.where(tasks.c.reason == query.reason)
    if query.queue:
        found = found.where(unindexed(tasks.c.queue) == query.queue)
    if query.label:
        label = project.setup.position(query.label, "label")
        found = found.where(sa.func.coalesce(tasks.c.truth, tasks.c.label) == label)
    if query.decided_by == "model":
        found = found.where(tasks.c.prediction.is_not(None), tasks.c.answers == 0, tasks.c.truth.is_(None))
    elif query.decided_by:
        found = found.where(tasks.c.truth_source == constant(query.decided_by))
    if query.below is not None:
        found = found.where(STARTED, tasks.c.truth.is_(None), tasks.c.confidence < query.below)
    if query.search:
        found = found.where(sa.func.replace(tasks.c.id, query.search, "") != tasks.c.id)  # the same on both databases
    if query.before_version:
        found = found.where(STARTED, query.before_version > _OLDEST_VERSION)
    return found


def views(project: Project, found: Sequence[Task]) -> list[TaskView]:
    stored = contents_of(project, found)
    return [
        TaskView(
            **beliefs.state_of(project.setup, task),
            **{name: from_json(getattr(stored[task.number], name)) for name in DOCUMENTS},
            priority=task.priority,
            queue=task.queue or None,
            topic=task.topic,
            prediction=beliefs.by_label(project.setup, task.prediction),
            gold=project.setup.name(task.truth) if task.truth_source == "gold" else None,
            prior=beliefs.by_label(project.setup, task.prior),
        )
        for task in found
    ]


def contents_of(project: Project, found: Sequence[Task]) -> dict[int, Row]:
    rows = project.tx.all(_CONTENTS, tasks=packed(task.number for task in found))
    return {row.task: row for row in rows}
