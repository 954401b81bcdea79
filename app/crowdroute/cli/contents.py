"""The tasks' content for a replay. It is checked as an import is, which `aggregate` need not load."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdroute.cli import showing
from crowdroute.cli.sources import opened_sheet
from crowdroute.errors import Invalid
from crowdroute.files import cells, tasks
from crowdroute.files.content import Content
from crowdroute.files.csv import text_of
from crowdroute.files.sheet import Hints, some
from crowdroute.files.table import Column, Table
from crowdroute.services.imports.desk import TASK_FIELDS, check_fields

_WORD = re.compile(r"[^\W\d]{2}")


def load_contents(path: Path, ids: Sequence[str], of_answers: Hints) -> list[dict[str, Any]]:
    """These tasks' `data` and `features`, from a file of tasks. If no column holds words, the columns are features."""
    hints, found = Hints(encoding=of_answers.encoding), {}
    with opened_sheet(path, tasks.needs(hints), hints, "tasks") as sheet:
        layout = tasks.layout(sheet, hints, (), golden=False)
        places = {role: at for role, at in layout.places.items() if role in ("task", "features")}
        layout = replace(layout, places=places)
        content = Content(layout, hints)
        for part in layout.parts():
            table, data, _, fields = tasks.read(layout, content, part, ())
            check_fields(table, TASK_FIELDS, fields)
            for id, *row in zip(table["task"].cells(), table.numbers, data, fields, strict=True):
                found[id] = row
    if missing := [id for id in ids if id not in found]:
        raise Invalid(f"{path} has no row for these tasks: {some(missing)}.")
    numbers, data, fields = zip(*map(found.get, ids), strict=True)
    if not any(each.get("features") for each in fields):
        columns = _columns(data)
        if not (worded := [key for key, column in columns.items() if column.where(_has_word).mean() > 0.5]):
            return _features(Table(str(path), np.array(numbers), columns, {key: key for key in columns}))
        if len(worded) < len(columns):
            showing.note(f"The model reads the tasks as text, since there are words in {some(worded)}.")
    return [{"data": shown, "features": each.get("features")} for shown, each in zip(data, fields, strict=True)]


def _columns(data: Sequence[Any]) -> dict[str, Column]:
    records = [each if isinstance(each, dict) else {"data": each} for each in data]
    keys, rows = sorted({key for each in records for key in each}), np.arange(len(records), dtype=np.int32)
    return {key: Column.of([text_of(each.get(key)) for each in records], rows) for key in keys}


def _has_word(text: str) -> bool:
    return bool(_WORD.search(text))


def _features(table: Table) -> list[dict[str, Any]]:
    table.require(list(table.columns))
    return [{"features": row} for row in np.transpose([cells.numbers(table, key) for key in table.columns]).tolist()]
