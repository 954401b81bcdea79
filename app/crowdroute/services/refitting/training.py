"""Training the model of the tasks' content, as part of a refit. This runs in a process of its own."""

from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from crowdroute.core import overlap, relabelling
from crowdroute.core.active import classifier, guide, ordering
from crowdroute.core.active.curves import learning_curves
from crowdroute.core.active.guide import Aims, Assessment, Guide, Lessons
from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.model import Model
from crowdroute.db.conditions import STARTED
from crowdroute.db.database import Database
from crowdroute.db.records import Ledger
from crowdroute.db.sql import constant, spanned
from crowdroute.db.tables import SPAN, answers, tasks
from crowdroute.db.transaction import Transaction
from crowdroute.schemas.modelling import CurvePoint, LearningCurves
from crowdroute.services.answering import beliefs
from crowdroute.services.quality import audits
from crowdroute.services.refitting import material
from crowdroute.services.refitting.material import Material
from crowdroute.services.service import load_ledger
from crowdroute.services.state.setup import Setup

_FIRST_ANSWER = sa.select(sa.func.min(answers.c.number)).where(answers.c.task == tasks.c.number).scalar_subquery()
_VERSION = sa.select(sa.func.max(answers.c.guidelines)).where(answers.c.task == tasks.c.number).scalar_subquery()
_ANSWERED = (
    sa.select(*tasks.c["number", "evidence", "prediction"], _FIRST_ANSWER.label("first"), _VERSION.label("version"))
    .where(spanned(tasks), STARTED, tasks.c.answers > constant(0), tasks.c.evidence.is_not(None))
    .order_by(tasks.c.number)
)


class Guidance(NamedTuple):
    guide: Guide | None
    findings: dict[str, Any]  # `ModelReport`'s, with what the audit showed and how far exploration has adapted
    tasks: Ints = np.zeros(0, dtype=np.int64)
    assessment: Assessment | None = None


