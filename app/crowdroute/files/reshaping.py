"""What the readers of other shapes share: each turns its sheet into one with an answer a row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from crowdroute.files.cells import speller
from crowdroute.files.layout import Layout
from crowdroute.files.sheet import Sheet, Typed, batched, some

SAMPLE = 4  # batches, from which the meaning of a column is judged

_COLUMNS = ("task", "worker", "label", "created_at", "counted")


class Answer(NamedTuple):
    """Without a worker, it only tells of its task."""

    number: int
    task: str
    worker: str
    label: str
    created_at: str
    content: dict[str, Any]
    counted: str = ""  # "true" or "false", if the file says


def as_layout(sheet: Sheet, answers: Iterable[Answer], headings: dict[str, str]) -> Layout:
    rows = (
        (each.number, [*each[1:5], each.counted, Typed.of("{}", each.content) if each.content else ""])
        for each in answers
    )
    made = replace(sheet, header=[*_COLUMNS, "data"], batches=batched(rows))
    return Layout(made, {name: at for at, name in enumerate(_COLUMNS)}, [len(_COLUMNS)], False, sheet, headings)


def looked_ahead(sheet: Sheet) -> tuple[Sheet, list[list[str]]]:
    """The same sheet, still unread, and its first rows."""
    first = list(islice(sheet.batches, SAMPLE))
    return replace(sheet, batches=chain(first, sheet.batches)), [row for batch in first for row in batch.rows]


def numbered(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """Less the empty rows, and the header where it comes again."""
    for batch in sheet.batches:
        for number, row in zip(*batch, strict=True):
            if any(map(str.strip, row)) and (sheet.typed or row[-1] != sheet.header[-1] or row[1:] != sheet.header[1:]):
                yield number, row


def cells(rows: list[list[str]], at: int) -> list[str]:
    return [cell for row in rows if (cell := row[at].strip())]


def mostly(found: Sequence[str], labels: Sequence[str]) -> bool:
    return bool(found) and 2 * sum(map(set(labels).__contains__, map(cache(speller(labels)), found))) >= len(found)


def likeliest(sheet: Sheet, fields: Mapping[str, Sequence[str]], labels: Sequence[str]) -> str:
    """The one field that can be the label."""
    filled = [name for name, found in fields.items() if found] or list(fields)
    candidates = [name for name in filled if mostly(fields[name], labels)] or filled
    if len(candidates) != 1:
        cause = f"any of {some(candidates)} could be the label" if candidates else "no column holds the label"
        raise sheet.fault(f"{cause}. Choose with --column label=NAME.")
    return candidates[0]
