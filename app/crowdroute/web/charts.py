"""The geometry of the plots. Templates draw them as SVG, placed by percentages so that text never shrinks."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

MOST_LABELS = 60  # along a side of a heat map
MOST_LINES = 4
SHADES = 5


class Axis(NamedTuple):
    at: Callable[[float], float]  # from 0 to 100
    ticks: list[tuple[float, str]]


def _axis(low: float, high: float, ticks: Sequence[float], text: Callable[[float], str]) -> Axis:
    def at(value: float) -> float:
        return round(100 * (value - low) / (high - low), 2) if high > low else 50

    return Axis(at, [(at(tick), text(tick)) for tick in ticks])


def linear(high: float, low: float = 0) -> Axis:
    """Between round numbers."""
    high, low = high or 1, low if low < high else 0
    rough = (high - low) / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= rough)
    ticks = [step * count for count in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return _axis(ticks[0], ticks[-1], ticks, "{:,.10g}".format)


def shares(low: float = 0) -> Axis:
    """Up to 100%, from a round share at or below `low`."""
    step = 0.25 if low < 0.5 else 0.1
    ticks = [1 - step * count for count in range(max(math.ceil((1 - max(low, 0)) / step - 1e-9), 2) + 1)]
    return _axis(ticks[-1], 1, ticks, "{:.0%}".format)


def prices(values: Sequence[float]) -> Axis:
    """By powers of ten if they lie far apart, as models and experts do. What is free stands at the left edge."""
    paid = [value for value in values if value > 0]
    if not paid or max(paid) < 20 * min(paid):
        return linear(max(values), min(values))
    low, high = math.floor(math.log10(min(paid))), math.ceil(math.log10(max(paid)))
    low -= len(paid) < len(values)
    free = 10.0**low if len(paid) < len(values) else None
    powers = _axis(low, high, range(low, high + 1), lambda power: "free" if 10.0**power == free else f"{10.0**power:g}")
    return Axis(lambda value: powers.at(math.log10(value) if value > 0 else low), powers.ticks)


def times(first: float, last: float) -> Axis:
    span = last - first
    form = "%H:%M:%S" if span < 300 else "%H:%M" if span < 86_400 else "%d %b"
    ticks = [first + span * third / 3 for third in range(4)] if span else [first]
    return _axis(first, last, ticks, lambda time: datetime.fromtimestamp(time, UTC).strftime(form))


def steps(count: int) -> Axis:
    return _axis(0, count, range(0, count + 1, math.ceil(count / 10) or 1), "{:.0f}".format)


def contenders(beliefs: Sequence[dict[str, float]]) -> list[tuple[str, list[tuple[int, float]]]]:
    """The line of each label that ended ahead, or rose on the way."""
    peaks = {label: max(each.get(label, 0) for each in beliefs[1:]) for belief in beliefs[1:] for label in belief}
    leader = next(iter(beliefs[-1]))
    rivals = sorted((label for label in peaks if label != leader), key=lambda label: -peaks[label])
    shown = [leader, *rivals[:1], *(label for label in rivals[1 : MOST_LINES - 1] if peaks[label] > 0.2)]
    return [(label, [(step, each.get(label, 0)) for step, each in enumerate(beliefs)]) for label in shown]


class Cell(NamedTuple):
    said: str
    answers: float
    share: float  # of its row
    shade: int


class HeatMap(NamedTuple):
    columns: list[str]
    rows: list[tuple[str, float, list[Cell]]]  # a true label, its answers, and its cells
    left_out: int  # rows
    mistakes: list[tuple[str, Cell]]  # the commonest, with the true label of each


def heat_map(confusion: dict[str, dict[str, float]], labels: Sequence[str], yes_no: bool) -> HeatMap:
    """Only the labels that the worker has met or named, in the project's order."""
    weight = dict.fromkeys(labels, 0.0)
    for truth, row in confusion.items():
        weight[truth] += sum(row.values())
        for said in row.keys() & weight.keys():
            weight[said] += row[said]
    kept = set(sorted(filter(weight.__getitem__, labels), key=lambda label: -weight[label])[:MOST_LABELS])
    shown = [label for label in labels if label in kept]
    asked = [reply for reply in ("yes", "no") if any(reply in row for row in confusion.values())]
    columns = asked if yes_no else shown

    def cell(truth: str, said: str) -> Cell:
        answers = confusion.get(truth, {}).get(said, 0)
        share = answers and answers / sum(confusion[truth].values())
        return Cell(said, answers, share, math.ceil(SHADES * share) if answers >= 0.5 else 0)

    rows = [(truth, sum(confusion.get(truth, {}).values()), [cell(truth, said) for said in columns]) for truth in shown]
    wrong = [(truth, cell(truth, said)) for truth, row in confusion.items() for said in row if said != truth]
    mistakes = sorted(
        (each for each in wrong if each[1].answers >= 1 and not yes_no), key=lambda each: -each[1].answers
    )
    return HeatMap(columns, rows, len(confusion.keys() - kept), mistakes[:5])
