"""Uploading and changing tasks."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from crowdroute.db.records import Task
from crowdroute.db.tables import contents, tasks
from crowdroute.db.transaction import Row
from crowdroute.errors import Invalid
from crowdroute.files.documents import merged, without_hidden
from crowdroute.schemas.fields import Counts, from_json, to_json
from crowdroute.schemas.tasks import Ruling, TaskChange, TaskUpload, TaskView
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.settling import move, place, put_on_offer, settle
from crowdroute.services.campaigns import catalogue, queues
from crowdroute.services.campaigns.catalogue import DOCUMENTS
from crowdroute.services.leasing import leases
from crowdroute.services.project import Project, first_of_each
from crowdroute.services.quality import judging, rulings
from crowdroute.services.refitting import guiding
from crowdroute.services.state.setup import NO_QUEUE, Setup

LEAST_PRIOR = 1e-9  # a prior of zero could never be outweighed, however many workers disagreed
PRIOR_ROUNDING = 0.02  # how far from 1 a sum of rounded probabilities may be


Draft = tuple[str, str | None, str | None, str | None, TaskChange | None]  # an id, the documents as JSON, the rest


def upload(project: Project, items: Sequence[TaskUpload]) -> Counts:
    firsts = dict(first_of_each(items, "id"))
    counts = store(project, [draft_of(item.id, item) for item in firsts.values()], list(firsts))
    counts.unchanged = len(items) - counts.created - counts.updated
    return counts


def store(project: Project, drafts: Sequence[Draft], places: Sequence[int], merge: bool = False) -> Counts:
    """Their ids must differ, and a refusal cites their `places`. To `merge` is to change only the keys given."""
    known = project.tasks([draft[0] for draft in drafts])
    queues.register(project, (fields.queue for draft in drafts if (fields := draft[4]) and fields.queue))
    new = [draft[0] not in known for draft in drafts]
    add(project, list(compress(drafts, new)), list(compress(places, new)))
    stored = catalogue.contents_of(project, list(known.values()))
    changed, changed_contents = [], []
    for at, draft in zip(places, drafts, strict=True) if known else ():
        if task := known.get(draft[0]):
            edits = _content_edits(task, draft, stored[task.number], merge)
            changed_contents += edits
            if (draft[4] and _apply(project, task, draft[4], at)) or edits:
                changed.append(task)
    _save(project, changed, changed_contents)
    return Counts(created=sum(new), updated=len(changed), unchanged=len(known) - len(changed))


def add(project: Project, drafts: Sequence[Draft], places: Sequence[int], offered: bool = True) -> None:
    """New ones. Most differ in a few columns only, and are loaded without the cost of a record each."""
    if not drafts:
        return
    base, first = project.ledger.base, project.ledger.tasks + 1
    project.ledger.open += len(drafts)
    numbers = range(base + first, base + first + len(drafts))
    ids, *documents, settings = zip(*drafts, strict=True)
    bare, plain, others = [], [], []
    for number, id, fields, at in zip(numbers, ids, settings, places, strict=True):
        if fields is None:
            bare.append((number, id, place(0, number - base)))
        elif fields.gold is None and fields.prior is None and fields.topic is None and not fields.cancelled:
            plain.append((number, id, place(fields.priority, number - base), fields.priority, fields.queue or NO_QUEUE))
        else:
            others.append(_new(project, Task(number, project.pk, id), fields, at).values())
    fresh = Task(0, project.pk, "", offer="fresh" if offered else None).values()
    project.tx.load(tasks, ("number", "id", "place"), bare, **fresh)
    project.tx.load(tasks, ("number", "id", "place", "priority", "queue"), plain, **fresh)
    project.tx.insert_many(tasks, others)
    used = {name: texts for name, texts in zip(DOCUMENTS, documents, strict=True) if any(texts)}
    project.tx.load(contents, ("task", *used), list(zip(numbers, *used.values(), strict=True)), created_at=project.now)
    project.ledger.featured |= "features" in used
    if offered and guiding.is_guided(project):
        added = list(project.tasks_numbered(numbers).values())
        guiding.assess(project, added)
        settle(project, added, "edit")


def change(project: Project, id: str, fields: TaskChange) -> TaskView:
    task = project.task(id)
    _apply(project, task, fields)
    queues.register(project, [task.queue])
    _save(
        project, [task], _content_edits(task, draft_of(id, fields), catalogue.contents_of(project, [task])[task.number])
    )
    return catalogue.views(project, [task])[0]


def make_gold(project: Project, id: str, label: str | None) -> None:
    """In place of whatever label was known. None makes it an ordinary task again."""
    task = project.task(id)
    if task.truth is not None and project.setup.name(task.truth) != label:
        rulings.rule(project, [Ruling(task=id, label=None)])
    change(project, id, TaskChange(gold=label))


def _new(project: Project, task: Task, fields: TaskChange, at: int) -> Task:
    _apply(project, task, fields, at)
    if task.truth is not None and task.status == "open":
        move(project, task, "done")
    if task.status == "open":
        put_on_offer(project, task)
    return task


def draft_of(id: str, fields: TaskChange) -> Draft:
    return id, to_json(fields.data), to_json(fields.meta), to_json(fields.features), fields


def _content_edits(task: Task, draft: Draft, stored: Row, merge: bool = False) -> list[dict[str, Any]]:
    cleared = draft[4].model_fields_set if draft[4] else ()
    given = {name: text for name, text in zip(DOCUMENTS, draft[1:4], strict=True) if text or name in cleared}
    edits = {name: text for name, text in given.items() if text != getattr(stored, name)}
    if merge and edits:
        old, new = ({name: from_json(texts.get(name)) for name in DOCUMENTS} for texts in (stored._asdict(), given))
        made = old | {name: merged(old[name], new[name]) for name in edits}
        made["data"] = without_hidden(made["data"], old["meta"], new["data"], new["meta"])
        edits = {name: to_json(made[name]) for name in DOCUMENTS if made[name] != old[name]}
    task.erased = task.erased and not edits.get("data")
    return [{"task": stored.task, **edits}] if edits else []


def _save(project: Project, changed: Sequence[Task], content_edits: Sequence[dict[str, Any]]) -> None:
    project.tx.update_many(contents, content_edits)
    project.ledger.featured |= any(edit.get("features") for edit in content_edits)
    if guiding.is_guided(project):
        edited = {edit["task"] for edit in content_edits}
        project.tx.update_many(tasks, ({"number": task.number, "prior": task.prior} for task in changed))
        guiding.assess(project, [task for task in changed if task.number in edited or task.prior != task.was("prior")])
    leases.cancel(project, [task for task in changed if task.status == "cancelled"])
    relabelled = [task for task in changed if task.truth != task.was("truth")]
    if relabelled and project.setup.learning.findings:
        project.note_change()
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
    if "topic" in given and fields.topic != task.topic:
        task.topic, changed = fields.topic, True
        if task.answers:
            beliefs.outdate(project, task)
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
