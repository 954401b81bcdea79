"""Other systems: webhooks, inboxes and Label Studio."""

from typing import Annotated

import typer

from crowdroute.cli.commands import options
from crowdroute.cli.commands.options import AsJson, ProjectId
from crowdroute.errors import Invalid

PANEL = "Other systems"

commands = typer.Typer()


@commands.command(
    rich_help_panel=PANEL, epilog="Example: crowdroute connect pets https://labels.example.com/projects/3"
)
def connect(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="The project here. It is made if it is new.")],
    url: Annotated[str, typer.Argument(metavar="URL", help="The Label Studio project, as the browser shows it.")],
    cost: Annotated[float | None, typer.Option(help="The price of an annotation. By default 1.")] = None,
    question: Annotated[str | None, typer.Option(help="The name of the Choices tag, if there are several.")] = None,
    id_key: Annotated[str | None, typer.Option(help="The key in a task's data that is its id.")] = None,
    order: Annotated[
        bool | None, typer.Option(help="Set the order of tasks. By default yes, unless it shows predictions.")
    ] = None,
    service_url: Annotated[str | None, typer.Option(help="This service, as Label Studio reaches it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Steer a Label Studio project. Its token is read from LABEL_STUDIO_API_KEY, or asked for."""
    from crowdroute.cli import connections

    given = {"worker_cost": cost, "question": question, "id_key": id_key, "order": order, "service_url": service_url}
    settings = {name: value for name, value in given.items() if value is not None}
    connections.connect(options.project(project), url, settings, as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute disconnect pets")
def disconnect(project: ProjectId, as_json: AsJson = False) -> None:
    """Stop steering Label Studio."""
    from crowdroute.cli import showing

    options.project(project).disconnect_label_studio()
    sentence = "Label Studio is disconnected. Its overlap is still 1, and retired tasks stay retired."
    showing.report({"disconnected": project}, as_json, sentence)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute webhooks pets --add https://example.com/hook")
def webhooks(
    project: ProjectId,
    add: Annotated[str | None, typer.Option(metavar="URL", help="Send events there.")] = None,
    event: Annotated[list[str] | None, typer.Option(help="With --add: only these, such as task.done.")] = None,
    worker: Annotated[str | None, typer.Option(help="With --add: make it this worker's endpoint.")] = None,
    ping: Annotated[int | None, typer.Option(metavar="ID", help="Send it a test.")] = None,
    replay: Annotated[int | None, typer.Option(metavar="ID", help="Send now all that it has not received.")] = None,
    delete: Annotated[int | None, typer.Option(metavar="ID", help="Delete it.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the webhooks and how they are doing, or act on one."""
    from crowdroute.cli import connections, showing

    if sum(each is not None for each in (add, ping, replay, delete)) > 1 or ((event or worker) and add is None):
        raise Invalid("Give one of --add, --ping, --replay and --delete. --event and --worker go with --add.")
    opened = options.project(project)
    if add is not None:
        new = opened.add_webhook(add, events=event, worker=worker)
        showing.report(new, as_json, f"Webhook {new.id} is added. Its secret, shown only this once: {new.secret}")
    elif ping is not None:
        connections.ping(opened, ping, as_json)
    elif replay is not None:
        requeued = opened.replay_webhook(replay)
        showing.report(requeued, as_json, f"{requeued.deliveries:,} deliveries are being sent again.")
    elif delete is not None:
        opened.delete_webhook(delete)
        showing.report({"deleted": delete}, as_json, f"Webhook {delete} is deleted.")
    else:
        connections.show_webhooks(opened, as_json)


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute inbox pets --register-workers-at 0.02")
def inbox(
    project: ProjectId,
    register_workers_at: Annotated[
        float | None, typer.Option(metavar="PRICE", help="Add the workers that it does not know, at this price.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Create an inbox, where another system can deliver signed answers."""
    from crowdroute.cli import showing

    settings = {} if register_workers_at is None else {"register_workers": True, "worker_cost": register_workers_at}
    new = options.project(project).add_inbox(**settings)
    showing.report(new, as_json, f"Address: {new.url}\nSecret, shown only this once: {new.secret}")


@commands.command(rich_help_panel=PANEL, epilog="Example: crowdroute quarantine pets --replay")
def quarantine(
    project: ProjectId,
    replay: Annotated[bool, typer.Option("--replay", help="Try them all again.")] = False,
    discard: Annotated[list[int] | None, typer.Option(metavar="ID", help="Drop this one for good.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the deliveries that could not be applied, with the reason for each."""
    from crowdroute.cli import connections, showing

    opened = options.project(project)
    for id in discard or ():
        opened.discard_quarantined(id)
    if replay:
        done = opened.replay_quarantine()
        showing.report(done, as_json, f"{done.applied:,} applied, and {done.remaining:,} still in quarantine.")
    else:
        connections.show_quarantine(opened, as_json)
