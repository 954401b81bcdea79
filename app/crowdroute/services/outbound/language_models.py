"""Language models as workers. Each is an endpoint whose address and key only the operator knows."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from crowdroute.db.sql import matches, spanned
from crowdroute.db.tables import answers
from crowdroute.db.tables import webhooks as endpoints
from crowdroute.db.transaction import Row
from crowdroute.errors import Conflict, Invalid, NotFound
from crowdroute.files.sheet import some
from crowdroute.schemas.fields import Page, Paging, from_micros
from crowdroute.schemas.language_models import (
    LanguageModelChange,
    LanguageModelView,
    ModelSettings,
    NewLanguageModel,
    TrialRequest,
    Usage,
)
from crowdroute.schemas.workers import WorkerUpload
from crowdroute.services.answering import sweeps
from crowdroute.services.leasing import leases
from crowdroute.services.leasing.questions import question
from crowdroute.services.outbound import prompts, webhooks
from crowdroute.services.people import workers
from crowdroute.services.project import Project, page

GROUP = "language-models"
FIRST_GUESS = (300, 60)  # tokens in and out, until it has replied
MOST_COST = 10**12

_MODELS = webhooks.STANDING.where(endpoints.c.model.is_not(None))
_NUMBERED = _MODELS.where(matches(endpoints, "project", "number"))
_RELEASE_SKIPS = (
    answers.update()
    .where(answers.c.worker == sa.bindparam("of"), spanned(answers), answers.c.reply.is_(None))
    .values(released=True)
)
_OWN = {"concurrency", "timeout_seconds"}


def create(project: Project, new: NewLanguageModel, providers: Collection[str]) -> LanguageModelView:
    _check_provider(new.provider, providers)
    id, settings = new.worker or new.model, ModelSettings(**new.model_dump(include=set(ModelSettings.model_fields)))
    if project.setup.has_worker(id):
        raise Conflict(f"This project has a worker {id!r} already. Choose another id.", "worker")
    cost = from_micros(usual_price(settings, Usage()))
    workers.upload(project, [WorkerUpload(id=id, cost=cost, group=GROUP, paused=new.paused)])
    columns = {"url": "", "paused": False, "model": settings.model_dump_json(), "usage": "{}"}
    row = webhooks.add(project, project.setup.worker(id).number, columns | new.model_dump(include=_OWN))
    return _view(project, row)


def change(project: Project, id: int, fields: LanguageModelChange, providers: Collection[str]) -> LanguageModelView:
    """A model that is changed or resumed may be asked again about what it has skipped."""
    row, given = _find(project, id), fields.model_dump(exclude_unset=True)
    if "provider" in given:
        _check_provider(fields.provider, providers)
    before = ModelSettings.model_validate_json(row.model)
    settings = before.model_copy(update={name: given[name] for name in given.keys() & ModelSettings.model_fields})
    usage = Usage.model_validate_json(row.usage).model_copy(update={"skips_in_a_row": 0})
    columns = {"model": settings.model_dump_json(), "usage": usage.model_dump_json()} | webhooks.HEALTHY
    webhooks.save(project, id, columns | {name: given[name] for name in given.keys() & _OWN})
    worker, cost = project.setup.workers[row.worker], from_micros(usual_price(settings, usage))
    workers.upload(project, [WorkerUpload(id=worker.id, cost=cost, paused=given.get("paused", worker.paused))])
    if settings != before or worker.paused > project.setup.workers[row.worker].paused:
        project.tx.run(_RELEASE_SKIPS, of=worker.number, **project.ledger.span())
        sweeps.request(project, "unfinished")
    return read(project, id)


def delete(project: Project, id: int) -> None:
    """Its worker stays, with its answers, and is suspended so that no task waits for it."""
    worker = project.setup.workers[_find(project, id).worker]
    if leases.held_by(project, worker.number):
        raise Conflict("It has calls under way, which will be billed. Pause it, and remove it once they are back.")
    webhooks.remove(project, id)
    workers.upload(project, [WorkerUpload(id=worker.id, suspended=True)])


def read(project: Project, id: int) -> LanguageModelView:
    return _view(project, _find(project, id))


def search(project: Project, paging: Paging) -> Page[LanguageModelView]:
    rows, cursor = page(project.tx, _MODELS.where(endpoints.c.project == project.pk), endpoints.c.number, paging)
    return Page(items=[_view(project, row) for row in rows], next_cursor=cursor)


def trial(project: Project, id: int, request: TrialRequest) -> tuple[str, prompts.Chat, float]:
    """The task's id, what to send, and how long to wait."""
    row = _find(project, id)
    if not project.ledger.tasks:
        raise Conflict("There is no task to try it on. Upload some first.")
    task = project.task(request.task, "task") if request.task else project.task_numbered(project.ledger.base + 1)
    settings = ModelSettings.model_validate_json(row.model)
    settings.prompt = request.prompt or settings.prompt
    asked = question(project.setup.guidelines, project.setup.workers[row.worker].principal_set)
    return task.id, prompts.chat(settings, asked, project.data([task.number])[task.number]), row.timeout_seconds


def usual_price(settings: ModelSettings, usage: Usage) -> int:
    """What routing weighs its answers by."""
    used = (usage.input_tokens / usage.replies, usage.output_tokens / usage.replies) if usage.replies else FIRST_GUESS
    return min(prompts.price(settings, *used), MOST_COST)


def _check_provider(name: str, providers: Collection[str]) -> None:
    if name not in providers:
        known = f"It has {some(sorted(providers))}." if providers else "It has none."
        advice = "The operator adds one with CROWDROUTE_PROVIDERS__NAME__URL and CROWDROUTE_PROVIDERS__NAME__KEY."
        raise Invalid(f"This service has no provider {name!r}. {known} {advice}", "provider")


def _find(project: Project, id: int) -> Row:
    if (row := project.tx.first(_NUMBERED, project=project.pk, number=id)) is None:
        raise NotFound(f"This project has no language model {id}.")
    return row


def _view(project: Project, row: Row) -> LanguageModelView:
    worker = project.setup.workers[row.worker]
    fields: dict[str, Any] = row._asdict() | ModelSettings.model_validate_json(row.model).model_dump()
    own = {
        "id": row.number,
        "worker": worker.id,
        "paused": worker.paused,
        "suspended": worker.suspended,
        "usage": Usage.model_validate_json(row.usage),
    }
    return LanguageModelView(**fields | own)
