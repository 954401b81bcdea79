"""What an expert needs to judge a task: the review queue, and how a task came to its result."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core.agreement import difficulty
from crowdroute.core.arrays import Floats
from crowdroute.core.model import Reply
from crowdroute.db.conditions import COUNTED
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, in_order, matches, packed, spanned, unindexed
from crowdroute.db.tables import answers, results, tasks
from crowdroute.schemas.quality import History, Opinion, Result, ReviewItem, ReviewQuery, ReviewQueue, Step
from crowdroute.services.answering import answer_log, beliefs
from crowdroute.services.campaigns.catalogue import views
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Setup

MOST_REPLIES = 100  # of a task in the queue
MOST_STEPS = 1_000
LIKELIEST = 10

_IN_REVIEW = tasks.c.status == constant("review")
_NEXT = in_order(Task.select().where(_IN_REVIEW), tasks, 1)
_BY_REASON = sa.select(tasks.c.reason, sa.func.count()).where(_IN_REVIEW, spanned(tasks)).group_by(tasks.c.reason)
_STANDING = answer_log.ANSWERS.where(among(answers.c.task, "tasks"), ~answers.c.superseded).order_by(
    unindexed(answers.c.number)
)
_COUNTED = _STANDING.where(COUNTED)
_RESULTS = sa.select(results).where(matches(results, "task")).order_by(results.c.turn)


class Ruled(NamedTuple):
    task: str
    label: str
    voice: str  # the crowd's if it has answers, and else the model's
    crowd: str | None  # the label that this gives
    confidence: float | None
    is_gold: bool


def queue(project: Project, query: ReviewQuery) -> ReviewQueue:
    found = Task.select().where(_IN_REVIEW, tasks.c.reason == query.reason if query.reason else sa.true())
    rows, cursor = project.page(found, tasks, query)
    counts = dict(project.tx.tuples(_BY_REASON, **project.ledger.span()))
    return ReviewQueue(items=_items(project, [Task.load(row) for row in rows]), next_cursor=cursor, counts=counts)


def next_item(project: Project, cursor: str | None, again: str | None) -> tuple[ReviewItem | None, int]:
    """The task after the cursor, or from the start once there is none; or the one whose ruling is to be made again.

    Also returns the cursor that passes over it.
    """
    named = project.tasks([again] if again else []).values()
    found = [task for task in named if task.status == "review" or task.confirmed]
    for after in (int(cursor or 0), 0):
        found = found or project.tx.records(Task, _NEXT, **project.ledger.span(project.ledger.base + after))
    return (_items(project, found)[0], found[0].position) if found else (None, 0)


def ruled(project: Project, id: str) -> Ruled | None:
    """Nothing until an expert has ruled, so that an audit cannot be shown the crowd's label too soon."""
    task, setup = project.task(id), project.setup
    if task.truth is None or (task.truth_source == "gold" and not task.confirmed):
        return None
    label, confidence = beliefs.result_of(setup, replace(task, truth=None))
    voice = "crowd" if task.answers else "model"
    return Ruled(id, setup.labels[task.truth], voice, setup.name(label), confidence, task.truth_source == "gold")


def _items(project: Project, waiting: list[Task]) -> list[ReviewItem]:
    replies, items = defaultdict(list), []
    for row in project.tx.all(_STANDING, tasks=packed(task.number for task in waiting)):
        replies[row.task_id].append(row)
    for view in views(project, waiting):
        said: list[Any] = [answer_log.view(project.setup, row) for row in replies[view.id][-MOST_REPLIES:]]
        if project.caller.role == "reviewer":
            view.meta, said = None, [Opinion(**dict(each)) for each in said]
        items.append(ReviewItem(**dict(view), replies=said))
    return items


def history(project: Project, id: str) -> History:
    setup, task = project.setup, project.task(id, "task")
    model = setup.on(task).model
    rows = project.tx.all(_COUNTED, tasks=packed([task.number]))
    replies = [setup.reply(row.worker, row.reply, row.principal_set, row.guidelines) for row in rows]
    trail = list(zip(rows, beliefs.accumulate(model, model.blank(), replies, len(replies)), strict=True))
    steps = [
        Step(answer=answer_log.view(setup, row), belief=_likeliest(setup, task, evidence))
        for row, evidence in trail[-MOST_STEPS:]
    ]
    return History(
        difficulty=_difficulty(setup, task, replies),
        start=_likeliest(setup, task, model.blank()),
        steps=steps,
        results=[
            Result(**row._asdict() | {"label": setup.name(row.label)})
            for row in project.tx.all(_RESULTS, task=task.number)
        ],
    )


def _likeliest(setup: Setup, task: Task, evidence: Floats) -> dict[str, float]:
    belief = beliefs.belief_from(setup, task, evidence)
    return {setup.labels[label]: float(belief[label]) for label in np.argsort(-belief, kind="stable")[:LIKELIEST]}


def _difficulty(setup: Setup, task: Task, replies: list[Reply]) -> float | None:
    if len(replies) < (2 if task.truth is None else 1):
        return None
    belief = beliefs.belief_of(setup, task)
    right = [belief[each.value] if each.asked is None else belief[each.asked == each.value].sum() for each in replies]
    error_rates = 1 - setup.learned.accuracy[[each.worker for each in replies]]
    return difficulty(1 - np.array(right), error_rates, 1 - setup.learned.newcomer_accuracy)
