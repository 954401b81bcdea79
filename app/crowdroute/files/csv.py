"""CSV that a spreadsheet shows as it was written, and never runs."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

# Leading apostrophes are matched too, so that the escape can be undone without doubt.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_HARMLESS = re.compile(r"[+-]|[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_AS_THEY_ARE = {int, float, type(None)}

json_of = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def encode(rows: Iterable[Iterable[Any]], escape: bool = True) -> bytes:
    """Without `escape`, the file is for programs, and text is left as it is."""
    text, cell = io.StringIO(), escaped if escape else text_of
    csv.writer(text).writerows([value if type(value) in _AS_THEY_ARE else cell(value) for value in row] for row in rows)
    return text.getvalue().encode()


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else json_of(value)


def unescape(text: str) -> str:
    """The text that `encode` was given."""
    return text[1:] if text.startswith("'") and _would_run(text[1:]) else text


def _would_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)


def escaped(value: Any) -> str:
    text = value if type(value) is str else text_of(value)
    return f"'{text}" if _FORMULA.match(text) and _would_run(text) else text
