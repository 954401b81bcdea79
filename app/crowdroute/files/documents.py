"""A task's two documents as columns: `data`, which workers see, and `meta`, which they do not."""

from collections.abc import Sequence
from typing import Any

from crowdroute.files.csv import text_of
from crowdroute.files.sheet import name_of

DOCUMENTS = ("data", "meta")


def merged(stored: Any, given: Any) -> Any:
    """A file changes only the columns that it has, and not one that it would show as it is already."""
    if not (isinstance(given, dict) and isinstance(stored or {}, dict)):
        return given
    document = dict(stored or {})
    spellings = {name_of(key): key for key in document if key not in given}
    for key, value in given.items():
        key = key if key in document else spellings.get(name_of(key), key)
        if text_of(value) != text_of(document.get(key)):
            document[key] = value
    return document or stored


def heading(document: str, key: str, reserved: Sequence[str]) -> str:
    """One that an import reads back as this key."""
    name = name_of(key)
    plain = document == "data" and name not in ("", *reserved, *DOCUMENTS) and key == key.strip()
    return key if plain and not name.startswith(("data.", "meta.")) else f"{document}.{key}"
