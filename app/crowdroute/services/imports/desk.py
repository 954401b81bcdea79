"""What checking any kind of file needs: the project as it stands, a memory of earlier rows, and the spool."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any, BinaryIO

from pydantic import TypeAdapter, ValidationError

from crowdroute.db.scratch import Scratch
from crowdroute.errors import CrowdrouteError, Invalid, Unavailable
from crowdroute.files.sheet import Hints, Sheet
from crowdroute.files.table import Table
from crowdroute.schemas.fields import Id, stored_json
from crowdroute.schemas.tasks import TaskChange
from crowdroute.schemas.workers import WorkerChange
from crowdroute.services.imports import spool
from crowdroute.services.imports.steps import STEPS, Rows, Step, described
from crowdroute.services.project import Project

TASK_FIELDS, WORKER_FIELDS = TypeAdapter(list[TaskChange]), TypeAdapter(list[WorkerChange])
SAMPLE = 5  # rows that a dry run shows

_IDS = TypeAdapter(list[Id])
_TOTALS = ("total", "totals", "grand total", "sum")
_TOTAL = "The last row looks like a total, and is read like any other."


@dataclass
class Desk:
    sheet: Sheet
    hints: Hints
    labels: list[str]
    read: Callable[[Callable[[Project], Any]], Any]  # each time from a new snapshot, so that none is held for long
    scratch: Scratch
    file: BinaryIO
    plan: spool.Plan

    def stage(self, step: Step, rows: Rows) -> None:
        self.plan.sample += described(step, rows[: SAMPLE - len(self.plan.sample)], self.labels)
        spool.write(self.file, self.plan, step, rows)

    def rehearse(self, step: Step, table: Table, key: str, rows: Rows, marks: Iterable[Hashable]) -> list[int]:
        """Count and stage a row for each of the table's. Returns those that were not there earlier in the file.

        Rows that say the same have equal `marks`.
        """
        self.plan.rows += len(rows)
        if rows:  # only the file's last row counts
            self.sheet.notes[_TOTAL] = int(table[key].text(-1).casefold().strip(": ") in _TOTALS)
        firsts = self._firsts(table, key, marks)
        kept = [rows[at] for at in firsts]
        with blaming(table, key, firsts):
            counts = self.read(lambda project: STEPS[step](project.rehearsal(), kept))
        self.plan.created += counts.created
        self.plan.updated += counts.updated
        if counts.created or counts.updated:
            self.stage(step, kept)
        return firsts

    def _firsts(self, table: Table, key: str, marks: Iterable[Hashable]) -> list[int]:
        """An id may come again only word for word."""
        check_ids(table, key)
        seen, firsts = self.scratch.holding(table[key].texts), []
        entries = zip(table.numbers.tolist(), map(hash, marks), repeat(0))
        for at, (id, entry) in enumerate(zip(table[key].cells(), entries, strict=True)):
            if (earlier := seen.setdefault(id, entry)) is entry:
                firsts.append(at)
            elif earlier[1] != entry[1]:
                raise table.fault(at, key, f"{id!r} is also in row {earlier[0]}, with other values. Remove one.")
        return firsts


@contextmanager
def blaming(table: Table, key: str, rows: Sequence[int]) -> Iterator[None]:
    """Turns the refusal of one of these rows into a message that places it in the file."""
    try:
        yield
    except CrowdrouteError as error:
        if isinstance(error, Unavailable) or not error.field:
            raise
        at, name, *_ = (*error.field, key)
        raise table.fault(rows[int(at)], str(name), error.detail[0].lower() + error.detail[1:]) from None


def check_ids(table: Table, name: str) -> None:
    try:
        _IDS.validate_python(table[name].texts)
    except ValidationError as error:
        fault = error.errors()[0]
        raise table.fault(table[name].cells().index(fault["input"]), name, _cause(fault)) from None


def check_fields(table: Table, model: TypeAdapter[Any], rows: Rows) -> None:
    try:
        model.validate_python(rows)
    except ValidationError as error:
        fault = error.errors()[0]
        at, name = fault["loc"][:2]
        raise table.fault(int(at), str(name), _cause(fault)) from None


def encoded(table: Table, name: str, documents: Sequence[Any]) -> list[str | None]:
    texts: list[str | None] = []
    if documents.count(None) == len(documents):
        return list(documents)
    try:
        texts.extend(stored_json(documents))
    except ValueError as error:
        raise Invalid(f"{table.source}, row {table.numbers[len(texts)]}: its {name} {error}.") from None
    return texts


def _cause(fault: Any) -> str:
    said = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    return f"{str(fault['input'])[:60]!r} {said}."