class Study:
    """It reads a snapshot, and then works without one."""

    def __init__(self, tx: Transaction, ledger: Ledger, setup: Setup) -> None:
        self._ledger, self._setup = ledger, setup
        self.source = material.source_of(tx, setup.settings, ledger)
        needs_library = self.source != "uploaded" or setup.settings.criterion in guide.NEED_MEMBERS
        self._is_able = self.source is not None and (material.can_train() or not needs_library)
        self._material = material.load(tx, setup, ledger, self.source) if self.source and self._is_able else None
        self._answered = tx.all(_ANSWERED, **ledger.span()) if self._material else []
        self._audited = audits.counted_tasks(tx, ledger) if self._material else []

    def stored_evidence(self) -> tuple[Ints, Floats]:
        """The answered tasks, and their evidence as the project's own model has it."""
        blank = self._setup.model.blank()
        rows = [row for row in self._answered if len(row.evidence) == blank.nbytes]
        evidence = np.reshape([beliefs.from_bytes(row.evidence) for row in rows], (-1, *blank.shape))
        return np.array([row.number for row in rows], dtype=np.int64), evidence

    def train(self, model: Model, answered: Ints, evidence: Floats) -> Guidance | None:
        if not (pool := self._material):
            problem = f"No task has {_NEEDS[self.source]}." if self._is_able and self.source else material.NO_LIBRARY
            return Guidance(None, {"problem": problem}) if self.source else None
        settings, rng = self._setup.settings, np.random.default_rng(self._ledger.changes)
        lessons = self._lessons(pool, model, answered, evidence)
        bandit = self._adapted(pool, lessons, rng) if settings.exploration == "adaptive" else None
        epsilon = float(ordering.EPSILONS[bandit["drawn"]] if bandit else settings.exploration)
        aims, waiting = Aims(settings.criterion, settings.density, epsilon), ~pool.started & (pool.truths < 0)
        trained, assessment = guide.train(pool.encoder, pool.inputs, lessons, waiting, aims, rng)

        findings: dict[str, Any] = {"source": self.source, "tasks": len(pool.tasks), "trained_on": len(lessons.tasks)}
        findings |= {"bandit": bandit, "exploration": epsilon if settings.criterion else None}
        if (predictions := assessment.predictions) is None:
            findings["problem"] = "It predicts once two different labels have been given."
        else:
            agree = predictions[lessons.tasks].argmax(axis=1) == lessons.likelihoods.argmax(axis=1)
            audited = np.isin(pool.tasks, self._audited) & (pool.truths >= 0)
            right = predictions[audited].argmax(axis=1) == pool.truths[audited]
            findings["agreement"] = float(agree.mean()) if len(agree) else None
            findings["audit"] = [predictions[audited].max(axis=1).tolist(), right.tolist()]
        return Guidance(trained, findings, pool.tasks, assessment)

    def curves(self) -> LearningCurves:
        if not (pool := self._material) or not material.can_train():
            return LearningCurves(chosen=[], random=[], held_out=0)
        lessons = self._lessons(pool, self._setup.model, *self.stored_evidence())
        firsts, numbers = {row.number: row.first for row in self._answered}, pool.tasks[lessons.tasks]
        audited = np.isin(numbers, self._audited)  # these come last, like whatever else had no answer
        order = np.argsort([firsts.get(number, 2**62) for number in numbers.tolist()], kind="stable")[
            : guide.MOST_TRAINED
        ]
        unanswered = ~pool.started[lessons.tasks]  # an audit of the answered is a sample of those alone
        at_random = np.where(unanswered, audited, pool.explored[lessons.tasks])[order]
        found = learning_curves(pool.inputs[lessons.tasks[order]], lessons.likelihoods[order], at_random)
        chosen, random = ([CurvePoint(**point._asdict()) for point in curve] for curve in found)
        return LearningCurves(chosen=chosen, random=random, held_out=int(at_random.sum()))

    def _lessons(self, pool: Material, model: Model, answered: Ints, evidence: Floats) -> Lessons:
        """Without any prior, which may be the model's own word."""
        labels = len(self._setup.labels)
        likelihoods = np.zeros((len(pool.tasks), labels))
        if (usable := np.isin(answered, pool.tasks)).any():
            likelihoods[pool.tasks.searchsorted(answered[usable])] = model.belief(
                evidence[usable], np.full(labels, 1 / labels)
            )
        likelihoods[pool.truths >= 0] = np.eye(labels)[pool.truths[pool.truths >= 0]]
        taught = np.flatnonzero(likelihoods.any(axis=1))
        folds = np.array(
            [overlap.shuffled(each % SPAN) % classifier.FOLDS for each in pool.tasks[taught].tolist()], int
        )
        guidelines, versions = self._setup.guidelines, {row.number: row.version for row in self._answered}
        latest = [versions.get(number, guidelines.version) for number in pool.tasks[taught].tolist()]
        offered = guidelines.eras[np.searchsorted(guidelines.turns, latest, side="right")]
        offered |= likelihoods[taught] == 1
        return Lessons(taught, relabelling.within(likelihoods[taught], offered), folds, offered)

    def _adapted(self, pool: Material, lessons: Lessons, rng: np.random.Generator) -> dict[str, Any]:
        """The last ε is rewarded by how far the labels bought under it surprised the model."""
        last: dict[str, Any] | None = self._setup.learning.findings.get("bandit")
        weights = np.array(last["weights"]) if last else np.full(len(ordering.EPSILONS), 1 / len(ordering.EPSILONS))
        if last:
            taught = dict(zip(pool.tasks[lessons.tasks].tolist(), lessons.likelihoods, strict=True))
            new = [
                row
                for row in self._answered
                if row.first % SPAN > last["after"] and row.prediction and row.number in taught
            ]
            if not new:
                return last
            surprise = 1 - np.mean(
                [beliefs.chances_of(self._setup, row.prediction) @ taught[row.number] for row in new]
            )
            weights = ordering.rewarded(weights, last["drawn"], float(surprise))
        drawn = int(rng.choice(len(weights), p=ordering.chances_of(weights)))
        return {"weights": weights.tolist(), "drawn": drawn, "after": self._ledger.last_answer}


_NEEDS = {"features": "`features`", "text": "words in its text that another has too", "uploaded": "a `prior`"}


def curves(database: Database, project_id: str) -> LearningCurves:
    with database.reading() as tx:
        ledger = load_ledger(tx, project_id)
        study = Study(tx, ledger, Setup(tx, ledger))
    return study.curves()
