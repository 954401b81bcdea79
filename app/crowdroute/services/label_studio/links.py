"""The connection between a project and one in Label Studio, and who is syncing it."""

import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from crowdroute.db.records import Record
from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import SPAN, projects, studio_links, studio_tasks
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Conflict, NotFound
from crowdroute.schemas.label_studio import ConnectionView
from crowdroute.services.project import Project

POLL_SECONDS = 10
REST_SECONDS = 1  # between syncs, which Label Studio would otherwise spend its time on
CLAIM_SECONDS = 30  # how long other replicas leave a sync to one that has gone quiet


@dataclass(slots=True)
class Link(Record):
    project: int
    url: str
    token: str
    remote: int  # Label Studio's number for the project
    remote_created_at: float  # which tells it from that number in another Label Studio
    question: str
    id_key: str | None
    config: str  # the labelling interface, which shows the keys of a task's data that it names
    worker_cost: int
    ordering: bool
    inbox: str
    connected_at: float  # by Label Studio's clock. Earlier annotations are not paid for
    active: bool = False

    tasks: int = 0  # that are in both
    buying: bool = True  # as the tasks were last steered
    read_to: float | None = None  # by Label Studio's clock
    compared_at: float = 0
    due_at: float = 0
    claim: int = 0  # random, while a sync is under way
    claimed_until: float = 0  # or else, until when it rests
    synced_at: float | None = None
    error: str | None = None

    def view(self) -> ConnectionView:
        return ConnectionView(**self.values() | {"project": self.remote, "order": self.ordering})


Link.map_to(studio_links)

_OF_PROJECT = Link.select().where(matches(studio_links, "project"))
_STALE = sa.select(studio_tasks.c.task).where(
    studio_tasks.c.stale == constant(True),
    studio_tasks.c.task > studio_links.c.project * constant(SPAN),
    studio_tasks.c.task < (studio_links.c.project + constant(1)) * constant(SPAN),
)
_CAN_STEER = sa.and_(
    studio_links.c.error.is_(None),
    projects.c.importing == constant(0),
    _STALE.limit(constant(1)).scalar_subquery().is_not(None),
)
_DUE = (
    sa.select(projects.c.id)
    .join_from(studio_links, projects)
    .where(studio_links.c.active, studio_links.c.claimed_until <= sa.bindparam("now"))
    .where(sa.or_(studio_links.c.due_at <= sa.bindparam("now"), studio_links.c.claim != constant(0), _CAN_STEER))
)


def stored(project: Project) -> Link | None:
    """Even if it has been disconnected."""
    return next(iter(project.tx.records(Link, _OF_PROJECT, project=project.pk)), None)


def active(project: Project) -> Link:
    if not ((link := stored(project)) and link.active):
        raise NotFound("This project is not connected to Label Studio.")
    return link


def due(tx: Transaction, now: float) -> list[str]:
    return tx.scalars(_DUE, now=now)


def claim(project: Project, eager: bool) -> Link | None:
    """Unless another sync is under way. An `eager` one does not wait for the rest between them."""
    link = active(project)
    if project.now < link.claimed_until and (link.claim or not eager):
        return None
    link.claim, link.due_at = secrets.randbits(62) or 1, project.now + POLL_SECONDS
    return _renewed(project, link)


def held(project: Project, claim: int) -> Link:
    """Each write of a sync starts here, so that what a stalled one had read never replaces something newer."""
    link = active(project)
    if link.claim != claim:
        raise Conflict("Another sync has taken over.")
    return _renewed(project, link)


def release(project: Project, link: Link, error: str | None) -> ConnectionView:
    link.claim, link.claimed_until, link.error = 0, project.now + REST_SECONDS, error
    link.synced_at = link.synced_at if error else project.now
    return link.view()


def _renewed(project: Project, link: Link) -> Link:
    link.claimed_until = project.now + CLAIM_SECONDS
    project.tx.save([link])
    return link
