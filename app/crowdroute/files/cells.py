"""What a column's cells mean: text, labels, flags, numbers and lists. An ambiguous one is refused."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crowdroute.files.csv import unescape
from crowdroute.files.sheet import some
from crowdroute.files.table import Flags, Table

_FLAGS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
_NUMBER = re.compile(r"[$€£]?\s*([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(?:(%)|[$€£])?")
_GROUPED = re.compile(r"\D*[1-9][0-9]{0,2},[0-9]{3}\D*")

_THOUSANDS = re.compile(r"[^0-9.,]*[1-9][0-9]{0,2}([.,'’\s])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?[^0-9.,]*")


def cleaned(table: Table, verbatim: bool, labels: Sequence[str] = ()) -> Table:
    """Each label is spelled as it is among `labels`."""
    if not table.typed:
        table = (table if verbatim else table.map(str.strip)).map(unescape)
    if verbatim:
        return table
    names, spelled = [name for name in ("label", "gold") if name in table], speller(labels)
    return replace(table, columns=table.columns | {name: table[name].map(spelled) for name in names})


def speller(labels: Sequence[str]) -> Callable[[str], str]:
    """Gives the label that a text is another spelling of. pandas writes 1 as 1.0, and each format has its own true."""
    spellings = {f"{label}.0": label for label in labels if label.removeprefix("-").isdecimal()}
    for word in ("true", "false"):
        if len(alike := [label for label in labels if label.lower() == word]) == 1:
            spellings |= dict.fromkeys((word, word.title(), word.upper()), alike[0])
    spellings |= {_plain(label): label for label in labels} | {label: label for label in labels}
    return lambda text: spellings.get(text) or spellings.get(_plain(text), _plain(text))


def _plain(label: str) -> str:
    """One spelling for labels that differ only in their padding, or in how an accent or a space is encoded."""
    return unicodedata.normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ").strip()


def check_labels(table: Table, name: str, labels: Sequence[str]) -> None:
    if labels:
        allowed = {"", *labels}
        strange = table[name].where(lambda text: text not in allowed)
        table.refuse(strange, name, f"{{}} is not a given label. Those are {some(labels, 20)}.")


def flags(table: Table, name: str, rows: Flags) -> Flags:
    """A column of true and false, which these rows must fill."""
    unclear = table[name].where(lambda text: text.strip().lower() not in _FLAGS)
    table.refuse(rows & unclear, name, "{} is neither true nor false.")
    return table[name].where(lambda text: _FLAGS.get(text.strip().lower(), False))


def numbers(table: Table, name: str) -> NDArray[np.float64]:
    """NaN for an empty cell."""
    table = replace(table, columns=table.columns | {name: table[name].map(_ungrouped)})
    column = table[name]
    if any("," in text for text in column.texts):
        pointed = column.where(lambda text: "." in text and bool(_GROUPED.fullmatch(text.replace(".", ","))))
        table.refuse(pointed, name, "other rows have decimal commas, so the point in {} may mark thousands.")
    grouped = column.where(lambda text: bool(_GROUPED.fullmatch(text)))
    table.refuse(grouped, name, "the comma in {} may mark thousands or decimals. Use a point, or leave it out.")
    table.refuse(column.where(lambda text: bool(text) and not _NUMBER.fullmatch(text)), name, "{} is not a number.")
    return np.array([_number(text) if text else np.nan for text in column.texts]).take(column.codes)


def _ungrouped(text: str) -> str:
    """Without the marks between thousands, where they can be nothing else: 1,200.5 or 1.200,5 or 1 200."""
    text = text.replace("\N{MINUS SIGN}", "-")
    found = _THOUSANDS.fullmatch(text)
    if not found or (found[1] in ".," and text.count(".") + text.count(",") == 1):
        return text
    return text.replace(found[1], "")


def _number(text: str) -> float:
    [(digits, percent)] = _NUMBER.findall(text)
    return float(digits.replace(",", ".")) / (100 if percent else 1)


def principal_sets(table: Table, labels: Sequence[str], verbatim: bool) -> dict[str, list[str]]:
    column, allowed = table["principal_set"], set(labels)
    sets = {
        text: sorted({name if verbatim or table.typed or name in allowed else _plain(name) for name in names_in(text)})
        for text in column.texts
        if text
    }
    cause = '{} is not a list of labels, such as ["cat","dog"].'
    table.refuse(column.where(lambda text: sets.get(text) == []), "principal_set", cause)
    if allowed:
        strange = column.where(lambda text: not allowed.issuperset(sets.get(text, ())))
        table.refuse(strange, "principal_set", "{} holds a label that was not given.")
    return sets


def names_in(text: str) -> list[str]:
    """Empty if it is not a JSON list of names."""
    try:
        names = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return names if isinstance(names, list) and all(isinstance(name, str) and name for name in names) else []
