"""Imports, payouts and erasures."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from crowdroute.schemas.fields import NO_NUL, Batch, Counts, Id, Input, Name, Number, Output, Parameters, example

ImportKind = Literal["tasks", "workers", "gold", "answers", "rulings"]
Headings = Annotated[list[Annotated[str, Field(min_length=1, max_length=1_000)]], Field(max_length=200)]


class ImportQuery(Parameters):
    kind: ImportKind
    name: Annotated[str, Field(min_length=1, max_length=1_000), NO_NUL] = "The file"
    """What messages call the file."""
    dry_run: bool = False
    """Check it, and report what it would change."""
    wait: bool = True
    """If false, the reply comes once the file is checked and safe on disk, and `GET P/imports/{id}` tells the rest."""
    column: Annotated[list[Annotated[str, Field(pattern=r"^\w+=.")]], Field(max_length=50)] = Field(
        default_factory=list
    )
    """Such as `task=Item no.`, once for each column whose heading is not ours."""
    ignore: Headings = Field(default_factory=list)
    """Columns to leave out."""
    show: Headings = Field(default_factory=list)
    """The only columns that workers see. The rest go to `meta`."""
    hide: Headings = Field(default_factory=list)
    """Columns that go to `meta`."""
    make_ids: bool = False
    """For tasks without ids: make them from what workers see."""
    wide: bool = False
    """For answers: every column but the task's is a worker. Clear cases are recognised without it."""
    repeatable: bool = False
    """For answers: a new worker may answer one task several times."""
    encoding: Name | None = None
    sheet: Name | None = None


class Import(Counts):
    """The counts are of the file's rows, or of the answers in a wide one. They are final once it is stored."""

    id: int | None
    """Null for a dry run."""
    kind: ImportKind
    name: str
    status: Literal["checked", "storing", "learning", "done"]
    progress: float
    """The share that is stored."""
    rows: int
    overtaken: int = 0
    """Rows that were left out because live work contradicted them after the check."""
    notes: list[str]
    sample: list[dict[str, Any]] = Field(default_factory=list)
    """From a dry run: the first rows that would be stored, as they were read."""
    created_at: datetime


class PayoutRequest(Input):
    model_config = example({"decimals": 2})

    decimals: int = Field(6, ge=0, le=6)
    """Amounts are rounded down to so many. What remains stays owed."""
    link: Number | None = None
    """Only this public link's participants. For Prolific or MTurk it is in whole cents, in the platform's form."""
    dry_run: bool = False


class Payout(Output):
    id: int | None
    """Null for a dry run, and when nothing was owed."""
    workers: int
    answers: int
    amount: float
    link: int | None
    created_at: datetime


class ErasureRequest(Input):
    model_config = example({"workers": ["w1"], "tasks": ["img/1.jpg"]})

    workers: Batch[Id] = Field(default_factory=list)
    tasks: Batch[Id] = Field(default_factory=list)
    force: bool = False
    """Erase a worker even if they are owed money."""


class Erasure(Output):
    workers: dict[str, str]
    """The id that each now has. Nothing else links the two."""
    tasks: int


class DeletionQuery(Parameters):
    force: bool = False
    """Delete it even if workers are owed money."""
