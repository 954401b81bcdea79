"""Reads xlsx workbooks. Each cell gives the text that it would have in a CSV."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import Any, BinaryIO

import openpyxl

from crowdroute.errors import CrowdrouteError, Malformed, TooLarge
from crowdroute.files.sheet import HEADER_WITHIN, MOST_ROWS, Needs, Sheet, batched, fit, fitness, name_of, some

MOST_UNPACKED = 2**30  # bytes

_ESCAPED = re.compile(r"_x(00[0-7][0-9A-F]|FFF[EF])_", re.IGNORECASE)  # how the format writes what XML cannot hold
_PADDED = re.compile(r'((?:"[^"]*"|\\.)*)(0+)(?:\.(0+))?')  # such as 000, 0.00 or "T-"000

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and extensions, which are of no use here


def read(file: BinaryIO, source: str, needs: Needs, title: str | None, subject: str) -> Sheet:
    """Without a `title`, the sheet is the one named after the `subject`, or else the one whose header fits best."""
    with _explained(source):
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MOST_UNPACKED:
            raise TooLarge(f"{source} unpacks to more than {MOST_UNPACKED // 2**20:,} MiB. Save it as CSV.")
        pages = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
    named = [page for page in pages if name_of(page.title) == name_of(title or subject)]
    if title and not named:
        raise Malformed(f"{source} has no sheet named {title!r}. It has {some([page.title for page in pages])}.")
    shown = named or [page for page in pages if page.sheet_state == "visible"]
    headers = {page: found for page in shown if (found := _header(page, source, needs))}
    if not headers:
        raise Malformed(f"{source} is empty. It needs a header, and rows below that.")
    matches = {page: fitness(cells, needs)[0] for page, (_, cells) in headers.items()}
    best = [page for page in headers if matches[page] == max(matches.values())]
    if len(best) > 1 and matches[best[0]]:
        raise Malformed(f"{source}: the sheets {some([page.title for page in best])} all fit. Choose one with --sheet.")
    number, header = headers[best[0]]
    rows = _rows(best[0], source)
    *above, _ = (cells for _, cells in islice(rows, number))
    batches = (fit(each, source, len(header), "Give it a heading.") for each in batched(rows))
    return Sheet(source, number, header, batches).mind(above)


def _header(page: Any, source: str, needs: Needs) -> tuple[int, list[str]] | None:
    filled = [(number, cells) for number, cells in islice(_rows(page, source), HEADER_WITHIN) if "".join(cells).strip()]
    return max(filled, key=lambda row: fitness(row[1], needs), default=None)


def _rows(page: Any, source: str) -> Iterator[tuple[int, list[str]]]:
    with _explained(source):
        page.reset_dimensions()  # some programs write them wrong
        for number, cells in enumerate(page.rows, 1):
            if number > MOST_ROWS:
                raise TooLarge(f"{source} has more than the {MOST_ROWS:,} rows that a sheet can hold.")
            yield number, list(map(_text, cells))


def _text(cell: Any) -> str:
    match value := cell.value:
        case str():
            return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _as_shown(value, cell.number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _as_shown(number: float, format: str) -> str:
    """With the zeros and the prefix that its format adds, as ids have them. It is never rounded."""
    digits = str(int(number)) if number % 1 == 0 and abs(number) < 1e21 else f"{number:.15g}"
    if not (shape := _PADDED.fullmatch(format)) or not digits.replace(".", "").isdecimal():
        return digits
    whole, _, fraction = digits.partition(".")
    prefix, fraction = re.sub(r'["\\]', "", shape[1]), fraction.ljust(len(shape[3] or ""), "0")
    return prefix * (not fraction) + whole.zfill(len(shape[2])) + f".{fraction}" * bool(fraction)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except CrowdrouteError:
        raise
    except Exception:  # a damaged file can fail anywhere in the library, in any way
        raise Malformed(f"{source} is an archive, but no sound xlsx workbook. Save it as xlsx or CSV.") from None
