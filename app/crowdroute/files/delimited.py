"""Reads CSV and its relatives, as people and spreadsheets save them, into a `Table`."""

import csv
import io
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice
from operator import itemgetter
from typing import NamedTuple, TextIO

import charset_normalizer
import numpy as np

from crowdroute.errors import Malformed
from crowdroute.files.table import Column, Flags, Table

DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # with more to choose from, detection misreads short Western files
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files begin
HEADER_WITHIN = 100  # rows
BATCH = 256  # rows; more would outlive the garbage collector's youngest generation, and leave the CPU's cache

csv.field_size_limit(2**31 - 1)  # a column that we ignore may hold whole documents


class _Header(NamedTuple):
    number: int
    cells: list[str]
    delimiter: str
    spaced: bool  # typed by hand, with a space after each delimiter

    @property
    def names(self) -> list[str]:
        return [_name(cell) for cell in self.cells]


def read(
    content: bytes, source: str, required: Sequence[str], optional: Sequence[str] = (), encoding: str | None = None
) -> Table:
    """The named columns, with their cells as written. Other columns, empty rows and any title are left out."""
    content = _decode(content, source, encoding).encode(errors="replace")  # a StringIO takes four bytes a character
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    header = _find_header(text, source, required)
    names = [name for name in (*required, *optional) if name in header.names]
    for name in names:
        if len(places := [str(at) for at, each in enumerate(header.names, 1) if each == name]) > 1:
            raise Malformed(f"{source}, row {header.number}: columns {' and '.join(places)} are each named {name}.")
    table = _collect(_batches(text, source, header), source, header, names)
    empty = np.logical_and.reduce([table[name].where(lambda cell: not cell.strip()) for name in names])
    return table.keep(~(empty | _repeats_header(table, required)))


def _decode(content: bytes, source: str, encoding: str | None) -> str:
    if content.startswith(WORKBOOKS):
        raise Malformed(f"{source} is a workbook or an archive. Save it as CSV.")
    if encoding is None:
        # The first that can decode it wins. Left to judge what looks like prose, the library misreads "€5" in UTF-8.
        matches = charset_normalizer.from_bytes(
            content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        if not matches:
            raise Malformed(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Name its --encoding.")
        return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding)))
    try:
        return content.decode(encoding)
    except LookupError:
        raise Malformed(f"There is no encoding named {encoding!r}. Try one such as utf-8 or cp1251.") from None
    except UnicodeError as error:
        raise Malformed(f"{source} is not in {encoding}: {error}.") from None


def _name(cell: str) -> str:
    return "_".join(cell.lstrip("\ufeff").replace("-", " ").casefold().split())


def _find_header(text: TextIO, source: str, required: Sequence[str]) -> _Header:
    """The first row that has every required name. Whichever delimiter shows them is the file's."""
    candidates = []
    for delimiter in DELIMITERS:
        for spaced in (False, True):
            text.seek(0)
            rows = csv.reader(text, delimiter=delimiter, skipinitialspace=spaced)
            for number, cells in enumerate(islice(rows, HEADER_WITHIN), 1):
                if any(map(str.strip, cells)):
                    padded = any(cell.startswith(" ") for cell in cells)
                    candidates.append(_Header(number, cells, delimiter, spaced or padded))
    if not candidates:
        raise Malformed(f"{source} is empty. It needs the columns {', '.join(required)}.")
    header = max(candidates, key=lambda each: (len({*required} & {*each.names}), -each.number, len(each.cells)))
    if missing := [name for name in required if name not in header.names]:
        found = ", ".join(repr(cell[:40]) for cell in header.cells[:12])
        raise Malformed(
            f"{source}, row {header.number}: no column is named {' or '.join(missing)}. "
            f"The header needs {', '.join(required)}, and this row has {found}."
        )
    return header


def _batches(text: TextIO, source: str, header: _Header) -> Iterator[list[list[str]]]:
    """Every row below the header, padded to its width."""
    text.seek(0)
    for _ in islice(csv.reader(text, delimiter=header.delimiter, skipinitialspace=header.spaced), header.number):
        pass
    rows = csv.reader(text, delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True)
    width = len(header.cells)
    for first in count(header.number + 1, BATCH):
        batch: list[list[str]] = []
        try:
            batch.extend(islice(rows, BATCH))
        except csv.Error:
            raise Malformed(
                f"{source}, row {first + len(batch)}: a quotation mark opens a cell and does not close it at its end. "
                'Within a quoted cell, write "" for one.'
            ) from None
        if not batch:
            return
        if set(map(len, batch)) != {width}:
            for number, row in enumerate(batch, first):
                if extra := next((at for at in range(width, len(row)) if row[at].strip()), None):
                    raise Malformed(
                        f"{source}, row {number}, column {extra + 1}: {row[extra][:40]!r} is beyond the header's "
                        f"{width} columns. Put quotation marks around a cell that holds {header.delimiter!r}."
                    )
                row.extend([""] * (width - len(row)))
        yield batch


def _collect(batches: Iterator[list[list[str]]], source: str, header: _Header, names: list[str]) -> Table:
    """Number each column's texts as they appear. No Python runs for a single row, which is what makes it quick."""
    cell = {name: itemgetter(header.names.index(name)) for name in names}
    seen: dict[str, dict[str, int]] = {name: defaultdict(count().__next__) for name in names}
    codes = {name: array("i") for name in names}
    for batch in batches:
        for name in names:
            codes[name].fromlist(list(map(seen[name].__getitem__, map(cell[name], batch))))
    numbers = np.arange(len(codes[names[0]]), dtype=np.int32) + np.int32(header.number + 1)
    columns = {name: Column.of(list(seen.pop(name)), np.asarray(codes.pop(name))) for name in names}
    return Table(source, numbers, columns)


def _repeats_header(table: Table, required: Sequence[str]) -> Flags:
    """Files that were joined end to end bring their headers along."""
    rows = np.ones(len(table), bool)
    for name in reversed(required):
        if rows.any():
            rows &= table[name].where(lambda cell, name=name: _name(cell) == name)  # type: ignore[misc]
    return rows
