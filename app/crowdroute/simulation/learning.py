"""A learning curve from recorded answers: how good the model gets on tasks that are never bought."""

from random import Random
from typing import Any

import numpy as np

from crowdroute.core.dataset import UNKNOWN
from crowdroute.schemas.assignments import LeaseRequest
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.services.answering import beliefs
from crowdroute.simulation.replay import Recording, Replay
from crowdroute.simulation.sandbox import Sandbox, sandbox

HELD_OUT = 0.3  # of the tasks that can be scored
STEPS = 20  # refits


def learning_curve(recording: Recording, settings: dict[str, Any], labels: int, seed: int) -> list[tuple[int, float]]:
    """Answers bought and held-out accuracy, after each step. A step buys one answer for each of the first few tasks."""
    replay, scored = Replay(recording, Random(seed)), np.flatnonzero(recording.truth != UNKNOWN)
    held = {str(at): recording.truth[at] for at in scored[: max(int(HELD_OUT * len(scored)), 1)]}
    names = list(map(str, range(recording.data.labels)))
    new = NewProject.model_validate({"id": "replay", "labels": names, "max_answers": 1} | settings)
    items = [TaskUpload(id=id, **content) for id, content in zip(replay.ids, recording.contents, strict=True)]
    pool, curve = [id for id in replay.ids if id not in held], []
    with sandbox(new, replay.crowd, items, Random(seed)) as box:
        replay.refit(box)
        for step in np.array_split(pool[:labels], min(STEPS, labels, len(pool))):
            fresh = (task for task in box.tasks(pool).values() if not task.started)
            for task in sorted(fresh, key=lambda task: (task.rank is None, task.rank, task.number))[: len(step)]:
                replay.buy(box, LeaseRequest(task=task.id, candidates=replay.able(task.id)))
            replay.refit(box)
            curve.append((replay.bought.total(), _accuracy(box, held)))
    return curve


def _accuracy(box: Sandbox, truths: dict[str, int]) -> float:
    """A task without a prediction counts as wrong."""
    found = box.tasks(list(truths)).values()
    right = sum(beliefs.from_bytes(each.prediction).argmax() == truths[each.id] for each in found if each.prediction)
    return float(right / len(truths))
