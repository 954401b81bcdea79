"""What is done with each kind of staged row. Doing it twice changes nothing more."""

from collections.abc import Callable
from typing import Any, Literal

from crowdroute.errors import NotFound
from crowdroute.schemas.fields import Counts, from_json
from crowdroute.schemas.tasks import Ruling, TaskChange
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.campaigns import tasks
from crowdroute.services.imports import history
from crowdroute.services.people import workers
from crowdroute.services.project import Project
from crowdroute.services.quality import rulings

Step = Literal["tasks", "gold", "workers", "rulings", "answers", "missing_tasks", "missing_workers"]
Rows = list[Any]


def _tasks(project: Project, rows: Rows) -> Counts:
    """A row is the id; `data`, `meta` and `features` as JSON text; and the other fields of an upload, if any."""
    drafts: Rows = [(*row[:4], TaskChange.model_validate(row[4])) if row[4] else row for row in rows]
    return tasks.store(project, drafts, range(len(rows)), merge=True)


def _gold(project: Project, rows: Rows) -> Counts:
    """The same, but a known task takes only its label: a file of gold may hold notes that workers must not see."""
    known = project.tasks(id for id, *_ in rows)
    for at, (id, data, *_) in enumerate(rows):
        if id not in known and data is None:
            raise NotFound(f"This project has no task {id!r}. Import it first, or add its content to this file.", at)
    rows = [(row[0], None, None, None, {"gold": row[4]["gold"]}) if row[0] in known else row for row in rows]
    return _tasks(project, rows)


def _workers(project: Project, rows: Rows) -> Counts:
    """A row is an upload, as it is for rulings."""
    return workers.upload(project, list(map(WorkerUpload.model_validate, rows)))


def _rulings(project: Project, rows: Rows) -> Counts:
    return rulings.rule(project, list(map(Ruling.model_validate, rows)))


def _missing_tasks(project: Project, rows: Rows) -> Counts:
    """They stay off offer until their answers, which follow, have been weighed."""
    known = project.tasks(id for id, *_ in rows)
    missing = [row for row in rows if row[0] not in known]
    tasks.add(project, missing, range(len(missing)), offered=False)
    return Counts(created=len(missing))


def _missing_workers(project: Project, rows: Rows) -> Counts:
    return _workers(project, [row for row in rows if not project.setup.has_worker(row["id"])])


STEPS: dict[Step, Callable[[Project, Rows], Counts]] = {
    "tasks": _tasks,
    "gold": _gold,
    "workers": _workers,
    "rulings": _rulings,
    "answers": history.add,
    "missing_tasks": _missing_tasks,
    "missing_workers": _missing_workers,
}


def described(step: Step, rows: Rows, labels: list[str]) -> list[dict[str, Any]]:
    """With the API's names for their fields. What a file of answers only implies is left out."""
    if step in ("tasks", "gold"):
        return [{"id": row[0], "data": from_json(row[1]), "meta": from_json(row[2])} | (row[4] or {}) for row in rows]
    if step == "answers":
        said = ({"yes": bool(row.reply)} if row.principal_set else {"label": labels[row.reply]} for row in rows)
        return [{"task": row.task, "worker": row.worker} | reply for row, reply in zip(rows, said, strict=True)]
    return rows if step in ("workers", "rulings") else []
