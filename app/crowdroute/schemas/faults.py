"""Parsing JSON, and saying in plain words what is wrong with it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pydantic_core
from pydantic import BaseModel, ValidationError

from crowdroute.errors import CrowdrouteError, Invalid, Malformed
from crowdroute.schemas.fields import MAX_BATCH

M = TypeVar("M", bound=BaseModel)

SMALL_BYTES = 2**16

_DOCUMENTS = ("data", "meta")  # which have limits of their own


def json_of(body: bytes) -> Any:
    """Stricter than Python's parser, which lets through NaN, broken Unicode and any depth."""
    try:
        value = pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("recursion limit exceeded", "it is nested too deeply")
        raise Malformed(f"The body is not valid JSON: {cause}.") from None
    if len(body) > SMALL_BYTES:
        _refuse_if_crowded(value, levels=3)
    return value


def _refuse_if_crowded(value: Any, levels: int) -> None:
    """Validation would first describe every fault, of which there may be millions."""
    if not isinstance(value, list | dict):
        return
    if len(value) > MAX_BATCH:
        raise Invalid(f"A list may have at most {MAX_BATCH:,} items, and an object as many fields.")
    inner = (each for name, each in value.items() if name not in _DOCUMENTS) if isinstance(value, dict) else value
    for each in inner if levels > 1 else ():
        _refuse_if_crowded(each, levels - 1)


def checked(kind: type[M], value: Any, *field: str | int) -> M:
    """It is refused for its first fault."""
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(detail_of(first), *field, *first["loc"]) from None


def detail_of(error: Mapping[str, Any]) -> str:
    """One of Pydantic's errors as a sentence."""
    if error["type"] == "extra_forbidden":
        return "There is no such field. Check its spelling."
    if error["type"] == "model_type":
        return "Input should be an object."
    detail: str = error["msg"].removeprefix("Value error, ")
    return detail[0].upper() + detail[1:].removesuffix(".") + "."


def path_of(parts: Sequence[str | int]) -> str:
    """Such as `[3].prior.cat`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:200]}" for part in parts).removeprefix(".")


def sentence_of(error: CrowdrouteError) -> str:
    """With its field, and fit to be stored."""
    return (f"{path_of(error.field)}: {error.detail}" if error.field else error.detail).replace("\0", "\\0")
