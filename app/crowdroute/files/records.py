"""Reads JSON objects, in a list or one after another, without holding more than a few."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, TextIO

from crowdroute.errors import Malformed, TooLarge
from crowdroute.files.csv import json_of
from crowdroute.files.sheet import ABSENT, LONGEST_ROW, MOST_COLUMNS, Batch, Needs, Sheet, Typed, batched, fitness

BLOCK = 2**18  # characters

_GAP = re.compile(r"[\s,]*")
_NEXT_LINE = re.compile(r"}\r?\n{")
_HALF_A_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")
_CONSTANTS = {None: Typed.of("", None), True: Typed.of("true", True), False: Typed.of("false", False)}


class _Decimal(float):
    """Keeps its spelling, since an id or a label such as 1e5 or 1.10 must."""

    def __init__(self, text: str) -> None:
        self.text = text


_decoder = json.JSONDecoder(parse_float=_Decimal, parse_constant=lambda _: None)


def read(text: TextIO, source: str, needs: Needs) -> Sheet:
    """The keys of all the records make the header, so the file is read twice."""
    keys: dict[str, Any] = {}
    for record in _records(text, source, needs):
        keys |= record
        if len(keys) > MOST_COLUMNS:
            raise TooLarge(f"{source} has more than {MOST_COLUMNS:,} different keys.")
    if not keys:
        raise Malformed(f"{source} is empty. It needs a list of objects, or an object on each line.")
    header = list(keys)
    rows = (list(map(each.get, header, repeat(ABSENT))) for each in _records(text, source, needs))
    return Sheet(source, 0, header, map(_as_cells, batched(enumerate(rows, 1))), typed=True)


def cell_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return _CONSTANTS[value]
    if isinstance(value, _Decimal):
        return Typed.of(value.text, float(value))
    return Typed.of(str(value) if isinstance(value, int) else json_of(value), value)


def _as_cells(values: Batch) -> Batch:
    if set(map(type, chain.from_iterable(values.rows))) == {str}:
        return values
    return Batch(values.numbers, [list(map(cell_of, row)) for row in values.rows])


def _records(text: TextIO, source: str, needs: Needs) -> Iterator[dict[str, Any]]:
    for number, value in enumerate(_values(text, source), 1):
        if number == 1 and _is_by_column(value):
            raise Malformed(f'{source} has an object for each column. In pandas, save it with orient="records".')
        if not isinstance(value, dict):
            raise Malformed(f'{source}, row {number}: this must be an object, such as {{"task": "t1"}}.')
        if number == 1:
            yield from _unwrapped(value, needs)
        else:
            yield value


def _is_by_column(first: Any) -> bool:
    columns = first.values() if isinstance(first, dict) else ()
    return bool(columns) and all(isinstance(each, dict) and each and all(map(str.isdecimal, each)) for each in columns)


def _unwrapped(first: dict[str, Any], needs: Needs) -> list[dict[str, Any]]:
    """The records of a file such as `{"tasks": [...]}`."""
    if not fitness(list(first), needs)[0]:
        lists = [each for each in first.values() if isinstance(each, list) and set(map(type, each)) == {dict}]
        if len(lists) == 1 and fitness(list(lists[0][0]), needs)[0]:
            return lists[0]
    return [first]


def _values(text: TextIO, source: str) -> Iterator[Any]:
    """Those at the top level, or in lists there."""
    text.seek(0)
    buffer, at, lines, in_list = "", 0, 1, False
    while True:
        at = _GAP.match(buffer, at).end()  # type: ignore[union-attr]
        if buffer.startswith("]" if in_list else "[", at):
            at, in_list = at + 1, not in_list
            continue
        try:
            value, end = _decoder.raw_decode(buffer, at)
            if _HALF_A_CHARACTER.search(buffer, at, end):
                json_of(value).encode()
        except json.JSONDecodeError as error:
            left = buffer[at:]
            more = text.read(max(BLOCK, len(left)))
            if not (left or more or in_list):
                return
            cut_short = error.msg.startswith("Unterminated") or error.pos > len(buffer) - 100
            if len(left) > LONGEST_ROW and cut_short:
                raise TooLarge(f"{source} has an object of more than {LONGEST_ROW:,} characters.") from None
            if not more or len(left) > LONGEST_ROW:
                cause = error.msg.removesuffix(" at").removesuffix(" starting").lower() if left else "it ends too soon"
                raise Malformed(f"{source}, line {lines + error.lineno - 1}: not valid JSON: {cause}.") from None
            buffer, lines = left + more, lines + buffer.count("\n", 0, at)
            run, at = _run(buffer)
            yield from run
        except (ValueError, RecursionError) as error:
            causes = {RecursionError: "is nested too deeply", UnicodeEncodeError: "holds half of a character"}
            line, cause = lines + buffer.count("\n", 0, at), causes.get(type(error), "holds too long a number")
            raise Malformed(f"{source}, line {line}: this object {cause}.") from None
        else:
            at = end
            yield value


def _run(buffer: str) -> tuple[list[Any], int]:
    """The objects that it begins with, and their end. One call reads them in half the time; in doubt, it takes none."""
    end = max(buffer.rfind("},"), buffer.rfind("}\n"), buffer.rfind("}\r")) + 1
    listed, joins = _NEXT_LINE.subn("},{", buffer[:end])
    with suppress(ValueError, RecursionError):
        if not _HALF_A_CHARACTER.search(listed):
            run = _decoder.decode(f"[{listed}]")
            if set(map(type, run)) == {dict} and joins in (0, len(run) - 1):
                return run, end
    return [], 0
