"""A header and the rows below it, whatever format they came from, read a batch at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from crowdroute.errors import Invalid, Malformed

HEADER_WITHIN = 100  # rows
BATCH = 256  # rows; more would outlive the garbage collector's youngest generation, and leave the CPU's cache
MOST_ROWS, MOST_COLUMNS = 2**20, 16_384  # as in Excel
LONGEST_ROW = 2**24  # characters

Needs = Sequence[Collection[str]]  # for each column that marks the header, the names that it may have


class Hints(NamedTuple):
    """What the user has said about a file."""

    columns: Mapping[str, str] = {}  # our name → theirs
    ignore: Sequence[str] = ()
    show: Sequence[str] = ()
    hide: Sequence[str] = ()
    make_ids: bool = False
    wide: bool = False
    repeatable: bool = False
    encoding: str | None = None
    sheet: str | None = None


def hints_from(column: Sequence[str] | None = None, **options: Any) -> Hints:
    """From the options of a command or a request, where a column is named as `ours=Theirs`."""
    pairs = [each.partition("=") for each in column or ()]
    if wrong := ["".join(pair) for pair in pairs if not (pair[0] and pair[2])]:
        raise Invalid(f"--column takes our name and yours, such as task=Item, and not {wrong[0]!r}.")
    given = {name: value for name, value in options.items() if name in Hints._fields and value is not None}
    return Hints({name_of(ours): theirs for ours, _, theirs in pairs}, **given)


class Typed(str):
    """A cell that JSON gave as something other than text. It reads as the text that a CSV would hold."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> "Typed":
        cell = cls(text)
        cell.value = value
        return cell


ABSENT = Typed.of("", None)  # a key that this record lacks


def value_of(cell: str) -> Any:
    return cell.value if isinstance(cell, Typed) else cell


class Batch(NamedTuple):
    numbers: Sequence[int]  # as a spreadsheet shows them; in JSON, the records are counted from 1
    rows: list[list[str]]  # as wide as the header


@dataclass(frozen=True)
class Sheet:
    source: str  # the file's name, for messages
    number: int  # the header's row
    header: list[str]
    batches: Iterator[Batch]
    typed: bool = False  # a program wrote it, so its text needs no tidying
    notes: Counter[str] = field(default_factory=Counter)  # for the user; `{n}` stands for the count

    @cached_property
    def names(self) -> list[str]:
        return list(map(name_of, self.header))

    def has(self, *names: str) -> bool:
        return set(names) <= set(self.names)

    def fault(self, cause: str) -> Malformed:
        return Malformed(f"{self.source}, row {self.number}: {cause}" if self.number else f"{self.source}: {cause}")

    def find(self, heading: str) -> int | None:
        """The place of a column that the user has named, or has given by its number."""
        for headings, wanted in ((self.header, heading), (self.names, name_of(heading))):
            if wanted in headings:
                return headings.index(wanted)
        return int(heading) - 1 if heading in map(str, range(1, len(self.header) + 1)) else None

    def place(self, heading: str) -> int:
        if (at := self.find(heading)) is None:
            raise self.fault(f"no column is named {heading!r}. This row has {some(self.header, 12)}.")
        return at

    def places(self, *headings: str) -> list[int]:
        """Of those that it has. The others may be keys within a cell."""
        return [at for at in map(self.find, headings) if at is not None]

    def mind(self, above: Iterable[Sequence[str]]) -> "Sheet":
        """Given the rows above the header. A title is narrower than the table, so one that is not may be part of it."""
        width = sum(map(bool, map(str.strip, self.header)))
        if any(sum(map(bool, map(str.strip, row))) >= width for row in above):
            self.notes[f"Row {self.number} is taken as the header, and what is above it is left out."] = 1
        return self

    def remarks(self) -> list[str]:
        """Complete once the rows have been read."""
        return [note.replace("{n}", f"{count:,}") for note, count in self.notes.items() if count]


def name_of(heading: str) -> str:
    return "_".join(heading.lstrip("\ufeff").replace("-", " ").casefold().split())


def anchors(*headings: str) -> list[str]:
    """The names by which these columns mark the header. A column's number marks nothing: any row may hold it."""
    return [name_of(heading) for heading in headings if not heading.isdecimal()]


def fitness(cells: Sequence[str], needs: Needs) -> tuple[int, bool]:
    """How much a row looks like the header. Of rows that are alike in this, the first is taken."""
    names = set(map(name_of, cells)) - {""}
    return sum(not names.isdisjoint(each) for each in needs), len(names) > 1


def batched(numbered: Iterable[tuple[int, list[str]]]) -> Iterator[Batch]:
    numbered = iter(numbered)
    while pairs := list(islice(numbered, BATCH)):
        yield Batch([number for number, _ in pairs], [row for _, row in pairs])


def fit(batch: Batch, source: str, width: int, advice: str) -> Batch:
    """Pads short rows, and cuts off the empty ends of long ones."""
    if set(map(len, batch.rows)) != {width}:
        for number, row in zip(*batch, strict=True):
            if extra := next((at for at in range(width, len(row)) if row[at].strip()), None):
                where = f"{source}, row {number}, column {extra + 1}"
                raise Malformed(f"{where}: {row[extra][:40]!r} is beyond the header's {width} columns. {advice}")
            row[width:] = [""] * (width - len(row))
    return batch


def some(texts: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(repr(text[:60]) for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
