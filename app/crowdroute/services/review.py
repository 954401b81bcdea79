"""What an expert needs to judge a task: the review queue, and how a task came to its result."""

from collections import defaultdict

import numpy as np
import sqlalchemy as sa

from crowdroute.core.agreement import difficulty
from crowdroute.core.arrays import Floats
from crowdroute.core.model import Reply
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import answers, results, tasks
from crowdroute.schemas.quality import History, Result, ReviewItem, ReviewQuery, ReviewQueue, Step
from crowdroute.services import answer_log, beliefs
from crowdroute.services.project import Project
from crowdroute.services.setup import Setup
from crowdroute.services.tasks import views

MOST_REPLIES = 100  # of a task in the queue
MOST_STEPS = 1_000
LIKELIEST = 10

_IN_REVIEW = tasks.c.status == constant("review")
_BY_REASON = sa.select(tasks.c.reason, sa.func.count()).where(_IN_REVIEW, spanned(tasks)).group_by(tasks.c.reason)
_STANDING = answer_log.ANSWERS.where(among(answers.c.task, "tasks"), ~answers.c.superseded).order_by(
    unindexed(answers.c.number)
)
_COUNTED = _STANDING.where(beliefs.COUNTED)
_RESULTS = sa.select(results).where(matches(results, "task")).order_by(results.c.turn)


def queue(project: Project, query: ReviewQuery) -> ReviewQueue:
    found = Task.select().where(_IN_REVIEW, tasks.c.reason == query.reason if query.reason else sa.true())
    rows, cursor = project.page(found, tasks, query)
    waiting, replies = [Task.load(row) for row in rows], defaultdict(list)
    for row in project.tx.all(_STANDING, tasks=packed(task.number for task in waiting)):
        replies[row.task_id].append(row)
    items = [
        ReviewItem(
            **dict(view), replies=[answer_log.view(project.setup, row) for row in replies[view.id][-MOST_REPLIES:]]
        )
        for view in views(project, waiting)
    ]
    return ReviewQueue(
        items=items, next_cursor=cursor, counts=dict(project.tx.tuples(_BY_REASON, **project.ledger.span()))
    )


def history(project: Project, id: str) -> History:
    setup, task = project.setup, project.task(id, "task")
    model, prior = setup.model, beliefs.prior_of(task)
    rows = project.tx.all(_COUNTED, tasks=packed([task.number]))
    replies = [setup.reply(row.worker, row.reply, row.principal_set) for row in rows]
    trail = list(zip(rows, beliefs.accumulate(model, model.blank(), replies, len(replies)), strict=True))
    return History(
        difficulty=_difficulty(setup, task, replies),
        start=_likeliest(setup, model.belief(model.blank(), prior)),
        steps=[
            Step(answer=answer_log.view(setup, row), belief=_likeliest(setup, model.belief(evidence, prior)))
            for row, evidence in trail[-MOST_STEPS:]
        ],
        results=[
            Result(**row._asdict() | {"label": setup.name(row.label)})
            for row in project.tx.all(_RESULTS, task=task.number)
        ],
    )


def _likeliest(setup: Setup, belief: Floats) -> dict[str, float]:
    return {setup.labels[label]: float(belief[label]) for label in np.argsort(-belief, kind="stable")[:LIKELIEST]}


def _difficulty(setup: Setup, task: Task, replies: list[Reply]) -> float | None:
    if len(replies) < (2 if task.truth is None else 1):
        return None
    belief = beliefs.belief_of(setup, task)
    right = [belief[each.value] if each.asked is None else belief[each.asked == each.value].sum() for each in replies]
    error_rates = 1 - setup.learned.accuracy[[each.worker for each in replies]]
    return difficulty(1 - np.array(right), error_rates, 1 - setup.learned.newcomer_accuracy)
