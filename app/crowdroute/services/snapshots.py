"""The slow half of a refit: read a consistent snapshot and fit it. This runs in a process of its own."""

import json
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from crowdroute.core import learning
from crowdroute.core.agreement import agreement
from crowdroute.core.arrays import Floats, Ints
from crowdroute.core.audit import Sample
from crowdroute.core.dataset import NAMED, UNKNOWN, Answers, Dataset
from crowdroute.db.database import Database
from crowdroute.db.records import Ledger
from crowdroute.db.sql import constant, spanned
from crowdroute.db.tables import answers, audits, tasks
from crowdroute.db.transaction import Row, Transaction
from crowdroute.services import beliefs
from crowdroute.services.service import load_ledger
from crowdroute.services.setup import Setup
from crowdroute.services.sweeps import STARTED

PAGE = 50_000

_ANSWERS = (
    sa.select(answers.c.number, answers.c.task, answers.c.worker, answers.c.reply, answers.c.principal_set)
    .where(spanned(answers), beliefs.COUNTED)
    .order_by(answers.c.number)
    .limit(constant(PAGE))
)
_WEIGHT = sa.select(audits.c.weight).where(audits.c.task == tasks.c.number, audits.c.ruled).scalar_subquery()
_GIVEN = (
    sa.select(tasks.c.number, tasks.c.truth, tasks.c.prior, tasks.c.belief, _WEIGHT.label("weight"))
    .where(
        spanned(tasks),
        STARTED,
        tasks.c.answers > constant(0),
        sa.or_(tasks.c.truth.is_not(None), tasks.c.prior.is_not(None)),
    )
    .order_by(tasks.c.number)
)


@dataclass(frozen=True)
class Refit:
    version: int
    last_answer: int  # later answers are not in the evidence
    parameters: bytes
    audited_tasks: int
    findings: str
    tasks: Ints  # the numbers of those with answers, in order
    evidence: Floats  # a row for each


def fit_snapshot(database: Database, project_id: str) -> Refit:
    with database.reading() as tx:
        ledger = load_ledger(tx, project_id)
        setup = Setup(tx, ledger)
        given = tx.all(_GIVEN, **ledger.span())
        numbers, data = _load(tx, ledger, setup, given)
    fit, audited = learning.fit(data), data.audit > 0
    # Rulings never reach a declared project's beliefs, so those need no holding out.
    stored = [beliefs.from_bytes(row.belief) for row in given if row.weight and row.truth is not None]
    predictions = fit.held_out if setup.learns else np.reshape(stored, (-1, data.labels))
    sample = Sample(data.known[audited], predictions.argmax(axis=1), predictions.max(axis=1), data.audit[audited])
    named = data.answers.question == NAMED
    findings = {
        "audit": [column.tolist() for column in sample],
        "agreement": agreement(data.answers.task[named], data.answers.reply[named], data.labels),
    }
    last_answer = ledger.base + ledger.last_answer
    return Refit(ledger.changes, last_answer, fit.parameters, len(stored), json.dumps(findings), numbers, fit.evidence)


def _load(tx: Transaction, ledger: Ledger, setup: Setup, given: list[Row]) -> tuple[Ints, Dataset]:
    questions: dict[str | None, int] = {None: NAMED}
    pages, after = [np.empty((0, 4), dtype=np.int64)], 0
    while rows := tx.tuples(_ANSWERS, **ledger.span(after)):
        coded = [(*row[1:4], questions.setdefault(row[4], len(questions) - 1)) for row in rows]
        pages.append(np.array(coded, dtype=np.int64))
        after = rows[-1][0]
    task, worker, value, asked = np.concatenate(pages).T
    numbers, task = np.unique(task, return_inverse=True)
    sets = np.array([setup.mask(each) for each in questions if each], dtype=bool).reshape(-1, len(setup.labels))

    known, audit, prior = np.full(len(numbers), UNKNOWN), np.zeros(len(numbers)), None
    for row, at in zip(given, numbers.searchsorted([row.number for row in given]).tolist(), strict=True):
        if row.truth is not None:
            known[at], audit[at] = row.truth, row.weight or 0
        if row.prior:
            prior = np.full((len(numbers), len(setup.labels)), np.nan) if prior is None else prior
            prior[at] = beliefs.from_bytes(row.prior)
    return numbers, Dataset(Answers(task, worker, value, asked), sets, setup.declared, known, audit, prior)
