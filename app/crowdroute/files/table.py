"""Named columns of text, whatever format they came from. Each distinct text is held, and checked, only once."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdroute.errors import Invalid

Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]

THE_WORKERS = "\0"  # as a heading: in the file, each worker has a column of their own
EMPTY_CELL = "the cell is empty. Fill it in, or remove the row."


class Column(NamedTuple):
    texts: list[str]  # distinct and sorted, so that the codes do not depend on the order of the rows
    codes: Codes  # for each row: a place in `texts`

    @classmethod
    def of(cls, texts: Sequence[str], codes: Codes) -> "Column":
        """From texts in any order, which may repeat or go unused."""
        used = np.zeros(len(texts), bool)
        used[codes] = True
        distinct: list[str] = []
        places = [0] * len(texts)
        for code in sorted(np.flatnonzero(used).tolist(), key=texts.__getitem__):
            if not distinct or distinct[-1] != texts[code]:
                distinct.append(texts[code])
            places[code] = len(distinct) - 1
        return cls(distinct, np.array(places, np.int32)[codes])

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    def cells(self) -> list[str]:
        """One for each row."""
        return list(map(self.texts.__getitem__, self.codes.tolist()))

    def firsts(self) -> Flags:
        """The rows whose text is in no earlier one."""
        return np.asarray(first_alike(self.codes) == np.arange(len(self.codes)))

    def holds(self, text: str) -> bool:
        at = bisect_left(self.texts, text)
        return self.texts[at : at + 1] == [text]

    def including(self, others: list[str]) -> "Column":
        """The same rows, with codes set aside for texts that none of them holds."""
        places = np.sort([bisect_left(self.texts, text) for text in others])
        shift = places.searchsorted(np.arange(len(self.texts)), side="right").astype(np.int32)
        return Column(sorted(self.texts + others), self.codes + shift[self.codes])

    def where(self, test: Callable[[str], bool]) -> Flags:
        return np.fromiter(map(test, self.texts), bool, len(self.texts))[self.codes]

    def map(self, change: Callable[[str], str]) -> "Column":
        texts = list(map(change, self.texts))
        return self if texts == self.texts else Column.of(texts, self.codes)


@dataclass(frozen=True)
class Table:
    source: str  # the file's name, for messages
    numbers: Codes  # each row's number, as a spreadsheet shows it
    columns: dict[str, Column]
    headings: dict[str, str] = field(default_factory=dict)  # what the file calls each, for messages
    typed: bool = False  # a program wrote it, so its text needs no tidying
    rows: list[list[str]] = field(default_factory=list)  # every cell as it was read, if the table is a small part

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(self.numbers)

    def keep(self, rows: Flags) -> "Table":
        if rows.all():
            return self
        columns = {name: Column.of(texts, codes[rows]) for name, (texts, codes) in self.columns.items()}
        return replace(self, numbers=self.numbers[rows], columns=columns, rows=list(compress(self.rows, rows)))

    def map(self, change: Callable[[str], str]) -> "Table":
        return replace(self, columns={name: column.map(change) for name, column in self.columns.items()})

    def with_blank(self, *names: str) -> "Table":
        """Adds those of these columns that it lacks."""
        blank = Column([""], np.zeros(len(self), np.int32))
        return replace(self, columns=dict.fromkeys(names, blank) | self.columns)

    def fault(self, row: int, name: str, cause: str) -> Invalid:
        heading = self.headings.get(name, name)
        heading = self["worker"].text(row) if heading == THE_WORKERS else heading
        return Invalid(f"{self.source}, row {self.numbers[row]}, column {heading}: {cause}")

    def refuse(self, rows: Flags, name: str, cause: str) -> None:
        """Fail at the first of these rows, if there is one. `{}` in the cause stands for the cell's text."""
        if rows.any():
            row, others = int(rows.argmax()), int(rows.sum()) - 1
            more = f" The same goes for {others:,} more row{'s' * (others > 1)}." if others else ""
            raise self.fault(row, name, cause.replace("{}", repr(self[name].text(row)[:200]), 1) + more)

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            self.refuse(self[name].where(is_empty), name, EMPTY_CELL)


def is_empty(text: str) -> bool:
    return not text


def first_alike(keys: NDArray[np.integer]) -> NDArray[np.int64]:
    """For each row, the first that has its key."""
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return first[index]
