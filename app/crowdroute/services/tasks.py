"""Uploading, changing, ruling on and reading tasks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, packed, unindexed
from crowdroute.db.tables import contents, tasks
from crowdroute.db.transaction import Row
from crowdroute.errors import Invalid
from crowdroute.files.documents import merged
from crowdroute.schemas.fields import Counts, Page, from_json, to_json
from crowdroute.schemas.tasks import TaskChange, TaskQuery, TaskState, TaskUpload, TaskView
from crowdroute.services import beliefs, judging, leases, queues, rulings
from crowdroute.services.project import Project, first_of_each
from crowdroute.services.settling import move, place, put_on_offer, settle
from crowdroute.services.setup import NO_QUEUE, Setup

LEAST_PRIOR = 1e-9  # a prior of zero could never be outweighed, however many workers disagreed
PRIOR_ROUNDING = 0.02  # how far from 1 a sum of rounded probabilities may be

_DOCUMENTS = ("data", "meta", "features")
_CONTENTS = sa.select(contents).where(among(contents.c.task, "tasks"))


class Draft(NamedTuple):
    """A task to add or change, with its content already encoded."""

    at: int  # in its batch
    id: str
    documents: dict[str, str | None]  # those that were given
    fields: TaskChange


def upload(project: Project, items: Sequence[TaskUpload]) -> Counts:
    counts = store(project, [Draft(at, item.id, _documents(item), item) for at, item in first_of_each(items, "id")])
    counts.unchanged = len(items) - counts.created - counts.updated
    return counts


def store(project: Project, drafts: Sequence[Draft], merge: bool = False) -> Counts:
    """Their ids must differ. With `merge`, a known task's documents change only in the keys given."""
    known = project.tasks(draft.id for draft in drafts)
    queues.register(project, (draft.fields.queue for draft in drafts if draft.fields.queue))
    _add(project, [draft for draft in drafts if draft.id not in known])
    stored = _contents(project, list(known.values()))
    changed, changed_contents = [], []
    for at, id, documents, fields in drafts if known else ():
        if task := known.get(id):
            edits = _content_edits(task, documents, stored[task.number], merge)
            changed_contents += edits
            if _apply(project, task, fields, at) or edits:
                changed.append(task)
    _save(project, changed, changed_contents)
    return Counts(created=len(drafts) - len(known), updated=len(changed), unchanged=len(known) - len(changed))


def change(project: Project, id: str, fields: TaskChange) -> TaskView:
    task = project.task(id)
    _apply(project, task, fields)
    queues.register(project, [task.queue])
    _save(project, [task], _content_edits(task, _documents(fields), _contents(project, [task])[task.number]))
    return views(project, [task])[0]


def read(project: Project, id: str) -> TaskView:
    return views(project, [project.task(id)])[0]


def search(project: Project, query: TaskQuery) -> Page[TaskView]:
    found = Task.select()
    if status := query.status or (query.reason and "review"):
        found = found.where(tasks.c.status == constant(status))
    if query.reason:
        found = found.where(tasks.c.reason == query.reason)
    if query.queue:
        found = found.where(unindexed(tasks.c.queue) == query.queue)
    rows, cursor = project.page(found, tasks, query)
    return Page(items=views(project, [Task.load(row) for row in rows]), next_cursor=cursor)


def state(setup: Setup, task: Task) -> TaskState:
    return TaskState(**_state(setup, task))


def _state(setup: Setup, task: Task) -> dict[str, Any]:
    label, confidence = beliefs.result_of(setup, task)
    return {
        "id": task.id,
        "status": task.status,
        "reason": task.reason,
        "label": setup.name(label),
        "confidence": confidence,
        "belief": setup.by_label(beliefs.belief_of(setup, task)),
        "decided_by": task.truth_source,
        "answers": task.answers,
        "leases": len(task.leased_to),
    }


def views(project: Project, found: Sequence[Task]) -> list[TaskView]:
    stored = _contents(project, found)
    return [
        TaskView(
            **_state(project.setup, task),
            **{name: from_json(getattr(stored[task.number], name)) for name in _DOCUMENTS},
            priority=task.priority,
            queue=task.queue or None,
            gold=project.setup.name(task.truth) if task.truth_source == "gold" else None,
            prior=project.setup.by_label(beliefs.from_bytes(task.prior)) if task.prior else None,
        )
        for task in found
    ]


