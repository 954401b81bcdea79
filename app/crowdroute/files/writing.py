"""Writes rows as CSV, JSONL or xlsx, a page at a time."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from crowdroute.errors import Invalid, TooLarge
from crowdroute.files import csv
from crowdroute.files.sheet import ABSENT, MOST_ROWS

Format = Literal["csv", "jsonl", "xlsx"]
Rows = Sequence[Sequence[Any]]


class Export(NamedTuple):
    columns: Sequence[str]
    pages: Iterable[Rows]  # a cell is any JSON value, or ABSENT
    documents: Sequence[str] = ()  # the columns whose cells are JSON text, or None
    own: int = 0  # how many of the last columns are the user's
    headed: bool = True  # in CSV


def format_of(path: Path) -> Format:
    for format in get_args(Format):
        if path.suffix.lower() == f".{format}":
            return format  # type: ignore[no-any-return]
    raise Invalid(f"Cannot write {path}: its name must end in .csv, .jsonl or .xlsx.")


def write(path: Path, export: Export, format: Format, escape: bool = True) -> None:
    """CSV and JSONL only ever grow, so that they can be sent while they are written."""
    if format == "xlsx":
        return _workbook(path, export)
    with path.open("wb") as file:
        if format == "csv" and export.headed:
            file.write(csv.encode([export.columns], escape))
        for rows in export.pages:
            file.write(csv.encode(rows, escape) if format == "csv" else _lines(export, rows))
    return None


def _lines(export: Export, rows: Rows) -> bytes:
    lines = []
    for row in rows:
        record = {name: cell for name, cell in zip(export.columns, row, strict=True) if cell is not ABSENT}
        record |= {name: json.loads(record[name]) for name in export.documents if record[name]}
        lines.append(csv.json_of(record) + "\n")
    return "".join(lines).encode()


def _workbook(path: Path, export: Export) -> None:
    import xlsxwriter  # late, as most exports have no use for it

    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
        page, bold = book.add_worksheet(), book.add_format({"bold": True})
        page.freeze_panes(1, 0)
        page.set_row(0, None, bold)
        page.set_column(0, len(export.columns) - 1, 16)
        ours = len(export.columns) - export.own
        rows = (row for rows in ([[export.columns]], export.pages) for each in rows for row in each)
        for number, row in enumerate(rows):
            if number >= MOST_ROWS:
                raise TooLarge(f"A workbook holds at most {MOST_ROWS:,} rows. Ask for CSV or JSONL.")
            for at, value in enumerate(row):
                if isinstance(value, int | float) and (at < ours or _reads_back(value)):
                    page.write(number, at, value)
                elif (text := csv.text_of(value)) and page.write_string(number, at, _for_workbook(text)):
                    where = f"Row {number + 1}, column {export.columns[at]}"
                    raise TooLarge(f"{where} is too long for a workbook's cell. Ask for CSV or JSONL.")


def _reads_back(number: float) -> bool:
    """A spreadsheet keeps fifteen digits."""
    return abs(number) < 10**15 and f"{number:.15g}" == csv.text_of(number)


def _for_workbook(text: str) -> str:
    """A text cell is never run, so it needs an apostrophe only where an import would take one off."""
    return text if csv.unescape(text) == text else f"'{text}"
