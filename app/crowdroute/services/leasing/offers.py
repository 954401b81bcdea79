"""Finds the tasks on offer that a worker has not seen, at a cost that does not grow with the project.

Nobody has seen a fresh task, so those are read straight off an index. Among started tasks, a worker who is far ahead
of the others may have seen thousands, and a bookmark lets their search pass over them.
"""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core import routing
from crowdroute.db.conditions import OPEN_LEASE, UNCANCELLED
from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import answers, assignments, tasks
from crowdroute.schemas.assignments import NoWork
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.replies import Replies
from crowdroute.services.project import Project, require_tasks
from crowdroute.services.state.setup import Worker

WINDOW = 8  # started tasks compared for each choice; more finds a better match for a yes/no worker, and costs time

_FIRST, _LAST = -(2**63) + 1, 2**63 - 1


class Candidate(NamedTuple):
    task: Task
    unused: bool  # the worker may yet be asked about it


class _Bookmark(NamedTuple):
    """Every started task that stands before `place` and was on offer by `turn` is of no use to the worker."""

    terms: object  # what that depends on
    place: int
    turn: int


_REPEATABLE = sa.bindparam("repeatable", type_=sa.Boolean)
_UNUSED = (  # not `NOT EXISTS`, which Postgres may turn into a join that reads all of a worker's history
    sa.select(constant(1))
    .where(answers.c.task == tasks.c.number, matches(answers, "worker"), ~answers.c.superseded, ~answers.c.released)
    .where(sa.or_(~_REPEATABLE, answers.c.reply.is_(None)))
    .limit(constant(1))
    .scalar_subquery()
    .is_(None)
)
_UNSEEN = sa.and_(_UNUSED, sa.or_(_REPEATABLE, tasks.c.holders.not_like(sa.bindparam("holding"))))


def _offered(offer: str, *conditions: sa.ColumnElement[bool], order: sa.ColumnElement[Any], limit: str) -> Any:
    query = Task.select().where(matches(tasks, "project", "queue"), tasks.c.offer == constant(offer), *conditions)
    return sa.select(query.order_by(order).limit(sa.bindparam(limit)).subquery())


_SEARCH = sa.union_all(
    _offered("fresh", order=tasks.c.place, limit="wanted"),
    _offered("started", tasks.c.place >= sa.bindparam("place"), _UNSEEN, order=tasks.c.place, limit="window"),
    _offered(
        "started",
        tasks.c.turn > sa.bindparam("turn"),
        unindexed(tasks.c.place) < sa.bindparam("place"),
        _UNSEEN,
        order=unindexed(tasks.c.place),
        limit="window",
    ),
)
_CANDIDATES = (
    Task.select().add_columns(_UNUSED.label("unused")).where(matches(tasks, "project"), among(tasks.c.id, "ids"))
)

_SPARE = (
    Task.select()
    .where(spanned(tasks), among(unindexed(tasks.c.queue), "queues"), UNCANCELLED)
    .where(tasks.c.truth.is_(None), ~tasks.c.erased, tasks.c.answers < sa.bindparam("most"), _UNSEEN)
    .order_by(tasks.c.number)
    .limit(sa.bindparam("window"))
)

_IN_QUEUES = sa.select(tasks.c.number).where(among(tasks.c.queue, "queues")).limit(constant(1))
_ANY_OFFERED = _IN_QUEUES.where(matches(tasks, "project"), tasks.c.offer.is_not(None))
_LEASED_TASKS = sa.select(assignments.c.task).where(spanned(assignments), OPEN_LEASE)
_LEASED = (
    sa.select(_UNUSED.label("unused"))
    .where(tasks.c.number.in_(_LEASED_TASKS))
    .where(unindexed(tasks.c.status) == constant("open"), among(unindexed(tasks.c.queue), "queues"))
    .distinct()
)


def search(project: Project, worker: Worker, wanted: int) -> list[Task]:
    """Enough of the first tasks that the worker could take to choose `wanted` among them."""
    return [task for queue in worker.queues for task in _search_queue(project, worker, queue, wanted)]


def spare(project: Project, worker: Worker) -> list[Task]:
    """Tasks that need no answer now, but have room for this worker's. From a random place, to spread them."""
    most = project.setup.settings.max_answers
    parameters = _parameters(project, worker) | {"queues": packed(worker.queues), "window": WINDOW, "most": most}
    for after in (project.ledger.base + project.rng.randrange(project.ledger.tasks), 0):
        while found := project.tx.records(Task, _SPARE, **parameters, **project.ledger.span(after)):
            if roomy := [task for task in found if task.answers + len(task.leased_to) < most]:
                return roomy
            after = found[-1].number
    return []


