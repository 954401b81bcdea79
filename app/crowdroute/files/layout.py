"""Which of a sheet's columns is which."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, islice
from operator import itemgetter

import numpy as np

from crowdroute.errors import Invalid
from crowdroute.files.sheet import Batch, Hints, Needs, Sheet, anchors, name_of, some, value_of
from crowdroute.files.table import Column, Table

Roles = Mapping[str, Sequence[str]]  # our name for a column → the headings that stand for it

BATCHES_A_PART = 4

_INDEX = re.compile(r"|unnamed:_[0-9]+(\.[0-9]+)?")  # as pandas writes it, and writes it again


def named(*names: str) -> Roles:
    return {name: (name,) for name in names}


def needs_of(roles: Roles, required: Iterable[str], hints: Hints) -> Needs:
    return [anchors(hints.columns[role]) if role in hints.columns else roles[role] for role in required]


def assign(sheet: Sheet, roles: Roles, hints: Hints) -> dict[str, int]:
    """The place of each role that the sheet has."""
    for role in hints.columns.keys() - roles.keys():
        raise Invalid(f"--column cannot set {role!r} for this file. It can set {', '.join(roles)}.")
    places = {role: sheet.place(heading) for role, heading in hints.columns.items()}
    taken = {*places.values(), *sheet.places(*hints.ignore, *hints.hide)}
    for role, names in roles.items():
        found = [at for at, name in enumerate(sheet.names) if name in names and at not in taken]
        if role in places or not found:
            continue
        if len(found) > 1:
            numbers, headings = " and ".join(str(at + 1) for at in found), [sheet.header[at] for at in found]
            cause = f"({some(headings)}) could each be the {role}"
            if len(set(map(name_of, headings))) == 1:
                cause = f"are each named {sheet.names[found[0]]}"
            raise sheet.fault(f"columns {numbers} {cause}. Choose one with --column {role}=NAME, or by its number.")
        places[role] = found[0]
    return places


def require(sheet: Sheet, places: Mapping[str, int], roles: Sequence[str], advice: str = "") -> None:
    if missing := [role for role in roles if role not in places]:
        raise sheet.fault(
            f"no column is named {' or '.join(missing)}. The header needs {', '.join(roles)}, and this row has "
            f"{some(sheet.header, 12)}. Point to it with --column {missing[0]}=NAME{advice}."
        )


def spare(sheet: Sheet, taken: Iterable[int], hints: Hints) -> list[int]:
    """The other columns, less those to ignore and a pandas index."""
    used = {*taken, *sheet.places(*hints.ignore)}
    index = next((at for at, name in enumerate(sheet.names) if not _INDEX.fullmatch(name)), 0)
    return [at for at in range(index, len(sheet.header)) if at not in used]


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    places: dict[str, int]  # by role
    own: Sequence[int] = ()  # the columns that are content, which a table keeps only in its `rows`
    verbatim: bool = False  # it is one of our exports, whose text needs no tidying
    origin: Sheet | None = None  # the user's, if `sheet` was made from one of another shape
    headings: dict[str, str] = field(default_factory=dict)  # in that one

    def whole(self) -> Table:
        return self._table(self._filled(), keep_rows=False)

    def parts(self) -> Iterator[Table]:
        batches = self._filled()
        while part := list(islice(batches, BATCHES_A_PART)):
            yield self._table(part, keep_rows=True)

    def _filled(self) -> Iterator[Batch]:
        """Without empty rows, and the headers that come along when files are joined end to end."""
        used, header = [*self.places.values(), *self.own], self.sheet.header
        suspect = {"", header[used[0]].strip(), "\ufeff" + header[used[0]].strip()}

        def is_filled(row: list[str]) -> bool:
            again = len(row) > 1 and all(name_of(row[at]) == self.sheet.names[at] for at in used)
            return any(row[at].strip() for at in used) and (self.sheet.typed or not again)

        for numbers, rows in self.sheet.batches:
            if suspect.isdisjoint(map(str.strip, map(itemgetter(used[0]), rows))):
                yield Batch(numbers, rows)
            else:
                filled = list(map(is_filled, rows))
                yield Batch(list(compress(numbers, filled)), list(compress(rows, filled)))

    def _table(self, batches: Iterable[Batch], keep_rows: bool) -> Table:
        """Number each column's texts as they appear. No Python runs for a single row, which is what makes it quick."""
        seen: dict[str, dict[str, int]] = {role: defaultdict(count().__next__) for role in self.places}
        codes, numbers, rows = {role: array("i") for role in self.places}, array("i"), []
        for batch in batches:
            numbers.extend(batch.numbers)
            rows += batch.rows if keep_rows else []
            for role, at in self.places.items():
                codes[role].fromlist(list(map(seen[role].__getitem__, map(itemgetter(at), batch.rows))))
        columns = {role: Column.of(list(seen.pop(role)), np.asarray(codes.pop(role))) for role in self.places}
        headings = {role: self.sheet.header[at].strip() or str(at + 1) for role, at in self.places.items()}
        table = Table(self.sheet.source, np.asarray(numbers), columns, headings | self.headings, self.sheet.typed, rows)
        for role in self.places.keys() & {"task", "worker", "label", "gold"} if self.sheet.typed else ():
            nested = table[role].where(lambda cell: isinstance(value_of(cell), dict | list))
            table.refuse(nested, role, "this must be text or a number, and is a list or an object.")
        return table
