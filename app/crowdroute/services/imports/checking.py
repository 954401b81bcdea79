"""Reads a whole file against a project, and spools what would change it. This runs in a process of its own."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from crowdroute.db.scratch import Scratch
from crowdroute.errors import Conflict, Invalid
from crowdroute.files import answers, fields, tasks, workers
from crowdroute.files.cells import cleaned
from crowdroute.files.content import Content
from crowdroute.files.layout import Layout, Roles, assign, needs_of, require
from crowdroute.files.reading import sheet_of
from crowdroute.files.sheet import Hints, Needs, hints_from
from crowdroute.files.table import is_empty
from crowdroute.schemas.files import ImportKind, ImportQuery
from crowdroute.services.imports import past_answers
from crowdroute.services.imports.desk import TASK_FIELDS, WORKER_FIELDS, Desk, check_fields, encoded
from crowdroute.services.imports.spool import Plan
from crowdroute.services.project import Project
from crowdroute.services.service import Reader

_EXPORTS = (tasks.RESULT_COLUMNS, answers.EXPORT_COLUMNS, workers.EXPORT_COLUMNS)  # which may well be empty
_UNLABELLED = "{n} row(s) without a label are left out."
_RULING_ROLES: Roles = {"task": answers.TRUTH_ROLES["task"], "label": ("ruling", "label"), "audit": ("audit",)}


def check(reader: Reader, project_id: str, query: ImportQuery, upload: Path, spool: Path) -> Plan:
    pk, labels = reader.look(project_id, lambda project: (project.pk, project.setup.labels))

    def read(use_case: Callable[[Project], Any]) -> Any:
        return reader.look(project_id, lambda project: use_case(same_project(project, pk)))

    kind, hints, plan = _KINDS[query.kind], hints_from(**query.model_dump()), Plan(pk)
    with (
        upload.open("rb") as file,
        spool.open("wb") as spooled,
        closing(Scratch()) as scratch,
        sheet_of(file, query.name, kind.needs(hints), hints, query.kind) as sheet,
    ):
        kind.check(Desk(sheet, hints, labels, read, scratch, spooled, plan))
    if not (plan.rows or any(sheet.has(*columns) for columns in _EXPORTS)):
        raise Invalid(" ".join([f"{query.name} has no {query.kind} below its header.", *sheet.remarks()]))
    plan.notes = sheet.remarks()
    return plan


def same_project(project: Project, pk: int) -> Project:
    if project.pk != pk:
        raise Conflict("The project was deleted during the import.")
    return project


def _tasks(desk: Desk, golden: bool) -> None:
    found = tasks.layout(desk.sheet, desk.hints, desk.labels, golden)
    content = Content(found, desk.hints)
    for table in found.parts():
        if golden:
            labelled = table["gold"].where(lambda cell: bool(cell.strip()))
            desk.sheet.notes[_UNLABELLED] += int((~labelled).sum())
            table = table.keep(labelled)
        table, data, meta, settings = tasks.read(found, content, table, desk.labels)
        if any(data) and not (golden or found.verbatim):
            bare = sum(isinstance(each, dict) and not any(each.values()) for each in data)
            desk.sheet.notes["{n} row(s) have nothing in the columns that workers see."] += bare
        rulings = features = [None] * len(table)
        if any(settings):
            rulings = [each.pop("ruling", None) for each in settings]
            check_fields(table, TASK_FIELDS, settings)
            features = [each.pop("features", None) for each in settings]
        ids, documents = table["task"].cells(), {"data": data, "meta": meta, "features": features}
        texts = [encoded(table, name, each) for name, each in documents.items()]
        rows = list(zip(ids, *texts, [each or None for each in settings], strict=True))
        marks = zip(*texts, map(repr, settings), strict=True)
        firsts = desk.rehearse("gold" if golden else "tasks", table, "task", rows, marks)
        if any(rulings):
            desk.stage("rulings", [{"task": ids[at], "label": rulings[at]} for at in firsts if rulings[at]])
    if (seen := content.conclude()) and (desk.plan.created or (desk.plan.updated and not golden)):
        desk.sheet.notes[seen] += 1


def _workers(desk: Desk) -> None:
    found = workers.layout(desk.sheet, desk.hints)
    for part in found.parts():
        table, rows = workers.read(found, part, desk.labels)
        check_fields(table, WORKER_FIELDS, rows)
        uploads = [row | {"id": str(id)} for id, row in zip(table["worker"].cells(), rows, strict=True)]
        desk.rehearse("workers", table, "worker", uploads, map(repr, rows))


def _rulings(desk: Desk) -> None:
    places = assign(desk.sheet, _RULING_ROLES, desk.hints)
    require(desk.sheet, places, ["task", "label"])
    for part in Layout(desk.sheet, places).parts():
        table = cleaned(part, False, desk.labels)
        ruled = ~table["label"].where(is_empty)
        desk.sheet.notes[_UNLABELLED] += int((~ruled).sum())
        table = table.keep(ruled)
        table.require(["task"])
        rows = fields.read(table, {"task": fields.text, "label": fields.label, "audit": fields.flag}, desk.labels)
        desk.rehearse("rulings", table, "task", rows, map(repr, rows))


class _Kind(NamedTuple):
    needs: Callable[[Hints], Needs]
    check: Callable[[Desk], None]


_KINDS: dict[ImportKind, _Kind] = {
    "tasks": _Kind(tasks.needs, partial(_tasks, golden=False)),
    "gold": _Kind(tasks.needs, partial(_tasks, golden=True)),
    "workers": _Kind(workers.needs, _workers),
    "rulings": _Kind(partial(needs_of, _RULING_ROLES, ["task", "label"]), _rulings),
    "answers": _Kind(answers.needs, past_answers.check),
}
