"""`crowdroute payout`."""

from pathlib import Path

from crowdroute.cli import showing, transfers
from crowdroute.cli.showing import money
from crowdroute.client import Project
from crowdroute.errors import CrowdrouteError, Invalid, NotFound
from crowdroute.files import disk
from crowdroute.files.writing import format_of
from crowdroute.schemas.files import Payout

_FIGURES = ("Payout", "Workers", "Answers", "Amount")


def pay(project: Project, path: Path | None, decimals: int, again: int | None, as_json: bool) -> None:
    if path is None:
        raise Invalid("Name the payout's sheet with -o FILE, or pass --dry-run to see what is owed.")
    format_of(path)
    disk.check_new(path)
    payout = project.pay(decimals=decimals) if again is None else _earlier(project, again)
    if payout.id is None:
        return showing.report(payout, as_json, "Nothing is owed, and no sheet was written.")
    try:
        transfers.download(project, payout, path)
    except CrowdrouteError as error:
        advice = f"The payout is on record: fetch its sheet with --again {payout.id}."
        raise type(error)(f"{error.detail} {advice}") from None
    return showing.report(payout, as_json, f"Payout {payout.id} is in {path}: {_covering(payout)}.")


def preview(project: Project, decimals: int, as_json: bool) -> None:
    payout = project.pay(decimals=decimals, dry_run=True)
    showing.report(payout, as_json, f"A payout would be {_covering(payout)}." if payout.workers else "Nothing is owed.")


def history(project: Project, as_json: bool) -> None:
    payouts = list(project.payouts())
    if as_json or not payouts:
        return showing.report(payouts, as_json, "There has been no payout.")
    rows = (
        (
            f"{each.id}",
            f"{each.created_at:%Y-%m-%d %H:%M} UTC",
            f"{each.workers:,}",
            f"{each.answers:,}",
            money(each.amount),
        )
        for each in payouts
    )
    return showing.table(("Payout", "Made", *_FIGURES[1:]), rows, _FIGURES)


def _earlier(project: Project, id: int) -> Payout:
    for payout in project.payouts():
        if payout.id == id:
            return payout
    raise NotFound(f"This project has no payout {id}. See them with --list.")


def _covering(payout: Payout) -> str:
    return f"{money(payout.amount)} to {payout.workers:,} worker(s), for {payout.answers:,} answer(s)"
