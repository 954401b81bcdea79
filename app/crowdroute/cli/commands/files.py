"""Files in and out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from crowdroute.cli.commands import options
from crowdroute.cli.commands.options import (
    AsJson,
    Columns,
    Encoding,
    Ignore,
    Output,
    ProjectId,
    Repeatable,
    SheetName,
    Wide,
)
from crowdroute.errors import Invalid

PANEL = "Files"

commands = typer.Typer()


@commands.command("import", rich_help_panel=PANEL, epilog="Example: crowdroute import pets tasks items.xlsx --dry-run")
def import_file(
    project: ProjectId,
    kind: Annotated[
        Literal["tasks", "workers", "gold", "answers", "rulings"],
        typer.Argument(metavar="KIND", help="tasks, workers, gold, answers or rulings."),
    ],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON, JSONL or xlsx, or a Label Studio or MTurk export.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check it, and say what it would change.")] = False,
    column: Columns = None,
    ignore: Ignore = None,
    show: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Workers see only these columns.")] = None,
    hide: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Keep this column from workers.")] = None,
    make_ids: Annotated[bool, typer.Option("--make-ids", help="Make tasks' ids from the columns of --show.")] = False,
    wide: Wide = False,
    repeatable: Repeatable = False,
    encoding: Encoding = None,
    sheet: SheetName = None,
    as_json: AsJson = False,
) -> None:
    """Import a file, whole or not at all. Importing it again adds nothing."""
    from crowdroute.cli import transfers
    from crowdroute.files.sheet import hints_from

    content = {"ignore": ignore, "show": show, "hide": hide, "make_ids": make_ids}
    hints = hints_from(column, wide=wide, repeatable=repeatable, encoding=encoding, sheet=sheet, **content)
    transfers.import_file(options.project(project), kind, file, hints, dry_run, as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute export pets results -o labels.xlsx")
def export(
    project: ProjectId,
    what: Annotated[
        Literal["results", "answers", "workers"], typer.Argument(metavar="[WHAT]", help="results, answers or workers.")
    ] = "results",
    output: Output = None,
    escape: Annotated[
        bool, typer.Option(help="In CSV, put an apostrophe before text that a spreadsheet would run.")
    ] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Without -o, print JSONL and not CSV.")] = False,
) -> None:
    """Export the results, with your own columns; or the answers; or the workers."""
    from crowdroute.cli import transfers

    transfers.export(options.project(project), what, output, escape, as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute payout pets --decimals 2 -o march.xlsx")
def payout(
    project: ProjectId,
    output: Output = None,
    decimals: Annotated[int, typer.Option(min=0, max=6, help="Round down to so many. The rest stays owed.")] = 6,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what is owed.")] = False,
    again: Annotated[int | None, typer.Option(metavar="ID", min=1, help="Fetch an earlier payout's sheet.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the earlier payouts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a sheet of what each worker is owed, and mark that as paid. It moves no money."""
    from crowdroute.cli import paying

    if sum(map(bool, (listing, dry_run, again))) > 1:
        raise Invalid("Give only one of --list, --dry-run and --again.")
    if listing:
        paying.history(options.project(project), as_json)
    elif dry_run:
        paying.preview(options.project(project), decimals, as_json)
    else:
        paying.pay(options.project(project), output, decimals, again, as_json)
