"""What a table of tasks means. The columns that are not ours are the user's content."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowdroute.files import fields, label_studio, mturk
from crowdroute.files.answers import TRUTH_ROLES
from crowdroute.files.cells import check_labels, cleaned
from crowdroute.files.content import Content
from crowdroute.files.layout import Layout, Roles, assign, named, needs_of, require, spare
from crowdroute.files.sheet import Hints, Needs, Sheet, anchors, name_of
from crowdroute.files.table import Column, Table

PARSERS: dict[str, fields.Parser] = {
    "priority": fields.whole_number,
    "queue": fields.text,
    "topic": fields.text,
    "gold": fields.label,
    "prior": fields.document,
    "features": fields.document,
    "cancelled": fields.flag,
}
RESULT_COLUMNS = ("task", "label", "confidence", "status", "reason", "decided_by", "answers")
RESERVED = (*RESULT_COLUMNS, *PARSERS)  # a user's column of such a name is exported with a prefix
ROLES: Roles = {"task": TRUTH_ROLES["task"], **named(*PARSERS)}


class Rows(NamedTuple):
    table: Table  # cleaned
    data: list[Any]
    meta: list[Any]
    fields: list[dict[str, Any]]  # with `ruling`, where an export holds an expert's label


def needs(hints: Hints) -> Needs:
    if hints.make_ids:
        return [anchors(heading) for heading in hints.show]
    return [*needs_of(ROLES, ["task"], hints), [*label_studio.MARKS, *mturk.MARKS]]


def layout(sheet: Sheet, hints: Hints, labels: Sequence[str], golden: bool) -> Layout:
    """In a `golden` file, a column named label or truth is the gold."""
    if sheet.has(*RESULT_COLUMNS) and not golden:
        places = assign(sheet, named(*RESERVED), hints)
        return Layout(sheet, places, spare(sheet, places.values(), hints), verbatim=True)
    for tool in () if golden else (label_studio, mturk):
        if tool.recognises(sheet):
            found: Layout = tool.read(sheet, hints, labels)
            return replace(found, places={"task": found.places["task"]})
    roles = {**ROLES, "gold": TRUTH_ROLES["label"]} if golden else dict(ROLES)
    if golden and "label" in hints.columns:
        hints = hints._replace(columns={"gold" if role == "label" else role: at for role, at in hints.columns.items()})
    if hints.make_ids:
        del roles["task"]
        if not (hints.show or sheet.typed):
            raise sheet.fault("--make-ids needs the columns that make a task. Name each with --show.")
    places = assign(sheet, roles, hints)
    require(sheet, places, ["task"] * (not hints.make_ids), ", or pass --make-ids with --show COLUMN")
    require(sheet, places, ["gold"] * golden)
    if "queue" in places:
        heading = sheet.header[places["queue"]].strip()
        sheet.notes[f"Only the workers of a task's {heading!r} get it. If that is no queue, pass --hide {heading}."] = 1
    if "topic" in places:
        sheet.notes["Workers do not see a task's topic. Their reliability is learned for each."] = 1
    return Layout(sheet, places, spare(sheet, places.values(), hints))


def read(found: Layout, content: Content, table: Table, labels: Sequence[str]) -> Rows:
    data, meta = content.of(table)
    table = cleaned(table, found.verbatim, labels)
    if "task" not in table:
        ids = Column.of(list(map(_id_for, data)), np.arange(len(table), dtype=np.int32))
        table = replace(table, columns=table.columns | {"task": ids})
    table.require(["task"])
    rows = fields.read(table, PARSERS, labels)
    if "decided_by" in table:
        check_labels(table, "label", labels)
        results = zip(rows, *(table[name].cells() for name in ("label", "decided_by", "status")), strict=True)
        for row, label, decided_by, status in results:
            is_known = decided_by and decided_by != "model" and label
            row |= {"gold" if decided_by == "gold" else "ruling": label} if is_known else {}
            row |= {"cancelled": True} if status == "cancelled" else {}
    return Rows(table, data, meta, rows)


def _id_for(data: Any) -> str:
    """It follows from what workers see, so that importing the file again, in any order, adds nothing."""
    values = {name_of(key): value for key, value in data.items()} if isinstance(data, dict) else data
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16] if data else ""
