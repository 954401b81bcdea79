"""An answer as a delivery brings it, and applying that."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from crowdroute.errors import CrowdrouteError, Invalid
from crowdroute.schemas import faults
from crowdroute.schemas.answers import Receipt, Submission
from crowdroute.schemas.fields import from_micros, to_json
from crowdroute.schemas.inboxes import Envelope
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import answers
from crowdroute.services.answering.origins import Origin, mark
from crowdroute.services.people import workers
from crowdroute.services.project import Project
from crowdroute.services.quality import voids

STUDIO = "label-studio"  # stands for the inbox, in what was read from there
WITHDRAWN = "Withdrawn in Label Studio"

_TIME = TypeAdapter(datetime)


class Parcel:
    def __init__(
        self, inbox: str, id: str, body: bytes, received_at: float, amendment: dict[str, Any] | None = None
    ) -> None:
        self.inbox, self.id, self.body, self.received_at = inbox, id, body, received_at
        self._amendment = amendment or {}

    @classmethod
    def of(cls, inbox: str, id: str, data: dict[str, Any], time: float) -> "Parcel":
        """For an answer that came in another form."""
        body = {"type": "answer.submitted", "timestamp": datetime.fromtimestamp(time, UTC).isoformat(), "data": data}
        return cls(inbox, id, (to_json(body) or "").encode(), time)

    def amended(self, amendment: dict[str, Any]) -> "Parcel":
        return Parcel(self.inbox, self.id, self.body, self.received_at, amendment)

    def apply(self, project: Project) -> Receipt:
        """If it is refused, at most a new worker has been written."""
        submission, origin = self.contents
        inbox, worker = project.setup.wiring.inboxes.get(self.inbox), submission.worker
        if inbox and inbox.worker_cost is not None and worker and not project.setup.has_worker(worker):
            workers.upload(project, [WorkerUpload(id=worker, cost=from_micros(inbox.worker_cost))])
        receipt = answers.submit(project, submission, origin=origin)
        if origin.binding and receipt.uncounted_reason == "voided":
            voids.lift(project, project.task(submission.task or ""), project.setup.worker(worker or ""), WITHDRAWN)
        return receipt

    @cached_property
    def contents(self) -> tuple[Submission, Origin]:
        envelope = self._envelope
        submission = faults.checked(Submission, envelope.data | self._amendment, "data")
        time = _seconds(envelope.timestamp) if envelope.timestamp else self.received_at
        if self.inbox == STUDIO:
            return submission, Origin(time, binding=True)
        content = mark(f"{envelope.timestamp!r} {submission.model_dump_json()}")
        return submission, Origin(time, mark(self.inbox + self.id), content)

    def named(self, field: str) -> str | None:
        """Its `task` or `worker`, whatever else is wrong with it."""
        with suppress(CrowdrouteError):
            if isinstance(id := (self._envelope.data | self._amendment).get(field), str | int):
                return str(id).replace("\0", "")
        return None

    @cached_property
    def _envelope(self) -> Envelope:
        return faults.checked(Envelope, faults.json_of(self.body))


def _seconds(timestamp: Any) -> float:
    try:
        time = _TIME.validate_python(timestamp)
    except ValidationError:
        raise Invalid("Give it as ISO 8601, such as 2027-01-31T09:30:00Z, or as Unix seconds.", "timestamp") from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
