"""`crowdroute.aggregate`: reconciling answers that are already in memory."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from crowdroute import datasets
from crowdroute.core.methods import METHODS
from crowdroute.errors import Invalid
from crowdroute.files.answers import answers_in
from crowdroute.files.table import Column, Table

MethodName = Literal["default", "majority", "weighted", "dawid-skene", "glad"]


@dataclass(frozen=True)
class Aggregation:
    """For a pandas frame these are Series, and `beliefs` is a DataFrame. Otherwise they are dicts."""

    labels: Any
    """By task."""
    confidences: Any
    """By task: the probability that its label is right."""
    beliefs: Any
    """By task, then by label."""
    reliabilities: Any
    """By worker: the chance that an answer of theirs is right."""


def aggregate(
    answers: Any,
    gold: Any = None,
    *,
    audit: Any = None,
    method: MethodName = "default",
    labels: Iterable[Any] = (),
    repeatable: bool = False,
) -> Aggregation:
    """Reconcile answers into a label and a confidence for each task, and a reliability for each worker.

    `answers` has the columns `task`, `worker` and `label`, and optionally `group` for workers who err together. It is
    a data frame, a dict of columns, or a list of dicts or of triples. `gold` and `audit` map tasks to known labels, as
    a Series or a dict does; those in `audit` were drawn at random, and also calibrate the confidence. Ids and labels
    come back with the types that they had.
    """
    if method not in METHODS:
        raise Invalid(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    spellings = {role: _Spellings() for role in ("task", "worker", "label", "group")}
    given = [spellings["label"][label] for label in labels]
    table = _table("answers", _columns(answers), spellings).with_blank("yes", "principal_set")
    known = {"gold": gold, "audit": audit}
    tables = {kind: _table(kind, _truths(each), spellings) for kind, each in known.items() if each is not None}
    notes: list[str] = []
    try:
        said = answers_in(table, given, repeatable, verbatim=False)
        data, names = datasets.build("answers", said, tables, given, notes.append)
    except Invalid as error:
        raise Invalid(_for_python(error.detail)) from None
    for note in notes:
        warnings.warn(_for_python(note), stacklevel=2)
    estimate = METHODS[method](data)

    tasks, by_task = spellings["task"].ordered(names.tasks.tolist())
    workers, by_worker = spellings["worker"].ordered(names.workers)
    choices, by_label = spellings["label"].ordered(list(filter(None, names.labels)))
    beliefs = estimate.beliefs[by_task][:, by_label]
    chosen = [choices[at] for at in beliefs.argmax(axis=1).tolist()]
    package = _in_pandas if type(answers).__module__.startswith("pandas") else _in_dicts
    return package(tasks, workers, choices, chosen, beliefs, estimate.accuracy[by_worker])


class _Spellings(dict[Any, str]):
    """The text that stands for each value while it is worked on. Equal values, such as 1 and 1.0, share one."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def __missing__(self, value: Any) -> str:
        text = "" if value is None or type(value).__name__ == "NAType" or value != value else str(value)
        if text and self._values.setdefault(text, value) is not value:
            raise Invalid(f"{value!r} and {self._values[text]!r} look alike, but differ in type. Convert one of them.")
        self[value] = text
        return text

    def ordered(self, texts: Sequence[str]) -> tuple[list[Any], list[int]]:
        """The values, sorted if they can be, and the place of each among the texts."""
        values = [self._values[text] for text in texts]
        order = list(range(len(values)))
        with suppress(TypeError):
            order = sorted(order, key=values.__getitem__)
        return [values[at] for at in order], order


def _for_python(message: str) -> str:
    return message.replace("--repeatable", "repeatable=True").replace("--label", "`labels`")


def _columns(answers: Any) -> Mapping[str, Any]:
    required = ("task", "worker", "label")
    if not (hasattr(answers, "columns") or isinstance(answers, Mapping)):
        rows = [row if isinstance(row, Mapping) else dict(zip(required, row, strict=False)) for row in answers]
        answers = {name: [row.get(name) for row in rows] for name in {name for row in rows for name in row}}
    present = list(getattr(answers, "columns", answers))
    if missing := [name for name in required if name not in present]:
        raise Invalid(f"The answers have no column {' or '.join(missing)}. They need task, worker and label.")
    return {name: answers[name] for name in (*required, "group") if name in present}


def _truths(known: Any) -> Mapping[str, Any]:
    if {"task", "label"} <= set(getattr(known, "columns", ())):
        return {name: known[name] for name in ("task", "label")}
    if hasattr(known, "columns") or not hasattr(known, "items"):
        raise Invalid("Known labels must be a Series or a dict by task, or a frame with the columns task and label.")
    pairs = list(known.items())
    return {"task": [task for task, _ in pairs], "label": [label for _, label in pairs]}


def _table(source: str, columns: Mapping[str, Any], spellings: Mapping[str, _Spellings]) -> Table:
    """Rows are counted from 0, as `iloc` counts them."""
    if len({len(values) for values in columns.values()}) > 1:
        raise Invalid(f"The columns of the {source} differ in length.")
    made = {}
    for role, values in columns.items():
        seen: dict[Any, int] = {}
        try:
            if hasattr(values, "factorize"):
                codes, distinct = values.factorize(use_na_sentinel=False)
            else:
                codes, distinct = [seen.setdefault(value, len(seen)) for value in values], seen
        except TypeError as error:
            cause = f"Each {role} in the {source} must be one value, such as a text or a number"
            raise Invalid(f"{cause}: {error}.") from None
        texts = [spellings[role][value] for value in (distinct.tolist() if hasattr(distinct, "tolist") else distinct)]
        made[role] = Column.of(texts, np.asarray(codes, np.int32))
    return Table(source, np.arange(len(columns["task"]), dtype=np.int32), made, typed=True)


def _in_pandas(
    tasks: list[Any], workers: list[Any], labels: list[Any], chosen: list[Any], beliefs: Any, accuracy: Any
) -> Aggregation:
    import pandas as pd  # the caller has it

    index = pd.Index(tasks, name="task", tupleize_cols=False)
    return Aggregation(
        pd.Series(chosen, index, name="label"),
        pd.Series(beliefs.max(axis=1), index, name="confidence"),
        pd.DataFrame(beliefs, index, pd.Index(labels, name="label", tupleize_cols=False)),
        pd.Series(accuracy, pd.Index(workers, name="worker", tupleize_cols=False), name="reliability"),
    )


def _in_dicts(
    tasks: list[Any], workers: list[Any], labels: list[Any], chosen: list[Any], beliefs: Any, accuracy: Any
) -> Aggregation:
    by_label = [dict(zip(labels, belief, strict=True)) for belief in beliefs.tolist()]
    by_task = (dict(zip(tasks, each, strict=True)) for each in (chosen, beliefs.max(axis=1).tolist(), by_label))
    return Aggregation(*by_task, reliabilities=dict(zip(workers, accuracy.tolist(), strict=True)))  # type: ignore[misc]
