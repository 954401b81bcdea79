"""Mechanical Turk's batch results, as answers with their tasks' content."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from crowdroute.errors import Invalid
from crowdroute.files.layout import Layout
from crowdroute.files.records import cell_of
from crowdroute.files.reshaping import Answer, as_layout, likeliest, looked_ahead, numbered
from crowdroute.files.sheet import Hints, Sheet, name_of

MARKS = ("hitid",)  # of its header

_IDS = ("input.task", "input.task_id", "input.id", "hitid")  # a HIT's own id does not carry over to another batch
_COUNTED = {"approved": "true", "rejected": "false"}  # one that is only submitted counts until either is said
_PACKED = "answer.taskanswers"


def recognises(sheet: Sheet) -> bool:
    return sheet.has("hitid", "workerid") and any(name.startswith("answer.") for name in sheet.names)


def read(sheet: Sheet, hints: Hints, labels: Sequence[str]) -> Layout:
    sheet, sample = looked_ahead(sheet)
    task = sheet.place(hints.columns.get("task") or next(filter(sheet.has, _IDS)))
    forms = [_form(sheet, row) for row in sample]
    fields = {name: [form[name] for form in forms if form.get(name)] for form in forms for name in form}
    wanted = {name_of(prefix + hints.columns.get("label", "")) for prefix in ("", "Answer.")}
    named = [name for name in fields if name_of(name) in wanted]
    label = named[0] if named else likeliest(sheet, {} if "label" in hints.columns else fields, labels)
    headings = {"task": sheet.header[task], "worker": "WorkerId", "label": label}
    return as_layout(sheet, _answers(sheet, task, label), headings)


def _answers(sheet: Sheet, task: int, label: str) -> Iterator[Answer]:
    worker = sheet.place("workerid")
    status = sheet.place("assignmentstatus") if sheet.has("assignmentstatus") else worker
    inputs = {sheet.header[at].strip()[6:]: at for at, name in enumerate(sheet.names) if name.startswith("input.")}
    for number, row in numbered(sheet):
        said, counted = _form(sheet, row).get(label, ""), _COUNTED.get(name_of(row[status]), "")
        if counted == "false":
            sheet.notes["{n} rejected assignment(s) do not count."] += 1
        elif row[worker].strip() and not said:
            cause = "this needs exactly one label. Fill it in, or remove the row."
            raise Invalid(f"{sheet.source}, row {number}, column {label}: {cause}")
        data = {key: row[at] for key, at in inputs.items() if at != task}
        yield Answer(number, row[task], row[worker] * bool(said), said, "", data, counted=counted)


def _form(sheet: Sheet, row: list[str]) -> dict[str, str]:
    """What the worker filled in. A group of radio buttons, each true or false, becomes one field."""
    form: dict[str, str] = {}
    for heading, name, cell in zip(sheet.header, sheet.names, row, strict=True):
        if name == _PACKED:
            form |= _unpacked(cell)
        elif name.startswith("answer."):
            form[heading.strip()] = cell.strip()
    ticked: dict[str, list[str]] = {}
    for name in [name for name, cell in form.items() if cell.lower() in ("true", "false")]:
        _, group, choice = [*name.split(".", 2), ""][:3]
        if choice not in ("", "label"):  # a button without a value is `on`, and its name is the choice
            group, choice = ("Answer", group) if choice == "on" else (f"Answer.{group}", choice)
            ticked.setdefault(group, []).extend([choice] * (form.pop(name).lower() == "true"))
    return form | {group: choices[0] if len(choices) == 1 else "" for group, choices in ticked.items()}


def _unpacked(cell: str) -> dict[str, str]:
    try:
        [form] = json.loads(cell)
        return dict(_flattened("Answer", form))
    except (ValueError, TypeError, RecursionError):
        return {}


def _flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}", inner)
    else:
        yield name, cell_of(value)
