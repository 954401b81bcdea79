"""Workers and experts."""

from typing import Annotated

import typer

from crowdroute.cli.commands import options
from crowdroute.cli.commands.options import AsJson, Output, ProjectId

PANEL = "Workers and review"

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute tokens pets -o tokens.csv")
def tokens(
    project: ProjectId,
    workers: Annotated[
        list[str] | None, typer.Argument(metavar="[WORKER]...", help="By default, everyone who has no token.")
    ] = None,
    output: Output = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Revoke these workers' tokens instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Issue workers their tokens. Each is shown only once."""
    from crowdroute.cli import crowd

    if revoke:
        crowd.revoke_tokens(options.project(project), workers or [], as_json)
    else:
        crowd.issue_tokens(options.project(project), workers or [], output, as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: CROWDROUTE_TOKEN=cr_worker_… crowdroute label pets")
def label(
    project: ProjectId,
    worker: Annotated[str | None, typer.Option(help="Who is answering. A worker's own token needs none.")] = None,
) -> None:
    """Answer tasks in this terminal, as a worker."""
    from crowdroute.cli import labelling

    labelling.run(options.project(project), worker)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute workers pets")
def workers(project: ProjectId, as_json: AsJson = False) -> None:
    """Show each worker's accuracy, work and earnings."""
    from crowdroute.cli import crowd

    crowd.show(options.project(project), as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute review pets -o review.xlsx")
def review(
    project: ProjectId,
    output: Output = None,
    audit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Instead, draw so many at random, to measure the accuracy.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the tasks that need an expert, or write a sheet to fill in and import as rulings."""
    from crowdroute.cli import reviewing

    reviewing.run(options.project(project), output, audit, as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute rule pets img/1.jpg cat")
def rule(
    project: ProjectId,
    task: Annotated[str, typer.Argument(metavar="TASK")],
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    as_json: AsJson = False,
) -> None:
    """Decide a task's label, as an expert."""
    from crowdroute.cli import showing

    showing.report(options.project(project).rule({task: label}), as_json, f"Task {task} is done, as {label}.")
