"""From the user's own columns to each task's `data`, which workers see, and its `meta`, which they do not."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from operator import itemgetter
from typing import Any, Literal

from crowdroute.errors import Invalid
from crowdroute.files.csv import unescape
from crowdroute.files.documents import DOCUMENTS
from crowdroute.files.layout import Layout
from crowdroute.files.sheet import ABSENT, Hints, Typed, name_of, some, value_of
from crowdroute.files.table import Table

LABEL_LIKE = re.compile(r"((true|correct|expected|gold|final)_)?(label|answer)|(ground_)?truth|gold(_standard)?")

_PREFIX = re.compile(r"^(data|meta|input)\.")

Home = Literal["data", "meta"] | None
Columns = dict[str, int]  # by key


class Content:
    """One rule places every key, be it a column's heading or in a JSON object under `data`."""

    def __init__(self, found: Layout, hints: Hints) -> None:
        self._sheet, self._verbatim, self._reshaped = found.sheet, found.verbatim, found.origin is not None
        self._origin = found.origin or found.sheet
        self._shown, self._hidden, self._ignored = map(self._keys, (hints.show, hints.hide, hints.ignore))
        self._homes: dict[str, Home] = {}  # of the keys that have been met
        self._columns: dict[str, Columns] = {name: {} for name in DOCUMENTS}
        self._wholes: Columns = {}
        self._unnamed = [at for at in found.own if not found.sheet.names[at]]
        for at in sorted({*found.own} - {*self._unnamed}):
            self._take(at)

    def of(self, table: Table) -> tuple[list[Any], list[Any]]:
        """Each row's `data` and `meta`. None says nothing of that document."""
        for at in self._unnamed:
            for number in (number for number, row in zip(table.numbers, table.rows, strict=True) if row[at].strip()):
                raise Invalid(f"{self._sheet.source}, row {number}, column {at + 1}: this column needs a heading.")
        data, meta = (self._gathered(self._columns[name], table.rows) for name in DOCUMENTS)
        for at, row in enumerate(table.rows) if self._wholes else ():
            meta[at] = self._joined("meta", row, meta[at])
            data[at], meta[at] = self._sorted(self._joined("data", row, None), data[at], meta[at])
        return data, meta

    def conclude(self) -> str:
        """Once every row is read: what workers see. A name that matched nothing may have left a secret in view."""
        met = {*map(name_of, self._homes), *(_PREFIX.sub("", name) for name in self._origin.names)}
        for name in sorted((self._shown | self._hidden | self._ignored) - met):
            raise self._origin.fault(f"no column is named {name!r}. This row has {some(self._origin.header, 12)}.")
        keys = [key for key, home in self._homes.items() if home == "data"]
        return f"Workers see {some(keys, 12)}." if keys else ""

    def _keys(self, headings: Sequence[str]) -> set[str]:
        places = ((heading, self._origin.find(heading)) for heading in headings)
        return {_PREFIX.sub("", name_of(given if at is None else self._origin.header[at])) for given, at in places}

    def _take(self, at: int) -> None:
        sheet = self._sheet
        if sheet.names[at] in DOCUMENTS:
            columns, key = self._wholes, sheet.names[at]
        else:
            heading = sheet.header[at] if sheet.typed else self._tidy(sheet.header[at])
            prefix, dot, rest = heading.partition(".")
            document, key = (prefix.lower(), rest) if dot and prefix.lower() in DOCUMENTS else (None, heading)
            if (home := document if document == "meta" else self._home(key, meant=bool(document))) is None:
                return
            columns = self._columns[home]
        if columns.setdefault(key, at) != at:
            raise sheet.fault(f"two columns are named {key!r}. Rename one, or --ignore it by its number.")

    def _home(self, key: str, meant: bool, within: str = "") -> Home:
        """`meant`: the file itself puts it in `data`. `within`: the column that holds it, if it has none of its own."""
        if key not in self._homes:
            names = {name_of(key), within} - {""}
            if within and names & self._ignored:
                self._homes[key] = None
            elif names & self._hidden or (self._shown and not names & self._shown):
                self._homes[key] = "meta"
            elif not (meant or self._verbatim or self._shown) and LABEL_LIKE.fullmatch(name_of(key)):
                advice = "" if self._reshaped else f" If it holds known labels, use --column gold={key}."
                self._sheet.notes[f"Workers do not see {key!r}, unless it is named with --show.{advice}"] += 1
                self._homes[key] = "meta"
            else:
                self._homes[key] = "data"
        return self._homes[key]

    def _gathered(self, columns: Columns, rows: list[list[str]]) -> list[Any]:
        if not columns:
            return [None] * len(rows)
        if self._sheet.typed:
            pairs = columns.items()
            return [{key: value_of(row[at]) for key, at in pairs if row[at] is not ABSENT} or None for row in rows]
        tidy = unescape if self._verbatim else str.strip
        cells: Iterable[Any] = zip(*(map(tidy, map(itemgetter(at), rows)) for at in columns.values()), strict=True)
        return list(map(dict, map(zip, repeat(columns), cells)))

    def _joined(self, name: str, row: list[str], fields: dict[str, Any] | None) -> Any:
        """The cell that holds the whole document, with these fields added. In a user's CSV, text is only a field."""
        if not (cell := row[self._wholes[name]] if name in self._wholes else ""):
            return fields
        whole = document_of(cell, self._sheet.typed)
        if isinstance(whole, dict):
            return whole | (fields or {})
        if (self._verbatim or self._sheet.typed) and not fields:
            return whole
        return {name: whole if self._sheet.typed else self._tidy(cell)} | (fields or {})

    def _sorted(self, whole: Any, data: dict[str, Any] | None, meta: Any) -> tuple[Any, Any]:
        """Adds what came whole under `data` to the documents that its keys belong in."""
        if whole is None:
            return data, meta
        if not isinstance(whole, dict):
            if not data and self._home("data", meant=True) == "data":
                return whole, meta
            whole = {"data": whole}
        homes = {key: self._home(key, not self._reshaped, "data") for key in whole}
        shown, hidden = ({key: whole[key] for key in whole if homes[key] == name} for name in DOCUMENTS)
        if hidden:
            meta = hidden | (meta if isinstance(meta, dict) else {} if meta is None else {"meta": meta})
        return shown | (data or {}) or None, meta

    def _tidy(self, cell: str) -> str:
        return unescape(cell) if self._verbatim else cell.strip()


def document_of(cell: str, typed: bool) -> Any:
    """A cell that may hold JSON."""
    if typed or isinstance(cell, Typed):
        return value_of(cell)
    with suppress(ValueError, RecursionError):
        return json.loads(unescape(cell), parse_constant=int)
    return unescape(cell)
