"""What a table of workers means: for a project, or for a simulation, which also needs how well they answer."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from crowdroute.files import fields
from crowdroute.files.cells import cleaned, numbers
from crowdroute.files.layout import Layout, Roles, assign, named, needs_of, require, spare
from crowdroute.files.sheet import Hints, Needs, Sheet, some
from crowdroute.files.table import Table

MOST_COST = 10**6

PARSERS: dict[str, fields.Parser] = {
    "cost": fields.number,
    "quality": fields.number,
    "principal_set": fields.principal_set,
    "group": fields.text,
    "repeatable": fields.flag,
    "last_resort": fields.flag,
    "queues": fields.names,
    "max_leases": fields.whole_number,
    "max_daily_answers": fields.whole_number,
    "paused": fields.flag,
    "suspended": fields.flag,
}
MEASURED = ("accuracy", "accuracy_low", "accuracy_high", "answers", "imported", "skips", "gold_answers", "gold_right")
EXPORT_COLUMNS = ("worker", *PARSERS, *MEASURED, "earned", "owed")
PAYOUT_COLUMNS = ("worker", "amount", "answers", "payout")
ROLES: Roles = {
    **named(*PARSERS),
    "worker": ("worker", "worker_id", "annotator", "id"),
    "cost": ("cost", "price"),
    "queues": ("queues", "queue"),
}


class Profile(NamedTuple):
    cost: float = 1
    accuracy: float = math.nan
    quality: float = math.nan
    principal_set: Sequence[str] = ()
    repeatable: bool = False


def needs(hints: Hints) -> Needs:
    return needs_of(ROLES, ["worker"], hints)


def layout(sheet: Sheet, hints: Hints) -> Layout:
    places = assign(sheet, ROLES, hints)
    require(sheet, places, ["worker"])
    exported = sheet.has(*EXPORT_COLUMNS) or sheet.has(*PAYOUT_COLUMNS)
    if not exported:
        if unused := [sheet.header[at] for at in spare(sheet, places.values(), hints) if sheet.names[at]]:
            sheet.notes[f"These columns are not used: {some(unused)}."] += 1
        if "cost" not in places:
            sheet.notes["No column is named cost, so a new worker costs 1 an answer."] += 1
    return Layout(sheet, places, verbatim=exported)


def read(found: Layout, table: Table, labels: Sequence[str]) -> tuple[Table, list[dict[str, Any]]]:
    """The table, cleaned, and each row's fields."""
    table = cleaned(table, found.verbatim)
    table.require([name for name in ("worker", "cost") if name in table])  # an empty price must not pass for 1
    _check_ranges(table)
    return table, fields.read(table, PARSERS, labels)


def profiles(sheet: Sheet, needed: str, labels: Sequence[str]) -> dict[str, Profile]:
    """Without labels, only the column that is `needed` is read."""
    roles = {name: ROLES.get(name, (name,)) for name in ("worker", *(Profile._fields if labels else [needed]))}
    found = Layout(sheet, assign(sheet, roles, Hints()))
    require(sheet, found.places, ["worker", needed])
    table = cleaned(found.whole(), verbatim=False)
    table.require(("worker", needed))
    table.refuse(~table["worker"].firsts(), "worker", "{} is listed twice.")
    _check_ranges(table)
    rows = fields.read(table, PARSERS | {"accuracy": fields.number}, labels)
    return {
        id: Profile(**row | {"cost": round(row.get("cost", 1), 6)})
        for id, row in zip(table["worker"].cells(), rows, strict=True)
    }


def _check_ranges(table: Table) -> None:
    table = table.with_blank("cost", "quality", "accuracy")
    costs = numbers(table, "cost")
    table.refuse((costs < 0) | (costs > MOST_COST), "cost", f"{{}} is not a price from 0 to {MOST_COST:,}.")
    for name in ("accuracy", "quality"):
        shares = numbers(table, name)
        table.refuse((shares <= 0) | (shares >= 1), name, "{} is not above 0 and below 1. Write 85% or 0.85.")
