"""The slow half of a refit: read a consistent snapshot and fit it. This runs in a process of its own."""

import json
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from crowdroute.core import audit, competence, learning
from crowdroute.core.agreement import agreement
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.core.dataset import NAMED, UNKNOWN, Answers, Dataset
from crowdroute.db.conditions import COUNTED, STARTED
from crowdroute.db.database import Database
from crowdroute.db.records import Ledger
from crowdroute.db.sql import constant, in_order, spanned
from crowdroute.db.tables import answers, tasks
from crowdroute.db.transaction import Row, Transaction
from crowdroute.schemas.fields import from_json
from crowdroute.services.answering import beliefs
from crowdroute.services.quality import audits
from crowdroute.services.refitting.training import Guidance, Study
from crowdroute.services.service import load_ledger
from crowdroute.services.state.learning import packed_competence, subject_of
from crowdroute.services.state.setup import Setup

PAGE = 5_000
MOST_TOPICS = 100  # the commonest

_REPLIES = sa.select(*answers.c["number", "task", "worker", "reply", "guidelines", "principal_set"])
_ANSWERS = in_order(_REPLIES.where(COUNTED), answers, PAGE)
_TOPICS = sa.select(tasks.c.number, tasks.c.topic).where(spanned(tasks), STARTED, tasks.c.topic.is_not(None))
_GIVEN = sa.select(tasks.c.number, tasks.c.truth, tasks.c.prior, tasks.c.belief).where(
    spanned(tasks),
    STARTED,
    tasks.c.answers > constant(0),
    sa.or_(tasks.c.truth.is_not(None), tasks.c.prior.is_not(None)),
)


@dataclass(frozen=True)
class Refit:
    project: int
    version: int
    last_answer: int  # later answers are not in the evidence
    parameters: bytes
    audited_tasks: int
    findings: str
    tasks: Ints  # the numbers of those with answers, in order
    evidence: Floats  # a row for each
    competence: bytes | None
    guidance: Guidance | None
    last_task: int
    turns: list[int]  # of the labels


def fit_snapshot(database: Database, project_id: str) -> Refit:
    with database.reading() as tx:
        snapshot = Snapshot(tx, load_ledger(tx, project_id))
    return snapshot.fit()


class Snapshot:
    """It reads all that it needs at once, and is then fitted without the transaction."""

    def __init__(self, tx: Transaction, ledger: Ledger) -> None:
        self._ledger, self._setup = ledger, (setup := Setup(tx, ledger))
        self._given = {row.number: row for row in tx.all(_GIVEN, **ledger.span())}
        self._numbers, first_answers, replies, versions, questions = _load_answers(tx, ledger, setup)
        self._study, self._topics = Study(tx, ledger, setup), dict(tx.tuples(_TOPICS, **ledger.span()))
        sample, draws = audits.load_sample(tx, ledger)
        self._audited, weights = self._numbers.searchsorted([row.task for row in sample]), np.zeros(len(self._numbers))
        weights[self._audited] = _weights(sample, draws, first_answers - ledger.base, self._audited, len(setup.labels))
        known, prior = _known_and_prior(setup, self._given, self._numbers)
        whole = Dataset(replies, questions, setup.declared, known, weights, prior)
        self._data, self._current = _by_era(setup, whole, versions)

    def fit(self) -> Refit:
        ledger, setup, data, numbers = self._ledger, self._setup, self._data, self._numbers
        fit, by_topic = learning.fit(data, in_order=True), None
        if setup.learns:
            guidance = self._study.train(learning.LearnedModel(setup.declared, fit.parameters), numbers, fit.evidence)
            predicted, clusters = _guided(guidance, numbers, data)
            if predicted is not data.prior and len(self._audited):  # so that the audit tunes and scores what is used
                fit = learning.fit(replace(data, prior=predicted), in_order=True)
            if setup.settings.competence and (self._topics or clusters):
                subjects = [subject_of(self._topics.get(each), clusters.get(each)) for each in numbers.tolist()]
                by_topic, fit = _by_topic(replace(data, prior=predicted), subjects, fit)
        else:
            guidance = self._study.train(setup.model, *self._study.stored_evidence())
        return Refit(
            project=ledger.pk,
            version=ledger.changes,
            last_answer=ledger.base + ledger.last_answer,
            parameters=fit.parameters,
            audited_tasks=len(self._audited),
            findings=self._findings(fit),
            tasks=numbers[self._current],
            evidence=fit.evidence[self._current],
            competence=by_topic,
            guidance=guidance,
            last_task=ledger.base + ledger.tasks,
            turns=setup.guidelines.turns,
        )

    def _findings(self, fit: learning.Fit) -> str:
        """Rulings never reach a declared project's beliefs, so those need no holding out."""
        setup, data, audited = self._setup, self._data, self._audited
        stored = (self._given[number].belief for number in self._numbers[audited].tolist())
        as_stored = [beliefs.chances_of(setup, each) if each else setup.blank_belief for each in stored]
        predictions = fit.held_out if setup.learns else np.reshape(as_stored, (-1, data.labels))
        labels = np.array([setup.router.label_for(belief) for belief in predictions], dtype=np.int64)
        confidence = predictions[np.arange(len(labels)), labels]
        scored = audit.Sample(data.known[audited], labels, confidence, data.audit[audited])
        named = data.answers.take(data.answers.question == NAMED)
        measured = agreement(named.task, named.reply, data.labels)
        return json.dumps({"audit": [column.tolist() for column in scored], "agreement": measured})


