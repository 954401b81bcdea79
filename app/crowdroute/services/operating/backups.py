"""Copying projects from one database to another, which is both backing up and restoring."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import sqlalchemy as sa

from crowdroute.db import holdings
from crowdroute.db.database import Database
from crowdroute.db.sql import constant
from crowdroute.db.tables import credentials, projects
from crowdroute.errors import Conflict, NotFound
from crowdroute.files.sheet import some
from crowdroute.services import experiments

_RESTORING = " restore"  # a key to write under that no project can have

_PROJECTS = sa.select(projects.c.id, projects.c.pk).where(projects.c.deleted_at.is_(None)).order_by(projects.c.pk)
_ADMIN_TOKEN = sa.select(credentials).where(credentials.c.role == constant("admin"))


def copy(source: Database, target: Database, ids: Sequence[str], copied: Callable[[int], None]) -> list[str]:
    """From one snapshot, in one transaction. Returns the ids of the projects.

    Without `ids` it takes them all, and also the experiments and the generated admin token that the target lacks.
    """
    with source.reading() as reading, target.writing(_RESTORING) as writing:
        keys = dict(reading.tuples(_PROJECTS))
        if unknown := [id for id in ids if id not in keys]:
            raise NotFound(f"There is no project {unknown[0]!r}. There are: {some(list(keys), 20) or 'none'}.")
        chosen = list(dict.fromkeys(ids or keys))
        if taken := [id for id, _ in writing.tuples(_PROJECTS) if id in chosen]:
            raise Conflict(f"The database already has {some(taken)}. Delete that first, or choose with --project.")
        if not ids and not writing.tuples(_ADMIN_TOKEN) and (token := reading.tuples(_ADMIN_TOKEN)):
            holdings.copy_serial(writing, credentials, token)
        if not ids:
            experiments.copy(reading, writing)
        for rows in accumulate(size for id in chosen for size in holdings.copy(reading, writing, keys[id])):
            copied(rows)
    return chosen
