"""Past answers. They teach the model and count toward their tasks, and nobody is paid for them."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import among, constant, matches, packed
from crowdroute.db.tables import answers, workers
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict
from crowdroute.schemas.fields import Counts
from crowdroute.services.answering import beliefs, books
from crowdroute.services.exports import moment
from crowdroute.services.project import Project

_FROM_A_FILE = sa.and_(answers.c.source == constant("import"), answers.c.void.is_(None))
_ON_TASKS = sa.select(
    *answers.c["task", "worker", "principal_set", "reply", "created_at", "superseded", "number"],
    sa.case((_FROM_A_FILE, answers.c.counted)).label("counted"),
).where(among(answers.c.task, "tasks"), answers.c.reply.is_not(None))
_NUMBERED = sa.select(answers).where(matches(answers, "number"))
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
    counted: bool | None  # None where the file does not say
    late: bool | None
    meta: str | None
    first: bool  # of this worker's answers to this question in the file
    copies: int  # of it, earlier in the file


def compare(project: Project, rows: Sequence[Past], tasks: dict[str, Task]) -> list[tuple[Past, int | None]]:
    """The rows that are new; and with its number, each imported answer that the file now counts, or no longer does."""
    stored = defaultdict(list)
    for answer in project.tx.all(_ON_TASKS, tasks=packed(task.number for task in tasks.values() if task.replies)):
        stored[answer.task, project.setup.workers[answer.worker].id, answer.principal_set].append(answer)
    changes: list[tuple[Past, int | None]] = []
    for at, row in enumerate(rows):
        earlier = row.task in tasks and stored.get((tasks[row.task].number, row.worker, row.principal_set))
        if not (earlier and (same := _match(project, row, at, earlier))):
            changes.append((row, None))
        elif None not in (row.counted, same.counted) and row.counted != same.counted and not same.superseded:
            changes.append((row, same.number))
    return changes


def _match(project: Project, row: Past, at: int, earlier: list[Row]) -> Row | None:
    """Among the worker's answers to this question. A repeat is new if the file has more like it than the project has.

    With its time, a row also matches an answer that has since been corrected.
    """
    standing = [each for each in earlier if not each.superseded]
    timely = [each for each in earlier if moment(each.created_at) == row.time] if row.time else standing
    alike = [each for each in timely if each.reply == row.reply]
    alike.sort(key=lambda each: (each.superseded, each.number))
    if len(alike) > row.copies:
        return alike[row.copies]
    if not (standing and row.first) or project.setup.worker(row.worker).repeatable:
        return None
    for same in (each for each in standing if each.reply == row.reply):
        return same
    said = (("no", "yes") if row.principal_set else project.setup.labels)[standing[0].reply]
    cause = f"Worker {row.worker!r} has already answered task {row.task!r}, with {said!r}, and is not repeatable."
    raise Conflict(cause, at, "yes" if row.principal_set else "label")


def add(project: Project, staged: list[Any]) -> Counts:
    """Their tasks leave the work until a refit or a sweep has weighed the answers, which is far cheaper in bulk."""
    ledger, tasks = project.ledger, project.tasks({row[0] for row in staged})
    if not (changes := compare(project, list(map(Past._make, staged)), tasks)):
        return Counts()
    new = [row for row, number in changes if number is None]
    _append(project, new, tasks)
    for row, number in changes:
        if number is not None:
            books.supersede(project, project.tx.first(_NUMBERED, number=number), counted=row.counted)
        change = (row.counted is not False) if number is None else 1 if row.counted else -1
        tasks[row.task].answers += change
        ledger.answers += change
    ledger.changes += len(changes)
    ledger.changed_at, ledger.imported = project.now, ledger.changes
    touched = [tasks[id] for id in {row.task for row, _ in changes}]
    for task in touched:
        task.started, task.offer, task.passed, task.waits_until = True, None, None, None
        task.model_version, task.rewritten = beliefs.IMPORTED, ledger.changes
    project.tx.save(touched)
    return Counts(created=len(new), updated=len(changes) - len(new))


def _append(project: Project, new: list[Past], tasks: dict[str, Task]) -> None:
    ledger, rows, tallies = project.ledger, [], Counter[int]()
    for number, row in enumerate(new, ledger.base + ledger.last_answer + 1):
        task, worker = tasks[row.task], project.setup.worker(row.worker)
        if task.holders and worker.number in task.leased_to and not worker.repeatable:
            raise Conflict(f"Worker {row.worker!r} is at work on task {row.task!r}.")
        time = project.now if row.time is None else datetime.fromisoformat(row.time).timestamp()
        said = (row.principal_set, row.reply, row.counted is not False, bool(row.late), task.truth_source == "gold")
        rows.append((number, task.number, worker.number, *said, time, row.meta))
        task.replies += 1
        tallies[worker.number] += 1
    ledger.last_answer += len(rows)
    unpaid = {
        "price": 0,
        "paid": False,
        "superseded": False,
        "released": False,
        "correctable_until": 0,
        "source": "import",
    }
    project.tx.load(answers, _COLUMNS, rows, guidelines=project.setup.guidelines.version, **unpaid)
    project.tx.run_many(_TALLY, [{"pk": project.pk, "worker": each, "more": count} for each, count in tallies.items()])


def positions(project: Project, names: Sequence[str]) -> str:
    """A principal set, as it is stored."""
    return json.dumps(sorted(map(project.setup.position, names)), separators=(",", ":"))
