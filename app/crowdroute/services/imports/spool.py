"""What checking a file leaves for storing it: a plan, and its rows in a temporary file."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pydantic_core

from crowdroute.services.imports.steps import Rows, Step

MOST_BYTES = 2**21  # of a batch, as JSON


class Staged(NamedTuple):
    number: int  # batches are applied in this order
    step: Step
    rows: bytes


@dataclass
class Plan:
    project: int
    rows: int = 0
    created: int = 0
    updated: int = 0
    batches: int = 0
    notes: list[str] = field(default_factory=list)
    sample: list[dict[str, Any]] = field(default_factory=list)


def write(file: BinaryIO, plan: Plan, step: Step, rows: Rows) -> None:
    """Missing workers go ahead of all the rest, though they are known only at the end."""
    if len(text := pydantic_core.to_json(rows)) > MOST_BYTES and len(rows) > 1:
        write(file, plan, step, rows[: len(rows) // 2])
        write(file, plan, step, rows[len(rows) // 2 :])
    elif rows:
        plan.batches += 1
        pickle.dump(Staged(plan.batches - 2**40 * (step == "missing_workers"), step, text), file)


def read(path: Path) -> Iterator[list[Staged]]:
    """As many at a time as suit one transaction."""
    with path.open("rb") as file:
        while file.peek():
            group, full = [], file.tell() + 2 * MOST_BYTES
            while file.peek() and file.tell() < full:
                group.append(pickle.load(file))
            yield group


def unpack(rows: bytes) -> Rows:
    return pydantic_core.from_json(rows, cache_strings="keys")  # type: ignore[no-any-return]
