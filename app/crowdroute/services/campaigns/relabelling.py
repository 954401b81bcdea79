"""Changing the labels and the instructions of a running project, and retiring the gold that this outdates."""

from collections.abc import Sequence

import sqlalchemy as sa

from crowdroute.db.conditions import GOLDEN
from crowdroute.db.records import Task
from crowdroute.db.sql import among, packed, spanned
from crowdroute.db.tables import projects, tasks
from crowdroute.errors import Invalid
from crowdroute.schemas.fields import MAX_LABELS
from crowdroute.schemas.projects import LabelChange
from crowdroute.schemas.tasks import RetiredGold
from crowdroute.services.answering import sweeps
from crowdroute.services.answering.settling import settle
from crowdroute.services.project import Project, first_of_each
from crowdroute.services.quality import judging, rulings
from crowdroute.services.refitting import guiding
from crowdroute.services.state.guidelines import Guidelines, StoredLabel

_GOLD = Task.select().where(spanned(tasks), GOLDEN)
_OLDER_GOLD = _GOLD.where(tasks.c.finished_under < sa.bindparam("version"))
_COUNT_OLDER = _OLDER_GOLD.with_only_columns(sa.func.count())
_GOLD_OF_LABELS = _GOLD.where(among(tasks.c.truth, "labels"))


def change(project: Project, changes: Sequence[LabelChange], instructions: str | None = None) -> None:
    """Together they make one new version, if anything differs."""
    old = project.setup.guidelines
    labels = [label.model_copy(deep=True) for label in old.labels]
    by_name = {name: label for label in labels for name in (label.name, *label.former_names)}
    for at, fields in first_of_each(changes, "name"):
        if fields.name not in by_name:
            if fields.rename_to or fields.retired:
                project.setup.position(fields.name, at, "name")
            labels.append(by_name.setdefault(fields.name, StoredLabel(name=fields.name, retired=True)))
            fields = fields.model_copy(update={"retired": False})
        _apply(by_name[fields.name], fields, old.version + 1)
        if fields.rename_to:
            _rename(by_name, by_name[fields.name], fields.rename_to, at)
    if len(labels) > MAX_LABELS:
        raise Invalid(f"A project can have at most {MAX_LABELS:,} labels, with the retired ones.")
    new = Guidelines(old.version + 1, labels, old.instructions if instructions is None else instructions)
    if (new.labels, new.instructions) != (old.labels, old.instructions):
        new.save(project.tx, project.pk, project.now)
        _follow(project, old, new)


def count_older_gold(project: Project) -> int:
    return int(project.tx.scalar(_COUNT_OLDER, version=project.setup.guidelines.version, **project.ledger.span()))


def retire_gold(project: Project, version: int | None) -> RetiredGold:
    _make_ordinary(project, found := _older_gold(project, version))
    return RetiredGold(tasks=len(found))


def keep_gold(project: Project) -> None:
    """Vouch that all of it holds under the current guidelines."""
    for task in (found := _older_gold(project)):
        rulings.renew(project, task)
    settle(project, found, "ruling")


def _older_gold(project: Project, version: int | None = None) -> list[Task]:
    version = version or project.setup.guidelines.version
    return project.tx.records(Task, _OLDER_GOLD, version=version, **project.ledger.span())


def _apply(label: StoredLabel, fields: LabelChange, version: int) -> None:
    given = fields.model_fields_set & {"description", "side", "retired"}
    if "retired" in given and fields.retired != label.retired:
        label.turns.append(version)
    for name in given:
        setattr(label, name, getattr(fields, name))


def _rename(by_name: dict[str, StoredLabel], label: StoredLabel, name: str, at: int) -> None:
    if by_name.setdefault(name, label) is not label:
        detail = f"{name!r} is, or was, the name of another label. Answers that are on their way may still use it."
        raise Invalid(detail, at, "rename_to")
    label.former_names = [each for each in (*label.former_names, label.name) if each != name]
    label.name = name


def _follow(project: Project, old: Guidelines, new: Guidelines) -> None:
    settings = project.setup.settings
    if isinstance(costs := settings.error_cost, dict) and [label.name for label in new.labels] != project.setup.labels:
        each = [costs[label.name] for label in old.labels] + [max(costs.values())] * (len(new.labels) - len(old.labels))
        renamed = {label.name: cost for label, cost in zip(new.labels, each, strict=True)}
        stored = settings.model_copy(update={"error_cost": renamed}).model_dump_json()
        project.tx.update(projects, pk=project.pk, settings=stored)
    if new.turns == old.turns:
        project.revise()
        return
    guiding.forget(project)
    project.ledger.model_version += 1
    project.revise()
    retired = packed(at for at, label in enumerate(new.labels) if label.retired)
    _make_ordinary(project, project.tx.records(Task, _GOLD_OF_LABELS, labels=retired, **project.ledger.span()))
    sweeps.request(project, "all")


def _make_ordinary(project: Project, golden: Sequence[Task]) -> None:
    for task in golden:
        task.confirmed = False
        rulings.set_gold(project, task, None)
    settle(project, golden, "edit")
    judging.reconsider(project, golden)
