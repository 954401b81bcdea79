"""Taking an answer, however it arrives: count it once, pay for it once, and lose none."""

from typing import Any

from crowdroute.db.tables import answers
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict
from crowdroute.schemas.answers import Outcome, Receipt, Submission, Uncounted
from crowdroute.schemas.fields import from_micros, to_json
from crowdroute.schemas.tasks import TaskState
from crowdroute.services import idempotency
from crowdroute.services.answering import addressing, beliefs, books
from crowdroute.services.answering.addressing import Address
from crowdroute.services.answering.origins import Origin
from crowdroute.services.answering.settling import settle
from crowdroute.services.leasing import leases
from crowdroute.services.leasing.assignments import explained
from crowdroute.services.leasing.pull import pull
from crowdroute.services.people import participants
from crowdroute.services.project import Project
from crowdroute.services.quality import judging
from crowdroute.services.state.setup import Worker

_SOURCES = {"admin": "api", "key": "api"}  # any other role is the source itself


def submit(
    project: Project,
    submission: Submission,
    key: str | None = None,
    origin: Origin | None = None,
    bill: int | None = None,
) -> Receipt:
    key = submission.idempotency_key or key
    if (remembered := idempotency.recall(project, key, submission, Receipt)) is not None:
        return remembered
    to = addressing.address_of(project, submission, keyed=bool(key or origin))
    to.origin, to.bill = origin, bill
    reply = addressing.reply_of(project, submission, to)
    participants.resume(project, to.worker.number)
    outcome, answer = _take(project, to, submission, reply)
    if answer.gold and outcome in ("recorded", "corrected") and to.task.truth_source == "gold":
        judging.assess(project, to.task, to.worker)
    if to.worker.link is not None:
        participants.review(project, to.worker.number)
    receipt = _receipt(project, to, answer, outcome)
    if submission.next:
        _lease_next(project, project.setup.workers[to.worker.number], answer, receipt)
    idempotency.remember(project, key, submission, receipt)
    return receipt


def _take(project: Project, to: Address, submission: Submission, reply: int | None) -> tuple[Outcome, Row]:
    """Also returns the answer that now stands for it."""
    copy, earlier = addressing.earlier(project, to, reply)
    if copy:
        return "repeated", copy
    if earlier is None:
        return "recorded", _record(project, to, submission, reply)
    if (earlier.reply, earlier.principal_set) == (reply, to.principal_set):
        if to.origin and not to.origin.precedes(earlier):  # what was said between the two must not replace it
            project.tx.update(answers, number=earlier.number, said_at=to.origin.time)
        return "repeated", earlier
    if to.origin and earlier.reply is not None and to.origin.precedes(earlier):
        return "outdated", earlier
    return "corrected", _correct(project, to, submission, reply, earlier)


def _record(project: Project, to: Address, submission: Submission, reply: int | None, skip: Row | None = None) -> Row:
    """`skip` is the one that this answer takes back."""
    task, lease = to.task, to.held or to.cited
    price = 0 if reply is None else lease.price if lease else to.worker.cost
    is_promised = participants.is_at_work(project, to.worker.number)
    is_covered = is_promised or to.bill is not None
    obstacle = None if to.held or reply is None else _obstacle(project, to, 0 if is_covered else price)
    counted = reply is not None and obstacle is None
    if lease:
        leases.close(project, [lease], {task.number: task}, "skipped" if reply is None else "answered")
    if to.bill is not None:
        price = int(min(to.bill, project.ledger.remaining))
    if counted and is_promised:
        participants.draw(project, to.worker)
    answer = books.append(
        project,
        **_said(project, to, submission, reply),
        task=task.number,
        worker=to.worker.number,
        assignment=lease and lease.number,
        price=price,
        counted=counted,
        paid=counted or to.bill is not None,
        late=to.cited is not None and to.cited.status in ("expired", "returned", "cancelled", "reopened"),
        gold=task.truth_source == "gold",
        void=None,
        uncounted_reason=obstacle,
        supersedes=skip and skip.number,
        superseded=False,
        released=False,
        led_to=skip and skip.led_to,
        correctable_until=project.now + project.setup.settings.correction_seconds,
    )
    task.started, task.offer = True, None
    task.replies += 1
    if to.bill is not None:
        books.bill(project, answer)
    if reply is None:
        books.credit(project, to.worker.number, skips=1)
    elif counted:
        seconds = project.now - to.held.created_at if to.held else None
        books.buy(project, task, answer, price if to.bill is None else 0, seconds)
    else:
        task.waiting += 1
    settle(project, [task], "answer")
    return answer


