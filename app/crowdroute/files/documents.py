"""A task's two documents as columns: `data`, which workers see, and `meta`, which they do not."""

from collections.abc import Sequence
from typing import Any

from crowdroute.files.csv import text_of, unescape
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
        if text_of(document.get(key)) not in (text_of(value), unescape(text_of(value))):
            document[key] = value
    return document or stored


def without_hidden(data: Any, stored_meta: Any, given_data: Any, given_meta: Any) -> Any:
    """A column that a file newly puts in `meta`, and not in `data`, is one that workers should no longer see."""
    stored, shown, hidden = (
        {*map(name_of, each)} if isinstance(each, dict) else set() for each in (stored_meta, given_data, given_meta)
    )
    if not isinstance(data, dict):
        return data
    return {key: value for key, value in data.items() if name_of(key) not in hidden - stored - shown}


def difference(stored: Any, given: Any) -> tuple[str, str] | None:
    """Their texts under the first key that both fill, and fill differently."""
    if isinstance(stored, dict) and isinstance(given, dict):
        texts = {name_of(key): text_of(value).strip() for key, value in stored.items()}
        for key, value in given.items():
            if (old := texts.get(name_of(key))) and (new := text_of(value).strip()) and old != new:
                return old[:60], new[:60]
    return None


def heading(document: str, key: str, reserved: Sequence[str]) -> str:
    """One that an import reads back as this key."""
    name = name_of(key)
    plain = document == "data" and name not in ("", *reserved, *DOCUMENTS) and key == key.strip()
    return key if plain and not name.startswith(("data.", "meta.")) else f"{document}.{key}"
