"""The slow-changing part of a project: settings, labels, workers and model. Loaded once for each revision."""

import copy
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from crowdroute.core import audit, relabelling, routing
from crowdroute.core.arrays import Flags, Floats
from crowdroute.core.dataset import UNGROUPED, Declarations
from crowdroute.core.learning import LearnedModel
from crowdroute.core.model import DeclaredModel, Model, Reply
from crowdroute.core.policies import POLICIES
from crowdroute.core.router import Router
from crowdroute.db.records import Ledger, Task
from crowdroute.db.sql import constant, matches
from crowdroute.db.tables import credentials, fits, projects, workers
from crowdroute.db.transaction import Row, Transaction
from crowdroute.errors import Invalid, NotFound
from crowdroute.schemas.fields import to_micros
from crowdroute.schemas.projects import Settings
from crowdroute.services.state.guidelines import Guidelines
from crowdroute.services.state.learning import Learning, subject_of
from crowdroute.services.state.wiring import Wiring

_SETTINGS = sa.select(projects.c.settings, projects.c.created_at).where(matches(projects, "pk"))
_WORKERS = sa.select(workers).where(matches(workers, "project")).order_by(workers.c.number)
_FIT = sa.select(*fits.c["parameters", "audited_tasks", "guide_findings", "guide", "competence"]).where(
    matches(fits, "project")
)
_REVOKED = sa.select(credentials.c.number).where(
    credentials.c.role == constant("worker"), matches(credentials, "project"), credentials.c.revoked_at.is_not(None)
)

NO_QUEUE = ""
EXPERT_QUALITY = 0.98  # of a worker of last resort who declares none


@dataclass(frozen=True, slots=True)
class Worker:
    number: int  # also their row in every array
    id: str
    cost: int
    quality: float | None
    inherited: float | None
    principal_set: str | None  # label positions, as JSON
    group: str | None
    repeatable: bool
    last_resort: bool
    link: int | None  # the public one that they joined by
    gone: bool  # a participant who has ended, or is away
    queues: tuple[str, ...]  # with NO_QUEUE, which everyone serves
    paused: bool
    suspended: bool
    max_leases: int | None
    max_daily_answers: int | None

    @classmethod
    def from_row(cls, row: Row) -> "Worker":
        queues = (NO_QUEUE, *json.loads(row.queues))
        return cls(
            row.number,
            row.id,
            row.cost,
            row.quality,
            row.inherited,
            row.principal_set,
            row.error_group,
            bool(row.repeatable),
            bool(row.last_resort),
            row.link,
            bool(row.gone),
            queues,
            bool(row.paused),
            row.suspension is not None,
            row.max_leases,
            row.max_daily_answers,
        )


