"""The kinds of column that the tables share."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Integer

SPAN = 2**40

_ROW_KEY = BigInteger().with_variant(Integer, "sqlite")  # SQLite keys its rows by a column of this type alone
_SPANNED = {"spanned": True}

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(referred_table_name)s_fk",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def project_key() -> sa.Column[int]:
    return sa.Column("project", BigInteger, sa.ForeignKey("projects.pk"), primary_key=True)


def key(name: str, kind: Any = _ROW_KEY) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def serial(name: str) -> sa.Column[int]:
    return sa.Column(name, _ROW_KEY, primary_key=True)


def number(name: str, **options: Any) -> sa.Column[int]:
    """That of a task, an assignment or an answer, or zero. It moves with its project's range."""
    return sa.Column(name, BigInteger, info=_SPANNED, **options)


def own_number() -> sa.Column[int]:
    return sa.Column("number", _ROW_KEY, primary_key=True, autoincrement=False, info=_SPANNED)


def task_number(**options: Any) -> sa.Column[int]:
    return sa.Column("task", _ROW_KEY, sa.ForeignKey("tasks.number"), nullable=False, info=_SPANNED, **options)


def is_spanned(column: sa.ColumnElement[Any]) -> bool:
    return getattr(column, "info", None) == _SPANNED


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
