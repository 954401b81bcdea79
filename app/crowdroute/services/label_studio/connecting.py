"""Connecting and disconnecting."""

from typing import NamedTuple

import sqlalchemy as sa

from crowdroute.db.sql import matches
from crowdroute.db.tables import projects as project_rows
from crowdroute.db.tables import studio_links
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Conflict, Invalid, NotFound
from crowdroute.files.sheet import some
from crowdroute.schemas import faults
from crowdroute.schemas.fields import to_micros
from crowdroute.schemas.inboxes import IssuedInbox, NewInbox
from crowdroute.schemas.label_studio import Connection, ConnectionView, RemoteProject
from crowdroute.schemas.projects import NewProject
from crowdroute.services.campaigns import projects
from crowdroute.services.inbound import inboxes
from crowdroute.services.label_studio import links
from crowdroute.services.label_studio.links import Link
from crowdroute.services.project import Project
from crowdroute.services.service import Service, load_ledger

_RIVAL = (
    sa.select(project_rows.c.id)
    .join_from(studio_links, project_rows)
    .where(matches(studio_links, "remote", "remote_created_at"), studio_links.c.active)
    .where(studio_links.c.project != sa.bindparam("own"))
)


class Plan(NamedTuple):
    request: Connection
    remote: RemoteProject
    remote_now: float
    ordering: bool
    address: str  # this service's, as Label Studio reaches it


def prepare(service: Service, project_id: str, plan: Plan, tx: Transaction) -> tuple[IssuedInbox, str | None]:
    """Store the link, and the project if it is new. Also returns the id of the inbox that the new one replaces."""
    question, labels = _question(plan.remote, plan.request.question)
    try:
        load_ledger(tx, project_id)
    except NotFound:
        new = {"id": project_id, "labels": labels, "instructions": plan.remote.expert_instruction or ""}
        projects.create(service, tx, faults.checked(NewProject, new))
    return service.apply(tx, project_id, lambda project: _link(project, plan, question, labels))


def activate(project: Project, inbox: str) -> ConnectionView:
    """Once Label Studio's settings are in place, since changing them changes its tasks without a trace."""
    link = links.stored(project)
    if not link or link.inbox != inbox:
        raise Conflict("The project was connected again meanwhile.")
    link.active = True
    project.tx.save([link])
    project.revise()
    return link.view()


def disconnect(project: Project) -> Link:
    """Returns the link as it was. Which task is which stays known, for if it is connected again."""
    link = links.active(project)
    project.tx.update(studio_links, project=project.pk, active=False, token="")
    _drop_inbox(project, link)
    project.revise()
    return link


def _question(remote: RemoteProject, asked: str | None) -> tuple[str, list[str]]:
    controls = remote.parsed_label_config or {}
    choices = {name: control.labels for name, control in controls.items() if control.type == "Choices"}
    if not choices:
        raise Invalid("Its labelling interface has no Choices tag, and a task here has one label of a list.", "project")
    if asked not in choices and (asked or len(choices) > 1):
        raise Invalid(f"Name one of its Choices tags: {some(list(choices))}.", "question")
    name = asked or next(iter(choices))
    return name, choices[name]


def _link(project: Project, plan: Plan, question: str, labels: list[str]) -> tuple[IssuedInbox, str | None]:
    request, before = plan.request, links.stored(project)
    identity = {"remote": plan.remote.id, "remote_created_at": plan.remote.created_at.timestamp()}
    if strange := [label for label in labels if not project.setup.has_label(label)]:
        raise Conflict(f"Label Studio offers {some(strange)}, which this project lacks. Connect a new project.")
    if before and (before.remote, before.remote_created_at, before.question) != (*identity.values(), question):
        raise Conflict(f"This project belongs with {before.question!r} in project {before.remote} at {before.url}.")
    if rival := project.tx.first(_RIVAL, own=project.pk, **identity):
        raise Conflict(f"Project {rival.id!r} is steering it. Disconnect that first.")
    if before:
        _drop_inbox(project, before)
    inbox = inboxes.create(project, NewInbox(format="label-studio"), plan.address)
    link = Link(
        project=project.pk,
        url=request.url.rstrip("/"),
        token=request.token.get_secret_value(),
        remote=plan.remote.id,
        remote_created_at=plan.remote.created_at.timestamp(),
        question=question,
        id_key=request.id_key,
        config=plan.remote.label_config or "",
        worker_cost=to_micros(request.worker_cost),
        ordering=plan.ordering,
        inbox=inbox.id,
        connected_at=plan.remote_now,
    )
    if before:
        kept = {"connected_at", "tasks", "buying"} | {"id_key", "worker_cost"} - request.model_fields_set
        project.tx.update(studio_links, **link.values() | {name: getattr(before, name) for name in kept})
    else:
        project.tx.insert(studio_links, **link.values())
    return inbox, before.inbox if before else None


def _drop_inbox(project: Project, link: Link) -> None:
    if link.inbox in project.setup.wiring.inboxes:
        inboxes.delete(project, link.inbox)
