"""What comes of a language model's reply: an answer or a skip, its bill, and a pause if it cannot go on."""

from typing import NamedTuple

from crowdroute.db.transaction import Row
from crowdroute.schemas.answers import Submission
from crowdroute.schemas.language_models import Usage
from crowdroute.services.answering import answers
from crowdroute.services.leasing import leases
from crowdroute.services.outbound import language_models, prompts
from crowdroute.services.people import crowd
from crowdroute.services.project import Caller, Project

MOST_SKIPS = 25  # in a row. Each is billed, and the model is never asked about that task again
PRICE_DRIFT = 0.1  # by which its usual price must move to be saved, since that reloads the project's set-up


class ModelReply(NamedTuple):
    reading: prompts.Reading
    tokens: tuple[int, int] | None  # in and out, if the provider says


def take(project: Project, endpoint: Row, lease: Row, reply: ModelReply) -> tuple[Row, str | None]:
    """Returns the endpoint with its new usage, and the reason if the model should be paused."""
    settings, (label, rationale, problem) = project.setup.wiring.models[lease.worker].settings, reply.reading
    meta = {"rationale": rationale, "shown": "with the sides swapped" if lease.swapped else None}
    submission = Submission(
        assignment=leases.public_id(lease),
        label=None if lease.principal_set else label,
        yes=label == "yes" if lease.principal_set and label else None,
        skip=label is None,
        reason=problem,
        meta={name: text for name, text in meta.items() if text} or None,
    )
    bill = prompts.price(settings, *reply.tokens) if reply.tokens else lease.price
    with project.acting_as(Caller("dispatch")):
        answers.submit(project, submission, bill=bill)

    usage = Usage.model_validate_json(endpoint.usage)
    usage.skips_in_a_row = 0 if label else usage.skips_in_a_row + 1
    if reply.tokens and any(reply.tokens):
        usage.replies += 1
        usage.input_tokens += reply.tokens[0]
        usage.output_tokens += reply.tokens[1]
    usual, cost = language_models.usual_price(settings, usage), project.setup.workers[lease.worker].cost
    if abs(usual - cost) > PRICE_DRIFT * cost:
        crowd.edit(project, {lease.worker: {"cost": usual}})
    stuck = f"It skipped {MOST_SKIPS} tasks in a row. {problem}" if usage.skips_in_a_row >= MOST_SKIPS else None
    return endpoint._replace(usage=usage.model_dump_json()), stuck


def pause(project: Project, worker: int) -> None:
    if not project.setup.workers[worker].paused:
        crowd.edit(project, {worker: {"paused": True}})
