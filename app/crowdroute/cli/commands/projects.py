"""Creating, watching, changing and ending a project."""

from typing import Annotated, Any

import typer

from crowdroute.cli.commands import options
from crowdroute.cli.commands.options import AsJson, Force, ProjectId, Yes
from crowdroute.errors import Invalid

PANEL = "Projects"

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute create pets --label cat --label dog --budget 50")
def create(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="An id of letters, digits, ., _ and -.")],
    label: Annotated[list[str], typer.Option(help="Give it once for each label.")],
    target: Annotated[
        float | None, typer.Option(help="The confidence at which a task is done. By default 0.95.")
    ] = None,
    budget: Annotated[float | None, typer.Option(help="The most to spend, in the unit of the prices.")] = None,
    max_answers: Annotated[int | None, typer.Option(help="A task's cap. By default 10.")] = None,
    instructions: Annotated[str | None, typer.Option(help="What workers are told.")] = None,
    workers_from: Annotated[
        str | None, typer.Option(metavar="PROJECT", help="Start with its workers, and what was learned of them.")
    ] = None,
    setting: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a project."""
    from crowdroute.cli import showing

    named = {"target_confidence": target, "budget": budget, "max_answers": max_answers}
    given: dict[str, Any] = named | {"instructions": instructions, "workers_from": workers_from}
    settings = {name: value for name, value in given.items() if value is not None} | options.fields_of(setting or ())
    if settings.keys() & {"id", "labels"}:
        raise Invalid("--set cannot give the id or the labels.")
    view = options.client().create_project(project, label, **settings).read()
    crowd = f" and {view.counts.workers:,} worker(s)" if workers_from else ""
    showing.report(view, as_json, f"Project {view.id} is ready, with {len(view.labels)} labels{crowd}.")


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute status pets")
def status(
    project: Annotated[str | None, typer.Argument(metavar="[PROJECT]", help="Without it, all are listed.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show progress, money and what needs attention."""
    from crowdroute.cli import status

    if project is None:
        status.of_all(options.client(), as_json)
    else:
        status.of_one(options.project(project), as_json)


@commands.command("set", rich_help_panel=PANEL, epilog="Example: crowdroute set pets budget=80 target_confidence=0.99")
def change(
    project: ProjectId,
    fields: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="As the API names them. null clears.")],
    worker: Annotated[str | None, typer.Option(help="Change this worker instead.")] = None,
    task: Annotated[str | None, typer.Option(help="Change this task instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change a project's settings, a worker or a task."""
    _change(project, worker, task, options.fields_of(fields), "is changed", as_json)


Whom = Annotated[str | None, typer.Option(help="Only this worker.")]


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute pause pets")
def pause(project: ProjectId, worker: Whom = None, as_json: AsJson = False) -> None:
    """Stop giving out work. Answers to work that is out are still taken."""
    _change(project, worker, None, {"paused": True}, "is paused", as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute resume pets")
def resume(project: ProjectId, worker: Whom = None, as_json: AsJson = False) -> None:
    """Give out work again."""
    _change(project, worker, None, {"paused": False}, "is no longer paused", as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute erase pets --worker w1 --task img/1.jpg")
def erase(
    project: ProjectId,
    worker: Annotated[list[str] | None, typer.Option(help="Forget who this worker was.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Forget this task's content.")] = None,
    force: Force = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase workers' identities or tasks' content. Answers, labels and money stay."""
    from crowdroute.cli import showing

    if not (worker or task):
        raise Invalid("Name what to erase, with --worker or --task.")
    options.confirm(f"Erase {len(worker or ())} worker(s) and {len(task or ())} task(s)?", yes)
    erasure = options.project(project).erase(workers=worker or (), tasks=task or (), force=force)
    showing.report(erasure, as_json, f"Erased {len(erasure.workers):,} worker(s) and {erasure.tasks:,} task(s).")


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute delete pets")
def delete(project: ProjectId, force: Force = False, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a project, with its tasks, answers and workers."""
    from crowdroute.cli import showing

    doomed = options.project(project)
    counts = doomed.read().counts
    options.confirm(f"Delete {project}, with {counts.tasks:,} task(s) and {counts.answers:,} answer(s)?", yes)
    with showing.progress("Deleting"):
        doomed.delete(force=force)
    showing.report({"deleted": project}, as_json, f"Project {project} is deleted.")


def _change(id: str, worker: str | None, task: str | None, fields: dict[str, Any], verb: str, as_json: bool) -> None:
    from crowdroute.cli import showing

    project = options.project(id)
    if worker is not None and task is not None:
        raise Invalid("Give --worker or --task, and not both.")
    if worker is not None:
        showing.report(project.change_worker(worker, **fields), as_json, f"Worker {worker} {verb}.")
    elif task is not None:
        showing.report(project.change_task(task, **fields), as_json, f"Task {task} {verb}.")
    else:
        showing.report(project.change(**fields), as_json, f"Project {id} {verb}.")
