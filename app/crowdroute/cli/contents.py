"""The tasks' content for a replay. It is checked as an import is, which `aggregate` need not load."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from crowdroute.cli.sources import opened_sheet
from crowdroute.errors import Invalid
from crowdroute.files import tasks
from crowdroute.files.content import Content
from crowdroute.files.sheet import Hints, some
from crowdroute.services.imports.desk import TASK_FIELDS, check_fields

_NUMBERS = TypeAdapter(list[dict[str, FiniteFloat]])


def load_contents(path: Path, ids: Sequence[str], of_answers: Hints) -> list[dict[str, Any]]:
    """These tasks' `data` and `features`, from a file of tasks. If all its columns hold numbers, they are features."""
    hints, found = Hints(encoding=of_answers.encoding), {}
    with opened_sheet(path, tasks.needs(hints), hints, "tasks") as sheet:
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