def _by_era(setup: Setup, data: Dataset, versions: Ints) -> tuple[Dataset, Flags | slice]:
    """Where labels have come or gone, a task teaches by the answers of its last era alone.

    Also returns the tasks whose answers are all of this era. The rest are rebuilt from their answers.
    """
    guidelines, (task, _, reply, question) = setup.guidelines, data.answers
    if len(guidelines.eras) == 1 and guidelines.offered() is None:
        return data, slice(None)
    era, last = np.searchsorted(guidelines.turns, versions, side="right"), np.zeros(data.tasks, int)
    np.maximum.at(last, task, era)
    offered, truth = guidelines.eras[last], data.known[task]
    fair = (
        (era == last[task]) & ((truth == UNKNOWN) | offered[task, truth]) & ((question != NAMED) | offered[task, reply])
    )
    current = (last == len(guidelines.turns)) & ~np.isin(np.arange(data.tasks), task[~fair])
    return replace(data, answers=data.answers.take(fair), offered=offered), current


def _guided(guidance: Guidance | None, numbers: Ints, data: Dataset) -> tuple[Floats | None, dict[int, int]]:
    """The answered tasks' priors, with the model's predictions among them, and their clusters."""
    if not (guidance and guidance.assessment):
        return data.prior, {}
    assessed = np.isin(numbers, guidance.tasks)
    at, (predictions, *_, clusters) = guidance.tasks.searchsorted(numbers[assessed]), guidance.assessment
    prior = data.prior
    if predictions is not None:
        prior = np.full((data.tasks, data.labels), np.nan) if prior is None else prior.copy()
        keeps_own = ~np.isnan(prior[assessed]) & (guidance.findings["source"] != "uploaded")
        prior[assessed] = np.where(keeps_own, prior[assessed], predictions[at])
    return prior, dict(zip(numbers[assessed].tolist(), clusters[at].tolist(), strict=True))


def _by_topic(data: Dataset, subjects: list[str | None], fit: learning.Fit) -> tuple[bytes | None, learning.Fit]:
    names = [name for name, _ in Counter(filter(None, subjects)).most_common(MOST_TOPICS)]
    places: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    topics = np.array([places.get(each, competence.NO_TOPIC) for each in subjects])
    if len(names) < 2 or not (found := competence.learn(data, topics, fit)):
        return None, fit
    return packed_competence(names, found[0]), found[1]


def _load_answers(tx: Transaction, ledger: Ledger, setup: Setup) -> tuple[Ints, Ints, Answers, Ints, Flags]:
    """The answered tasks' numbers, and that of each one's first answer; the answers, their versions and questions."""
    questions: dict[str | None, int] = {None: NAMED}
    pages = [np.empty((0, 6), dtype=np.int64)]
    for page in tx.pages(_ANSWERS, ledger):
        rows = [(*row[:5], questions.setdefault(row.principal_set, len(questions) - 1)) for row in page]
        pages.append(np.array(rows, dtype=np.int64))
    number, task, worker, reply, version, question = np.concatenate(pages).T
    numbers, firsts, task = np.unique(task, return_index=True, return_inverse=True)
    sets = np.array([setup.mask(each) for each in questions if each], dtype=bool).reshape(-1, len(setup.labels))
    return numbers, number[firsts], Answers(task, worker, reply, question), version, sets


def _known_and_prior(setup: Setup, given: dict[int, Row], numbers: Ints) -> tuple[Ints, Floats | None]:
    known, prior, labels = np.full(len(numbers), UNKNOWN), None, len(setup.labels)
    for row, at in zip(given.values(), numbers.searchsorted(list(given)).tolist(), strict=True):
        if row.truth is not None:
            known[at] = row.truth
        if row.prior:
            prior = np.full((len(numbers), labels), np.nan) if prior is None else prior
            prior[at] = beliefs.chances_of(setup, row.prior)
    return known, prior


def _weights(sample: list[Row], draws: list[Row], first_answers: Ints, audited: Ints, labels: int) -> Floats:
    times = np.maximum.accumulate(np.array([draw.last_answer for draw in draws], dtype=np.int64))
    populations = np.sort(first_answers).searchsorted(times, side="right").clip(1)
    chances = [
        [*(from_json(draw.chances) or ()), *[1 / size] * labels][:labels]
        for draw, size in zip(draws, populations, strict=True)
    ]
    taken_by, label = np.array([(row.draw, row.label) for row in sample], dtype=np.int64).reshape(-1, 2).T
    return audit.weights(np.reshape(chances, (-1, labels)), taken_by, times.searchsorted(first_answers[audited]), label)
