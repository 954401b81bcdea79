"""Pieces of SQL that must read the same on both databases."""

import json
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


def matches(table: sa.Table, *columns: str) -> sa.ColumnElement[bool]:
    """Each column equals the parameter of its name."""
    return sa.and_(*(table.c[name] == sa.bindparam(name) for name in columns))


def spanned(table: sa.Table) -> sa.ColumnElement[bool]:
    """The rows numbered above the parameter `after` and below `end`: a project's, or the rest of them."""
    return sa.and_(table.c.number > sa.bindparam("after"), table.c.number < sa.bindparam("end"))


def in_order(query: sa.Select[Any], table: sa.Table, limit: int) -> sa.Select[Any]:
    """The first so many of those rows."""
    return query.where(spanned(table)).order_by(table.c.number).limit(constant(limit))


def unindexed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """The column's value in a form that no index serves, which keeps the planner to another."""
    return column.concat(constant("")) if isinstance(column.type, sa.Text) else column + constant(0)


def constant(value: str | float) -> sa.ColumnElement[Any]:
    """A value of ours written into the statement: a planner uses a partial index only for what it can see."""
    return sa.literal_column(literal(value))


def literal(value: str | float) -> str:
    return repr(value) if isinstance(value, str) else json.dumps(value)


def among(column: sa.ColumnElement[Any], parameter: str) -> sa.ColumnElement[bool]:
    """The column is in a list passed as one `packed` parameter, so that the statement's text never varies."""
    return _Among(column, sa.bindparam(parameter, type_=sa.Text)).as_comparison(1, 2)


def packed(values: Iterable[str | int]) -> str:
    return json.dumps(list(values))


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among, "postgresql")
def _among_on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    kind = next(iter(element.clauses)).type.compile(compiler.dialect)
    return f"{column} = ANY(ARRAY(SELECT value::{kind} FROM json_array_elements_text({values}::json)))"
