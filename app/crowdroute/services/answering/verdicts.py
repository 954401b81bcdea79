"""The stopping rules: whether a task goes on, is done, or goes to review, and why."""

import math
from collections.abc import Sequence
from functools import cached_property

from crowdroute.core import overlap, stopping
from crowdroute.core.arrays import Flags
from crowdroute.core.loss import Stakes
from crowdroute.db.records import Status, Task
from crowdroute.schemas.tasks import ReviewReason
from crowdroute.services.answering import beliefs
from crowdroute.services.answering.replies import Replies
from crowdroute.services.leasing import capacity
from crowdroute.services.project import Project

# A discounted belief understates its lead, so a label counts as easily changed only with this much strength to spare.
ROOM = 3


class Verdicts:
    """For tasks whose replies do not change while it is in use."""

    def __init__(self, project: Project, tasks: Sequence[Task]) -> None:
        self._project, self._setup, self._replies = project, project.setup, Replies(project, tasks)

    def of(self, task: Task) -> tuple[Status, ReviewReason | None]:
        """By its answers. A task that this leaves open may still be at a `dead_end`."""
        settings = self._setup.settings
        task.unchecked = None
        if task.truth is not None:
            return ("review", "disputed_gold") if task.reason == "disputed_gold" else ("done", None)
        if task.answers < settings.min_answers:
            alone = task.prediction and not task.holders
            confidence = beliefs.result_of(self._setup, task)[1] if alone else 0
            return "done" if stopping.past(confidence, self._setup.learning.closes_above) else "open", None
        target = settings.target_confidence
        bar = stopping.holding_target(target) if task.passed == target and self._setup.learns else target
        sure = stopping.past(task.confidence or 0, bar)
        if task.answers >= settings.max_answers:
            return ("done", None) if sure else ("review", "answer_cap")
        stakes = beliefs.stakes_of(self._setup, task)
        if (self._is_worth_more(task, stakes) if stakes else not sure) or self._hold_for_check(task):
            return "open", None
        if sure:
            return "done", None
        return "review", "not_worth_price" if self._replies.unused(task).any() else "nobody_left"

    def dead_end(self, task: Task) -> ReviewReason | None:
        """Why an open task can go no further. Paused workers count as left to ask: a pause should not fill review."""
        setup = self._setup
        if task.holders or not task.replies:
            return None
        if task.replies >= setup.namers(task.queue):  # until then, someone who can tell any two labels apart is left
            unused = self._replies.unused(task)
            if not unused.any():
                return "nobody_left"
            only_sensors = not setup.settings.error_cost and setup.model.channels.yes_no[unused].all()
            if only_sensors and stopping.deadlocked(
                beliefs.belief_of(setup, task), setup.declared.sets[unused], setup.settings.target_confidence
            ):
                return "inseparable"
        return "out_of_reach" if self._is_out_of_reach(task) else None

    def _is_worth_more(self, task: Task, stakes: Stakes) -> bool:
        if task.holders and task.status == "open":  # an answer is on its way, and paid for
            return True
        setup, left = self._setup.on(task), self._replies.unused(task)
        if task.has_waited(self._project.now):  # but a pause, or a lack of money, is no sign that a worker has left
            left &= self._present | ~setup.active | (setup.prices > self._project.ledger.remaining)
        markup = stopping.SLACK if setup.learns and task.status != "open" else 1
        answers_left = setup.settings.max_answers - task.answers
        return stakes.opener(setup.router.best_of(left), answers_left, markup) is not None

    def _hold_for_check(self, task: Task) -> bool:
        """Whether a task that one voice would close waits for a second, since only that can check the first."""
        setup, project = self._setup, self._project
        if not setup.learns or task.status != "open" or (task.has_waited(project.now) and not task.holders):
            return False
        if task.answers > 1 and not setup.router.has_shared_voices:
            return False
        author, *others = self._replies.heard(task)
        lot, evidence = overlap.lot(task.position), setup.learned.known_from[author]
        if lot >= overlap.check_rate(evidence, 1, 1) or not (voice := setup.router.voice_of(author))[others].all():
            return False
        checkers = self._replies.unused(task) & setup.active & ~setup.last_resort & ~voice
        if not checkers.any() or project.arrivals.are_all(voice):
            return False
        if lot >= overlap.check_rate(evidence, setup.prices[author], setup.prices[checkers].min()):
            return False
        task.unchecked = author
        project.wait_for_better(task)
        return True

    def _is_out_of_reach(self, task: Task) -> bool:
        """Even if each slot under the cap went to the like of the strongest worker left, since more may join."""
        setup, settings = self._setup.on(task), self._setup.settings
        if setup.settings.error_cost or task.unchecked is not None or task.answers < settings.min_answers:
            return False
        left, odds = settings.max_answers - task.answers, (task.confidence or 0) / (1 - (task.confidence or 0) + 1e-300)
        if left * setup.least_strength(task.queue, task.replies) > ROOM * math.log1p(odds * (len(setup.labels) - 1)):
            return False
        strongest = int((setup.model.strengths * self._replies.unused(task)).argmax())
        evidence, prior = beliefs.evidence_of(setup, task), beliefs.prior_of(setup, task)
        return stopping.out_of_reach(setup.model, evidence, prior, strongest, left, settings.target_confidence)

    @cached_property
    def _present(self) -> Flags:
        return capacity.present(self._project)
