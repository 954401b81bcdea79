"""The reply to a request for work when there is none."""

from crowdroute.schemas.assignments import Leased, NoWork
from crowdroute.services.project import Project

_DETAILS: dict[NoWork, str] = {
    "finished": "No task is open, or none of those named.",
    "budget_spent": "What remains of the budget does not cover an answer.",
    "budget_reserved": "Open leases hold the rest of the budget. Some may be freed.",
    "paused": "The project, or every worker who could be asked, is paused.",
    "suspended": "This worker is suspended.",
    "gold_not_due": "No worker who could be asked, and paid, is due this golden task.",
    "all_leased": "The open tasks have as many leases out as they are likely to need. Ask again shortly.",
    "importing": "An import is being stored or learned from, and may bring work. Ask again shortly.",
    "already_seen": "The workers who could be asked have answered, skipped or can add nothing to each open task.",
    "no_match": "No worker who could be asked is in the queue of an open task.",
    "not_worth_price": "For now, the open work is better left to other workers, or as it is. Ask again shortly.",
    "lease_cap": "The workers who could be asked hold as many open leases as they may.",
    "daily_cap": "The workers who could be asked have had their work for today. A day starts at midnight UTC.",
    "completed": "This participant has done what they were promised. Their participation has the code.",
    "screened_out": "This participant may not go on. Their participation has the code.",
    "place_lost": "This participant was away, and their place or its money has gone to others.",
}


def no_work(reason: NoWork) -> Leased:
    return Leased(assignments=[], reason=reason, detail=_DETAILS[reason])


def out_of_money(project: Project, price: float) -> NoWork:
    ledger = project.ledger
    return "budget_reserved" if price <= ledger.remaining + ledger.reserved else "budget_spent"
