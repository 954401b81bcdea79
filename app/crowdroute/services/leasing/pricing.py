"""What a lease reserves. For a language model that is the worst case, and its `cost` is only what is usual."""

from crowdroute.core.arrays import Flags, Floats
from crowdroute.db.records import Task
from crowdroute.services.leasing.questions import question
from crowdroute.services.outbound import prompts
from crowdroute.services.project import Project
from crowdroute.services.state.setup import Worker


def of_lease(project: Project, task: Task, worker: Worker) -> int:
    if (model := project.setup.wiring.models.get(worker.number)) is None:
        return worker.cost
    asked = question(project.setup.guidelines, worker.principal_set)
    return prompts.chat(model.settings, asked, project.data([task.number])[task.number]).worst_case


def can_afford(project: Project, task: Task, worker: Worker) -> bool:
    return project.ledger.budget is None or of_lease(project, task, worker) <= project.ledger.remaining


def at_most(project: Project, task: Task, wanted: Flags) -> Floats:
    """For each of these workers, as far as it matters to the budget."""
    setup, prices = project.setup, project.setup.prices
    if project.ledger.budget is not None and setup.wiring.models:
        prices = prices.copy()
        for number in filter(wanted.__getitem__, setup.wiring.models):
            prices[number] = of_lease(project, task, setup.workers[number])
    return prices
