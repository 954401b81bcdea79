"""A public link: making it, and joining by it."""

import hashlib
import hmac
import secrets
from collections import Counter
from typing import Any

import sqlalchemy as sa

from crowdroute.db.conditions import SOUND_GOLD
from crowdroute.db.sql import among, constant, matches, packed, spanned, unindexed
from crowdroute.db.tables import participants as table
from crowdroute.db.tables import public_links, tasks
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, Invalid, NotFound, TooMany
from crowdroute.schemas import faults
from crowdroute.schemas.fields import Page
from crowdroute.schemas.public_links import PARAMETERS, Joined, Joining, PublicLinkChange, PublicLinkView, Terms
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.people import credentials, participants, workers
from crowdroute.services.project import Project
from crowdroute.services.state.setup import NO_QUEUE

MOST_LINKS = 100

_OF_LINK = matches(table, "link", "project")
_IN_QUEUES = sa.select(tasks.c.number).where(spanned(tasks), among(unindexed(tasks.c.queue), "queues"))
_GOLD = _IN_QUEUES.with_only_columns(sa.func.count()).where(SOUND_GOLD)
_UNFINISHED = [_IN_QUEUES.where(tasks.c.status == constant(each)).limit(constant(1)) for each in ("open", "review")]
_BY_STATUS = sa.select(table.c.status, sa.func.count()).where(_OF_LINK).group_by(table.c.status)
_JOINED_SINCE = sa.select(sa.func.count()).where(_OF_LINK, table.c.created_at > sa.bindparam("since"))


def create(project: Project, terms: Terms, address: str) -> PublicLinkView:
    if (number := len(project.setup.wiring.links) + 1) > MOST_LINKS:
        raise Conflict(f"A project can have at most {MOST_LINKS} public links.")
    if terms.quiz > (found := _gold_for(project, terms)):
        raise Invalid(f"A quiz of {terms.quiz} needs that much gold in its queues, and there is {found}.", "quiz")
    row = {"nonce": secrets.token_urlsafe(12), "terms": _stored(terms), "paused": False, "created_at": project.now}
    project.tx.insert(public_links, project=project.pk, number=number, **row)
    project.revise()
    return _view(project, numbered(project, number), address)


def change(project: Project, id: int, fields: PublicLinkChange, address: str) -> PublicLinkView:
    link, given = numbered(project, id), fields.model_dump(exclude_unset=True)
    paused = given.pop("paused", bool(link.paused))
    terms = faults.checked(Terms, participants.terms_of(project, id).model_dump() | given)
    project.tx.update(public_links, project=project.pk, number=id, terms=_stored(terms), paused=paused)
    project.revise()
    return _view(project, numbered(project, id), address)


def search(project: Project, address: str) -> Page[PublicLinkView]:
    return Page(items=[_view(project, row, address) for row in project.setup.wiring.links.values()], next_cursor=None)


def numbered(project: Project, id: int, *field: str) -> Row:
    if id not in project.setup.wiring.links:
        raise NotFound(f"This project has no public link {id}.", *field)
    return project.setup.wiring.links[id]


def at(project: Project, nonce: str) -> int:
    """The link that has this in its address."""
    for link in project.setup.wiring.links.values():
        if hmac.compare_digest(link.nonce.encode(), nonce.encode()):
            return int(link.number)
    raise NotFound("This link does not work. Ask for a new one.")


def rejoin(project: Project, nonce: str, request: Joining) -> Joined | None:
    """It writes nothing, so a stranger who is refused holds up no work. None means that they may join."""
    link, joined = at(project, nonce), _identity(nonce, request)
    terms = participants.terms_of(project, link)
    if request.participant is None and terms.platform != "other":
        raise Invalid("The link lacks your id. Open it from the platform's own page.", "participant")
    if project.setup.has_worker(joined.worker):
        if credentials.is_valid(project.tx, joined.token):
            return joined
        raise Conflict("This id has joined already. Go on in that browser, by that link, or ask the organiser.")
    if refusal := closed_because(project, link):
        raise Conflict(refusal)
    lately = project.tx.scalar(_JOINED_SINCE, link=link, project=project.pk, since=project.now - 60)
    if lately >= terms.joins_per_minute:
        raise TooMany("Many people are joining at once. Try again in a minute.")
    return None


def join(project: Project, nonce: str, request: Joining) -> Joined:
    if again := rejoin(project, nonce, request):
        return again
    link, joined = at(project, nonce), _identity(nonce, request)
    terms = participants.terms_of(project, link)
    own: dict[str, Any] = {"max_leases": 1, "max_daily_answers": terms.promised}
    workers.upload(project, [WorkerUpload(id=joined.worker, cost=terms.cost, queues=terms.queues, **own)], link)
    participants.admit(project, project.setup.worker(joined.worker), request.submission)
    credentials.issue(project, "worker", None, joined.worker, joined.token)
    return joined


def closed_because(project: Project, link: int) -> str | None:
    ledger, terms = project.ledger, participants.terms_of(project, link)
    if project.setup.wiring.links[link].paused or project.setup.settings.paused:
        return "This study is not taking anyone at the moment."
    if terms.quiz > _gold_for(project, terms):
        return "This study's quiz lacks its questions."
    if not _has_work(project, terms):
        return "This study has no work left."
    if participants.places_taken(project, link) >= terms.places:
        return "This study is full."
    if participants.price_of(terms, terms.promised) > ledger.remaining:
        return "This study's budget does not cover another person."
    return None


def _gold_for(project: Project, terms: Terms) -> int:
    return int(project.tx.scalar(_GOLD, queues=packed([NO_QUEUE, *terms.queues]), **project.ledger.span()))


def _has_work(project: Project, terms: Terms) -> bool:
    """Whether something is unfinished in its queues, and the caps leave room beside what others were promised."""
    ledger, queues = project.ledger, packed([NO_QUEUE, *terms.queues])
    usable = ledger.tasks - ledger.gold - ledger.cancelled
    slots = max(usable * project.setup.settings.max_answers - ledger.answers, ledger.open)  # imports may pass the cap
    room = slots - participants.answers_promised(project)
    unfinished = (project.tx.first(each, queues=queues, **ledger.span()) for each in _UNFINISHED)
    return room >= min(terms.tasks, usable) and any(unfinished)


def _identity(nonce: str, request: Joining) -> Joined:
    """The token follows from the secret, so that a join whose reply was lost can be repeated."""

    def derived(purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {nonce} {request.participant} {request.secret}".encode()).hexdigest()

    return Joined(
        worker=request.participant or f"volunteer-{derived('id')[:10]}", token=f"cr_worker_{derived('token')}"
    )


def _stored(terms: Terms) -> str:
    codes = {name: secrets.token_hex(4).upper() for name in ("completion_code", "screened_out_code")}
    return terms.model_copy(update={name: getattr(terms, name) or codes[name] for name in codes}).model_dump_json()


def _view(project: Project, link: Row, address: str) -> PublicLinkView:
    terms = participants.terms_of(project, link.number)
    url = f"{address}/join/{project.ledger.id}/{link.nonce}"
    if terms.platform == "prolific":
        url += "?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS["prolific"])
    return PublicLinkView(
        **dict(terms),
        id=link.number,
        url=url,
        paused=bool(link.paused),
        taken=participants.places_taken(project, link.number),
        participants=Counter(dict(project.tx.tuples(_BY_STATUS, link=link.number, project=project.pk))),
        created_at=link.created_at,
    )
