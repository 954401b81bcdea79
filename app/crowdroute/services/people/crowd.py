"""Writing workers' rows, and following through on what a change to them means for the tasks."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import among, matches, packed
from crowdroute.db.tables import workers
from crowdroute.db.transaction import Row
from crowdroute.services.answering import sweeps
from crowdroute.services.outbound import events
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker

_BY_NUMBER = sa.select(workers).where(matches(workers, "project"), among(workers.c.number, "numbers"))

Edits = Mapping[int, dict[str, Any]]  # the columns to set, by worker

_WEIGH_ANSWERS = {"quality", "inherited", "error_group", "last_resort"}
_DECIDE_WHO_IS_LEFT = {"principal_set", "repeatable", "queues", "suspension"}


def rows(project: Project, numbers: Iterable[int]) -> list[Row]:
    return project.tx.all(_BY_NUMBER, project=project.pk, numbers=packed(numbers))


def edit(project: Project, edits: Edits) -> None:
    save(project, [], edits)


def save(project: Project, new: list[dict[str, Any]], edits: Edits) -> None:
    if not (new or edits):
        return
    project.tx.insert_many(workers, new)
    project.tx.update_many(workers, ({"project": project.pk, "number": at} | each for at, each in edits.items()))
    everyone = dict(enumerate(project.setup.workers))
    for row in rows(project, [*(each["number"] for each in new), *edits]):
        everyone[row.number] = Worker.from_row(row)
    project.revise([everyone[number] for number in range(len(everyone))])

    for number, columns in edits.items():
        if columns.get("suspension") not in (None, "erased"):
            events.of_suspension(project, number, columns["suspension"])
    _follow(project, bool(new), {name for columns in edits.values() for name in columns})


def _follow(project: Project, has_grown: bool, edited: set[str]) -> None:
    changes_worth = has_grown or edited & {"cost", *_DECIDE_WHO_IS_LEFT}
    if edited & _WEIGH_ANSWERS:
        project.note_change()
    if edited & _WEIGH_ANSWERS and not project.setup.learns:
        project.ledger.model_version += 1
        sweeps.request(project, "all")
    elif project.setup.settings.error_cost and changes_worth:  # a done task may be worth another answer
        sweeps.request(project, "all")
    elif edited & _DECIDE_WHO_IS_LEFT:
        sweeps.request(project, "unfinished")
    elif has_grown and project.ledger.review:  # a task that had nobody left to ask may have someone now
        sweeps.request(project, "review")
