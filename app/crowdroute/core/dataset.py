"""Everything that is known about a crowd's answers, as arrays: the input of every method of reconciling them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdroute.core.arrays import Flags, Floats, Ints

NAMED = -1  # the question of an answer that names a label
UNKNOWN = -1  # the label of a task that has neither gold nor a ruling
UNGROUPED = -1


@dataclass(frozen=True)
class Declarations:
    """What a project was told about its workers."""

    quality: Floats  # NaN where none was declared
    sets: Flags  # worker × label: principal sets. A worker who names labels has an empty row
    group: Ints  # workers with the same number err together; UNGROUPED otherwise
    inherited: Floats | None = None  # the accuracy that another project had learned, or NaN

    @property
    def expected(self) -> Floats:
        """Where learning starts. Unlike a declared quality, an inherited accuracy is no proof against shared errors."""
        return (
            self.quality if self.inherited is None else np.where(np.isnan(self.inherited), self.quality, self.inherited)
        )

    def take(self, workers: Ints) -> "Declarations":
        inherited = None if self.inherited is None else self.inherited[workers]
        return Declarations(self.quality[workers], self.sets[workers], self.group[workers], inherited)

    @property
    def labels(self) -> int:
        return int(self.sets.shape[1])

    @property
    def yes_no(self) -> Flags:
        return np.asarray(self.sets.any(axis=1))


class Answers(NamedTuple):
    """One entry an answer."""

    task: Ints
    worker: Ints
    reply: Ints  # a label where `question` is NAMED, else 1 for yes and 0 for no
    question: Ints  # a row of `Dataset.questions`, or NAMED

    def take(self, rows: slice | Ints | Flags) -> "Answers":
        return Answers(*(column[rows] for column in self))


@dataclass(frozen=True)
class Dataset:
    answers: Answers
    questions: Flags  # question × label: the set that each yes/no question asked about
    declared: Declarations
    known: Ints  # for each task: its gold or ruled label, or UNKNOWN
    audit: Floats  # for each task: its sampling weight if that label comes from a random audit, else 0
    prior: Floats | None = None  # task × label, with a row of NaN for a task that has none
    offered: Flags | None = None  # task × label: those that its answers were chosen among, if not all
    verdicts: Floats | None = None  # task × label: a posterior to learn from as it is, or a row of NaN

    @property
    def tasks(self) -> int:
        return len(self.known)

    @property
    def workers(self) -> int:
        return len(self.declared.quality)

    @property
    def labels(self) -> int:
        return self.declared.labels
