"""Past answers. They teach the model and count toward their tasks, and nobody is paid for them."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import among, packed
from crowdroute.db.tables import answers, workers
from crowdroute.errors import Conflict
from crowdroute.schemas.fields import Counts
from crowdroute.services import beliefs
from crowdroute.services.exports import moment
from crowdroute.services.project import Project

_STORED = sa.select(
    answers.c.task,
    answers.c.worker,
    answers.c.principal_set,
    answers.c.reply,
    answers.c.created_at,
    answers.c.superseded,
).where(among(answers.c.task, "tasks"), answers.c.reply.is_not(None))
_TALLY = (
    workers.update()
    .where(workers.c.project == sa.bindparam("pk"), workers.c.number == sa.bindparam("worker"))
    .values(imported=workers.c.imported + sa.bindparam("more"))
)
_COLUMNS = ("number", "task", "worker", "principal_set", "reply", "counted", "late", "gold", "created_at", "meta")


class Past(NamedTuple):
    """A staged row."""

    task: str
    worker: str
    principal_set: str | None  # as it is stored, like the next
    reply: int
    time: str | None  # as an export writes it
    counted: bool
    late: bool
    meta: str | None
    first: bool  # of this worker's answers to this question in the file
    copies: int  # of it, earlier in the file


def unknown(project: Project, rows: Sequence[Past], tasks: dict[str, Task]) -> list[Past]:
    """Those that are not stored yet. A repeat is new if the file has more like it than the project has."""
    stored = defaultdict(list)
    replied = packed(task.number for task in tasks.values() if task.replies)
    for task, worker, asked, *answer in project.tx.tuples(_STORED, tasks=replied):
        stored[task, project.setup.workers[worker].id, asked].append(answer)
    if not stored:
        return list(rows)
    new = []
    for at, row in enumerate(rows):
        earlier = row.task in tasks and stored.get((tasks[row.task].number, row.worker, row.principal_set))
        if not (earlier and _is_among(project, row, at, earlier)):
            new.append(row)
    return new


def _is_among(project: Project, row: Past, at: int, earlier: list[list[Any]]) -> bool:
    """Given the worker's answers to this question. With its time, a row also matches one that was since corrected."""
    standing = [reply for reply, _, superseded in earlier if not superseded]
    alike = [reply for reply, time, _ in earlier if moment(time) == row.time] if row.time else standing
    if alike.count(row.reply) > row.copies:
        return True
    if not (standing and row.first) or project.setup.worker(row.worker).repeatable:
        return False
    if row.reply in standing:
        return True
    said = (("no", "yes") if row.principal_set else project.setup.labels)[standing[0]]
    cause = f"Worker {row.worker!r} has already answered task {row.task!r}, with {said!r}, and is not repeatable."
    raise Conflict(cause, at, "yes" if row.principal_set else "label")


def add(project: Project, staged: list[Any]) -> Counts:
    """Their tasks leave the work until a refit or a sweep has weighed the answers, which is far cheaper in bulk."""
    ledger, tasks = project.ledger, project.tasks({row[0] for row in staged})
    new = unknown(project, list(map(Past._make, staged)), tasks)
    ledger.changes += len(new)
    rows, touched, tallies = [], {}, Counter[int]()
    for number, row in enumerate(new, ledger.base + ledger.last_answer + 1):
        task, worker = tasks[row.task], project.setup.worker(row.worker)
        if task.holders and worker.number in task.leased_to and not worker.repeatable:
            raise Conflict(f"Worker {row.worker!r} is at work on task {row.task!r}.")
        time = project.now if row.time is None else datetime.fromisoformat(row.time).timestamp()
        said = (row.principal_set, row.reply, row.counted, row.late, task.truth_source == "gold")
        rows.append((number, task.number, worker.number, *said, time, row.meta))
        task.answers += row.counted
        task.replies += 1
        touched[row.task] = task
        tallies[worker.number] += 1
    if not rows:
        return Counts()
    for task in touched.values():
        task.started, task.offer, task.passed, task.waits_until = True, None, None, None
        task.model_version, task.rewritten = beliefs.IMPORTED, ledger.changes
    unpaid = {"price": 0, "paid": False, "superseded": False, "correctable_until": 0, "source": "import"}
    project.tx.load(answers, _COLUMNS, rows, guidelines=project.setup.guidelines.version, **unpaid)
    project.tx.save(list(touched.values()))
    project.tx.run_many(_TALLY, [{"pk": project.pk, "worker": each, "more": count} for each, count in tallies.items()])
    ledger.last_answer += len(rows)
    ledger.answers += sum(row.counted for row in new)
    ledger.changed_at, ledger.imported = project.now, ledger.changes
    return Counts(created=len(rows))


def positions(project: Project, names: Sequence[str]) -> str:
    """A principal set, as it is stored."""
    return json.dumps(sorted(map(project.setup.position, names)), separators=(",", ":"))
