"""What workers are told: the labels and the instructions. Every version is kept."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from crowdroute.core.arrays import Flags
from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import guidelines
from crowdroute.db.transaction import Transaction
from crowdroute.errors import Invalid
from crowdroute.schemas.projects import Label

_UP_TO = (
    sa.select(guidelines)
    .where(matches(guidelines, "project"), guidelines.c.version <= sa.bindparam("version"))
    .order_by(guidelines.c.version.desc())
    .limit(constant(1))
)


class StoredLabel(Label):
    former_names: list[str] = Field(default_factory=list)  # still understood, since leases that are out show them
    turns: list[int] = Field(default_factory=list)  # the versions at which it was added, retired or brought back

    def is_offered(self, version: int) -> bool:
        return self.retired == sum(turn > version for turn in self.turns) % 2


_LABELS = TypeAdapter(list[StoredLabel])


@dataclass(frozen=True)
class Guidelines:
    version: int
    labels: list[StoredLabel]
    instructions: str

    @classmethod
    def load(cls, tx: Transaction, project: int, version: int = 2**31 - 1) -> "Guidelines":
        [row] = tx.all(_UP_TO, project=project, version=version)
        return cls(row.version, _LABELS.validate_json(row.labels), row.instructions)

    def save(self, tx: Transaction, project: int, now: float) -> None:
        offered, sides = [label for label in self.labels if not label.retired], [self.labels[at] for at in self.sides]
        if len(offered) < 2:
            raise Invalid("At least two labels must stay on offer.", "labels")
        if len(sides) not in (0, 2) or len({label.side for label in sides if not label.retired}) != len(sides):
            raise Invalid("A comparison needs exactly two labels with a `side`, each its own, and on offer.", "labels")
        labels = _LABELS.dump_json(self.labels, exclude_defaults=True).decode()
        told = {"labels": labels, "instructions": self.instructions}
        tx.insert(guidelines, project=project, version=self.version, created_at=now, **told)

    @cached_property
    def sides(self) -> list[int]:
        """The two labels of a comparison, or none."""
        return [at for at, label in enumerate(self.labels) if label.side]

    def mirrored(self, label: int) -> int:
        """Where the sides have changed places: from a label as the worker sees it to the true one, or back."""
        return sum(self.sides) - label if label in self.sides else label

    @cached_property
    def turns(self) -> list[int]:
        """The versions at which the labels on offer changed. They divide the project's time into eras."""
        return sorted({turn for label in self.labels for turn in label.turns})

    @cached_property
    def eras(self) -> Flags:
        """era × label: what was on offer."""
        return np.array([[label.is_offered(start) for label in self.labels] for start in (1, *self.turns)])

    def offered(self, version: int | None = None) -> Flags | None:
        """None stands for every label. Versions of one era give the same object."""
        return self._offers[bisect_right(self.turns, version or self.version)]

    @cached_property
    def _offers(self) -> list[Flags | None]:
        return [None if era.all() else era for era in self.eras]
