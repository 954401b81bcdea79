"""Finding, or making, the task and the worker that stand for each of Label Studio's."""

import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import matches
from crowdroute.db.tables import studio_tasks, studio_users
from crowdroute.errors import Invalid
from crowdroute.files.documents import difference
from crowdroute.files.label_studio import own_id
from crowdroute.schemas import faults
from crowdroute.schemas.fields import from_micros
from crowdroute.schemas.label_studio import RemoteTask
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.campaigns import catalogue, tasks
from crowdroute.services.label_studio import twins
from crowdroute.services.label_studio.links import Link
from crowdroute.services.label_studio.twins import Twin
from crowdroute.services.people import workers
from crowdroute.services.project import Project

_USERS = sa.select(studio_users.c.remote, studio_users.c.worker).where(matches(studio_users, "project"))


def workers_for(project: Project, link: Link, users: dict[int, str | None]) -> dict[int, int]:
    """By user. A worker is named by their e-mail address, unless a file has brought them in under their number."""
    known = dict(project.tx.tuples(_USERS, project=project.pk))
    setup = project.setup
    new = {
        user: email if email and (setup.has_worker(email) or not setup.has_worker(str(user))) else str(user)
        for user, email in users.items()
        if user not in known
    }
    cost = from_micros(link.worker_cost)
    if uploads := [WorkerUpload(id=id, cost=cost) for id in new.values() if not setup.has_worker(id)]:
        workers.upload(project, uploads)
    for user, id in new.items():
        known[user] = project.setup.worker(id).number
        project.tx.insert(studio_users, project=project.pk, remote=user, worker=known[user])
    return known


def twins_for(project: Project, link: Link, found: Sequence[RemoteTask]) -> list[tuple[RemoteTask, Twin]]:
    """It also brings each task's content up to date."""
    known = twins.by_remote(project, (remote.id for remote in found))
    for remote in found:
        if remote.id in known and known[remote.id].created_at != remote.created_at.timestamp():
            (replaced := known.pop(remote.id)).orphan()
            project.tx.save([replaced])
            link.tasks -= 1
    linked = project.tasks_numbered(twin.task for twin in known.values())
    ids = {remote: linked[twin.task].id for remote, twin in known.items()}
    unknown = [remote for remote in found if remote.id not in known]
    ids |= _new_ids(project, link, unknown)
    erased = {task.id for task in project.tasks(ids.values()).values() if task.erased}
    changed = [each for each in found if not (each.id in known and known[each.id].matches(each))]
    drafts = [_draft(link, ids[each.id], each.data) for each in changed if ids[each.id] not in erased]
    tasks.store(project, drafts, range(len(drafts)), merge=True)

    made = project.tasks(ids[each.id] for each in unknown)
    new = [Twin(made[ids[each.id]].number, project.pk, each.id, each.created_at.timestamp()) for each in unknown]
    project.tx.insert_many(studio_tasks, [twin.values() for twin in new])
    link.tasks += len(new)
    known |= {twin.remote: Twin.load(Twin.read(twin)) for twin in new}
    return [(remote, known[remote.id]) for remote in found]


def _new_ids(project: Project, link: Link, found: Sequence[RemoteTask]) -> dict[int | None, str]:
    """A task that is here already under its id is the same one, unless it is taken, or shows something else."""
    wanted = {remote.id: _valid(own_id(remote.data, link.id_key)) or str(remote.id) for remote in found}
    here = project.tasks(wanted.values())
    shown = catalogue.shown(project, list(here.values()))
    twinned = twins.by_task(project, (task.number for task in here.values()))
    taken = {id for id, task in here.items() if task.number in twinned}
    ids: dict[int | None, str] = {}
    for remote in found:
        id = wanted[remote.id]
        clashes = id in taken or difference(shown.get(id), remote.data)
        ids[remote.id] = f"{id[:400]} (Label Studio {remote.id})" if clashes else id
        taken.add(ids[remote.id])
    return ids


def _valid(id: str | None) -> str | None:
    try:
        return faults.checked(TaskUpload, {"id": id}).id
    except Invalid:
        return None


def _draft(link: Link, id: str, data: Any) -> tasks.Draft:
    """What annotators are not shown there becomes `meta`. Content past our limits stays there."""
    parts: dict[str, Any] = {"data": {}, "meta": {}}
    for key, value in data.items() if isinstance(data, dict) else ():
        parts["data" if re.search(rf"\${re.escape(key)}\b", link.config) else "meta"][key] = value
    try:
        fields = faults.checked(TaskUpload, {"id": id} | {name: part for name, part in parts.items() if part})
    except Invalid:
        fields = TaskUpload(id=id)
    return tasks.draft_of(id, fields)
