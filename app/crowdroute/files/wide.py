"""Answers with a row for each task, and a column for each worker."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from crowdroute.errors import Invalid
from crowdroute.files.content import LABEL_LIKE
from crowdroute.files.layout import Layout, spare
from crowdroute.files.reshaping import Answer, as_layout, cells, looked_ahead, mostly, numbered
from crowdroute.files.sheet import Hints, Sheet, some, value_of
from crowdroute.files.table import THE_WORKERS

_VERDICT = re.compile(r"(^|_)(gold|truth|majority|consensus|final|agreed|aggregated?|adjudicated|mode)($|_)")


def read(sheet: Sheet, task: int, hints: Hints, labels: Sequence[str]) -> Layout | None:
    """None if it does not look wide, and the user has not said that it is."""
    sheet, sample = looked_ahead(sheet)
    content = [sheet.place(heading) for heading in (*hints.show, *hints.hide, *hints.ignore)]
    workers = spare(sheet, [task, *content], hints)
    if not hints.wide:
        found = {at: cells(sample, at) for at in workers if sheet.names[at]}
        columns_with = Counter(cell for column in found.values() for cell in set(column))
        shared = labels or [cell for cell, columns in columns_with.items() if columns > 1]
        odd = [at for at, column in found.items() if column and not mostly(column, shared)]
        if sum(map(bool, found.values())) - len(odd) < 2:
            return None
        verdicts = [at for at in workers if LABEL_LIKE.fullmatch(sheet.names[at]) or _VERDICT.search(sheet.names[at])]
        if odd := odd or verdicts:
            raise sheet.fault(
                f"there seems to be a column for each worker, but not in {some([sheet.header[at] for at in odd])}. "
                "Leave a column out with --ignore NAME, or take them all as workers with --wide."
            )
        sheet.notes[f"These columns are taken as workers: {some([sheet.header[at] for at in found], 12)}."] = 1
    headings = {"task": sheet.header[task], "worker": THE_WORKERS, "label": THE_WORKERS}
    return as_layout(sheet, _answers(sheet, task, workers, content), headings)


def _answers(sheet: Sheet, task: int, workers: list[int], content: list[int]) -> Iterator[Answer]:
    for number, row in numbered(sheet):
        data = {sheet.header[at].strip(): value_of(row[at]) for at in content}
        for at in workers:
            if row[at] and row[at].strip():
                if not sheet.names[at]:
                    raise Invalid(f"{sheet.source}, row {number}, column {at + 1}: its heading must name a worker.")
                yield Answer(number, row[task], sheet.header[at], row[at], "", data)
