"""CSV that a spreadsheet shows as it was written, and never runs."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

# Leading apostrophes are matched too, so that the escape can be undone without doubt.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_HARMLESS = re.compile(r"[+-]|[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def encode(rows: Iterable[Iterable[Any]], escape: bool = True) -> bytes:
    """Without `escape`, the file is for programs, and text is left as it is."""
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, escape) for value in row] for row in rows)
    return text.getvalue().encode()


def unescape(text: str) -> str:
    """The text that `encode` was given."""
    return text[1:] if text.startswith("'") and _would_run(text[1:]) else text


def _would_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)


def _cell(value: Any, escape: bool) -> Any:
    if isinstance(value, str):
        return f"'{value}" if escape and _would_run(value) else value
    return str(value).lower() if isinstance(value, bool) else value
