"""Starting a project from another's workers, and from what was learned of them."""

from collections import Counter
from typing import Any

from crowdroute.db.transaction import Transaction
from crowdroute.errors import NotFound
from crowdroute.schemas.fields import from_micros
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.people import crowd, workers
from crowdroute.services.project import Project
from crowdroute.services.service import Reader

LEAST_CHECKED = 20  # answers. An accuracy that rests on fewer would be believed more than it deserves
LEAST_QUALITY, BEST_QUALITY = 0.005, 0.999999999


def source(service: Reader, tx: Transaction, id: str) -> Project:
    try:
        return service.open(tx, id)
    except NotFound as error:
        raise NotFound(error.detail, "workers_from") from None


def copy_workers(source: Project, project: Project) -> None:
    """Not the erased, participants, language models, or a yes/no worker whose question no longer fits."""
    old, labels, learned = source.setup, set(project.setup.labels), source.setup.learned
    uploads, records, alike = [], [], Counter(learned.group.tolist())
    group_names = {learned.group[worker.number]: worker.group for worker in old.workers if worker.group}
    for row in sorted(crowd.rows(source, range(len(old.workers))), key=lambda row: row.number):
        worker, asked = old.workers[row.number], old.names(row.principal_set)
        if row.suspension == "erased" or row.link or row.number in old.wiring.models or not labels > set(asked or ()):
            continue
        chances = (0.5, 0.5) if asked else (1 / len(old.labels), 1 / len(labels))
        group = learned.group[row.number]
        found = f"found-{group}" if learned.is_grouped(row.number) and alike[group] > 1 else None
        fields: dict[str, Any] = {
            "cost": from_micros(worker.cost),
            "quality": worker.quality and _carried(worker.quality, *chances),
            "principal_set": asked,
            "group": group_names.get(group, found),
            "queues": list(worker.queues[1:]),
        }
        same = ("id", "repeatable", "last_resort", "max_leases", "max_daily_answers", "paused", "suspended")
        uploads.append(WorkerUpload(**fields, **{name: getattr(worker, name) for name in same}))
        known = worker.inherited is not None or learned.checked[row.number] >= LEAST_CHECKED
        records.append(_carried(float(learned.accuracy[row.number]), *chances) if known else None)
    workers.upload(project, uploads)
    crowd.edit(project, {at: {"inherited": each} for at, each in enumerate(records) if each})


def _carried(accuracy: float, old_chance: float, new_chance: float) -> float:
    """As far from guessing towards perfect, though guessing may now be easier or harder."""
    if old_chance == new_chance:
        return accuracy
    skill = (accuracy - old_chance) / (1 - old_chance)
    return min(max(new_chance + skill * (1 - new_chance), LEAST_QUALITY), BEST_QUALITY)
