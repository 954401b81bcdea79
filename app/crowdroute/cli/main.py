"""The `crowdroute` command."""

import io
import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from crowdroute.cli.commands import connections, files, offline, operating, people, projects
from crowdroute.errors import CrowdrouteError

# The arrays are small, and BLAS's idle threads would spin on the cores that requests need.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


class _PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # tables have a few signs that an old code page lacks
        try:
            return super().invoke(ctx)
        except CrowdrouteError as error:
            typer.echo(f"Error: {error.detail}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_PlainErrors,
    help="Routes labelling tasks to the worker whose answer is worth most for its price.",
    epilog="A campaign's commands call the service at CROWDROUTE_URL (by default http://127.0.0.1:8000), with "
    "CROWDROUTE_TOKEN or CROWDROUTE_ADMIN_TOKEN.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (projects, files, people, connections, operating, offline):
    app.add_typer(module.commands)
