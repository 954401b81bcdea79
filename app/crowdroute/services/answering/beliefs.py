"""A task's stored belief, kept in step with its answers and with the project's model."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from crowdroute.core import relabelling
from crowdroute.core.arrays import Floats
from crowdroute.core.loss import Stakes
from crowdroute.core.model import Model, Reply
from crowdroute.db.conditions import COUNTED
from crowdroute.db.records import Task
from crowdroute.db.sql import among, packed
from crowdroute.db.tables import answers
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Setup

OUTDATED, IMPORTED = -1, -2  # model versions that no project has: for after a void or a correction, and an import

_EVIDENCE = (
    sa.select(*answers.c["task", "worker", "reply", "principal_set", "guidelines"])
    .where(among(answers.c.task, "tasks"), COUNTED)
    .order_by(answers.c.task, answers.c.number)
)


def to_bytes(vector: Floats) -> bytes:
    return vector.astype("<f8", copy=False).tobytes()


def from_bytes(stored: bytes) -> Floats:
    return np.frombuffer(stored, dtype="<f8")


def chances_of(setup: Setup, stored: bytes) -> Floats:
    """Of every label, though some may have been added since it was stored."""
    chances = from_bytes(stored)
    return chances if len(chances) == len(setup.labels) else relabelling.widened(chances, len(setup.labels))


def by_label(setup: Setup, stored: bytes | None) -> dict[str, float] | None:
    return setup.by_label(chances_of(setup, stored)) if stored else None


def prior_of(setup: Setup, task: Task) -> Floats | None:
    if not (stored := task.prediction or task.prior):
        return None
    prior, in_play = chances_of(setup, stored), setup.in_play(task)
    return prior if in_play is None else relabelling.within(prior, in_play)


def evidence_of(setup: Setup, task: Task) -> Floats:
    """After a label is added, it is blank until the sweep has rebuilt it."""
    blank = setup.model.blank()
    if task.evidence and len(task.evidence) == blank.nbytes:
        return from_bytes(task.evidence).reshape(blank.shape)
    return in_play_only(setup, task, blank)


def in_play_only(setup: Setup, task: Task, evidence: Floats) -> Floats:
    return evidence if (in_play := setup.in_play(task)) is None else setup.model.excluding(evidence, in_play)


def belief_from(setup: Setup, task: Task, evidence: Floats) -> Floats:
    return setup.model.belief(in_play_only(setup, task, evidence), prior_of(setup, task))


def belief_of(setup: Setup, task: Task) -> Floats:
    if task.truth is not None:
        return np.eye(1, len(setup.labels), task.truth).ravel()
    if task.belief:
        return chances_of(setup, task.belief)
    return setup.blank_belief if (prior := prior_of(setup, task)) is None else prior


def stakes_of(setup: Setup, task: Task) -> Stakes | None:
    """If the task's next answer is bought only for the loss that it prevents."""
    if not setup.settings.error_cost or task.answers < setup.settings.min_answers or task.unchecked is not None:
        return None
    return setup.on(task).router.stakes(evidence_of(setup, task), prior_of(setup, task), belief_of(setup, task))


def result_of(setup: Setup, task: Task) -> tuple[int | None, float]:
    """The task's label and confidence. With nothing to go on, it has no label."""
    if task.truth is None and task.label is not None and task.confidence is not None:
        return task.label, task.confidence
    belief = belief_of(setup, task)
    label = setup.router.label_for(belief)
    return label if task.prediction or task.prior or task.truth is not None else None, float(belief[label])


def decider_of(task: Task) -> str | None:
    return task.truth_source or ("model" if task.prediction and not task.answers else None)


def state_of(setup: Setup, task: Task) -> dict[str, Any]:
    """The fields of a `TaskState`."""
    label, confidence = result_of(setup, task)
    return {
        "id": task.id,
        "status": task.status,
        "reason": task.reason,
        "label": setup.name(label),
        "confidence": confidence,
        "belief": setup.by_label(belief_of(setup, task)),
        "decided_by": decider_of(task),
        "answers": task.answers,
        "leases": len(task.leased_to),
    }


def histories(project: Project, numbers: Collection[int]) -> dict[int, list[Reply]]:
    """The answers that count, in order, by task."""
    replies = defaultdict(list)
    for number, *answer in project.tx.tuples(_EVIDENCE, tasks=packed(numbers)) if numbers else ():
        replies[number].append(project.setup.reply(*answer))
    return replies


def accumulate(model: Model, evidence: Floats, replies: Sequence[Reply], new: int) -> Iterator[Floats]:
    """The evidence after each of the last `new` replies. It holds those before them already."""
    for at in range(len(replies) - new, len(replies)):
        evidence = model.absorb(evidence, replies[at], replies[:at] if model.is_grouped(replies[at].worker) else ())
        yield evidence


def absorbed(model: Model, evidence: Floats, replies: Sequence[Reply], new: int) -> Floats:
    """The evidence after all of them."""
    return [evidence, *accumulate(model, evidence, replies, new)][-1]


def evidence_from(model: Model, replies: Sequence[Reply]) -> Floats:
    return absorbed(model, model.blank(), replies, len(replies))


def store(project: Project, task: Task, evidence: Floats, replies: Sequence[Reply] = (), new: int = 0) -> None:
    """Set the belief from evidence of the current model, and the last `new` replies, which it does not hold yet."""
    model = project.setup.on(task).model
    evidence = in_play_only(project.setup, task, absorbed(model, evidence, replies, new))
    belief = model.belief(evidence, prior_of(project.setup, task))
    task.evidence, task.belief, task.model_version = to_bytes(evidence), to_bytes(belief), project.ledger.model_version
    label = project.setup.router.label_for(belief)
    if label != task.label:
        task.passed = None
    task.label, task.confidence = label, float(belief[label])


def revise(project: Project, task: Task, reply: Reply | None = None) -> None:
    """Take in the answer just written, or a new prior. Outdated evidence is left for `refresh`."""
    if task.answers and not is_outdated(project, task):
        before = task.confidence or 0
        replies = [] if reply is None else [reply]
        if reply and project.setup.model.is_grouped(reply.worker):
            replies = histories(project, [task.number])[task.number]
        store(project, task, evidence_of(project.setup, task), replies, new=min(len(replies), 1))
        if (task.confidence or 0) < before:
            task.passed = None


def outdate(project: Project, task: Task) -> None:
    """After one of its answers has changed. Evidence cannot be subtracted, so it is built anew."""
    project.note_change()
    task.model_version, task.rewritten, task.passed = OUTDATED, project.ledger.changes, None


def judge_under(project: Project, task: Task, version: int | None) -> bool:
    """Set the version that it was finished under. Returns whether that has changed its belief."""
    before, task.finished_under = project.setup.in_play(task), version
    if is_changed := before is not project.setup.in_play(task):
        task.model_version, task.passed = OUTDATED, None
        refresh(project, [task])
    return is_changed


def refresh(project: Project, tasks: Sequence[Task]) -> None:
    """Rebuild outdated evidence from the answers."""
    if outdated := {task.number: task for task in tasks if is_outdated(project, task)}:
        replies = histories(project, outdated)
        for number, task in outdated.items():
            task.offer = None  # a new turn, since workers who had nothing to add may have something now
            store(project, task, project.setup.model.blank(), replies[number], len(replies[number]))
            if not replies[number]:
                task.evidence = task.belief = task.label = task.confidence = None


def is_outdated(project: Project, task: Task) -> bool:
    """Whether a refit or a sweep has yet to reach it."""
    return task.model_version < 0 or (bool(task.evidence) and task.model_version != project.ledger.model_version)
