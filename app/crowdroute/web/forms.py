"""From a form's texts to the API's own models, so that both are checked alike."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from crowdroute.errors import Invalid
from crowdroute.schemas.faults import detail_of

M = TypeVar("M", bound=BaseModel)


def parsed(kind: type[M], sent: Mapping[str, Any], **more: Any) -> M:
    """A field that is left empty takes its default."""
    fields = {name: value for name, value in sent.items() if name in kind.model_fields} | more
    for name, value in fields.items():
        if value == "" and not kind.model_fields[name].is_required():
            fields[name] = kind.model_fields[name].get_default(call_default_factory=True)
    try:
        return kind.model_validate(fields, strict=False)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(detail_of(first), *first["loc"]) from None


def number(text: str) -> float | str:
    """For a field that takes nothing but a number. What is not one is left for its model to refuse."""
    with suppress(ValueError):
        return float(text)
    return text


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