def _contents(project: Project, found: Sequence[Task]) -> dict[int, Row]:
    rows = project.tx.all(_CONTENTS, tasks=packed(task.number for task in found))
    return {row.task: row for row in rows}


def _add(project: Project, drafts: Sequence[Draft]) -> None:
    """Most differ in a few columns only, and are loaded without the cost of a record each."""
    base, first = project.ledger.base, project.ledger.tasks + 1
    project.ledger.open += len(drafts)
    plain, others, documents = [], [], []
    for position, (at, id, given, fields) in enumerate(drafts, first):
        number = base + position
        documents.append((number, *map(given.get, _DOCUMENTS)))
        if fields.gold is None and fields.prior is None and not fields.cancelled:
            plain.append((number, id, fields.priority, fields.queue or NO_QUEUE, place(fields.priority, position)))
            continue
        task = Task(number, project.pk, id)
        _apply(project, task, fields, at)
        if task.truth is not None and task.status == "open":
            move(project, task, "done")
        if task.status == "open":
            put_on_offer(project, task)
        others.append(task.values())
    fresh = Task(0, project.pk, "", offer="fresh").values()
    project.tx.load(tasks, ("number", "id", "priority", "queue", "place"), plain, **fresh)
    project.tx.insert_many(tasks, others)
    project.tx.load(contents, ("task", *_DOCUMENTS), documents, created_at=project.now)


def _documents(fields: TaskChange) -> dict[str, str | None]:
    return {name: to_json(getattr(fields, name)) for name in fields.model_fields_set.intersection(_DOCUMENTS)}


def _content_edits(task: Task, given: dict[str, str | None], stored: Row, merge: bool = False) -> list[dict[str, Any]]:
    edits = {}
    for name, text in given.items():
        if text != (old := getattr(stored, name)) and merge:
            document = merged(before := from_json(old), from_json(text))
            text = old if document == before else to_json(document)
        if text != old:
            edits[name] = text
    task.erased = task.erased and not edits.get("data")
    return [{"task": stored.task, **edits}] if edits else []


def _save(project: Project, changed: Sequence[Task], content_edits: Sequence[dict[str, Any]]) -> None:
    project.tx.update_many(contents, content_edits)
    leases.cancel(project, [task for task in changed if task.status == "cancelled"])
    relabelled = [task for task in changed if task.truth != task.was("truth")]
    if any(task.truth is not None and task.answers and task.status != task.was("status") for task in changed):
        project.note_change()  # a cancelled task leaves the audit
    settle(project, changed, "edit")
    judging.reconsider(project, relabelled)


def _apply(project: Project, task: Task, fields: TaskChange, *at: int) -> bool:
    """Set the fields given, short of the content. Returns whether any differed."""
    given, changed = fields.model_fields_set, False
    priority = fields.priority if "priority" in given else task.priority
    queue = fields.queue or NO_QUEUE if "queue" in given else task.queue
    if (priority, queue) != (task.priority, task.queue):
        task.priority, task.queue, task.offer, changed = priority, queue, None, True
    if "prior" in given and (prior := _prior(project.setup, fields.prior, *at, "prior")) != task.prior:
        task.prior, task.offer, changed = prior, None, True
        if task.answers:
            beliefs.revise(project, task)
            project.note_change()
    if "gold" in given:
        label = None if fields.gold is None else project.setup.position(fields.gold, *at, "gold")
        changed |= rulings.set_gold(project, task, label, *at, "gold")
    if "cancelled" in given and fields.cancelled != (task.status == "cancelled"):
        move(project, task, "cancelled" if fields.cancelled else "open")
        changed = True
    return changed


def _prior(setup: Setup, given: dict[str, float] | None, *field: str | int) -> bytes | None:
    if not given:
        return None
    total, left_out = sum(given.values()), len(setup.labels) - len(given)
    positions = [setup.position(label, *field, label) for label in given]
    if total > 1 + PRIOR_ROUNDING or (not left_out and total < 1 - PRIOR_ROUNDING):
        raise Invalid(f"The probabilities of a prior must sum to 1, and these sum to {total:g}.", *field)
    prior = np.full(len(setup.labels), max(1 - total, 0) / max(left_out, 1))
    prior[positions] = list(given.values())
    prior = np.maximum(prior, LEAST_PRIOR)
    return beliefs.to_bytes(prior / prior.sum())
