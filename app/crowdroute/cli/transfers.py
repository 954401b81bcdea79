"""`crowdroute import` and `crowdroute export`."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from crowdroute.cli import showing
from crowdroute.client.projects import Exportable, Project
from crowdroute.errors import Conflict
from crowdroute.files import disk
from crowdroute.files.sheet import Hints
from crowdroute.files.writing import Format, format_of
from crowdroute.schemas.files import ImportKind

POLL_SECONDS = 0.05

_NOUNS = {"gold": "golden task", "tasks": "task", "workers": "worker", "answers": "answer", "rulings": "ruling"}


def import_file(project: Project, kind: ImportKind, path: Path, hints: Hints, dry_run: bool, as_json: bool) -> None:
    with showing.progress("Sending") as update:

        def sent(count: int, size: int) -> None:
            update(**{"completed": count, "total": size} if count < size else {"description": "Checking"})

        result = project.import_file(kind, path, on_sent=sent, dry_run=dry_run, wait=False, **hints._asdict())
        began = time.monotonic()
        try:
            while result.id and result.status != "done":
                storing = {"description": "Storing", "completed": result.progress, "total": 1}
                update(**storing if result.status == "storing" else {"description": "Learning"})
                time.sleep(min(POLL_SECONDS + (time.monotonic() - began) / 50, 1))
                result = project.read_import(result.id)
        except BaseException:
            showing.note(f"{path} was accepted, and the service will finish storing it.")
            raise
    for text in () if as_json else result.notes:
        showing.note(text)
    counts = f"{result.created:,} new, {result.updated:,} changed, {result.unchanged:,} unchanged."
    ending = " This was a dry run, and nothing was stored." * dry_run
    showing.report(result, as_json, f"{path} has {result.rows:,} {_NOUNS[kind]}(s): {counts}{ending}")
    if result.overtaken:
        raise Conflict(f"{result.overtaken:,} row(s) were overtaken by live work, and left out. Import the file again.")


def export(project: Project, what: Exportable, path: Path | None, escape: bool, as_json: bool) -> None:
    if path is None:
        sys.stdout.buffer.writelines(project.download(what, "jsonl" if as_json else "csv", escape=escape))
        sys.stdout.buffer.flush()
    else:
        download(project, what, path, escape)
        showing.report({"file": str(path)}, as_json, f"The {what} are in {path}.")


def download(project: Project, what: Exportable, path: Path, escape: bool = True) -> None:
    format = format_of(path)
    disk.check_outputs([path], [])
    disk.write({path: _tracked(project, what, format, escape)})


def _tracked(project: Project, what: Exportable, format: Format, escape: bool) -> Iterator[bytes]:
    """Lines stand in for rows, which is near enough for a bar."""
    counted = {"results": "tasks", "answers": "answers", "workers": "workers"}.get(str(what))
    total = getattr(project.read().counts, counted) if counted and format != "xlsx" and sys.stderr.isatty() else None
    with showing.progress("Exporting") as update:
        lines = 0
        for chunk in project.download(what, format, escape=escape):
            lines += chunk.count(b"\n")
            update(completed=lines, total=total)
            yield chunk
