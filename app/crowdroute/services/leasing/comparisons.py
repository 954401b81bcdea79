"""The two sides of a comparison change places on half of the leases, and those answers are mapped back.

Each lease has a toss of its own. A taste for the first position is then an error like any other, which no two workers
share but by chance. Alternating the order would tie their errors together.
"""

from typing import Any

from crowdroute.db.records import Task
from crowdroute.db.transaction import Row
from crowdroute.services.project import Project


def toss(project: Project, task: Task) -> bool:
    """Whether to swap them. A task that lacks a side is shown as it is."""
    guidelines = project.setup.guidelines
    if not guidelines.sides or project.rng.random() < 0.5:
        return False
    data = project.data([task.number])[task.number]
    return isinstance(data, dict) and all(guidelines.labels[at].side in data for at in guidelines.sides)


def shown(project: Project, lease: Row, data: Any) -> Any:
    if not (lease.swapped and isinstance(data, dict)):
        return data
    guidelines = project.guidelines(lease.guidelines)
    one, other = (guidelines.labels[at].side for at in guidelines.sides)
    return data | {one: data.get(other), other: data.get(one)}
