"""`crowdroute check`."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice

from crowdroute.cli import showing
from crowdroute.config import from_environment
from crowdroute.db.database import Database
from crowdroute.db.migrate import require_current
from crowdroute.services.campaigns import projects
from crowdroute.services.operating import reconciling
from crowdroute.services.service import Reader

MOST_SHOWN = 100  # for each project


def run(ids: Sequence[str], as_json: bool) -> bool:
    """Returns whether everything agrees."""
    with closing(Database(from_environment().database_url, create=False)) as database:
        require_current(database)
        with database.reading() as tx:
            ids = ids or [ledger.id for ledger in projects.ledgers(tx)]
        found = {
            id: Reader(database).look(id, lambda project: list(islice(reconciling.differences(project), MOST_SHOWN)))
            for id in ids
        }
    lines = [f"{id}: {line}" for id, differences in found.items() for line in differences or ["everything agrees."]]
    showing.report({"differences": found}, as_json, "\n".join(lines) or "There is no project.")
    return not any(found.values())
