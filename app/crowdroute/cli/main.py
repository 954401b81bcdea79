"""The `crowdroute` command. Each subcommand imports what it needs late, so that `--help` answers at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from crowdroute.errors import CrowdrouteError

# The arrays are small, and BLAS's idle threads would spin on the cores that requests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

app = typer.Typer(
    help="Routes labelling tasks to the worker whose answer is worth most for its price.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except CrowdrouteError as error:
        typer.echo(f"Error: {error.detail}", err=True)
        raise typer.Exit(1) from None


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Run the service. It reads CROWDROUTE_DATABASE_URL, CROWDROUTE_ADMIN_TOKEN and CROWDROUTE_CORS_ORIGINS."""
    from crowdroute.cli import operating

    with _plain_errors(), suppress(KeyboardInterrupt):
        operating.serve(host, port)


@app.command()
def reset_admin_token() -> None:
    """Replace the generated admin token, and show the new one."""
    from crowdroute.cli import operating

    with _plain_errors():
        operating.reset_admin_token()


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8000, or any if that is taken.")
    ] = None,
    tasks: Annotated[int, typer.Option(min=1, max=100_000)] = 1000,
    seed: int = 0,
    stay: Annotated[bool, typer.Option(help="Keep the service up afterwards, to be explored.")] = True,
) -> None:
    """Label a throw-away project with a simulated crowd, and compare the cost with five answers a task."""
    from crowdroute.cli.demo import run

    with _plain_errors(), suppress(KeyboardInterrupt):
        run(port, tasks, seed, stay)
