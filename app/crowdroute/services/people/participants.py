"""Someone who has joined by a public link: the answers that they were promised, their quiz, and how they end.

While they are at work, the price of every remaining answer is in the ledger's `reserved`, and their leases add nothing.
"""

from urllib.parse import urlencode

import sqlalchemy as sa

from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import participants
from crowdroute.db.transaction import Row
from crowdroute.errors import NotFound
from crowdroute.schemas.fields import Page, to_micros
from crowdroute.schemas.public_links import ParticipantQuery, ParticipantStatus, Participation, Terms
from crowdroute.services.leasing import leases
from crowdroute.services.people import crowd
from crowdroute.services.project import Project, page
from crowdroute.services.quality import judging
from crowdroute.services.state.setup import Worker

SPARE_QUESTIONS = 2
PROLIFIC_ENDING = "https://app.prolific.com/submissions/complete"

_OF_PROJECT = sa.select(participants).where(matches(participants, "project"))
_ONE = _OF_PROJECT.where(matches(participants, "worker"))
_LONGEST_IDLE = (
    _OF_PROJECT.where(participants.c.held_until.is_not(None)).order_by(participants.c.held_until).limit(constant(1))
)
_PROMISED = _OF_PROJECT.with_only_columns(sa.func.sum(participants.c.remaining)).where(
    participants.c.held_until.is_not(None)
)
_DRAW = (
    participants.update()
    .where(matches(participants, "project", "worker"))
    .values(remaining=participants.c.remaining - constant(1))
)
_TAKEN = sa.select(sa.func.count()).where(
    matches(participants, "link", "project"),
    sa.or_(participants.c.status != constant("away"), participants.c.remaining < sa.bindparam("promised")),
)


def terms_of(project: Project, link: int) -> Terms:
    return project.setup.wiring.terms[link]


def price_of(terms: Terms, answers: int) -> int:
    return to_micros(terms.cost) * answers


def places_taken(project: Project, link: int) -> int:
    terms = terms_of(project, link)
    return int(project.tx.scalar(_TAKEN, link=link, project=project.pk, promised=terms.promised))


def answers_promised(project: Project) -> int:
    """And not yet given, by those who are at work."""
    return int(project.tx.scalar(_PROMISED, project=project.pk) or 0)


def admit(project: Project, worker: Worker, submission: str | None) -> None:
    terms = terms_of(project, worker.link or 0)
    own = {
        "link": worker.link,
        "submission": submission,
        "remaining": terms.promised,
        "passed": False,
        "held_until": None,
    }
    row = project.tx.insert(
        participants, project=project.pk, worker=worker.number, status="away", created_at=project.now, **own
    )
    _move(project, row, _stage(terms, row))


def is_at_work(project: Project, number: int) -> bool:
    worker = project.setup.workers[number]
    return worker.link is not None and not worker.gone


def draw(project: Project, worker: Worker) -> None:
    """One of their answers is about to be paid for."""
    project.ledger.reserved -= worker.cost
    project.tx.run(_DRAW, project=project.pk, worker=worker.number)


def review(project: Project, number: int) -> ParticipantStatus:
    """Move them on, after an answer or as they ask for work. Either is a sign of life."""
    resume(project, number)
    row, worker = _find(project, number), project.setup.workers[number]
    status: ParticipantStatus = row.status
    if row.held_until is None:
        return status
    terms, [record] = terms_of(project, row.link), crowd.rows(project, [number])
    if status == "quiz" and not leases.held_by(project, number):
        status = _after_quiz(project, terms, record)
    if worker.suspended or record.skips > terms.promised:  # or skipping would be a way to the code
        status = "screened_out"
    elif not row.remaining:
        status = "completed"
    _move(project, row, status)
    return status


