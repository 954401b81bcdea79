"""The `crowdroute` command. Each subcommand imports what it needs late, so that `--help` answers at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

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


@app.command(epilog="Example: crowdroute aggregate answers.csv --gold gold.csv -o labels.csv")
def aggregate(
    answers: Annotated[
        Path,
        typer.Argument(
            metavar="ANSWERS",
            help="Columns task, worker, label, and optionally group for workers who err together. "
            "Or the service's answers.csv.",
        ),
    ],
    gold: Annotated[Path | None, typer.Option(help="Known labels, in columns task, label.")] = None,
    audit: Annotated[
        Path | None, typer.Option(help="The same for tasks drawn at random. They also calibrate the default method.")
    ] = None,
    method: Annotated[
        Literal["default", "majority", "weighted", "dawid-skene", "glad"],
        typer.Option(metavar="NAME", help="default, majority, weighted, dawid-skene or glad."),
    ] = "default",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the labels here, and not to standard output.")
    ] = None,
    workers_output: Annotated[Path | None, typer.Option(help="Write each worker's estimated accuracy here.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="Give it once for each label. By default, those found in the files.")
    ] = None,
    repeatable: Annotated[
        bool, typer.Option("--repeatable", help="Count each of a worker's answers to the same task.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(help="Of the files read, such as cp1251. UTF-8, UTF-16 and cp1252 are recognised.")
    ] = None,
    escape: Annotated[bool, typer.Option(help="Put an apostrophe before text that a spreadsheet would run.")] = True,
) -> None:
    """Reconcile a file of answers into a label and a confidence for each task. It needs no service."""
    from crowdroute.cli.aggregate import Sources, run

    with _plain_errors():
        run(Sources(answers, gold, audit, label or [], repeatable, encoding), method, output, workers_output, escape)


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
