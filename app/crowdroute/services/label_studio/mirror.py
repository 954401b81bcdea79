"""Bringing answers into line with Label Studio's annotations. Doing it twice changes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import among, packed
from crowdroute.db.tables import SPAN, answers
from crowdroute.db.transaction import Row
from crowdroute.schemas.label_studio import Annotation, RemoteTask
from crowdroute.schemas.quality import VoidRequest
from crowdroute.services.answering import sweeps
from crowdroute.services.exports import moment
from crowdroute.services.imports import history
from crowdroute.services.inbound import quarantine
from crowdroute.services.inbound.parcels import STUDIO, WITHDRAWN, Parcel
from crowdroute.services.label_studio import matching, twins, voices
from crowdroute.services.label_studio.links import Link
from crowdroute.services.label_studio.voices import Voice
from crowdroute.services.project import Caller, Project
from crowdroute.services.quality import voids

_STANDING = (
    sa.select(answers)
    .where(among(answers.c.task, "tasks"), ~answers.c.superseded)
    .order_by(answers.c.task, answers.c.number)
)


class _Change(NamedTuple):
    task: int
    worker: int
    voice: Voice | None
    annotation: Annotation | None


def take(project: Project, link: Link, found: Sequence[RemoteTask], emails: dict[int, str | None]) -> None:
    """`emails` has each author of their annotations."""
    workers, changes = matching.workers_for(project, link, emails), []
    pairs = matching.twins_for(project, link, found)
    for remote, twin in pairs:
        known, by_id = voices.loads(twin.voices), {each.id: each for each in remote.annotations}
        said = voices.revised(known, remote.annotations, link.question, workers)
        changes += [_Change(twin.task, worker, None, None) for worker in known.keys() - said.keys()]
        changes += [
            _Change(twin.task, worker, voice, by_id[voice.annotation])
            for worker, voice in said.items()
            if worker not in known or voice.label != known[worker].label
        ]
        count = sum(not each.was_cancelled for each in remote.annotations)
        twin.stale = bool(twin.stale) or count != twin.annotations or not twin.matches(remote)
        twin.voices, twin.annotations, twin.updated_at = voices.dumps(said), count, remote.updated_at.timestamp()
        twin.overlap, twin.labeled = remote.overlap, remote.is_labeled
    project.tx.save([twin for _, twin in pairs])
    if changes:
        with project.acting_as(Caller("label-studio")):
            _apply(project, link, changes)


def compare(project: Project, link: Link, listed: Sequence[RemoteTask], first: int, last: int) -> list[int]:
    """`listed` are all that it has from `first` to `last`. Notes the deleted, and returns those to read again."""
    known = {twin.remote: twin for twin in twins.between(project, first, last)}
    differing = [each.id for each in listed if not ((twin := known.pop(each.id, None)) and twin.matches(each))]
    for twin in known.values():
        twin.orphan()
    link.tasks -= len(known)
    project.tx.save(list(known.values()))
    return differing


def _apply(project: Project, link: Link, changes: list[_Change]) -> None:
    tasks = project.tasks_numbered({change.task for change in changes})
    stored = {(row.task, row.worker): row for row in project.tx.all(_STANDING, tasks=packed(tasks))}
    past, recent = [], []
    for change in changes:
        is_new = (change.task, change.worker) not in stored
        if is_new and (row := _as_history(project, link, tasks[change.task], change)):
            past.append(row)
        else:
            recent.append(change)
    if past:
        history.add(project, past)
        if not project.setup.learns:  # a refit would leave their beliefs alone
            sweeps.request(project, "all")
    for change in sorted(recent, key=lambda each: each.voice.annotation if each.voice else 0):
        _follow(project, tasks[change.task].id, change, stored.get((change.task, change.worker)))


def _as_history(project: Project, link: Link, task: Task, change: _Change) -> history.Past | None:
    """An annotation from before the connection, or one that was imported there. Nobody is paid for it."""
    if not (change.voice and change.annotation and change.voice.label and project.setup.has_label(change.voice.label)):
        return None
    time = change.annotation.created_at.timestamp()
    if (time >= link.connected_at and change.annotation.updated_by is not None) or change.worker in task.leased_to:
        return None
    said = (None, project.setup.position(change.voice.label), moment(time), None, None, None)
    return history.Past(task.id, project.setup.workers[change.worker].id, *said, first=True, copies=0)


def _follow(project: Project, task: str, change: _Change, stored: Row | None) -> None:
    voice, annotation, worker = change.voice, change.annotation, project.setup.workers[change.worker].id
    quarantine.withdraw(project, STUDIO, task, worker)
    if stored and stored.reply is not None and not (voice and project.setup.has_label(voice.label)):
        voids.void(project, VoidRequest(answer=stored.number % SPAN, reason=WITHDRAWN))
    if voice and annotation and not (voice.label is None and stored):
        data = {"task": task, "worker": worker} | voice.said()
        parcel = Parcel.of(STUDIO, str(annotation.id), data, annotation.updated_at.timestamp())
        quarantine.apply_or_keep(project, parcel)
