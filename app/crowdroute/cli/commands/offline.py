"""The commands that need no service."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from crowdroute.cli.commands.options import Columns, Encoding, Ignore, Repeatable, SheetName, Wide
from crowdroute.errors import Invalid

PANEL = "Without a service"

commands = typer.Typer()

Labels = Annotated[
    list[str] | None, typer.Option(help="Give it once for each label. By default, those found in the files.")
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same figures.")]


@commands.command(
    rich_help_panel=PANEL, epilog="Example: crowdroute aggregate answers.csv --gold gold.csv -o labels.csv"
)
def aggregate(
    answers: Annotated[
        Path,
        typer.Argument(
            metavar="ANSWERS",
            help="Columns task, worker, label, and optionally group for workers who err together. "
            "Or a column for each worker, or an export of crowdroute, Label Studio or MTurk.",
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
    label: Labels = None,
    column: Columns = None,
    ignore: Ignore = None,
    wide: Wide = False,
    repeatable: Repeatable = False,
    encoding: Encoding = None,
    sheet: SheetName = None,
    escape: Annotated[bool, typer.Option(help="Put an apostrophe before text that a spreadsheet would run.")] = True,
) -> None:
    """Reconcile a file of answers into a label and a confidence for each task. It needs no service."""
    from crowdroute.cli.aggregate import run
    from crowdroute.cli.sources import Sources
    from crowdroute.files.sheet import hints_from

    hints = hints_from(column, ignore=ignore, wide=wide, repeatable=repeatable, encoding=encoding, sheet=sheet)
    run(Sources(answers, gold, audit, label or [], hints), method, output, workers_output, escape)


@commands.command(
    rich_help_panel=PANEL, epilog="Example: crowdroute replay answers.csv --truth truth.csv --plot saving.png"
)
def replay(
    answers: Annotated[Path, typer.Argument(metavar="ANSWERS", help="Past answers, as for `aggregate`.")],
    truth: Annotated[
        Path | None, typer.Option(help="Known labels, in columns task, label. Only the scoring sees them.")
    ] = None,
    workers: Annotated[Path | None, typer.Option(help="Prices, in columns worker, cost. By default all are 1.")] = None,
    mode: Annotated[
        Literal["push", "pull"], typer.Option(help="push chooses each worker; pull takes them as they turn up.")
    ] = "push",
    target: Annotated[
        list[float] | None, typer.Option(help="Give it once for each target to try. By default five, from 0.6 to 0.95.")
    ] = None,
    error_cost: Annotated[
        list[float] | None, typer.Option(help="Try these costs of a wrong label instead, in the unit of the prices.")
    ] = None,
    policy: Annotated[
        Literal["ibag", "chernoff", "gbs", "random", "lookahead"],
        typer.Option(metavar="NAME", help="ibag, chernoff, gbs, random or lookahead."),
    ] = "ibag",
    spread: Annotated[
        float | None, typer.Option(min=0, max=1, help="From always the best worker to spread evenly.")
    ] = None,
    max_answers: Annotated[int, typer.Option(min=1, max=100_000, help="A task's cap.")] = 10,
    content: Annotated[
        Path | None, typer.Option(help="The tasks' text or features. Learning curves are then drawn instead.")
    ] = None,
    selection: Annotated[
        list[str] | None, typer.Option(help="With --content: once for each task_selection to try. By default margin.")
    ] = None,
    overlap: Annotated[int, typer.Option(min=1, help="The fixed overlap to state the saving against.")] = 5,
    tasks: Annotated[int, typer.Option(min=1, help="The most tasks in one replay.")] = 2000,
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="Replays of each setting, in different orders.")] = 3,
    seed: Seed = 0,
    plot: Annotated[Path, typer.Option(help="Write the plot here, as PNG, SVG or PDF.")] = Path("replay.png"),
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write the table here, as CSV.")] = None,
    label: Labels = None,
    column: Columns = None,
    ignore: Ignore = None,
    wide: Wide = False,
    repeatable: Repeatable = False,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    """Show what routing would have saved on your past answers, beside a fixed overlap. It needs no service."""
    from crowdroute.cli import learning_curves
    from crowdroute.cli.replay import Options, run
    from crowdroute.cli.sources import Sources
    from crowdroute.files.sheet import hints_from

    settings = {"policy": policy, "spread": spread, "max_answers": max_answers}
    options = Options(workers, mode, target or [], error_cost or [], settings, overlap, tasks, repeats, seed)
    hints = hints_from(column, ignore=ignore, wide=wide, repeatable=repeatable, encoding=encoding, sheet=sheet)
    sources = Sources(answers, truth, None, label or [], hints)
    if content:
        learning_curves.run(sources, content, selection or ["margin"], options, plot, output)
    elif selection:
        raise typer.BadParameter("It needs --content.", param_hint="--selection")
    else:
        run(sources, options, plot, output)


@commands.command(
    rich_help_panel=PANEL, epilog="Example: crowdroute simulate crowd.csv --label cat --label dog --target 0.99"
)
def simulate(
    crowd: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CROWD]",
            help="Your own workers, in columns worker, accuracy, and optionally cost, quality, principal_set and "
            "repeatable. Without it, the paper's experiments are run.",
        ),
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="With CROWD: give it once for each label.")] = None,
    target: Annotated[float | None, typer.Option(help="With CROWD: the confidence to reach. By default 0.95.")] = None,
    max_answers: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="With CROWD: a task's cap. By default 10.")
    ] = None,
    study: Annotated[
        Literal["scenarios", "slack", "prices"] | None, typer.Option(help="Without CROWD: run only this one.")
    ] = None,
    runs: Annotated[int, typer.Option(min=2, max=1_000_000, help="Simulated tasks for each figure.")] = 2000,
    seed: Seed = 0,
    encoding: Encoding = None,
) -> None:
    """Compare the routing policies on simulated workers. It needs no service."""
    from crowdroute.cli.simulate import own, paper

    if crowd and study:
        raise Invalid("--study chooses among the paper's experiments, and takes no CROWD file.")
    if crowd:
        own(crowd, label or [], 0.95 if target is None else target, max_answers or 10, runs, seed, encoding)
    elif label or target is not None or max_answers:
        raise Invalid("--label, --target and --max-answers describe your own crowd. Name its file too.")
    else:
        paper(study, runs, seed)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute demo --tasks 500")
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8000, or any if that is taken.")
    ] = None,
    tasks: Annotated[int, typer.Option(min=1, max=100_000)] = 2500,
    seed: int = 0,
    stay: Annotated[bool, typer.Option(help="Work at a human pace, to be watched. Otherwise finish at once.")] = True,
) -> None:
    """Watch a simulated crowd label a throw-away project, and join in."""
    from crowdroute.cli.demo import run

    with suppress(KeyboardInterrupt):
        run(port, tasks, seed, stay)
