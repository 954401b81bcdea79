"""What a table of workers means: a price for each, and for a simulation how they answer."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdroute.files.answers import cleaned, first_alike, flags, principal_sets
from crowdroute.files.table import Table, is_empty

OPTIONAL_COLUMNS = ("cost", "accuracy", "quality", "principal_set", "repeatable")
MOST_COST = 10**6

_NUMBER = re.compile(r"[$€£]?\s*(-?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(?:(%)|[$€£])?")
_GROUPED = re.compile(r"\D*[1-9][0-9]{0,2},[0-9]{3}\D*")


class Profile(NamedTuple):
    cost: float
    accuracy: float  # NaN if it is not given, as is the next
    quality: float
    principal_set: list[str]
    repeatable: bool


def read_workers(table: Table, labels: Sequence[str] = (), required: Sequence[str] = ()) -> dict[str, Profile]:
    table = cleaned(table, verbatim=False)
    table.require(("worker", *required))
    table.refuse(first_alike(table["worker"].codes) != np.arange(len(table)), "worker", "{} is listed twice.")
    costs = _numbers(table, "cost", 1)
    table.refuse(~((costs >= 0) & (costs <= MOST_COST)), "cost", f"{{}} is not a price from 0 to {MOST_COST:,}.")
    accuracies, qualities = (_numbers(table, name, math.nan) for name in ("accuracy", "quality"))
    for name, shares in (("accuracy", accuracies), ("quality", qualities)):
        table.refuse((shares <= 0) | (shares >= 1), name, "{} is not above 0 and below 1. Write 85% or 0.85.")
    sets = principal_sets(table, labels, verbatim=False) if "principal_set" in table else {}
    again = flags(table, "repeatable", ~table["repeatable"].where(is_empty)) if "repeatable" in table else None
    return {
        table["worker"].text(row): Profile(
            round(float(costs[row]), 6),
            float(accuracies[row]),
            float(qualities[row]),
            sets.get(table["principal_set"].text(row), []) if sets else [],
            again is not None and bool(again[row]),
        )
        for row in range(len(table))
    }


def _numbers(table: Table, name: str, default: float) -> NDArray[np.float64]:
    if name not in table:
        return np.full(len(table), default, float)
    column = table[name]
    grouped = column.where(lambda text: bool(_GROUPED.fullmatch(text)))
    table.refuse(grouped, name, "the comma in {} may mark thousands or decimals. Use a point, or leave it out.")
    table.refuse(column.where(lambda text: bool(text) and not _NUMBER.fullmatch(text)), name, "{} is not a number.")
    return np.array([_number(text) if text else default for text in column.texts]).take(column.codes)


def _number(text: str) -> float:
    [(digits, percent)] = _NUMBER.findall(text)
    return float(digits.replace(",", ".")) / (100 if percent else 1)
