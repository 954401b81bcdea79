"""Label Studio's JSON, JSON_MIN and CSV exports, as answers with their tasks' content."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from crowdroute.errors import Invalid
from crowdroute.files.layout import Layout
from crowdroute.files.records import cell_of
from crowdroute.files.reshaping import Answer, as_layout, cells, likeliest, looked_ahead, numbered
from crowdroute.files.sheet import ABSENT, Hints, Sheet, some, value_of

MARKS = ("annotation_id", "annotations")  # of its headers

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "state"}
_IDS = ("task", "task_id", "id")  # in a task's data. Label Studio's own number means nothing elsewhere
_SKIPS = "{n} annotation(s) that were skipped, or that chose no label, are left out."


def recognises(sheet: Sheet) -> bool:
    return sheet.has("id", "annotator", "annotation_id") or (sheet.typed and sheet.has("id", "data", "annotations"))


def read(sheet: Sheet, hints: Hints, labels: Sequence[str]) -> Layout:
    if sheet.has("annotations"):
        headings = {"task": "id", "worker": "completed_by", "label": "annotations"}
        return as_layout(sheet, _nested(sheet, hints), headings)
    sheet, sample = looked_ahead(sheet)
    task = sheet.place(hints.columns.get("task") or next(filter(sheet.has, _IDS)))
    worker = sheet.place(hints.columns.get("worker", "annotator"))
    own = [at for at, name in enumerate(sheet.names) if name and name not in _BOOKKEEPING]
    varying = _varying(sheet, sample, own)
    fields = {sheet.header[at]: cells(sample, at) for at in varying or own}
    label = sheet.place(hints.columns.get("label") or likeliest(sheet, fields, labels))
    headings = {"task": sheet.header[task], "worker": sheet.header[worker], "label": sheet.header[label]}
    return as_layout(sheet, _flat(sheet, task, worker, label, [at for at in own if at not in varying]), headings)


def _varying(sheet: Sheet, sample: list[list[str]], own: list[int]) -> list[int]:
    """The export does not say which columns the annotators filled in. Only those can differ within a task."""
    task, seen = sheet.place("id"), defaultdict(set)
    for row in sample:
        for at in own:
            seen[at, row[task]].add(row[at])
    return sorted({at for (at, _), values in seen.items() if len(values) > 1})


def _flat(sheet: Sheet, task: int, worker: int, label: int, own: list[int]) -> Iterator[Answer]:
    time = sheet.find("created_at")
    for number, row in numbered(sheet):
        if row[label].startswith('{"choices"'):
            raise _several(sheet, number, sheet.header[label])
        if row[worker] and not row[label]:
            sheet.notes[_SKIPS] += 1
        data = {sheet.header[at].strip(): value_of(row[at]) for at in own if at != label and row[at] is not ABSENT}
        created_at = "" if time is None else row[time]
        yield Answer(number, row[task], row[worker] * bool(row[label]), row[label], created_at, data)


def _nested(sheet: Sheet, hints: Hints) -> Iterator[Answer]:
    key, question = hints.columns.get("task"), hints.columns.get("label")
    places = [sheet.place(name) for name in ("id", "data", "annotations")]
    for number, row in numbered(sheet):
        id, data, annotations = (value_of(row[at]) for at in places)
        try:
            id_key = key or next(filter(data.__contains__, _IDS), None)
            task, answered = cell_of(data.get(id_key, id if key in (None, "id") else None)), False
            for annotation in annotations or ():
                chosen = choices_in(annotation)
                if not hints.columns.get("label") and len({question, *chosen} - {None}) > 1:
                    questions = some(sorted({question or "", *chosen} - {""}))
                    raise Invalid(f"{sheet.source} answers {questions}. Choose one with --column label=NAME.")
                question = question or next(iter(chosen), None)
                if len(said := chosen.get(question or "", [])) > 1:
                    raise _several(sheet, number, "annotations")
                if not said:
                    sheet.notes[_SKIPS] += 1
                    continue
                author, answered = annotation["completed_by"], True
                worker = cell_of(author.get("id") if isinstance(author, dict) else author)
                time = cell_of(annotation.get("created_at"))
                yield Answer(number, task, worker or "unknown", cell_of(said[0]), time, dict(data))
            if not answered:
                yield Answer(number, task, "", "", "", dict(data))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Invalid(f"{sheet.source}, row {number}: this is not a task as Label Studio exports it.") from None


def own_id(data: Any, key: str | None = None) -> str | None:
    """The id that a task's data gives it, under this key or a usual one."""
    keys = [name for name in ([key] if key else _IDS) if isinstance(data, dict) and name in data]
    return str(cell_of(data[keys[0]])) if keys else None


def choices_in(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """By question."""
    results = () if annotation.get("was_cancelled") else annotation["result"]
    values = {each.get("from_name"): each.get("value", {}) for each in results}
    return {
        name: value["choices"] if "choices" in value else [value["rating"]]
        for name, value in values.items()
        if value.keys() in ({"choices"}, {"rating"})  # with more keys, it is about a region
    }


def _several(sheet: Sheet, number: int, heading: str) -> Invalid:
    return Invalid(f"{sheet.source}, row {number}, column {heading}: several labels are chosen, and a task has one.")
