"""Named columns of text, whatever format they came from. Each distinct text is held, and checked, only once."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdroute.errors import Invalid

Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]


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
        return Table(self.source, self.numbers[rows], columns)

    def map(self, change: Callable[[str], str]) -> "Table":
        return Table(self.source, self.numbers, {name: column.map(change) for name, column in self.columns.items()})

    def fault(self, row: int, name: str, cause: str) -> Invalid:
        number = int(self.numbers[row])
        return Invalid(f"{self.source}, row {number}, column {name}: {cause}", number, name)

    def refuse(self, rows: Flags, name: str, cause: str) -> None:
        """Fail at the first of these rows, if there is one. `{}` in the cause stands for the cell's text."""
        if rows.any():
            row, others = int(rows.argmax()), int(rows.sum()) - 1
            more = f" The same goes for {others:,} more row{'s' * (others > 1)}." if others else ""
            raise self.fault(row, name, cause.replace("{}", repr(self[name].text(row))) + more)

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            self.refuse(self[name].where(is_empty), name, "the cell is empty. Fill it in, or remove the row.")


def is_empty(text: str) -> bool:
    return not text
