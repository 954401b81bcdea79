"""From a table to the fields of an upload. An empty cell sets nothing."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crowdroute.files import cells
from crowdroute.files.content import document_of
from crowdroute.files.table import Table, is_empty

Parser = Callable[[Table, str, Sequence[str]], Sequence[Any]]  # given a column's name and the labels: a value a row


def read(table: Table, parsers: Mapping[str, Parser], labels: Sequence[str]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for name, parse in parsers.items():
        if name in table:
            for row, cell, value in zip(rows, table[name].cells(), parse(table, name, labels), strict=True):
                if cell:
                    row[name] = value
    return rows


def text(table: Table, name: str, _: Sequence[str]) -> list[str]:
    return list(map(str, table[name].cells()))


def label(table: Table, name: str, labels: Sequence[str]) -> list[str]:
    cells.check_labels(table, name, labels)
    return text(table, name, labels)


def flag(table: Table, name: str, _: Sequence[str]) -> list[bool]:
    return cells.flags(table, name, ~table[name].where(is_empty)).tolist()  # type: ignore[no-any-return]


def number(table: Table, name: str, _: Sequence[str]) -> list[float]:
    return cells.numbers(table, name).tolist()  # type: ignore[no-any-return]


def whole_number(table: Table, name: str, labels: Sequence[str]) -> list[float]:
    """One with a fraction is left as it is, for the upload to refuse."""
    return [int(each) if math.isfinite(each) and each % 1 == 0 else each for each in number(table, name, labels)]


def document(table: Table, name: str, _: Sequence[str]) -> list[Any]:
    return [cell and document_of(cell, typed=False) for cell in table[name].cells()]


def names(table: Table, name: str, _: Sequence[str]) -> list[Any]:
    """As JSON, or with commas, semicolons or bars between them."""
    return [
        document_of(cell, typed=False) if cell.startswith("[") else re.findall(r"[^,;|\s](?:[^,;|]*[^,;|\s])?", cell)
        for cell in table[name].cells()
    ]


def principal_set(table: Table, name: str, labels: Sequence[str]) -> list[list[str] | None]:
    """One label may stand alone."""
    given = set(labels)
    listed = table.keep(table[name].where(lambda cell: cell not in given))
    sets = cells.principal_sets(listed, labels, verbatim=False)
    return [[str(cell)] if cell in given else sets.get(cell) for cell in table[name].cells()]