def _obstacle(project: Project, to: Address, price: int) -> Uncounted | None:
    """Why an answer that holds no lease cannot count."""
    task, ended = to.task, to.cited and to.cited.status
    # Someone who was at work on a task when it was cancelled is still paid.
    if task.status == "cancelled" and not (to.cited and ended == "cancelled" and project.now < to.cited.expires_at):
        return "cancelled"
    if ended == "reopened":
        return "reopened"
    if ended == "returned" and task.status != "open" and task.truth_source != "gold":  # gold must pass for open
        return "handed_back"
    return books.obstacle(project, task, to.worker.number, price)


def _correct(project: Project, to: Address, submission: Submission, reply: int | None, earlier: Row) -> Row:
    if reply is None:
        raise Conflict("This was already answered, and an answer cannot be turned into a skip.", "skip")
    made_in_time = to.origin and to.origin.may_correct(earlier, project.setup.settings.correction_seconds)
    if project.now >= earlier.correctable_until and not made_in_time:
        raise Conflict("This worker has already given a different reply, and the time to correct it has passed.")
    if earlier.reply is None:  # a skip gave up its slot and its price, so the answer has to find both again
        project.tx.update(answers, number=earlier.number, superseded=True)
        to.task.replies -= 1
        books.credit(project, to.worker.number, skips=-1)
        return _record(project, to, submission, reply, earlier)
    answer = books.supersede(project, earlier, **_said(project, to, submission, reply))
    if earlier.counted:
        beliefs.outdate(project, to.task)
        settle(project, [to.task], "answer")
    return answer


def _said(project: Project, to: Address, submission: Submission, reply: int | None) -> dict[str, Any]:
    """The columns that a correction replaces."""
    return {
        "guidelines": to.cited.guidelines if to.cited else project.setup.guidelines.version,
        "principal_set": to.principal_set,
        "reply": reply,
        "skip_reason": None if to.task.erased else submission.reason,
        "source": _SOURCES.get(project.caller.role, project.caller.role),
        "created_at": project.now,
        "meta": None if to.task.erased else to_json(submission.meta),
        "marks": to.origin and to.origin.marks,
        "said_at": to.origin and to.origin.time,
    }


def _receipt(project: Project, to: Address, answer: Row, outcome: Outcome) -> Receipt:
    return Receipt(
        outcome=outcome,
        counted=answer.counted and not answer.void,
        uncounted_reason="voided" if answer.void else answer.uncounted_reason,
        paid=from_micros(answer.price if answer.paid else 0),
        late=answer.late,
        task=TaskState(**beliefs.state_of(project.setup, to.task)) if project.caller.is_staff else None,
    )


def _lease_next(project: Project, worker: Worker, answer: Row, receipt: Receipt) -> None:
    """A retry gets the lease that the first try got, and so does a correction while that lease is open."""
    earlier = answer.led_to and leases.numbered(project, answer.led_to)
    if earlier and (earlier.status == "open" or receipt.outcome == "repeated"):
        receipt.next = explained(project, [earlier])[0]
        return
    leased = pull(project, worker, 1)
    receipt.next, receipt.reason = next(iter(leased.assignments), None), leased.reason
    if receipt.next:
        project.tx.update(answers, number=answer.number, led_to=project.ledger.base + project.ledger.last_assignment)
