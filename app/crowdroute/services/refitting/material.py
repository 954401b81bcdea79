"""What a project's model learns from, and reading that from its tasks."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pydantic_core
import sqlalchemy as sa

from crowdroute.core.active import encoding
from crowdroute.core.active.encoding import Encoder, Source
from crowdroute.core.arrays import Flags, Floats, Ints
from crowdroute.db.conditions import UNCANCELLED, content
from crowdroute.db.records import Ledger
from crowdroute.db.sql import among, constant, packed, spanned
from crowdroute.db.tables import tasks
from crowdroute.db.transaction import Transaction
from crowdroute.schemas.projects import Settings
from crowdroute.services.answering import beliefs
from crowdroute.services.state.setup import Setup

SAMPLE = 5_000  # tasks that an encoder is fitted on
PAGE = 5_000

NO_LIBRARY = 'Training a model needs scikit-learn. Install the extra on the service: pip install ".[learn]"'


_STORED = {"features": content("features"), "text": content("data"), "uploaded": tasks.c.prior}
_ITEMS = {
    source: sa.select(tasks.c.number, column).where(among(tasks.c.number, "numbers"))
    for source, column in _STORED.items()
}
_STATES = (
    sa.select(*tasks.c["number", "started", "truth", "explored"])
    .where(spanned(tasks), UNCANCELLED)
    .order_by(tasks.c.number)
)
_ANY_PRIOR = sa.select(tasks.c.number).where(spanned(tasks), tasks.c.prior.is_not(None)).limit(constant(1))


class Material(NamedTuple):
    """One entry for each task whose content can be read, in order."""

    encoder: Encoder
    tasks: Ints
    inputs: Floats
    started: Flags
    truths: Ints  # −1 where no label is known
    explored: Flags


def can_train() -> bool:
    return find_spec("sklearn") is not None


def is_wanted(settings: Settings, ledger: Ledger) -> bool:
    unasked = ledger.featured or settings.text_field or settings.criterion
    return settings.model != "none" and bool(settings.model != "auto" or unasked)


def source_of(tx: Transaction, settings: Settings, ledger: Ledger) -> Source | None:
    if settings.model == "none" or not is_wanted(settings, ledger):
        return None
    if settings.model != "auto":
        return settings.model
    if settings.text_field or ledger.featured:
        return "text" if settings.text_field else "features"
    return "uploaded" if tx.first(_ANY_PRIOR, **ledger.span()) else "text"


def load(tx: Transaction, setup: Setup, ledger: Ledger, source: Source) -> Material | None:
    rows = tx.tuples(_STATES, **ledger.span())
    numbers = [row[0] for row in rows]
    sample = np.random.default_rng(0).permutation(numbers)[:SAMPLE].tolist()
    if (encoder := encoding.fit(source, items(tx, setup, source, sample))) is None:
        return None
    fits, inputs = [], []
    for start in range(0, len(numbers), PAGE):
        fit, encoded = encode(encoder, items(tx, setup, source, numbers[start : start + PAGE]))
        fits.append(fit)
        inputs.append(encoded.astype(np.float32))  # half the memory
    states = [(number, started, -1 if truth is None else truth, explored) for number, started, truth, explored in rows]
    kept, started, truths, explored = np.array(states, dtype=np.int64)[np.concatenate(fits)].T
    return Material(encoder, kept, np.concatenate(inputs), started > 0, truths, explored > 0)


def encode(encoder: Encoder, found: Sequence[Any]) -> tuple[Flags, Floats]:
    """Which of them can be read, and the inputs of those."""
    fit = encoder.fits(found)
    return fit, encoder.encode([each for each, fits in zip(found, fit, strict=True) if fits])


def items(tx: Transaction, setup: Setup, source: Source, numbers: Sequence[int]) -> list[Any]:
    stored = dict(tx.tuples(_ITEMS[source], numbers=packed(numbers)))
    return [_item(setup, source, each) if (each := stored.get(number)) else None for number in numbers]


def _item(setup: Setup, source: Source, stored: Any) -> Any:
    if source == "uploaded":
        return beliefs.chances_of(setup, stored)
    if source == "features":
        return pydantic_core.from_json(stored)
    data = json.loads(stored)
    if isinstance(data, dict):
        data = [data.get(key)] if (key := setup.settings.text_field) else list(data.values())
    return " ".join(each for each in (data if isinstance(data, list) else [data]) if isinstance(each, str))
