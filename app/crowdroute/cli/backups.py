"""`crowdroute backup` and `crowdroute restore`."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from crowdroute.cli import showing
from crowdroute.config import from_environment
from crowdroute.db import archive
from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate, require_current
from crowdroute.files import disk
from crowdroute.files.sheet import some
from crowdroute.services.operating import backups


def back_up(path: Path, ids: Sequence[str], as_json: bool) -> None:
    disk.check_new(path)
    with closing(Database(from_environment().database_url, create=False)) as source:
        require_current(source)
        with disk.draft_of(path) as draft, archive.new(draft) as target:
            copied = _copy(source, target, ids, "Backing up")
    showing.report({"file": str(path), "projects": copied}, as_json, f"{path} holds {_projects(copied)}.")


def restore(path: Path, ids: Sequence[str], as_json: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        archive.opened(path, Path(folder)) as source,
        closing(Database(from_environment().database_url)) as target,
    ):
        migrate(target)
        copied = _copy(source, target, ids, "Restoring", is_live=True)
    showing.report({"projects": copied}, as_json, f"Restored {_projects(copied)}.")


def _copy(source: Database, target: Database, ids: Sequence[str], doing: str, is_live: bool = False) -> list[str]:
    with showing.progress(doing) as update:
        return backups.copy(source, target, ids, lambda rows: update(description=f"{doing}: {rows:,} rows"), is_live)


def _projects(ids: list[str]) -> str:
    return f"{len(ids):,} project(s)" + f": {some(ids)}" * bool(ids)
