"""`crowdroute review`: the tasks for an expert, as a table or as a sheet that comes back as rulings."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from crowdroute.cli import showing
from crowdroute.client import Project
from crowdroute.errors import Invalid
from crowdroute.files import disk
from crowdroute.files.csv import text_of
from crowdroute.files.documents import heading
from crowdroute.files.sheet import ABSENT
from crowdroute.files.writing import Export, format_of
from crowdroute.schemas.quality import ReviewItem

SHOWN = 50  # tasks in the table
GLIMPSE = 60  # characters of each one's content

_COLUMNS = ("task", "ruling", "likeliest", "confidence", "reason", "votes")
_READ_BACK = (*_COLUMNS, "task_id", "id", "label", "audit")


def run(project: Project, path: Path | None, audit: int | None, as_json: bool) -> None:
    if path is None:
        if audit:
            raise Invalid("Name the audit's sheet with -o FILE.")
        return _show(project, as_json)
    format_of(path)
    disk.check_new(path)  # an older sheet may hold rulings that were never imported
    columns: Sequence[str]
    rows: list[tuple[Any, ...]]
    if audit:  # without the crowd's label, which would sway the expert
        columns = ("task", "ruling", "audit")
        rows = [(each.task, None, True, each.data) for each in project.draw_audit(audit).tasks]
    else:
        columns = _COLUMNS
        rows = [
            (each.id, None, each.label, round(each.confidence, 3), each.reason, _votes(each), each.data)
            for each in project.review()
        ]
    if not rows:
        return showing.report({"file": None, "tasks": 0}, as_json, "No task needs an expert, so no sheet was written.")
    showing.save(path, _sheet(columns, rows))
    then = f"Fill in its ruling column, then: crowdroute import {project.id} rulings {path}"
    return showing.report({"file": str(path), "tasks": len(rows)}, as_json, f"{path} has {len(rows):,} task(s). {then}")


def _show(project: Project, as_json: bool) -> None:
    items = list(islice(project.review(), None if as_json else SHOWN + 1))
    if as_json or not items:
        return showing.report(items, as_json, "No task needs an expert.")
    rows = (
        (each.id, each.reason or "", each.label or "", f"{each.confidence:.2f}", _votes(each), _glimpse(each.data))
        for each in items[:SHOWN]
    )
    showing.table(("Task", "Reason", "Likeliest", "Confidence", "Votes", "Content"), rows, ["Confidence"])
    if len(items) > SHOWN:
        showing.say(f"These are the first {SHOWN}. For a sheet of them all, pass -o FILE.")
    return None


def _sheet(columns: Sequence[str], rows: list[tuple[Any, ...]]) -> Export:
    """The last cell of each row is its content, which becomes columns."""
    documents = [row[-1] if isinstance(row[-1], dict) else {"content": row[-1]} if row[-1] else {} for row in rows]
    keys = list({key: None for document in documents for key in document})
    cells = [[*row[:-1], *(each.get(key, ABSENT) for key in keys)] for row, each in zip(rows, documents, strict=True)]
    return Export([*columns, *(heading("data", key, _READ_BACK) for key in keys)], [cells], own=len(keys))


def _votes(item: ReviewItem) -> str:
    said = Counter(
        each.label or f"{'' if each.yes else 'not '}{'/'.join(each.principal_set or ())}"
        for each in item.replies
        if each.counted
    )
    return ", ".join(f"{count} {reply}" for reply, count in said.most_common())


def _glimpse(data: Any) -> str:
    text = " | ".join(map(text_of, data.values() if isinstance(data, dict) else [data]))
    return text if len(text) <= GLIMPSE else text[: GLIMPSE - 1] + "…"
