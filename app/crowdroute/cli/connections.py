"""What the commands for other systems do and show."""

import os
import re
import sys
from typing import Any

import typer

from crowdroute.cli import showing
from crowdroute.client import Project
from crowdroute.errors import Invalid, Unavailable


def connect(project: Project, address: str, settings: dict[str, Any], as_json: bool) -> None:
    if not (parts := re.fullmatch(r"(https?://.+?)/projects/([0-9]+)([/?#].*)?", address.strip(), re.IGNORECASE)):
        raise Invalid("Give the project's address as the browser shows it: https://labels.example.com/projects/3")
    if not (token := os.environ.get("LABEL_STUDIO_API_KEY")) and not sys.stdin.isatty():
        raise Invalid("Set LABEL_STUDIO_API_KEY to a token from Label Studio's Account & Settings.")
    token = token or typer.prompt("Label Studio token", hide_input=True, err=True)
    with showing.progress("Reading Label Studio"):
        connected = project.connect_label_studio(parts[1], int(parts[2]), token, **settings)
        try:
            view = project.sync_label_studio()
        except Unavailable as error:
            raise Unavailable(f"It is connected, and the first sync will be tried again. {error.detail}") from None
    for note in connected.notes:
        showing.note(note)
    counts = project.read().counts
    sentence = f"Project {project.id} is steering {view.tasks:,} task(s), and has {counts.answers:,} answer(s)."
    showing.report(view, as_json, f"{sentence} {counts.done:,} task(s) are done.")


def ping(project: Project, id: int, as_json: bool) -> None:
    delivery = project.ping(id)
    if delivery.error and not as_json:
        raise Unavailable(delivery.error)
    showing.report(delivery, as_json, f"It replied {delivery.reply_status}.")
    if delivery.error:
        raise typer.Exit(1)


def show_webhooks(project: Project, as_json: bool) -> None:
    found = list(project.webhooks())
    if as_json or not found:
        return showing.report(found, as_json, f"There are none yet: crowdroute webhooks {project.id} --add URL")
    rows = (
        (
            str(each.id),
            each.url,
            f"work for {each.worker}" if each.worker else ", ".join(each.events or ["all events"]),
            "paused" if each.paused else each.error or "",
        )
        for each in found
    )
    return showing.table(("Id", "Address", "Gets", "Trouble"), rows, ["Id"])


def show_quarantine(project: Project, as_json: bool) -> None:
    found = list(project.quarantine())
    if as_json or not found:
        return showing.report(found, as_json, "The quarantine is empty.")
    rows = ((str(each.id), each.task or "", each.worker or "", each.reason) for each in found)
    return showing.table(("Id", "Task", "Worker", "Reason"), rows, ["Id"])
