"""Reads CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import NamedTuple, TextIO

from crowdroute.errors import Malformed, TooLarge
from crowdroute.files.sheet import BATCH, HEADER_WITHIN, LONGEST_ROW, Batch, Needs, Sheet, fit, fitness

DELIMITERS = ",;\t|"
BLOCK = 2**18  # characters

csv.field_size_limit(LONGEST_ROW)


class _Header(NamedTuple):
    number: int
    cells: list[str]
    delimiter: str
    spaced: bool  # typed by hand, with a space after each delimiter


def read(text: TextIO, source: str, needs: Needs) -> Sheet:
    blocks = _blocks(text, source)
    head = next(blocks, "")
    header = _find_header(head, source, needs)
    lines = chain.from_iterable(map(_lines, chain([head], blocks)))
    above = list(islice(csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.spaced), header.number))
    return Sheet(source, header.number, header.cells, _batches(lines, source, header)).mind(above[:-1])


def _blocks(text: TextIO, source: str) -> Iterator[str]:
    """Whole lines."""
    while block := text.read(BLOCK):
        if len(rest := text.readline(LONGEST_ROW)) == LONGEST_ROW:
            raise TooLarge(f"{source} has a line of more than {LONGEST_ROW:,} characters.")
        yield block + rest


def _lines(block: str) -> Iterator[str]:
    return io.StringIO(block, newline="")


def _find_header(head: str, source: str, needs: Needs) -> _Header:
    """Whichever delimiter shows the names that are needed is the file's."""
    candidates = []
    for delimiter in DELIMITERS:
        for spaced in (False, True):
            rows = csv.reader(_lines(head[:LONGEST_ROW]), delimiter=delimiter, skipinitialspace=spaced)
            for number, cells in enumerate(islice(rows, HEADER_WITHIN), 1):
                if any(map(str.strip, cells)):
                    padded = any(cell.startswith(" ") for cell in cells)
                    candidates.append(_Header(number, cells, delimiter, spaced or padded))
    if not candidates:
        raise Malformed(f"{source} is empty. It needs a header, and rows below that.")
    return max(candidates, key=lambda each: (fitness(each.cells, needs), -each.number, len(each.cells)))


def _batches(lines: Iterator[str], source: str, header: _Header) -> Iterator[Batch]:
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True)
    advice = f"Put quotation marks around a cell that holds {header.delimiter!r}."
    for first in count(header.number + 1, BATCH):
        batch: list[list[str]] = []
        lines_before = rows.line_num
        try:
            batch.extend(islice(rows, BATCH))
        except csv.Error:
            raise Malformed(
                f"{source}, row {first + len(batch)}: a quotation mark opens a cell and does not close it at its end. "
                'Within a quoted cell, write "" for one.'
            ) from None
        if not batch:
            return
        if header.delimiter == "\t" and rows.line_num - lines_before > len(batch):
            for number, row in enumerate(batch, first):  # programs that write tabs seldom mean quotation marks
                if any("\t" in cell.partition("\n")[2] for cell in row):
                    raise Malformed(
                        f"{source}, row {number}: a quotation mark opens a cell, which then takes in what look like "
                        "further rows. If they are, remove the mark. If not, save the file as CSV or xlsx."
                    )
        yield fit(Batch(range(first, first + len(batch)), batch), source, len(header.cells), advice)
