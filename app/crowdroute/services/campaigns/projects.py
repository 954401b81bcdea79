"""Creating, changing and reading projects."""

import secrets
from itertools import islice
from typing import Any

import sqlalchemy as sa

from crowdroute.core.stopping import inseparable_pairs
from crowdroute.db.records import Ledger
from crowdroute.db.sql import matches
from crowdroute.db.tables import projects
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Conflict, Invalid
from crowdroute.schemas.fields import Page, Paging, from_micros, to_micros
from crowdroute.schemas.projects import LabelChange, NewProject, ProjectChange, ProjectView, Settings, TaskCounts
from crowdroute.services.answering import sweeps
from crowdroute.services.campaigns import queues, relabelling
from crowdroute.services.people import inheritance
from crowdroute.services.project import Project, page
from crowdroute.services.refitting import material
from crowdroute.services.service import Service
from crowdroute.services.state.guidelines import Guidelines, StoredLabel
from crowdroute.services.state.setup import Setup

MAX_PAIRS = 1_000

_PK = sa.select(projects.c.pk).where(matches(projects, "id"))
_LEDGERS = Ledger.select().where(projects.c.deleted_at.is_(None)).order_by(projects.c.pk)
_AFFECT_MODEL = ("competence", "model", "text_field", "model_closes", "task_selection", "density", "exploration")
_AFFECT_TASKS = ("target_confidence", "min_answers", "max_answers", "reliability", "error_cost")


def create(service: Service, tx: Transaction, new: NewProject) -> ProjectView:
    """Creating the same project again changes nothing, so that a retry is safe."""
    settings, budget = _settings(Settings(), new), None if new.budget is None else to_micros(new.budget)
    _check_costs(settings, [label.name for label in new.labels])
    if tx.first(_PK, id=new.id):
        existing = service.apply(tx, new.id, read)
        asked = settings.model_dump() | new.model_dump(include={"labels", "budget", "instructions"})
        if asked != existing.model_dump(include=set(asked)):
            raise Conflict(f"A project {new.id!r} already exists, with other labels or settings.", "id")
        return existing
    source = new.workers_from and inheritance.source(service, tx, new.workers_from)
    row = Ledger(pk=0, id=new.id, revision=secrets.randbits(62), budget=budget).values()
    del row["pk"]
    tx.insert(projects, settings=settings.model_dump_json(), created_at=service.clock(), **row)
    pk = tx.scalar(_PK, id=new.id)
    Guidelines(1, [StoredLabel(**dict(label)) for label in new.labels], new.instructions).save(tx, pk, service.clock())
    if source:
        service.apply(tx, new.id, lambda project: inheritance.copy_workers(source, project))
    return service.apply(tx, new.id, read)


def change(project: Project, fields: ProjectChange) -> bool:
    """Returns whether it takes a refit for every task to reflect it."""
    before, ledger, given = project.setup.settings, project.ledger, fields.model_fields_set
    settings, had = _settings(before, fields), ledger.remaining  # more money may buy answers that were kept waiting
    _check_costs(settings, project.setup.labels)
    if "budget" in given:
        _set_budget(ledger, fields.budget)
    project.tx.update(projects, pk=project.pk, settings=settings.model_dump_json())
    _change_guidelines(project, fields)
    project.revise()
    if is_remodelled := any(
        getattr(settings, name) != getattr(before, name)
        for name in _AFFECT_MODEL + _AFFECT_TASKS * bool(project.setup.learning.findings)
    ):
        project.note_change()
    relabels = settings.error_cost != before.error_cost and dict in (type(settings.error_cost), type(before.error_cost))
    if relabels or settings.reliability != before.reliability:
        project.note_change()
        ledger.model_version += 1
    if any(getattr(settings, name) != getattr(before, name) for name in _AFFECT_TASKS) or ledger.remaining > had:
        sweeps.request(project, "all")
    return is_remodelled


