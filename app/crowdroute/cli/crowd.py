"""`crowdroute workers` and `crowdroute tokens`."""

from collections.abc import Sequence
from pathlib import Path

from crowdroute.cli import showing
from crowdroute.cli.showing import money
from crowdroute.client import Project
from crowdroute.errors import Invalid
from crowdroute.files import disk
from crowdroute.files.writing import Export, format_of
from crowdroute.schemas.access import IssuedCredential
from crowdroute.schemas.workers import WorkerView

_FIGURES = ("Cost", "Answers", "Imported", "Gold", "Earned", "Owed")


def show(project: Project, as_json: bool) -> None:
    workers = list(project.workers())
    if as_json or not workers:
        advice = f"There are no workers yet: crowdroute import {project.id} workers FILE"
        return showing.report(workers, as_json, advice)
    workers.sort(key=lambda worker: -worker.answers - worker.imported)
    return showing.table(("Worker", "Accuracy", *_FIGURES, ""), map(_row, workers), _FIGURES)


def issue_tokens(project: Project, ids: Sequence[str], path: Path | None, as_json: bool) -> None:
    if path:
        format_of(path)
        disk.check_new(path)
    if ids:
        ids = [project.worker(id).id for id in dict.fromkeys(ids)]  # so that none is issued if one is unknown
    else:
        holders = {token.worker for token in project.tokens() if not token.revoked_at}
        ids = [each.id for each in project.workers() if each.id not in holders and each.suspension != "erased"]
    if not ids:
        return showing.report([], as_json, "No worker lacks a token. Name a worker to issue another.")
    issued: list[IssuedCredential] = []
    try:
        with showing.progress("Issuing") as update:
            for id in ids:
                issued.append(project.issue_token(id))
                update(completed=len(issued), total=len(ids))
    finally:  # those that were issued can never be shown again
        if issued:
            _hand_over(issued, path, as_json)
    return None


def revoke_tokens(project: Project, ids: Sequence[str], as_json: bool) -> None:
    if not ids:
        raise Invalid("Name the workers whose tokens to revoke.")
    named = {project.worker(id).id for id in ids}
    revoked = [
        project.revoke_token(each.id) for each in project.tokens() if each.worker in named and not each.revoked_at
    ]
    showing.report(revoked, as_json, f"Revoked {len(revoked):,} token(s).")


def _hand_over(issued: list[IssuedCredential], path: Path | None, as_json: bool) -> None:
    rows = [(each.worker or "", each.token) for each in issued]
    if path:
        showing.save(path, Export(("worker", "token"), [rows]), private=True)
        showing.report({"file": str(path)}, as_json, f"{len(rows):,} token(s) are in {path}. Send each worker theirs.")
    elif as_json:
        showing.report(issued, True, "")
    else:
        showing.table(("Worker", "Token"), rows)


def _row(worker: WorkerView) -> Sequence[str]:
    low, high = worker.accuracy_interval or (0, 1)
    return (
        worker.id,
        "unknown" if worker.accuracy is None else f"{worker.accuracy:.0%} ({low:.0%}–{high:.0%})",
        money(worker.cost),
        f"{worker.answers:,}",
        f"{worker.imported:,}",
        f"{worker.gold.right}/{worker.gold.answers}" * bool(worker.gold.answers),
        money(worker.earned),
        money(worker.owed),
        f"suspended: {worker.suspension.replace('_', ' ')}" if worker.suspension else "paused" * worker.paused,
    )
