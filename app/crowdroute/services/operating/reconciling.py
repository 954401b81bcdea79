"""A project's counts, money and beliefs, worked out again from its answers and compared with what is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from crowdroute.core.arrays import Floats
from crowdroute.core.learning.pool import VOICES
from crowdroute.core.model import Reply
from crowdroute.db.conditions import COUNTED, OPEN_LEASE
from crowdroute.db.records import Task
from crowdroute.db.sql import among, in_order, matches, packed, spanned
from crowdroute.db.tables import answers, assignments, participants, payout_lines, tasks, workers
from crowdroute.db.transaction import Row
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project
from crowdroute.services.refitting import snapshots

PAGE = 2_000
TOLERANCE = 1e-4  # of a probability. A model's records are stored in single precision

_TASKS = in_order(Task.select(), tasks, PAGE)
_ANSWERS = (
    sa.select(*answers.c["task", "worker", "reply", "price", "paid", "superseded"])
    .add_columns(COUNTED.label("counts"))
    .where(among(answers.c.task, "tasks"))
)
_LEASES = sa.select(assignments).where(spanned(assignments), OPEN_LEASE)
_WORKERS, _PARTICIPANTS, _PAYOUTS = (
    sa.select(table).where(matches(table, "project")) for table in (workers, participants, payout_lines)
)


def differences(project: Project) -> Iterator[str]:
    """Each is a sentence. A learned project that is at rest is refitted, which takes as much memory as a refit."""
    tx, ledger, crowd = project.tx, project.ledger, project.setup.workers
    leases, holders = tx.all(_LEASES, **ledger.span()), defaultdict(list)
    for lease in leases:
        holders[lease.task].append(lease.worker)
    counts, earned = Counter[str](), Counter[int]()
    is_at_rest = project.setup.learns and ledger.changes == ledger.published > 0 and not ledger.importing
    refit = snapshots.Snapshot(tx, ledger).fit() if is_at_rest else None
    for page in tx.pages(_TASKS, ledger):
        numbers, said = [row.number for row in page], defaultdict(list)
        for row in tx.all(_ANSWERS, tasks=packed(numbers)):
            said[row.task].append(row)
            if row.paid and (row.reply is None or not row.superseded):  # a correction carries the payment
                earned[row.worker] += row.price
        histories = beliefs.histories(project, numbers)
        for task in map(Task.load, page):
            counts.update({task.status: 1, "answers": len(histories[task.number]), "gold": task.truth_source == "gold"})
            yield from _of_task(project, task, said[task.number], holders[task.number])
            yield from _of_belief(project, task, histories[task.number], refit)

    promised = (row for row in tx.all(_PARTICIPANTS, project=project.pk) if row.held_until is not None)
    reserved = sum(lease.price for lease in leases if crowd[lease.worker].link is None)
    reserved += sum(row.remaining * crowd[row.worker].cost for row in promised)
    rebuilt = {name: counts[name] for name in ("open", "done", "review", "cancelled", "answers", "gold")}
    rebuilt |= {"leases": len(leases), "spent": earned.total(), "reserved": reserved}
    yield from _compared("The project", ledger, rebuilt)
    if ledger.budget is not None and earned.total() + reserved > ledger.budget:
        yield "The project is over its budget."
    paid_out = Counter[int]()
    for line in tx.all(_PAYOUTS, project=project.pk):
        paid_out[line.worker] += line.amount
    for row in tx.all(_WORKERS, project=project.pk):
        yield from _compared(f"Worker {row.id!r}", row, {"earned": earned[row.number]})
        if not paid_out[row.number] <= row.paid_out <= row.earned:
            yield f"Worker {row.id!r} has been paid out more than they earned, or than is on record."


def _of_task(project: Project, task: Task, said: list[Row], holders: list[int]) -> Iterator[str]:
    standing = [row for row in said if not row.superseded]
    rebuilt = {"answers": sum(bool(row.counts) for row in said), "replies": len(standing)}
    yield from _compared(f"Task {task.id!r}", task, rebuilt)
    if sorted(task.leased_to) != sorted(holders):
        yield f"Task {task.id!r} is held by other workers than its open leases say."
    for worker, times in Counter(row.worker for row in standing if row.counts).items():
        if times > 1 and not project.setup.workers[worker].repeatable:
            yield f"Task {task.id!r} counts {times} answers of {project.setup.workers[worker].id!r}."
    is_pending = project.ledger.is_digesting or beliefs.is_outdated(project, task)
    if task.status == "open" and not (task.offer or holders or is_pending):
        yield f"Task {task.id!r} is open, but neither leased nor on offer."


def _of_belief(project: Project, task: Task, replies: Sequence[Reply], refit: snapshots.Refit | None) -> Iterator[str]:
    if not replies or beliefs.is_outdated(project, task):
        return
    setup, stored = project.setup.on(task), beliefs.evidence_of(project.setup, task)
    at = refit.tasks.searchsorted(task.number) if refit else 0
    if refit and task.number in refit.tasks[at : at + 1]:
        evidence = refit.evidence[at]
    elif not setup.learns:
        evidence = beliefs.evidence_from(setup.model, replies)
    else:  # it mixes two ways of weighing answers until the next refit, but must hold each answer once
        evidence = stored
        is_plain = not any(setup.model.is_grouped(reply.worker) for reply in replies)
        if is_plain and not np.allclose(stored[VOICES], beliefs.evidence_from(setup.model, replies)[VOICES]):
            yield f"Task {task.id!r} has evidence of other answers than its own."
    belief: Floats = beliefs.belief_from(setup, task, evidence)
    if not task.belief or not np.allclose(belief, beliefs.from_bytes(task.belief), atol=TOLERANCE):
        yield f"Task {task.id!r} has a belief that its answers do not give."


def _compared(who: str, stored: Any, rebuilt: dict[str, int]) -> Iterator[str]:
    for name, value in rebuilt.items():
        if getattr(stored, name) != value:
            unit = " millionths" * (name in ("spent", "reserved", "earned"))
            yield f"{who} has {getattr(stored, name):,}{unit} as `{name}`, and the records give {value:,}."
