"""`crowdroute demo`: a throw-away service, and a simulated crowd at work in it."""

import secrets
import socket
import tempfile
import threading
from collections.abc import Iterable
from contextlib import closing, suppress

import httpx
from pydantic import SecretStr
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from crowdroute import server
from crowdroute.config import Config
from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate
from crowdroute.errors import Unavailable
from crowdroute.simulation import campaign
from crowdroute.simulation.crowd import Outcome, SimulatedCrowd

PROJECT = "demo"
OVERLAP = 5


def run(port: int | None, tasks: int, seed: int, stay: bool) -> None:
    console, crowd, token = Console(highlight=False), SimulatedCrowd(tasks, seed), secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as folder, _listen(port) as listener:
        config = Config(database_url=f"sqlite:///{folder}/demo.db", admin_token=SecretStr(token))
        with closing(Database(config.database_url)) as database:
            migrate(database)
        with server.in_background(server.create_app(config), listener) as url:
            console.print(f"{len(crowd.workers)} simulated workers, of unknown quality, label {tasks:,} tasks.")
            http = httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=300, trust_env=False
            )
            with http, Progress(console=console) as progress:

                def track(waiting: list[str]) -> Iterable[str]:
                    return progress.track(waiting, description="Reopened by a refit" if progress.tasks else "Labelling")

                routed = campaign.run(http, PROJECT, crowd, track)
            console.print(_comparison(tasks, routed, crowd.fixed_overlap(OVERLAP)))
            if stay:
                console.print(f"Dashboard:   {url}/admin\nAPI:         {url}/docs\nAdmin token: {token}")
                console.print("Ctrl-C stops the service and deletes its data.")
                threading.Event().wait()


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(Unavailable):
            return server.listen("127.0.0.1", 8000)
    return server.listen("127.0.0.1", port or 0)


def _comparison(tasks: int, routed: Outcome, fixed: Outcome) -> Table:
    table = Table("", *(Column(name, justify="right") for name in ("Accuracy", "Answers a task", "Cost")))
    for name, outcome in (("crowdroute", routed), (f"Majority of {OVERLAP} answers a task", fixed)):
        table.add_row(name, f"{outcome.accuracy:.1%}", f"{outcome.answers / tasks:.2f}", f"{outcome.cost:,.2f}")
    return table
