"""All the rows of a project, in whatever table: copying them to another database, and clearing them away."""

import math
import secrets
from collections.abc import Iterator
from functools import cache
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import (
    SPAN,
    credentials,
    experiments,
    inboxes,
    is_spanned,
    metadata,
    projects,
    studio_links,
    trials,
)
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Conflict

PAGE = 1_000
WAYS_IN = (credentials, inboxes, studio_links)  # a hidden project has none

_TABLES = [table for table in metadata.sorted_tables if table not in (projects, experiments, trials)]
_PROJECT = sa.select(projects).where(matches(projects, "pk"))
_PK = sa.select(projects.c.pk).where(matches(projects, "id"))
_DELETE = projects.delete().where(matches(projects, "pk"))
_RENAME = projects.update().values(id=sa.bindparam("name"))
_KEEP = _RENAME.where(projects.c.id == sa.bindparam("own")).values(deleted_at=sa.bindparam("until"))
_CONDEMN = _RENAME.where(projects.c.pk == sa.bindparam("key"), projects.c.deleted_at <= sa.bindparam("now"))


class Copy:
    """It is hidden until it is whole: it passes for a project that is deleted at `until`, and is purged if left."""

    def __init__(self, source: Transaction, pk: int, target: Transaction, until: float) -> None:
        """It gets a new key, and its numbers a new range."""
        [project] = source.all(_PROJECT, pk=pk)
        self._source, self._id, self._alias = source, project.id, f" copy {secrets.token_hex(8)}"
        fields = project._asdict() | {"id": self._alias, "deleted_at": until, "revision": secrets.randbits(62)}
        del fields["pk"]
        target.load(projects, list(fields), [tuple(fields.values())])
        self._keys = pk, (new_pk := target.scalar(_PK, id=self._alias))
        target.update(projects, pk=new_pk, swept_to=project.swept_to and project.swept_to + (new_pk - pk) * SPAN)

    def pages(self) -> Iterator[tuple[sa.Table, list[tuple[Any, ...]]]]:
        """What the caller must load before it is revealed."""
        for table in (each for each in _TABLES if each not in WAYS_IN):
            yield from ((table, rows) for rows in _pages(self._source, table, *self._keys))

    def keep(self, target: Transaction, until: float) -> None:
        self._rename(target, self._alias, until)

    def reveal(self, target: Transaction) -> None:
        self._rename(target, self._id, None)
        for table in WAYS_IN:
            for rows in _pages(self._source, table, *self._keys):
                if table is studio_links:
                    target.load(table, table.c.keys(), rows)
                else:
                    copy_serial(target, table, rows)

    def discard(self, target: Transaction) -> bool:
        """Delete a page of it, unless it has been revealed. Returns whether there is more."""
        return purge(target, self._keys[1], math.inf)

    def _rename(self, target: Transaction, name: str, until: float | None) -> None:
        if not target.run(_KEEP, own=self._alias, name=name, until=until):
            raise Conflict(f"The copy of {self._id!r} stood still for so long that it was cleared away. Try again.")


def copy_serial(target: Transaction, table: sa.Table, rows: list[tuple[Any, ...]]) -> None:
    """Rows that are numbered across projects keep their numbers, by which users revoke them, unless those are taken."""
    names = table.c.keys()
    span = table.c.number.between(rows[0][0], rows[-1][0])
    taken = set(target.scalars(sa.select(table.c.number).where(span)))
    target.load(table, names, [row for row in rows if row[0] not in taken])
    target.count_past(table.c.number)
    target.load(table, names[1:], [row[1:] for row in rows if row[0] in taken])


def purge(tx: Transaction, pk: int, now: float) -> bool:
    """Delete a page of them. Returns whether there is more."""
    if not tx.run(_CONDEMN, key=pk, name=f" deleted {pk}", now=now):  # a copy can no longer be kept after this
        return False
    if any(tx.run(_purge(table), **_range(pk)) for table in reversed(_TABLES)):
        return True
    tx.run(_DELETE, pk=pk)
    return False


def _pages(tx: Transaction, table: sa.Table, pk: int, new_pk: int) -> Iterator[list[tuple[Any, ...]]]:
    shift = (new_pk - pk) * SPAN
    after: dict[str, Any] = {}
    while rows := tx.tuples(_page(table, bool(after)), **_range(pk), **after, new_pk=new_pk, shift=shift):
        yield rows
        last = dict(zip(table.c.keys(), rows[-1], strict=True)) | {"project": pk}
        after = {
            f"last_{key.name}": last[key.name] - shift if is_spanned(key) else last[key.name]
            for key in table.primary_key
        }


@cache
def _page(table: sa.Table, resumed: bool) -> sa.Select[Any]:
    def moved(column: sa.Column[Any]) -> Any:
        if is_spanned(column):
            shifted = column + sa.bindparam("shift", type_=sa.BigInteger)
            return sa.case((column > constant(0), shifted), else_=column).label(f"new_{column.name}")
        return sa.bindparam("new_pk", type_=sa.BigInteger).label("new_project") if column.name == "project" else column

    key = list(table.primary_key)
    query = sa.select(*map(moved, table.c)).where(_owned(table, resumed))
    if resumed:
        last = (sa.bindparam(f"last_{column.name}", type_=column.type) for column in key)
        query = query.where(sa.tuple_(*key) > sa.tuple_(*last))
    return query.order_by(*key).limit(constant(PAGE))


@cache
def _purge(table: sa.Table) -> sa.Delete:
    key = list(table.primary_key)
    return table.delete().where(sa.tuple_(*key).in_(sa.select(*key).where(_owned(table)).limit(constant(PAGE))))


def _owned(table: sa.Table, resumed: bool = False) -> sa.ColumnElement[bool]:
    """When `resumed`, the lower bound is left to the caller, so that the planner starts from that one."""
    first = next(iter(table.primary_key))
    if not is_spanned(first):
        return table.c.project == sa.bindparam("pk")
    below = first < sa.bindparam("end")
    return below if resumed else sa.and_(first > sa.bindparam("after"), below)


def _range(pk: int) -> dict[str, int]:
    return {"pk": pk, "after": pk * SPAN, "end": (pk + 1) * SPAN}
