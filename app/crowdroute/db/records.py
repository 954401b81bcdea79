"""The two rows that nearly every request changes, as typed objects that know what changed."""

import math
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, Literal, Self

import sqlalchemy as sa

from crowdroute.db import tables

Status = Literal["open", "done", "review", "cancelled"]
TruthSource = Literal["gold", "ruling", "audit"]
Sweep = Literal["all", "unfinished", "review"]


@dataclass(slots=True)
class Record:
    table: ClassVar[sa.Table]
    names: ClassVar[tuple[str, ...]]
    key_names: ClassVar[list[str]]
    read: ClassVar["attrgetter[tuple[Any, ...]]"]

    _stored: tuple[Any, ...] = field(default=(), init=False, repr=False, compare=False)

    @classmethod
    def map_to(cls, table: sa.Table) -> None:
        cls.table = table
        cls.names = tuple(each.name for each in fields(cls) if each.init)
        cls.key_names = table.primary_key.columns.keys()
        cls.read = attrgetter(*cls.names)

    @classmethod
    def select(cls) -> sa.Select[Any]:
        return sa.select(*(cls.table.c[name] for name in cls.names))

    @classmethod
    def load(cls, row: tuple[Any, ...]) -> Self:
        record = cls(*row)
        record._stored = row
        return record

    def copy(self) -> Self:
        twin = type(self)(*self.read(self))
        twin._stored = self._stored
        return twin

    def key(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.key_names}

    def values(self) -> dict[str, Any]:
        return dict(zip(self.names, self.read(self), strict=True))

    def was(self, name: str) -> Any:
        """A field as it is stored."""
        return self._stored[self.names.index(name)]

    def take_changes(self) -> dict[str, Any]:
        """The fields that differ from the stored row, which they are from now on assumed to match."""
        before, self._stored = self._stored, self.read(self)
        return {name: new for name, old, new in zip(self.names, before, self._stored, strict=True) if new != old}


@dataclass(slots=True)
class Ledger(Record):
    """A project's running state."""

    pk: int
    id: str
    revision: int = 0  # random, and replaced whenever settings, workers or the model change

    budget: int | None = None
    spent: int = 0
    reserved: int = 0

    open: int = 0  # tasks, by status
    done: int = 0
    review: int = 0
    cancelled: int = 0
    answers: int = 0  # those that count
    leases: int = 0
    gold: int = 0  # tasks

    last_answer: int = 0  # counted from `base`
    last_assignment: int = 0
    last_turn: int = 0
    next_expiry: float | None = None  # no open lease expires, and no task ends its wait, before this

    changes: int = 0  # rises with everything that a refit would learn from; a refit's version is its value then
    changed_at: float = 0
    model_version: int = 0  # evidence of any other version must be rebuilt before it is added to
    published: int = 0  # the newest refit that has reached every task
    refit_claimed_until: float = 0
    refit_rests_until: float = 0

    sweep: Sweep | None = None  # the tasks that still await re-evaluation
    swept_to: int = 0

    importing: int = 0  # files that were accepted, and are still being stored
    imported: int = 0  # `changes` when answers were last imported

    last_delivery: int = 0  # of those that are sent, and those that are quarantined
    quarantined: int = 0
    featured: bool = False  # some task has been given `features`
    guided: bool = False  # tasks may hold predictions or ranks, which a refit must renew or clear

    @property
    def base(self) -> int:
        """The project's tasks, assignments and answers are numbered from just above this."""
        return self.pk * tables.SPAN

    def span(self, after: int = 0) -> dict[str, int]:
        """The parameters of `sql.spanned`."""
        return {"after": max(after, self.base), "end": self.base + tables.SPAN}

    @property
    def tasks(self) -> int:
        return self.open + self.done + self.review + self.cancelled

    @property
    def remaining(self) -> float:
        """The money that is neither spent nor reserved."""
        return math.inf if self.budget is None else self.budget - self.spent - self.reserved

    @property
    def is_digesting(self) -> bool:
        """Whether an import may yet put tasks on offer."""
        return bool(self.importing) or self.published < self.imported

    def watch(self, deadline: float) -> float:
        self.next_expiry = min(deadline, self.next_expiry or deadline)
        return deadline

    def next_delivery(self) -> int:
        self.last_delivery += 1
        return self.base + self.last_delivery

    def count(self, status: Status, change: int) -> None:
        setattr(self, status, getattr(self, status) + change)


@dataclass(slots=True)
class Task(Record):
    number: int
    project: int
    id: str
    priority: int = 0
    queue: str = ""

    status: Status = "open"
    reason: str | None = None  # why it is in review
    truth: int | None = None  # a label that is known, and outranks the answers
    truth_source: TruthSource | None = None
    confirmed: bool = False  # an expert has ruled on this gold
    label: int | None = None
    confidence: float | None = None
    passed: float | None = None  # the target that it passed with this label, while only refits have weakened it
    finished_under: int | None = None  # the version of the guidelines, whose labels are the ones in play for it

    answers: int = 0  # those that count
    replies: int = 0  # those that do not as well, and skips
    waiting: int = 0  # those that were kept without counting
    holders: str = ""  # the workers of its open leases, each between spaces
    started: bool = False  # it has been leased or answered
    erased: bool = False  # its content is gone, so it can no longer be worked on

    unchecked: int | None = None  # the worker whose answer would close it, while it is held for a second voice
    waits_until: float | None = None  # for that voice, or for a worker who is worth the price

    offer: Literal["fresh", "started"] | None = None  # set while it wants another lease
    place: int = 0  # its order among the offered
    turn: int = 0  # the project's `last_turn` when it was last put on offer

    model_version: int = 0
    rewritten: int = 0  # the project's `changes` when an answer was last corrected, voided or restored

    topic: str | None = None
    cluster: int | None = None  # of its content, which stands for a topic
    rank: int | None = None  # among the fresh, if not in the order of upload
    explored: bool = False  # that rank was drawn at random
    prediction: bytes | None = None  # the model's, which stands for its prior
    prior: bytes | None = None
    evidence: bytes | None = None
    belief: bytes | None = None

    @property
    def position(self) -> int:
        """In its project's order of upload, from 1."""
        return self.number % tables.SPAN

    def has_waited(self, now: float) -> bool:
        return self.waits_until is not None and self.waits_until <= now

    @property
    def leased_to(self) -> list[int]:
        return [int(worker) for worker in self.holders.split()]

    def hold(self, worker: int) -> None:
        self.holders += f" {worker} "

    def let_go(self, worker: int) -> None:
        holders = self.leased_to
        holders.remove(worker)
        self.holders = "".join(f" {holder} " for holder in holders)


Ledger.map_to(tables.projects)
Task.map_to(tables.tasks)