def read(project: Project) -> ProjectView:
    ledger, setup = project.ledger, project.setup
    return ProjectView(
        **setup.settings.model_dump(),
        id=ledger.id,
        labels=list(setup.guidelines.labels),
        instructions=setup.guidelines.instructions,
        guidelines_version=setup.guidelines.version,
        budget=None if ledger.budget is None else from_micros(ledger.budget),
        spent=from_micros(ledger.spent),
        reserved=from_micros(ledger.reserved),
        counts=TaskCounts(**ledger.values(), tasks=ledger.tasks, workers=len(setup.workers)),
        audited=setup.audited,
        inseparable_pairs=_inseparable(setup),
        unstaffed_queues=queues.unstaffed(project),
        created_at=setup.created_at,
    )


def ledgers(tx: Transaction) -> list[Ledger]:
    return tx.records(Ledger, _LEDGERS)


async def search(service: Service, paging: Paging) -> Page[ProjectView]:
    query = sa.select(projects.c.pk, projects.c.id).where(projects.c.deleted_at.is_(None))
    rows, cursor = await service.query(lambda tx: page(tx, query, projects.c.pk, paging))
    return Page(items=[await service.read(row.id, read) for row in rows], next_cursor=cursor)


def _settings(before: Settings, fields: Settings) -> Settings:
    given: dict[str, Any] = fields.model_dump(include=fields.model_fields_set & set(Settings.model_fields))
    if isinstance(fields, NewProject):  # a cap that nobody chose should not stand in the way of `min_answers`
        given.setdefault("max_answers", max(before.max_answers, fields.min_answers))
    settings = before.model_copy(update=given)
    if settings.min_answers > settings.max_answers:
        raise Invalid(
            f"`min_answers` ({settings.min_answers}) must not be above `max_answers` ({settings.max_answers}).",
            "min_answers" if "min_answers" in given else "max_answers",
        )
    if settings.criterion and settings.model == "none":
        raise Invalid(f"{settings.criterion} needs a model, and `model` is none.", "task_selection")
    trains = settings.model in ("features", "text") or (settings.model == "auto" and settings.criterion)
    if trains and given.keys() & {"model", "task_selection"} and not material.can_train():
        raise Invalid(material.NO_LIBRARY, "model" if "model" in given else "task_selection")
    return settings


def _check_costs(settings: Settings, labels: list[str]) -> None:
    if isinstance(costs := settings.error_cost, dict):
        for name in costs.keys() - set(labels):
            raise Invalid(f"{name!r} is not a label of this project.", "error_cost", name)
        if missing := [name for name in labels if name not in costs]:
            raise Invalid(f"Give the cost of missing each label. {missing[0]!r} has none.", "error_cost")


def _set_budget(ledger: Ledger, budget: float | None) -> None:
    ledger.budget = None if budget is None else to_micros(budget)
    if ledger.remaining < 0:
        raise Conflict(
            f"{from_micros(ledger.spent + ledger.reserved)} is already spent or reserved, and the budget cannot be "
            "less. To stop spending, set `paused`.",
            "budget",
        )


def _change_guidelines(project: Project, fields: ProjectChange) -> None:
    if fields.labels and [label.name for label in fields.labels] != project.setup.labels:
        raise Invalid("Give the labels' names in their order. `POST P/labels` adds and renames labels.", "labels")
    changes = [
        LabelChange(**{name: getattr(label, name) for name in label.model_fields_set}) for label in fields.labels
    ]
    relabelling.change(project, changes, fields.instructions if "instructions" in fields.model_fields_set else None)


def _inseparable(setup: Setup) -> list[tuple[str, str]]:
    if not setup.active.any() or not setup.model.channels.yes_no[setup.active].all():
        return []
    pairs = islice(inseparable_pairs(setup.declared.sets[setup.active]), MAX_PAIRS)
    return [(setup.labels[one], setup.labels[other]) for one, other in pairs]
