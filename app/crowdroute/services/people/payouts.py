"""Paying workers what they have earned, once."""

import sqlalchemy as sa

from crowdroute.db.sql import matches
from crowdroute.db.tables import payout_lines, payouts, workers
from crowdroute.db.transaction import Row
from crowdroute.errors import NotFound
from crowdroute.schemas.fields import Page, Paging, from_micros
from crowdroute.schemas.files import Payout, PayoutRequest
from crowdroute.schemas.public_links import Platform
from crowdroute.services import idempotency
from crowdroute.services.people import participants, public_links
from crowdroute.services.project import Project, page

_OWED = (
    sa.select(workers.c.number, workers.c.answers, workers.c.earned, workers.c.paid_out, workers.c.paid_out_answers)
    .where(matches(workers, "project"), workers.c.earned > workers.c.paid_out)
    .order_by(workers.c.number)
)
_TOTAL = _OWED.with_only_columns(sa.func.count(), sa.func.sum(workers.c.earned - workers.c.paid_out)).order_by(None)
_LAST = sa.select(sa.func.max(payouts.c.number)).where(matches(payouts, "project"))
_NUMBERED = sa.select(payouts).where(matches(payouts, "project", "number"))
_LINES = sa.select(payout_lines).where(matches(payout_lines, "project", "payout")).order_by(payout_lines.c.worker)


def owed(project: Project) -> dict[int, int]:
    """By worker, for those who are owed anything."""
    return {row.number: row.earned - row.paid_out for row in project.tx.all(_OWED, project=project.pk)}


def total_owed(project: Project) -> tuple[int, float]:
    """To how many workers, and how much."""
    [(count, amount)] = project.tx.tuples(_TOTAL, project=project.pk)
    return count, from_micros(int(amount or 0))


def make(project: Project, request: PayoutRequest, key: str | None = None) -> Payout:
    if (remembered := idempotency.recall(project, key, request, Payout)) is not None:
        return remembered
    last = project.tx.scalar(_LAST, project=project.pk)
    decimals = request.decimals if platform_of(project, request.link) == "other" else min(request.decimals, 2)
    number, unit, lines, tallies = (last or 0) + 1, 10 ** (6 - decimals), [], []
    for row in project.tx.all(_OWED, project=project.pk):
        link = project.setup.workers[row.number].link
        is_covered = link == request.link or (request.link is None and platform_of(project, link) == "other")
        if is_covered and (amount := (row.earned - row.paid_out) // unit * unit):
            lines.append((row.number, row.answers - row.paid_out_answers, amount))
            paid = {"paid_out": row.paid_out + amount, "paid_out_answers": row.answers}
            tallies.append({"project": project.pk, "number": row.number, **paid})
    record = lines and not request.dry_run
    tx = project.tx if record else project.tx.rehearsal()
    totals = {
        "workers": len(lines),
        "answers": sum(line[1] for line in lines),
        "amount": sum(line[2] for line in lines),
        "link": request.link,
    }
    payout = _view(tx.insert(payouts, project=project.pk, number=number, created_at=project.now, **totals))
    tx.load(payout_lines, ("worker", "answers", "amount"), lines, project=project.pk, payout=number)
    tx.update_many(workers, tallies)
    if not record:
        return payout.model_copy(update={"id": None})
    idempotency.remember(project, key, request, payout)
    return payout


def search(project: Project, paging: Paging) -> Page[Payout]:
    rows, cursor = page(project.tx, sa.select(payouts).where(payouts.c.project == project.pk), payouts.c.number, paging)
    return Page(items=list(map(_view, rows)), next_cursor=cursor)


def lines(project: Project, id: int) -> tuple[Row, list[Row]]:
    """The payout, and its lines."""
    if payout := project.tx.first(_NUMBERED, project=project.pk, number=id):
        return payout, project.tx.all(_LINES, project=project.pk, payout=id)
    raise NotFound(f"This project has no payout {id}.")


def platform_of(project: Project, link: int | None) -> Platform:
    if link is None:
        return "other"
    return participants.terms_of(project, public_links.numbered(project, link, "link").number).platform


def _view(row: Row) -> Payout:
    return Payout(**row._asdict() | {"id": row.number, "amount": from_micros(row.amount)})
