"""The commands that open the service's database themselves."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crowdroute.cli.commands.options import AsJson

PANEL = "The service, on the database at CROWDROUTE_DATABASE_URL"

commands = typer.Typer()

Only = Annotated[list[str] | None, typer.Option(help="Only this project. It may be given several times.")]


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute serve --port 8080")
def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    processes: Annotated[int, typer.Option(min=1, max=64, help="On Postgres, more serve more projects at once.")] = 1,
) -> None:
    """Run the service. It reads CROWDROUTE_DATABASE_URL, CROWDROUTE_ADMIN_TOKEN and the other settings."""
    from crowdroute.cli import operating

    with suppress(KeyboardInterrupt):
        operating.serve(host, port, processes)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute backup monday.backup")
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")],
    project: Only = None,
    as_json: AsJson = False,
) -> None:
    """Copy everything to one file, as of one moment. The service can keep running."""
    from crowdroute.cli import backups

    backups.back_up(file, project or [], as_json)


@commands.command(
    rich_help_panel=PANEL, epilog="Example: CROWDROUTE_DATABASE_URL=postgresql://… crowdroute restore monday.backup"
)
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup, from either kind of database.")],
    project: Only = None,
    as_json: AsJson = False,
) -> None:
    """Add a backup's projects to the database, all or none. It overwrites nothing."""
    from crowdroute.cli import backups

    backups.restore(file, project or [], as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute check --project pets")
def check(project: Only = None, as_json: AsJson = False) -> None:
    """Rebuild counts, money and beliefs from the answers, and report any difference. The service can keep running."""
    from crowdroute.cli import checking

    raise typer.Exit(not checking.run(project or [], as_json))


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute reset-admin-token")
def reset_admin_token() -> None:
    """Replace the generated admin token, and show the new one."""
    from crowdroute.cli import operating

    operating.reset_admin_token()
