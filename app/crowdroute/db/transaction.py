"""Runs SQLAlchemy Core statements, each compiled once, straight on the driver's cursor.

A lease and its answer take a dozen statements, and `Connection.execute` would cost more than all the rest of them.
"""

from collections import defaultdict, namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from crowdroute.db.backends import Backend
from crowdroute.db.records import Ledger, Record
from crowdroute.db.sql import matches

Row: TypeAlias = Any  # a named tuple of the selected columns
R = TypeVar("R", bound=Record)


class _Compiled(NamedTuple):
    text: str
    constants: dict[str, Any]
    row: Any


@lru_cache(maxsize=1024)
def _compile(statement: sa.ClauseElement, dialect: sa.Dialect) -> _Compiled:
    compiled = statement.compile(dialect=dialect)
    assert isinstance(compiled, SQLCompiler)
    constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
    columns = statement.selected_columns.keys() if isinstance(statement, sa.SelectBase) else []
    return _Compiled(compiled.string, constants, _row_type(tuple(columns)))


@lru_cache(maxsize=1024)
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns, rename=True)


@lru_cache(maxsize=1024)
def _insert(table: sa.Table, columns: tuple[str, ...]) -> sa.Insert:
    return table.insert().inline().values({name: sa.bindparam(name) for name in columns})


@lru_cache(maxsize=1024)
def _update(table: sa.Table, columns: tuple[str, ...]) -> sa.Update:
    key = table.primary_key.columns.keys()
    changes: dict[str, Any] = {name: sa.bindparam(name) for name in columns if name not in key}
    return table.update().where(matches(table, *key)).values(changes)


class Transaction:
    def __init__(self, backend: Backend, cursor: Any, memory: dict[Any, Any]) -> None:
        self._backend = backend
        self._dialect = backend.engine.dialect
        self._cursor = cursor
        self.memory = memory  # outlives the transaction, but is wiped if it rolls back
        self.unsaved: dict[str, Record] = {}  # saved at the commit, once for all the writes that share it
        self.writes = 0

    def _execute(self, statement: sa.ClauseElement, parameters: dict[str, Any]) -> _Compiled:
        compiled = _compile(statement, self._dialect)
        self._cursor.execute(compiled.text, compiled.constants | parameters)
        return compiled

    def all(self, statement: sa.SelectBase, /, **parameters: Any) -> list[Row]:
        return list(map(self._execute(statement, parameters).row._make, self._cursor.fetchall()))

    def first(self, statement: sa.SelectBase, /, **parameters: Any) -> Row | None:
        return next(iter(self.all(statement, **parameters)), None)

    def tuples(self, statement: sa.SelectBase, /, **parameters: Any) -> list[tuple[Any, ...]]:
        self._execute(statement, parameters)
        return self._cursor.fetchall()  # type: ignore[no-any-return]

    def scalars(self, statement: sa.SelectBase, /, **parameters: Any) -> list[Any]:
        return [value for (value,) in self.tuples(statement, **parameters)]

    def scalar(self, statement: sa.SelectBase, /, **parameters: Any) -> Any:
        """There must be exactly one row."""
        [value] = self.scalars(statement, **parameters)
        return value

    def pages(self, statement: sa.SelectBase, ledger: Ledger) -> Iterator[list[Row]]:
        """All of a project's rows, from a query that is `in_order`."""
        after = 0
        while page := self.all(statement, **ledger.span(after)):
            yield page
            after = page[-1].number

    def records(self, kind: type[R], statement: sa.SelectBase, /, **parameters: Any) -> list[R]:
        return [kind.load(row) for row in self.tuples(statement, **parameters)]

    def run(self, statement: sa.UpdateBase, /, **parameters: Any) -> int:
        """Returns the number of rows changed."""
        self.writes += 1
        self._execute(statement, parameters)
        return int(self._cursor.rowcount)

    def run_many(self, statement: sa.UpdateBase, parameters: Sequence[dict[str, Any]]) -> None:
        self.writes += 1
        self._cursor.executemany(_compile(statement, self._dialect).text, parameters)

    def insert(self, table: sa.Table, /, **values: Any) -> Row:
        """Returns the values given, as a row."""
        columns = tuple(values)
        self.run(_insert(table, columns), **values)
        return _row_type(columns)._make(values.values())

    def insert_many(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Every row must have the same columns in the same order."""
        if len(rows) == 1:  # on Postgres, a bulk load takes more round trips
            self.insert(table, **rows[0])
        elif rows:
            self.load(table, list(rows[0]), [tuple(row.values()) for row in rows])

    def load(self, table: sa.Table, columns: Sequence[str], rows: Sequence[tuple[Any, ...]], /, **same: Any) -> None:
        """Insert rows that share some values. Those are written into the statement, so none may be a user's."""
        if rows:
            self.writes += 1
            given = {name: value for name, value in same.items() if value is not None and name not in columns}
            self._backend.load(self._cursor, table.name, columns, rows, given)

    def count_past(self, column: sa.Column[int]) -> None:
        """Call after inserting rows with their own values for a column that numbers itself."""
        self._backend.count_past(self._cursor, column.table.name, column.name)

    def update(self, table: sa.Table, /, **values: Any) -> None:
        """`values` holds the primary key and the columns to set."""
        self.run(_update(table, tuple(values)), **values)

    def update_many(self, table: sa.Table, rows: Iterable[dict[str, Any]]) -> None:
        alike = defaultdict(list)
        for row in rows:
            alike[tuple(row)].append(row)
        for columns, group in alike.items():
            if len(group) == 1:
                self.update(table, **group[0])
            else:
                self.run_many(_update(table, columns), group)

    def save(self, records: Sequence[Record]) -> None:
        """Write what has changed in records of one kind."""
        if records:
            table = records[0].table
            changed = ((record, changes) for record in records if (changes := record.take_changes()))
            self.update_many(table, (changes | record.key() for record, changes in changed))

    def rehearsal(self) -> "Transaction":
        """One that reads what this does, and writes nothing."""
        return _Rehearsal(self._backend, self._cursor, {})


class _Rehearsal(Transaction):
    def run(self, statement: sa.UpdateBase, /, **parameters: Any) -> int:
        return 0

    def run_many(self, statement: sa.UpdateBase, parameters: Sequence[dict[str, Any]]) -> None:
        pass

    def load(self, table: sa.Table, columns: Sequence[str], rows: Sequence[tuple[Any, ...]], /, **same: Any) -> None:
        pass
