"""Taking an answer, however it arrives: count it once, pay for it once, and lose none."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import matches
from crowdroute.db.tables import answers, assignments, workers
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, Forbidden, Invalid
from crowdroute.schemas.answers import Receipt, Submission, Uncounted
from crowdroute.schemas.fields import from_micros, to_json
from crowdroute.services import beliefs, idempotency, leases, routing, tasks
from crowdroute.services.assignments import explained
from crowdroute.services.project import Project
from crowdroute.services.settling import settle
from crowdroute.services.setup import Worker

_SOURCES = {"admin": "api", "key": "api", "worker": "worker", "inbox": "inbox"}

_LEASES_OF_PAIR = sa.select(assignments).where(matches(assignments, "task", "worker"))
_ANSWERS_OF_PAIR = sa.select(answers).where(matches(answers, "task", "worker"), ~answers.c.superseded)
_FOLLOWING = sa.select(assignments).where(matches(assignments, "worker", "follows"), leases.IS_OPEN)
_CREDIT = (
    workers.update()
    .where(matches(workers, "project", "number"))
    .values({name: workers.c[name] + sa.bindparam(f"more_{name}") for name in ("answers", "skips", "earned")})
)


@dataclass(slots=True)
class _Address:
    """What an answer is to."""

    task: Task
    worker: Worker
    cited: Row | None  # the assignment whose question was answered
    held: Row | None  # the open lease that holds its slot and price: `cited`, or one that replaced it

    @property
    def principal_set(self) -> str | None:
        return self.cited.principal_set if self.cited else self.worker.principal_set


def submit(project: Project, submission: Submission, key: str | None = None) -> Receipt:
    key = submission.idempotency_key or key
    if (remembered := idempotency.recall(project, key, submission, Receipt)) is not None:
        return remembered
    to = _address(project, submission, key)
    reply = _reply(project, submission, to.principal_set)
    earlier = _earlier(project, to)
    if earlier is None:
        receipt = _receipt(project, to, _record(project, to, submission, reply), "recorded")
    elif (earlier.reply, earlier.principal_set) == (reply, to.principal_set):
        receipt = _receipt(project, to, earlier, "repeated")
    else:
        receipt = _receipt(project, to, _correct(project, to, submission, reply, earlier), "corrected")
    if submission.next:
        _lease_next(project, to, receipt)
    idempotency.remember(project, key, submission, receipt)
    return receipt


def _address(project: Project, submission: Submission, key: str | None) -> _Address:
    if not project.caller.is_staff and submission.task is not None:
        raise Forbidden("A worker's token answers by `assignment`, and cannot name tasks.", "task")
    named = project.worker_named(submission.worker)
    if submission.assignment is None:
        assert submission.task is not None
        assert named is not None
        task, worker, cited = project.task(submission.task, "task"), project.setup.workers[named], None
        if worker.repeatable and not key:
            raise Invalid(
                f"{worker.id!r} is repeatable, so a retry would look like a second answer. "
                "Give the `assignment`, or an idempotency key.",
                "assignment",
            )
    else:
        cited = leases.find(project, submission.assignment, "assignment")
        task, worker = project.task_numbered(cited.task), project.setup.workers[cited.worker]
        if submission.task not in (None, task.id) or named not in (None, worker.number):
            raise Invalid("This assignment is of another task or worker than those named.", "assignment")
        if cited.status == "open" or worker.repeatable:
            return _Address(task, worker, cited, cited if cited.status == "open" else None)

    found = project.tx.all(_LEASES_OF_PAIR, task=task.number, worker=worker.number)
    held = min((lease for lease in found if lease.status == "open"), key=_number, default=None)
    last = None if worker.repeatable else max(found, key=_number, default=None)
    return _Address(task, worker, cited or held or last, held)


def _reply(project: Project, submission: Submission, principal_set: str | None) -> int | None:
    if submission.skip:
        return None
    if submission.label is None:
        if not principal_set:
            raise Invalid("This worker was asked to name a label. Answer with `label`.", "yes")
        return int(bool(submission.yes))
    if principal_set:
        raise Invalid("This worker was asked a yes/no question. Answer with `yes`.", "label")
    return project.setup.position(submission.label, "label")


def _earlier(project: Project, to: _Address) -> Row | None:
    """The answer that this one repeats or corrects. There is none while a lease is open."""
    if to.held or not to.task.replies or (to.worker.repeatable and not to.cited):
        return None
    found = project.tx.all(_ANSWERS_OF_PAIR, task=to.task.number, worker=to.worker.number)
    own = [answer for answer in found if to.cited and answer.assignment == to.cited.number]
    return max(own if own or to.worker.repeatable else found, key=_number, default=None)


def _record(project: Project, to: _Address, submission: Submission, reply: int | None, **overrides: Any) -> Row:
    task, ledger, lease = to.task, project.ledger, to.held or to.cited
    price = 0 if reply is None else lease.price if lease else to.worker.cost
    obstacle = None if to.held or reply is None else _obstacle(project, to, price)
    counted = reply is not None and obstacle is None
    if lease:
        leases.close(project, [lease], {task.number: task}, "skipped" if reply is None else "answered")
    values = {
        "assignment": lease and lease.number,
        "price": price,
        "counted": counted,
        "paid": counted,
        "late": to.cited is not None and to.cited.status in ("expired", "returned", "cancelled"),
        "uncounted_reason": obstacle,
        "supersedes": None,
        "correctable_until": project.now + project.setup.settings.correction_seconds,
    }
    answer = _append(project, to, submission, reply, values | overrides)
    task.started = True
    task.replies += 1
    if reply is None:
        _credit(project, to.worker, skips=1)
    elif counted:
        ledger.spent += price
        ledger.answers += 1
        task.answers += 1
        _credit(project, to.worker, answers=1, earned=price)
        beliefs.revise(project, task, [project.setup.reply(to.worker.number, reply, to.principal_set)])
        project.note_change()
    settle(project, [task])
    return answer


def _obstacle(project: Project, to: _Address, price: int) -> Uncounted | None:
    """Why an answer that holds no lease cannot count."""
    task, lease = to.task, to.cited
    cut_short = lease is not None and lease.status == "cancelled" and project.now < lease.expires_at
    if task.status == "cancelled" and not cut_short:  # someone who was at work when it was cancelled is still paid
        return "cancelled"
    if task.truth_source != "gold" and task.answers + len(task.leased_to) >= project.setup.settings.max_answers:
        return "answer_cap"
    return "budget" if price > project.ledger.remaining else None


def _correct(project: Project, to: _Address, submission: Submission, reply: int | None, earlier: Row) -> Row:
    if reply is None:
        raise Conflict("This was already answered, and an answer cannot be turned into a skip.", "skip")
    if project.now >= earlier.correctable_until:
        raise Conflict("This worker has already given a different reply, and the time to correct it has passed.")
    project.tx.update(answers, number=earlier.number, superseded=True)
    if earlier.reply is None:  # a skip gave up its slot and its price, so the answer has to find both again
        to.task.replies -= 1
        to.task.offer = None
        _credit(project, to.worker, skips=-1)
        return _record(project, to, submission, reply, supersedes=earlier.number)
    kept = {name: getattr(earlier, name) for name in ("assignment", "price", "uncounted_reason", "correctable_until")}
    kept |= {name: bool(getattr(earlier, name)) for name in ("counted", "paid", "late")}
    answer = _append(project, to, submission, reply, kept | {"supersedes": earlier.number})
    if earlier.counted:
        to.task.model_version = beliefs.OUTDATED
        project.note_change()
        settle(project, [to.task])
    return answer


def _append(project: Project, to: _Address, submission: Submission, reply: int | None, values: dict[str, Any]) -> Row:
    project.ledger.last_answer += 1
    return project.tx.insert(
        answers,
        number=project.ledger.base + project.ledger.last_answer,
        task=to.task.number,
        worker=to.worker.number,
        guidelines=to.cited.guidelines if to.cited else project.setup.guidelines.version,
        principal_set=to.principal_set,
        reply=reply,
        skip_reason=submission.reason,
        source=_SOURCES[project.caller.role],
        superseded=False,
        created_at=project.now,
        meta=to_json(submission.meta),
        **values,
    )


def _credit(project: Project, worker: Worker, answers: int = 0, skips: int = 0, earned: int = 0) -> None:
    project.tx.run(
        _CREDIT, project=project.pk, number=worker.number, more_answers=answers, more_skips=skips, more_earned=earned
    )


def _receipt(project: Project, to: _Address, answer: Row, outcome: Any) -> Receipt:
    return Receipt(
        outcome=outcome,
        counted=answer.counted,
        uncounted_reason=answer.uncounted_reason,
        paid=from_micros(answer.price if answer.paid else 0),
        late=answer.late,
        task=tasks.state(project.setup, to.task) if project.caller.is_staff else None,
    )


def _lease_next(project: Project, to: _Address, receipt: Receipt) -> None:
    """A retry or a correction gets the lease that the first answer got, and so reserves nothing more."""
    if receipt.outcome != "recorded" and (
        earlier := project.tx.all(_FOLLOWING, worker=to.worker.number, follows=to.task.number)
    ):
        receipt.next = explained(project, earlier)[0]
    else:
        leased = routing.pull(project, to.worker, 1, follows=to.task.number)
        receipt.next, receipt.reason = next(iter(leased.assignments), None), leased.reason


def _number(row: Row) -> int:
    return int(row.number)
