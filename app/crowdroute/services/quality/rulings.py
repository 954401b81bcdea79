"""Labels that are known, and so outrank the answers: gold, and an expert's rulings."""

from collections.abc import Sequence

from crowdroute.db.records import Task, TruthSource
from crowdroute.errors import Conflict
from crowdroute.schemas.fields import Counts
from crowdroute.schemas.tasks import Ruling
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.settling import move, settle
from crowdroute.services.project import Project, first_of_each, unknown_task
from crowdroute.services.quality import audits, judging


def rule(project: Project, rulings: Sequence[Ruling]) -> Counts:
    known = project.tasks(ruling.task for ruling in rulings)
    sampled = audits.entries(project, [task.number for task in known.values()])
    changed, audited, withdrawn, created = [], [], [], 0
    for index, ruling in first_of_each(rulings, "task"):
        if (task := known.get(ruling.task)) is None:
            raise unknown_task(ruling.task, index, "task")
        label = None if ruling.label is None else project.setup.position(ruling.label, index, "label")
        entry, was_unruled = sampled.get(task.number), task.truth is None
        was_audit = entry is not None and bool(entry.counted)
        is_audit = label is not None and (ruling.audit or was_audit)
        if task.truth_source == "gold":
            differs = _rule_on_gold(project, task, label, index)
        else:
            differs = _set_truth(project, task, label, "audit" if is_audit else "ruling")
        if is_audit and not was_audit:
            audited.append(task)
        elif was_audit and task.truth is None:
            withdrawn.append(entry)
        if differs or is_audit > was_audit:
            changed.append(task)
            created += was_unruled
    settle(project, changed, "ruling")
    audits.record(project, audited, withdrawn)
    judging.reconsider(project, [task for task in changed if task.truth_source == "gold"])
    return Counts(created=created, updated=len(changed) - created, unchanged=len(rulings) - len(changed))


def set_gold(project: Project, task: Task, label: int | None, *field: str | int) -> bool:
    """Returns whether anything changed."""
    if label is None and task.truth_source != "gold":
        return False
    if label != task.truth and (task.confirmed or task.truth_source in ("ruling", "audit")):
        raise Conflict(f"An expert has ruled otherwise on {task.id!r}. Withdraw that ruling first.", *field)
    if label not in (None, task.truth) and project.setup.guidelines.labels[label or 0].retired:
        raise Conflict(f"{project.setup.name(label)!r} is retired, so no worker could give it.", *field)
    ruled = task.truth_source in ("ruling", "audit")
    task.confirmed = bool(task.confirmed or ruled)
    return _set_truth(project, task, label, "gold")


def renew(project: Project, task: Task) -> None:
    """Its known label holds under the current guidelines."""
    beliefs.judge_under(project, task, project.setup.guidelines.version)


def _rule_on_gold(project: Project, task: Task, label: int | None, index: int) -> bool:
    """The task stays golden. An expert confirms its label, or corrects one that workers have disputed."""
    disputed, was_confirmed = task.reason == "disputed_gold", task.confirmed
    if label not in (None, task.truth) and not (disputed or was_confirmed):
        raise Conflict(f"{task.id!r} has another label as its `gold`. Change that instead.", index, "label")
    task.confirmed = label is not None
    if task.confirmed:
        renew(project, task)
    if label is not None and disputed:
        move(project, task, "done")
    return _set_truth(project, task, task.truth if label is None else label, "gold") or task.confirmed != was_confirmed


def _set_truth(project: Project, task: Task, label: int | None, source: TruthSource) -> bool:
    new_source = None if label is None else source
    if (label, new_source) == (task.truth, task.truth_source):
        return False
    project.ledger.gold += (new_source == "gold") - (task.truth_source == "gold")
    task.truth, task.truth_source = label, new_source
    beliefs.judge_under(project, task, None if label is None else project.setup.guidelines.version)
    if task.reason == "disputed_gold":
        move(project, task, "done")
    if task.answers or project.setup.learning.findings:
        project.note_change()
    return True