class Setup:
    def __init__(self, tx: Transaction, ledger: Ledger, crowd: list[Worker] | None = None) -> None:
        """`crowd` spares reading the workers again, if the caller knows them."""
        self.revision = ledger.revision
        [stored] = tx.all(_SETTINGS, pk=ledger.pk)
        self.settings = Settings.model_validate_json(stored.settings)
        self.created_at: float = stored.created_at
        self.revoked_tokens = set(tx.scalars(_REVOKED, project=ledger.pk))
        self.wiring = Wiring(tx, ledger.pk)
        self.guidelines = Guidelines.load(tx, ledger.pk)
        self.labels = [label.name for label in self.guidelines.labels]
        self._positions = {
            name: at for at, label in enumerate(self.guidelines.labels) for name in (label.name, *label.former_names)
        }
        self._masks: dict[str, Flags] = {}
        self._members: dict[str, Flags] = {}
        self._namers: dict[str, int] = {}
        self._strengths: dict[str, list[float]] = {}

        self.workers = crowd or [Worker.from_row(row) for row in tx.all(_WORKERS, project=ledger.pk)]
        self._by_id = {worker.id: worker for worker in self.workers}
        self.prices: Floats = self._column("cost", float)
        self.suspended: Flags = self._column("suspended", bool)
        self.active: Flags = ~(self.suspended | self._column("paused", bool) | self._column("gone", bool))
        self.repeatable: Flags = self._column("repeatable", bool)
        self.last_resort: Flags = self._column("last_resort", bool)
        self.joined: Flags = self._column("link", bool)
        self.declared = self._declarations()

        fit = tx.first(_FIT, project=ledger.pk)
        self.audited = fit is not None and fit.audited_tasks >= audit.ENOUGH
        self.learned = LearnedModel(self.declared, fit and fit.parameters)
        self.model: Model = self.learned if self.learns else DeclaredModel(self.declared)
        self.learning = Learning(self.settings, *(fit[2:] if fit else [None] * 3))
        self._on_subjects: dict[int, Setup] = {}
        self._whole = self

    def _column(self, name: str, kind: type) -> NDArray[Any]:
        """A field of every worker. None becomes NaN, or False."""
        return np.array([getattr(worker, name) for worker in self.workers], dtype=kind)

    def _declarations(self) -> Declarations:
        quality = self._column("quality", float)
        quality[self.last_resort & np.isnan(quality)] = EXPERT_QUALITY
        sets = np.zeros((len(self.workers), len(self.labels)), dtype=bool)
        for worker in self.workers:
            if worker.principal_set:
                sets[worker.number] = self.mask(worker.principal_set)
        numbers: dict[str | None, int] = {None: UNGROUPED}
        groups = np.array([numbers.setdefault(worker.group, len(numbers)) for worker in self.workers], dtype=np.int64)
        return Declarations(quality, sets, groups, self._column("inherited", float))

    def on(self, task: Task) -> "Setup":
        """With the workers as they are on this task's topic."""
        subjects = self.learning.subjects
        if not subjects or (at := subjects.get(subject_of(task.topic, task.cluster))) is None:
            return self._whole
        if at not in self._on_subjects:
            twin = self._on_subjects[at] = copy.copy(self._whole)
            vars(twin).pop("router", None)
            twin.model, twin._strengths = self.learned.shifted(*self.learning.competence(at, len(self.workers))), {}
        return self._on_subjects[at]

    @property
    def learns(self) -> bool:
        return self.settings.reliability == "learned"

    @cached_property
    def router(self) -> Router:
        settings, costs = self.settings, self.settings.error_cost
        by_label = [costs[name] for name in self.labels] if isinstance(costs, dict) else [costs] * len(self.labels)
        return Router(
            self.model,
            POLICIES[settings.policy],
            self.prices,
            self.repeatable,
            settings.target_confidence,
            spread=routing.LEARNED_SPREAD * self.learns if settings.spread is None else settings.spread,
            costs=None if costs is None else np.array([to_micros(cost or 0) for cost in by_label], dtype=float),
        )

    @cached_property
    def has_last_resort(self) -> bool:
        return bool(self.last_resort.any())

    @cached_property
    def last_resort_terms(self) -> object:
        """What decides, besides a task itself, whether it is a last resort's turn."""
        if not self.has_last_resort:
            return None
        flags = (self.last_resort, self.active, self.suspended, self.model.group, self.learned.errs_apart)
        return self.settings.max_answers, self.is_recruiting, hash(b"".join(each.tobytes() for each in flags))

    @cached_property
    def is_recruiting(self) -> bool:
        joined, wiring = Counter(worker.link for worker in self.workers), self.wiring
        return any(not row.paused and joined[at] < wiring.terms[at].places for at, row in wiring.links.items())

    @cached_property
    def has_caps(self) -> bool:
        own = any(worker.max_leases or worker.max_daily_answers for worker in self.workers)
        return bool(own or self.settings.max_leases or self.settings.max_daily_answers)

    @cached_property
    def least_price(self) -> float:
        """Of an answer that is not free."""
        return float(min(self.prices[self.active & (self.prices > 0)], default=1))

    @cached_property
    def blank_belief(self) -> Floats:
        belief, offered = self.model.belief(self.model.blank(), None), self.guidelines.offered()
        return belief if offered is None else relabelling.within(belief, offered)

    @cached_property
    def staffed_queues(self) -> set[str]:
        return {queue for worker in self.workers if self.active[worker.number] for queue in worker.queues}

    def position(self, label: str, *field: str | int) -> int:
        if label not in self._positions:
            known = ", ".join(map(repr, self.labels[:20])) + (", …" if len(self.labels) > 20 else "")
            raise Invalid(f"{label!r} is not a label of this project. Its labels are {known}.", *field)
        return self._positions[label]

    def worker(self, id: str, *field: str | int) -> Worker:
        if id not in self._by_id:
            raise NotFound(f"This project has no worker {id!r}.", *field)
        return self._by_id[id]

    def has_label(self, name: str | None) -> bool:
        return name in self._positions

    def has_worker(self, id: str) -> bool:
        return id in self._by_id

    def known_workers(self, ids: Iterable[str]) -> list[int]:
        return [self._by_id[id].number for id in ids if id in self._by_id]

    def name(self, label: int | None) -> str | None:
        return None if label is None else self.labels[label]

    def names(self, principal_set: str | None) -> list[str] | None:
        return [self.labels[position] for position in json.loads(principal_set)] if principal_set else None

    def by_label(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.labels, values.tolist(), strict=True))

    def mask(self, principal_set: str) -> Flags:
        if principal_set not in self._masks:
            self._masks[principal_set] = _flags(len(self.labels), json.loads(principal_set))
        return self._masks[principal_set]

    def reply(self, worker: int, value: int, principal_set: str | None, version: int | None = None) -> Reply:
        offered = self.guidelines.offered(version)
        if principal_set:
            return Reply(worker, value, self.mask(principal_set), offered)
        return Reply(worker, value, None, offered if offered is None or offered[value] else None)

    def in_play(self, task: Task) -> Flags | None:
        """The labels that it may have, if not all. A change of labels leaves a finished task as it was."""
        return self.guidelines.offered(task.finished_under)

    def these_workers(self, numbers: Iterable[int]) -> Flags:
        return _flags(len(self.workers), numbers)

    def members(self, queue: str) -> Flags:
        """The workers who may work in a queue."""
        if queue not in self._members:
            self._members[queue] = np.array([queue in worker.queues for worker in self.workers], dtype=bool)
        return self._members[queue]

    def namers(self, queue: str) -> int:
        """How many of them are in good standing and name labels, and so can tell any two apart."""
        if queue not in self._namers:
            self._namers[queue] = int((self.members(queue) & ~self.declared.yes_no & ~self.suspended).sum())
        return self._namers[queue]

    def least_strength(self, queue: str, used: int) -> float:
        """That of the queue's strongest worker, even if so many stronger ones have been used."""
        if queue not in self._strengths:
            self._strengths[queue] = np.sort(self.model.strengths[self.members(queue) & ~self.suspended])[::-1].tolist()
        return sum(self._strengths[queue][used : used + 1])


def _flags(size: int, raised: Iterable[int]) -> Flags:
    flags = np.zeros(size, dtype=bool)
    flags[list(raised)] = True
    return flags
