"""The default model, which learns whom to trust from the answers."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Floats
from crowdroute.core.channels import Channels
from crowdroute.core.dataset import UNGROUPED, Dataset, Declarations
from crowdroute.core.learning import views
from crowdroute.core.model import Reply


class Fit(NamedTuple):
    parameters: bytes
    evidence: Floats  # for each task. It leaves out the task's own known label
    held_out: Floats  # the belief of each audited task, in order, as it would be without its own ruling


def fit(data: Dataset) -> Fit:
    declared = data.declared
    model, evidence = views.fit(
        views.Answers(*data.answers),
        (data.tasks, data.workers, data.labels),
        sets=data.questions,
        known=data.known,
        audited=data.audit,
        prior=data.prior,
        quality=declared.quality,
        group=declared.group,
    )
    buffer, audited = io.BytesIO(), data.audit > 0
    np.savez(buffer, **vars(model))
    prior = None if data.prior is None else data.prior[audited]
    return Fit(buffer.getvalue(), evidence, model.belief(evidence[audited], prior))


class LearnedModel:
    """Without parameters, it goes by the declared qualities alone. Workers may have joined since the fit."""

    def __init__(self, declared: Declarations, parameters: bytes | None) -> None:
        if parameters is None:
            model, _ = views.fit(views.Answers(*np.zeros((4, 0), int)), (0, 0, declared.labels))
        else:
            model = views.Model(**np.load(io.BytesIO(parameters)))
        fitted = len(model.group)
        self._model = model.admit(declared.quality[fitted:], declared.group[fitted:])
        self.accuracy, self.checked = self._model.accuracy, self._model.checked
        self.newcomer_accuracy = float(model.newcomer)
        hit, errors, inside, outside = self._model.channels()
        yes = np.where(declared.sets, inside[:, None], outside[:, None])
        self.channels = Channels(np.where(declared.yes_no[:, None], yes, hit), declared.yes_no, errors)
        self._blank = np.zeros((2, declared.labels))

    def interval(self, worker: int) -> tuple[float, float]:
        """A 95% interval for the worker's accuracy."""
        accuracy = float(self.accuracy[worker])
        margin = 1.96 * (accuracy * (1 - accuracy) / (self.checked[worker] + views.WORKER_WEIGHT)) ** 0.5
        return max(accuracy - margin, 0), min(accuracy + margin, 1)

    def errs_with(self, worker: int) -> list[int]:
        """The other workers of their group, whether it was declared or found."""
        group = self._model.group
        return [int(w) for w in np.flatnonzero(group == group[worker]) if w != worker and group[w] != UNGROUPED]

    def is_grouped(self, worker: int) -> bool:
        return bool(self._model.group[worker] != UNGROUPED)

    def blank(self) -> Floats:
        return self._blank

    def absorb(self, evidence: Floats, reply: Reply, earlier: Sequence[Reply] = ()) -> Floats:
        alike = [(other.worker, other.value) for other in earlier if reply.echoes(other)]
        return self._model.absorb(evidence, reply.worker, reply.value, reply.asked, alike)

    def belief(self, evidence: Floats, prior: Floats | None) -> Floats:
        return self._model.belief(evidence, prior)
