"""The one way into a file. Its content, and not its name, tells its format."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import charset_normalizer

from crowdroute.errors import Malformed
from crowdroute.files import delimited, records
from crowdroute.files.sheet import Hints, Needs, Sheet

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # with more to choose from, detection misreads short Western files
SAMPLE = 2**20  # bytes

_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON = re.compile(r'\s*(\[\s*([{\["]|\]\s*$)|\{\s*["}])')


@contextmanager
def sheet_of(file: BinaryIO, source: str, needs: Needs, hints: Hints, subject: str) -> Iterator[Sheet]:
    """`subject` is what the file should hold, such as "tasks". The file must be able to seek."""
    start = file.read(len(_XLSX))
    if start == _XLS:
        raise Malformed(f"{source} is an xls workbook, or has a password. Save it as plain xlsx or CSV.")
    if start == _XLSX:
        from crowdroute.files import workbook  # late: it takes a fifth of a second

        yield workbook.read(file, source, needs, hints.sheet, subject)
        return
    encoding = hints.encoding or _encoding(file, source)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, re.sub(r"(?i)^utf.?8$", "utf-8-sig", encoding), newline="")
    except (LookupError, ValueError):
        raise Malformed(f"There is no encoding named {encoding!r}. Try one such as utf-8 or cp1251.") from None
    try:
        reader = records if _JSON.match(text.read(4096)) else delimited
        text.seek(0)
        yield reader.read(text, source, needs)
    except UnicodeError as error:
        cause = getattr(error, "reason", error)
        raise Malformed(f"{source} is not in {encoding.replace('_', '-')}: {cause}. Name its --encoding.") from None


def _encoding(file: BinaryIO, source: str) -> str:
    """The first that can decode it. Left to judge what looks like prose, the library misreads "€5" in UTF-8."""
    file.seek(0)
    while (sample := file.read(SAMPLE)) and sample.isascii():
        pass
    if rest := file.readline(SAMPLE):  # so that the sample ends on a whole character
        sample += rest[: len(rest) - (len(rest) % 2 and rest.endswith(b"\n"))]
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise Malformed(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Name its --encoding.")
    return min((match.encoding for match in matches), key=ENCODINGS.index)
