"""How often a declared group is right when its members agree, as known labels and trusted workers show it.

That takes in every error which the members share. Once it is measured, it replaces the assumption that they are all but
one voice.
"""

from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints, logit
from crowdroute.core.dataset import NAMED, UNGROUPED, UNKNOWN, Answers, Dataset
from crowdroute.core.learning.views import BEST_RATE, UNPROVEN, Record

TRUSTED = 0.945  # a declared quality, or a record on gold, from which a worker's answer checks a group
SLIP = 0.01  # the most of a trusted worker's dissent that is put down to their own errors
ENOUGH = 50  # checks. Fewer would trust a group sooner, and more often on a run of luck
APART = 1.7  # voices. A pair that is worth more errs mostly apart, so that a third member would catch its errors
MOST_GROUPS = 10  # the busiest


class Unanimity(NamedTuple):
    chance: Floats  # for each worker: that their group is right when it agrees. NaN until that is measured
    verdicts: Floats  # task × label: what that makes of a task which only such a group has answered. NaN for the rest


def measure(data: Dataset, gold: Record) -> Unanimity | None:
    group, quality = data.declared.group, gold.with_prior(data.declared.quality, UNPROVEN).accuracy
    if not (group > UNGROUPED).any():
        return None
    named, found = data.answers.take(data.answers.question == NAMED), None
    sizes = np.bincount(np.maximum(group[named.worker] - UNGROUPED, 0), minlength=1)[1:]
    for number in np.argsort(-sizes)[:MOST_GROUPS].tolist():
        members = group == number + UNGROUPED + 1
        own = named.take(members[named.worker])
        checks = named.take((~members & (quality >= TRUSTED))[named.worker])
        if (chance := _chance(data, own, checks, quality)) is not None:
            found = found or Unanimity(np.full(data.workers, np.nan), np.full((data.tasks, data.labels), np.nan))
            found.chance[members] = chance
            _give_verdicts(data, own, chance, found.verdicts)
    return found


def voices(chance: Floats, accuracy: Floats, labels: int) -> Floats:
    """For each worker, how many answers like theirs the agreement of their group is worth."""
    rivals = np.log(labels - 1)
    return np.asarray(np.maximum((logit(chance) + rivals) / np.maximum(logit(accuracy) + rivals, 1), 1))


def _chance(data: Dataset, own: Answers, checks: Answers, quality: Floats) -> float | None:
    said, agreed = _agreement(data, own)
    known = np.flatnonzero(agreed & (data.known != UNKNOWN))
    checks = checks.take((agreed & (data.known == UNKNOWN))[checks.task])
    share = 1 / np.bincount(checks.task)[checks.task]  # a task is one check, however many gave it
    if (seen := len(known) + share.sum()) < ENOUGH:
        return None
    dissent = share @ (checks.reply != said[checks.task]) - share @ np.minimum(1 - quality[checks.worker], SLIP)
    wrong = (data.known[known] != said[known]).sum() + max(dissent, 0)
    return float(min(1 - (wrong + 1) / (seen + 2), BEST_RATE))


def _agreement(data: Dataset, own: Answers) -> tuple[Ints, Flags]:
    """For each task: a label that the group gave, and whether two or more gave it and none another."""
    said = np.zeros(data.tasks, int)
    said[own.task] = own.reply
    count, dissent = (np.bincount(own.task, each, data.tasks) for each in (None, own.reply != said[own.task]))
    return said, (count > 1) & (dissent == 0)


def _give_verdicts(data: Dataset, own: Answers, chance: float, verdicts: Floats) -> None:
    """Or else the members would be rated on the tasks that others were asked about, which are mostly their splits."""
    count = np.bincount(own.task, minlength=data.tasks)
    alone = (count > 1) & (count == np.bincount(data.answers.task, minlength=data.tasks))
    votes = np.zeros(verdicts.shape)
    np.add.at(votes, (own.task, own.reply), 1 / count[own.task])
    verdicts[alone] = chance * votes[alone] + (1 - chance) * (1 - votes[alone]) / (data.labels - 1)