def open_candidates(project: Project, worker: Worker, ids: list[str]) -> list[Candidate]:
    rows = project.tx.tuples(_CANDIDATES, ids=packed(ids), **_parameters(project, worker))
    found = {(task := Task.load(row[:-1])).id: Candidate(task, bool(row[-1])) for row in rows}
    require_tasks(ids, found, "candidates")
    still_open = [task for task, _ in found.values() if task.status == "open"]
    helped = {task.id for task in helped_by(project, worker, still_open)}
    return [Candidate(task, found[task.id].unused and task.id in helped) for task in still_open]


def available(worker: Worker, candidates: list[Candidate]) -> list[Task]:
    offered = (task for task, unused in candidates if unused and task.offer and task.queue in worker.queues)
    return [task for task in offered if worker.repeatable or worker.number not in task.leased_to]


def why_none(project: Project, worker: Worker, candidates: list[Candidate] | None) -> NoWork:
    """Why there is nothing for the worker, though some task is open."""
    if candidates is None:
        parameters = _parameters(project, worker) | project.ledger.span() | {"queues": packed(worker.queues)}
        unused = [row.unused for row in project.tx.all(_LEASED, **parameters)]
        in_queues = bool(unused or project.tx.first(_ANY_OFFERED, **parameters))
    else:
        unused = [each.unused for each in candidates if each.task.queue in worker.queues]
        in_queues = bool(unused)
    if any(unused):
        return "all_leased"
    if in_queues and worker.last_resort:
        return "not_worth_price"
    return "already_seen" if in_queues else "no_match"


def helped_by(project: Project, worker: Worker, found: list[Task]) -> list[Task]:
    """Those that are not held to check the worker's voice, or for others, and where their question is not settled."""
    found = [
        task
        for task in found
        if task.unchecked is None or not project.setup.router.voice_of(task.unchecked)[worker.number]
    ]
    if project.setup.has_last_resort:
        replies = Replies(project, found)
        found = [task for task in found if replies.askable(task)[worker.number]]
    if project.setup.settings.error_cost or not (worker.principal_set and found):  # what is at stake decides that
        return found
    stack = np.array([beliefs.belief_of(project.setup, task) for task in found])
    return list(compress(found, routing.bearing(stack, project.setup.mask(worker.principal_set)) >= routing.SETTLED))


def _search_queue(project: Project, worker: Worker, queue: str, wanted: int) -> list[Task]:
    memory, key = project.tx.memory, (project.pk, worker.number, queue)
    now, window = project.ledger.last_turn, wanted + WINDOW - 1
    # A refit moves beliefs without giving their tasks a new turn, and may unsettle a yes/no question or end a check.
    choosy = worker.principal_set or worker.repeatable or project.setup.model.is_grouped(worker.number)
    terms = (
        worker.repeatable,
        worker.principal_set,
        choosy and project.ledger.model_version,
        project.setup.last_resort_terms,
    )
    _, place, turn = memory[key] if key in memory and memory[key].terms == terms else (terms, _FIRST, now)
    fresh = window if project.setup.learning.subjects else wanted  # otherwise, one is as good for the worker as another
    parameters = _parameters(project, worker) | {"queue": queue, "wanted": fresh, "window": window}
    while True:
        found = project.tx.records(Task, _SEARCH, place=place, turn=turn, **parameters)
        started = [task for task in found if task.offer == "started"]
        useful = helped_by(project, worker, started)
        front = {task.place for task in started if task.place < place}
        if len(front) == window:  # there may be more behind the bookmark, so it goes back
            turn = now
        else:  # a few urgent or freed tasks must not cost the worker their place
            front = {task.place for task in started} - front
            turn = min((task.turn - 1 for task in useful if task.place < place), default=now)
        stop = min((task.place for task in useful if task.place in front), default=None)
        if stop is not None or len(front) < window:
            memory[key] = _Bookmark(terms, _LAST if stop is None else stop, turn)
            untouched = [task for task in found if task.offer == "fresh"]
            is_picky = worker.last_resort or (worker.principal_set and project.setup.guidelines.offered() is not None)
            return useful + (helped_by(project, worker, untouched) if is_picky else untouched)
        place = max(front) + 1


def _parameters(project: Project, worker: Worker) -> dict[str, Any]:
    holding = f"% {worker.number} %"
    return {"project": project.pk, "worker": worker.number, "repeatable": worker.repeatable, "holding": holding}
