"""Copying projects from one database to another, which is both backing up and restoring."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain

import sqlalchemy as sa

from crowdroute.db import holdings
from crowdroute.db.database import Database
from crowdroute.db.sql import constant
from crowdroute.db.tables import credentials, projects
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Conflict, NotFound, Unavailable
from crowdroute.files.sheet import some
from crowdroute.services import experiments

STRETCH_SECONDS = 0.3  # that other writers may wait
KEPT_SECONDS = 600  # after which a copy that has stopped is cleared away

_RESTORING = " restore"  # a key to write under that no project can have

_PROJECTS = sa.select(projects.c.id, projects.c.pk).where(projects.c.deleted_at.is_(None)).order_by(projects.c.pk)
_ADMIN_TOKEN = sa.select(credentials).where(credentials.c.role == constant("admin"))


def copy(
    source: Database, target: Database, ids: Sequence[str], copied: Callable[[int], None], is_live: bool = False
) -> list[str]:
    """From one snapshot, all or none. Returns the ids of the projects. If the target `is_live`, its work goes on.

    Without `ids` it takes them all, and also the experiments and the generated admin token that the target lacks.
    """
    with source.reading() as reading:
        keys = dict(reading.tuples(_PROJECTS))
        if unknown := [id for id in ids if id not in keys]:
            raise NotFound(f"There is no project {unknown[0]!r}. There are: {some(list(keys), 20) or 'none'}.")
        chosen = list(dict.fromkeys(ids or keys))
        with target.writing(_RESTORING) as writing:
            _require_free(writing, chosen)
            copies = [holdings.Copy(reading, keys[id], writing, time.time() + KEPT_SECONDS) for id in chosen]
        try:
            for total in accumulate(_fill(target, copies)):
                copied(total)
                time.sleep(target.backend.handover_seconds * is_live)
            with target.writing(_RESTORING) as writing:
                _require_free(writing, chosen)
                if not ids:
                    _copy_shared(reading, writing)
                for each in copies:
                    each.reveal(writing)
        except BaseException:
            with suppress(Unavailable):
                _discard(target, copies if is_live else [])
            raise
    return chosen


def _copy_shared(source: Transaction, target: Transaction) -> None:
    if not target.tuples(_ADMIN_TOKEN) and (token := source.tuples(_ADMIN_TOKEN)):
        holdings.copy_serial(target, credentials, token)
    experiments.copy(source, target)


def _require_free(tx: Transaction, ids: list[str]) -> None:
    if taken := [id for id, _ in tx.tuples(_PROJECTS) if id in ids]:
        raise Conflict(f"The database already has {some(taken)}. Delete that first, or choose with --project.")


def _fill(target: Database, copies: list[holdings.Copy]) -> Iterator[int]:
    """Yields, between transactions, how many rows the last one loaded."""
    pages = chain.from_iterable(each.pages() for each in copies)
    for first in pages:
        loaded = 0
        with target.writing(_RESTORING) as writing:
            for each in copies:
                each.keep(writing, time.time() + KEPT_SECONDS)
            end = time.monotonic() + STRETCH_SECONDS
            for table, rows in chain([first], pages):
                writing.load(table, table.c.keys(), rows)
                loaded += len(rows)
                if time.monotonic() > end:
                    break
        yield loaded


def _discard(target: Database, copies: list[holdings.Copy]) -> None:
    left = list(copies)
    while left:
        with target.writing(_RESTORING) as writing:
            end = time.monotonic() + STRETCH_SECONDS
            while left and time.monotonic() < end:
                if not left[-1].discard(writing):
                    left.pop()
        time.sleep(target.backend.handover_seconds)
