"""The limits on input, and the field types that enforce them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Annotated, Any, Generic, TypeVar

import pydantic_core
from pydantic import AfterValidator, AnyHttpUrl, BaseModel, ConfigDict, Field, TypeAdapter

T = TypeVar("T")

MAX_BODY_BYTES = 32 * 2**20
MAX_WORKER_BODY_BYTES = 2**20  # from a worker's token, an inbox or a sign-in form
MAX_FILE_BYTES = 2**31
MAX_BATCH = 10_000
MAX_LABELS = 1_000
MAX_NESTING = 32
MAX_DOCUMENT_LENGTH = 2**20
MAX_ID_LENGTH = 512  # the longest that fits a Postgres index entry in any script
MAX_LEASES_AT_ONCE = 100
MAX_PAGE = 1_000

PROJECT_ID = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"

Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,13}$")]

_HTTP_URL = TypeAdapter(AnyHttpUrl)
_MILLION = 10**6
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Input(BaseModel):
    """Refuses unknown fields, and converts nothing: `"5"` is not a number, nor `7` an id."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Output(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Page(BaseModel, Generic[T]):
    # Not an `Output`: searching for the source of each `Page[…]`, to read its docstrings, adds seconds to a start.
    items: list[T]
    next_cursor: str | None = Field(description="Pass this as `cursor` for the next page. Null on the last.")


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class ExportQuery(Parameters):
    escape: bool = True
    """Put an apostrophe before text that a spreadsheet would run. A program can turn this off."""


class Paging(Parameters):
    cursor: Cursor | None = None
    """The `next_cursor` of the page before."""
    limit: int = Field(100, ge=1, le=MAX_PAGE)


class Counts(Output):
    created: int = 0
    updated: int = 0
    unchanged: int = 0


def example(*values: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(values)})


def staff_only() -> Any:
    """A field that is left out of a reply when it is None, as it is for a worker's token."""
    return Field(None, exclude_if=lambda value: value is None)


def to_micros(amount: float) -> int:
    return round(amount * _MILLION)


def from_micros(micros: int) -> float:
    return micros / _MILLION


def to_json(value: Any) -> str | None:
    return None if value is None else _encode(value)


def from_json(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _fits_a_path(text: str) -> str:
    if text in (".", ".."):
        raise ValueError("must not be '.' or '..'")
    return _no_nul(text)


def _web_address(text: str) -> str:
    try:
        url = _HTTP_URL.validate_python(text)
    except ValueError:
        raise ValueError("must be an address that starts with http:// or https://") from None
    if url.username or url.password:
        raise ValueError("must not hold a user name or a password")
    return str(url)


def _whole_millionths(amount: float) -> float:
    exact = from_micros(to_micros(amount))
    if abs(amount - exact) > amount * 1e-12:  # allows the rounding noise of a sum such as 0.1 + 0.2
        raise ValueError("must have at most six decimals")
    return exact


def _nested_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nested_deeper(each, levels - 1) for each in inner)


def _storable(document: Any) -> Any:
    if document is None:
        return None
    try:
        text = _encode(document)
    except ValueError:
        raise ValueError("holds a number too large for JSON") from None
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise ValueError(f"must be at most {MAX_DOCUMENT_LENGTH:,} characters as JSON; link to large content")
    if text.count("[") + text.count("{") > MAX_NESTING and _nested_deeper(document, MAX_NESTING):
        raise ValueError(f"must be nested at most {MAX_NESTING} levels deep")
    return document


def stored_json(documents: Sequence[Any]) -> Iterator[str | None]:
    """Checks documents as `Document` does, and encodes them, in a tenth of the time. It fails at the faulty one."""
    with suppress(ValueError, pydantic_core.PydanticSerializationError):
        texts = list(map(bytes.decode, map(pydantic_core.to_json, documents)))
        joined = "".join(texts)
        usual = "Infinity" not in joined and max(map(len, texts), default=0) <= MAX_DOCUMENT_LENGTH
        if usual and joined.count("[") + joined.count("{") - sum(map(str.startswith, texts, repeat("{"))) < MAX_NESTING:
            return (None if text == "null" else text for text in texts)
    return map(_checked_json, documents)


def _checked_json(document: Any) -> str | None:
    try:
        text = to_json(_storable(document))
        (text or "").encode()
    except (RecursionError, UnicodeError):
        raise ValueError("is nested too deeply, or holds half of a character") from None
    return text


def distinct(names: list[str]) -> list[str]:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"lists {name!r} twice")
        seen.add(name)
    return names


NO_NUL = AfterValidator(_no_nul)

Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(_fits_a_path)]
Name = Annotated[str, Field(min_length=1, max_length=200), NO_NUL]
Note = Annotated[str, Field(max_length=2_000), NO_NUL]
Url = Annotated[str, Field(max_length=2_000), AfterValidator(_web_address)]
Money = Annotated[float, Field(ge=0, le=10**9), AfterValidator(_whole_millionths)]
Price = Annotated[float, Field(ge=0, le=10**6), AfterValidator(_whole_millionths)]
Cap = Annotated[int, Field(ge=1, le=10**9)]
Number = Annotated[int, Field(ge=1, le=2**62)]
Seconds = Annotated[float, Field(ge=1, le=30 * 86_400)]
Document = Annotated[Any, AfterValidator(_storable)]
Batch = Annotated[list[T], Field(max_length=MAX_BATCH, fail_fast=True)]
