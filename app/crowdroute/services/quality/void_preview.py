"""What voiding a worker would do, before it is done."""

from crowdroute.core import stopping
from crowdroute.schemas.quality import VoidPreview
from crowdroute.services.answering import beliefs
from crowdroute.services.project import Project
from crowdroute.services.quality import voids

SAMPLE = 2_000  # of their tasks are worked out, and stand for the rest


def of_worker(project: Project, id: str) -> VoidPreview:
    """By today's model. The refit that follows a void may move a few more."""
    setup, worker = project.setup, project.setup.worker(id, "worker").number
    standing = voids.standing(project, worker)
    numbers = sorted({row.task for row in standing if row.counted})
    sample = numbers[:: -(-len(numbers) // SAMPLE)] if numbers else []
    histories, changed, emptied, reopened = beliefs.histories(project, sample), 0, 0, 0
    for number, task in project.tasks_numbered(sample).items():
        if task.truth is None and task.status != "cancelled":
            others = [reply for reply in histories[number] if reply.worker != worker]
            belief = beliefs.belief_from(setup, task, beliefs.evidence_from(setup.on(task).model, others))
            label, has_label = setup.router.label_for(belief), bool(others or task.prior or task.prediction)
            holds = len(others) >= setup.settings.min_answers and stopping.past(
                belief[label], setup.settings.target_confidence
            )
            changed += has_label and label != task.label
            emptied += not has_label
            reopened += task.status == "done" and not holds
    scale = len(numbers) / max(len(sample), 1)
    return VoidPreview(
        answers=len(standing),
        labels_changed=round(changed * scale),
        labels_lost=round(emptied * scale),
        no_longer_done=round(reopened * scale),
        estimated=len(sample) < len(numbers),
    )
