"""From the user's own columns to each task's `data` and `meta`."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from crowdroute.errors import Invalid
from crowdroute.files.csv import unescape
from crowdroute.files.documents import DOCUMENTS
from crowdroute.files.layout import Layout
from crowdroute.files.sheet import ABSENT, Hints, Typed, name_of, some, value_of
from crowdroute.files.table import Table

LABEL_LIKE = ("label", "answer", "truth", "gold", "ground_truth", "true_label", "gold_label", "correct_answer")


class _Field(NamedTuple):
    at: int
    key: str


class Content:
    """Makes the two documents of each row."""

    def __init__(self, found: Layout, hints: Hints) -> None:
        sheet, own, verbatim = found.sheet, found.own, found.verbatim
        hints = Hints() if found.reshaped else hints  # they were applied then
        self._sheet, self._verbatim = sheet, verbatim
        self._fields: dict[str, list[_Field]] = {name: [] for name in DOCUMENTS}
        self._whole = {sheet.names[at]: at for at in own if sheet.names[at] in DOCUMENTS}
        self._unnamed = [at for at in own if not sheet.names[at]]
        shown, hidden = ({*map(sheet.place, each)} for each in (hints.show, hints.hide))
        for at in sorted({*own} - {*self._whole.values(), *self._unnamed}):
            heading = sheet.header[at] if sheet.typed else self._tidy(sheet.header[at])
            document, dot, key = heading.partition(".")
            if not (dot and (document := document.lower()) in DOCUMENTS):
                document, key = "meta" if at in hidden or (shown and at not in shown) else "data", heading
                if document == "data" and at not in shown and not verbatim and name_of(key) in LABEL_LIKE:
                    document = "meta"
                    sheet.notes[f"Workers do not see {key!r}. If it holds known labels, use --column gold={key}."] += 1
            self._fields[document].append(_Field(at, key))
        for fields in self._fields.values():
            keys = [field.key for field in fields]
            if len(set(keys)) < len(keys):
                twice = next(key for key in keys if keys.count(key) > 1)
                raise sheet.fault(f"two columns are named {twice!r}. Rename one, or --ignore it by its number.")

    @property
    def summary(self) -> str:
        keys = [field.key for field in self._fields["data"]]
        return f"Workers see {some(keys, 12)}." if keys else ""

    def of(self, name: str, table: Table) -> list[Any]:
        """None for a row that says nothing of this document."""
        for at in self._unnamed:
            for number in (number for number, row in zip(table.numbers, table.rows, strict=True) if row[at].strip()):
                raise Invalid(f"{self._sheet.source}, row {number}, column {at + 1}: this column needs a heading.")
        fields, tidy, rows = self._fields[name], self._tidy, table.rows
        if not fields and name not in self._whole:
            return [None] * len(rows)
        if self._sheet.typed:
            made = [{key: value_of(row[at]) for at, key in fields if row[at] is not ABSENT} for row in rows]
        else:
            made = [{key: tidy(row[at]) for at, key in fields} for row in rows]
        if (at_whole := self._whole.get(name)) is None:
            return [each or None for each in made]
        return [self._joined(name, row[at_whole], each) for row, each in zip(rows, made, strict=True)]

    def _joined(self, name: str, cell: str, fields: dict[str, Any]) -> Any:
        if not cell:
            return fields or None
        whole = document_of(cell, self._sheet.typed)
        if isinstance(whole, dict):
            return whole | fields
        if (self._verbatim or self._sheet.typed) and not fields:
            return whole
        return {name: whole if self._sheet.typed else self._tidy(cell)} | fields

    def _tidy(self, cell: str) -> str:
        return unescape(cell if self._verbatim else cell.strip())


def document_of(cell: str, typed: bool) -> Any:
    """A cell that may hold JSON."""
    if typed or isinstance(cell, Typed):
        return value_of(cell)
    with suppress(ValueError, RecursionError):
        return json.loads(unescape(cell), parse_constant=int)
    return unescape(cell)