def resume(project: Project, number: int) -> None:
    """If they were away, and there is still a place and the money for them."""
    if project.setup.workers[number].gone and (row := _find(project, number)).status == "away":
        terms = terms_of(project, row.link)
        has_place = row.remaining < terms.promised or places_taken(project, row.link) < terms.places
        if has_place and price_of(terms, row.remaining) <= project.ledger.remaining:
            _move(project, row, _stage(terms, row))


def complete(project: Project, number: int) -> None:
    _move(project, _find(project, number), "completed")


def release_idle(project: Project) -> None:
    while row := project.tx.first(_LONGEST_IDLE, project=project.pk):
        if row.held_until > project.now:
            project.ledger.watch(row.held_until)
            return
        _move(project, row, "away")


def read(project: Project, id: str | None) -> Participation:
    if (number := project.worker_named(id)) is None or project.setup.workers[number].link is None:
        raise NotFound("Give the token, or the `worker`, of someone who has joined by a public link.")
    return _view(project, _find(project, number))


def search(project: Project, query: ParticipantQuery) -> Page[Participation]:
    found = sa.select(participants).where(participants.c.project == project.pk)
    found = found.where(participants.c.link == query.link) if query.link else found
    rows, cursor = page(project.tx, found, participants.c.worker, query)
    return Page(items=[_view(project, row) for row in rows], next_cursor=cursor)


def submissions(project: Project) -> dict[int, str | None]:
    return {row.worker: row.submission for row in project.tx.all(_OF_PROJECT, project=project.pk)}


def _stage(terms: Terms, row: Row) -> ParticipantStatus:
    return "quiz" if terms.quiz and not row.passed else "working"


def _after_quiz(project: Project, terms: Terms, worker: Row) -> ParticipantStatus:
    """Questions that they skip count as wrong, and so do all but a few of those that they let go."""
    record = judging.records(project, [worker.number])[worker.number]
    is_over = worker.answers + worker.skips >= terms.quiz or worker.gold_leases >= terms.quiz + SPARE_QUESTIONS
    if not (is_over or record.exhausted or not project.ledger.gold):
        return "quiz"
    unfair = worker.answers - record.answers  # its gold has since been changed, or predates the label that they gave
    needed = round(terms.quiz_pass * (min(terms.quiz, worker.gold_leases) - unfair), 9)
    return "working" if record.right >= needed or not project.ledger.gold else "screened_out"


def _move(project: Project, row: Row, status: ParticipantStatus) -> None:
    terms, is_held, was_held = terms_of(project, row.link), status in ("quiz", "working"), row.held_until is not None
    patience = max(terms.idle_seconds, project.setup.settings.lease_seconds)
    until = project.ledger.watch(project.now + patience) if is_held else None
    passed = bool(row.passed) or status == "working"
    project.tx.update(
        participants, project=project.pk, worker=row.worker, status=status, passed=passed, held_until=until
    )
    project.ledger.reserved += price_of(terms, row.remaining) * (is_held - was_held)
    if was_held and not is_held:
        leases.release(project, leases.held_by(project, row.worker), "expired")
    if project.setup.workers[row.worker].gone == is_held:
        crowd.edit(project, {row.worker: {"gone": not is_held}})


def _find(project: Project, worker: int) -> Row:
    return project.tx.all(_ONE, project=project.pk, worker=worker)[0]


def _view(project: Project, row: Row) -> Participation:
    terms = terms_of(project, row.link)
    code, url = {
        "completed": (terms.completion_code, terms.completion_url),
        "screened_out": (terms.screened_out_code, terms.screened_out_url),
    }.get(row.status, (None, None))
    if code and not url and terms.platform == "prolific":
        url = f"{PROLIFIC_ENDING}?{urlencode({'cc': code})}"
    return Participation(
        worker=project.setup.workers[row.worker].id,
        link=row.link,
        status=row.status,
        answered=terms.promised - row.remaining,
        promised=terms.promised,
        code=code,
        redirect_url=url,
        submission=row.submission,
        joined_at=row.created_at,
    )
