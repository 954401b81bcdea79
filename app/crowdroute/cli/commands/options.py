"""What several commands share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdroute.errors import Invalid

if TYPE_CHECKING:
    from crowdroute.client import Client, Project

ProjectId = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Force = Annotated[bool, typer.Option("--force", help="Even if no payout has covered what was earned.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write this .csv, .jsonl or .xlsx file.")]

Columns = Annotated[
    list[str] | None, typer.Option(metavar="OURS=YOURS", help="Say which column is which, such as task=Item.")
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave this column out.")]
Wide = Annotated[bool, typer.Option("--wide", help="Every column but the task's is a worker's answers.")]
Repeatable = Annotated[bool, typer.Option("--repeatable", help="Count each of a worker's answers to the same task.")]
Encoding = Annotated[
    str | None, typer.Option(help="Of the files read, such as cp1251. UTF-8, UTF-16 and cp1252 are recognised.")
]
SheetName = Annotated[str | None, typer.Option(help="The sheet of a workbook, if several fit.")]

RETRIES = 3  # someone is waiting, and can run the command again

_TEXT_FIELDS = ("instructions", "group", "queue", "gold", "workers_from")


def client() -> "Client":
    from crowdroute.client import Client

    return Client(retries=RETRIES)


def project(id: str) -> "Project":
    return client().project(id)


def fields_of(pairs: Sequence[str]) -> dict[str, Any]:
    """From `name=value`, where a value that reads as JSON is that, and any other is text."""
    fields = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not (name and equals):
            raise Invalid(f"A setting is written as name=value, such as budget=50, and not as {pair!r}.")
        name = name.replace("-", "_")
        try:
            fields[name] = text if name in _TEXT_FIELDS and text != "null" else json.loads(text, parse_constant=str)
        except ValueError:
            fields[name] = text
    return fields


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(f"{question} This cannot be undone", abort=True, err=True)
