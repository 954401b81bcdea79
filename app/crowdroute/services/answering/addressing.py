"""What an answer is to: its task, worker and lease, the reply as it is stored, and what was said before."""

from dataclasses import dataclass
from operator import attrgetter

import sqlalchemy as sa

from crowdroute.db.records import Task
from crowdroute.db.sql import constant, matches, unindexed
from crowdroute.db.tables import answers, assignments
from crowdroute.db.transaction import Row
from crowdroute.errors import Forbidden, Invalid
from crowdroute.schemas.answers import Submission
from crowdroute.services.answering.origins import Origin
from crowdroute.services.leasing import leases
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker

_NUMBER = attrgetter("number")
_LEASES_OF_PAIR = sa.select(assignments).where(
    matches(assignments, "task", "worker"), unindexed(assignments.c.status) != constant("reopened")
)
_ANSWERS_OF_PAIR = sa.select(answers).where(matches(answers, "task", "worker"))


@dataclass(slots=True)
class Address:
    """What an answer is to."""

    task: Task
    worker: Worker
    cited: Row | None  # the assignment whose question was answered
    held: Row | None  # the open lease that holds its slot and price: `cited`, or one that replaced it
    origin: Origin | None = None
    bill: int | None = None  # of a language model's provider

    @property
    def principal_set(self) -> str | None:
        return self.cited.principal_set if self.cited else self.worker.principal_set


def address_of(project: Project, submission: Submission, keyed: bool) -> Address:
    if not project.caller.is_staff and submission.task is not None:
        raise Forbidden("A worker's token answers by `assignment`, and cannot name tasks.", "task")
    named = project.worker_named(submission.worker)
    if submission.assignment is None:
        assert submission.task is not None
        assert named is not None
        task, worker, cited = project.task(submission.task, "task"), project.setup.workers[named], None
        if worker.repeatable and not keyed:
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
        if cited.status in ("open", "reopened") or worker.repeatable:
            return Address(task, worker, cited, cited if cited.status == "open" else None)

    found = project.tx.all(_LEASES_OF_PAIR, task=task.number, worker=worker.number)
    held = min((lease for lease in found if lease.status == "open"), key=_NUMBER, default=None)
    last = max(
        (lease for lease in found if lease.status == "expired" or not worker.repeatable), key=_NUMBER, default=None
    )
    return Address(task, worker, cited or held or last, held)


def reply_of(project: Project, submission: Submission, to: Address) -> int | None:
    if submission.skip:
        return None
    if submission.label is None:
        if not to.principal_set:
            raise Invalid("This worker was asked to name a label. Answer with `label`.", "yes")
        return int(bool(submission.yes))
    if to.principal_set:
        raise Invalid("This worker was asked a yes/no question. Answer with `yes`.", "label")
    label = project.setup.position(submission.label, "label")
    if project.setup.guidelines.labels[label].retired and not _was_offered(project, to, label):
        raise Invalid(f"{submission.label!r} is retired.", "label")
    if to.cited and to.cited.swapped and (submission.assignment or to.cited.status != "returned"):
        return project.guidelines(to.cited.guidelines).mirrored(label)
    return label


def _was_offered(project: Project, to: Address, label: int) -> bool:
    """Another system may not know that a label is retired, and has to pay for the answer all the same."""
    return bool(to.origin or (to.cited and project.setup.guidelines.labels[label].is_offered(to.cited.guidelines)))


def earlier(project: Project, to: Address, reply: int | None) -> tuple[Row | None, Row | None]:
    """The answer that this delivery was stored as before; and the one that it repeats or corrects.

    There is none of the second kind while a lease is open.
    """
    is_pool = to.worker.repeatable and not (to.origin and to.origin.binding)
    is_new = to.held or (is_pool and not to.cited)
    if not to.task.replies or (is_new and not to.origin):
        return None, None
    found = project.tx.all(_ANSWERS_OF_PAIR, task=to.task.number, worker=to.worker.number)
    standing = [] if is_new else [answer for answer in found if not answer.superseded]
    own = [answer for answer in standing if to.cited and answer.assignment == to.cited.number]
    others = (answer for answer in standing if not answer.released)
    latest = max(own if own or is_pool else others, key=_NUMBER, default=None)
    return to.origin and to.origin.copy_among(found, reply), latest
