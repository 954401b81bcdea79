"""The files of the commands that need no service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from crowdroute import datasets
from crowdroute.cli.showing import note
from crowdroute.core.dataset import Dataset
from crowdroute.errors import Invalid
from crowdroute.files import answers, disk, tasks, workers
from crowdroute.files.content import Content
from crowdroute.files.reading import sheet_of
from crowdroute.files.sheet import Hints, Needs, Sheet, anchors, name_of, some
from crowdroute.files.table import Table
from crowdroute.services.imports.desk import TASK_FIELDS, check_fields

_NUMBERS = TypeAdapter(list[dict[str, FiniteFloat]])


class Sources(NamedTuple):
    answers: Path
    gold: Path | None = None
    audit: Path | None = None
    labels: Sequence[str] = ()
    hints: Hints = Hints()


def load(sources: Sources) -> tuple[Dataset, datasets.Names]:
    hints = sources.hints
    with _sheet(sources.answers, answers.needs(hints), hints, "answers") as sheet:
        said = answers.read_answers(answers.layout(sheet, hints, sources.labels), sources.labels, hints.repeatable)
    paths = {"gold": sources.gold, "audit": sources.audit}
    tables = {kind: _truths(path, kind, hints) for kind, path in paths.items() if path}
    return datasets.build(str(sources.answers), said, tables, sources.labels, note)


def load_workers(path: Path, needed: str, labels: Sequence[str], encoding: str | None) -> dict[str, workers.Profile]:
    needs = [workers.ROLES["worker"], workers.ROLES.get(needed, [needed])]
    with _sheet(path, needs, Hints(encoding=encoding), "workers") as sheet:
        return workers.profiles(sheet, needed, labels)


def load_contents(path: Path, ids: Sequence[str], of_answers: Hints) -> list[dict[str, Any]]:
    """These tasks' `data` and `features`, from a file of tasks. If all its columns hold numbers, they are features."""
    hints, found = Hints(encoding=of_answers.encoding), {}
    with _sheet(path, tasks.needs(hints), hints, "tasks") as sheet:
        layout = tasks.layout(sheet, hints, (), golden=False)
        layout = replace(
            layout, places={role: layout.places[role] for role in layout.places.keys() & {"task", "features"}}
        )
        content = Content(layout, hints)
        for part in layout.parts():
            table, data, _, fields = tasks.read(layout, content, part, ())
            check_fields(table, TASK_FIELDS, fields)
            for id, shown, each in zip(table["task"].cells(), data, fields, strict=True):
                found[id] = {"data": shown, "features": each.get("features")}
    if missing := [id for id in ids if id not in found]:
        raise Invalid(f"{path} has no row for these tasks: {some(missing)}.")
    contents = [found[id] for id in ids]
    if not any(each["features"] for each in contents):
        with suppress(ValidationError):
            numbers = _NUMBERS.validate_python([each["data"] for each in contents])
            return [{"features": [each[key] for key in sorted(each)]} for each in numbers]
    return contents


def _truths(path: Path, kind: str, of_answers: Hints) -> Table:
    """Its columns may be named as ours are, or as those of the answers."""
    theirs = {role: heading for role, heading in of_answers.columns.items() if role in answers.TRUTH_ROLES}
    needs = [[*names, *anchors(theirs.get(role, ""))] for role, names in answers.TRUTH_ROLES.items()]
    with _sheet(path, needs, Hints(encoding=of_answers.encoding), kind) as sheet:
        hints = Hints({role: heading for role, heading in theirs.items() if sheet.has(name_of(heading))})
        return answers.truth_layout(sheet, hints).whole()


@contextmanager
def _sheet(path: Path, needs: Needs, hints: Hints, subject: str) -> Iterator[Sheet]:
    with disk.opened(path) as file, sheet_of(file, str(path), needs, hints, subject) as sheet:
        yield sheet
    for remark in sheet.remarks():
        note(remark)
