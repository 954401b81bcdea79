"""`crowdroute demo`: a throw-away service, and a simulated crowd at work in it."""

import secrets
import signal
import socket
import tempfile
import threading
from contextlib import closing, suppress
from itertools import takewhile

from pydantic import SecretStr
from rich.console import Console
from rich.table import Column, Table

from crowdroute import server
from crowdroute.client import Client
from crowdroute.config import Config
from crowdroute.db.database import Database
from crowdroute.db.migrate import migrate
from crowdroute.errors import Unavailable
from crowdroute.simulation.campaign import Campaign, Clock
from crowdroute.simulation.crowd import SimulatedCrowd

PROJECT, VISITOR = "tickets", "you"
OVERLAP = 5
HEAD_START = 0.5  # seconds of work for each task, in which about a quarter of them are done
AUDITED = 60
FOREVER = 10**7  # seconds


def run(port: int | None, tasks: int, seed: int, stay: bool) -> None:
    console, crowd, token = Console(highlight=False, soft_wrap=True), SimulatedCrowd(tasks, seed), secrets.token_hex(16)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which then clears up as Ctrl-C does
    clock = Clock(behind=HEAD_START * tasks if stay else FOREVER)
    with tempfile.TemporaryDirectory() as folder, _listen(port) as listener:
        config = Config(database_url=f"sqlite:///{folder}/demo.db", admin_token=SecretStr(token))
        with closing(Database(config.database_url)) as database:
            migrate(database)
        with server.in_background(server.create_app(config, clock), listener) as url, Client(url, token) as client:
            workers = len(crowd.workers)
            console.print(f"{workers} simulated workers, of unknown quality, sort {tasks:,} made-up tickets.")
            campaign = Campaign(client, PROJECT, crowd, clock)
            work = campaign.work()
            with console.status("Giving them a head start" if stay else "Labelling"):
                for _ in takewhile(lambda _: clock.behind, work):
                    pass
                if stay:
                    campaign.audit(AUDITED)
            if stay:
                _invite(console, campaign, url, token)
                for _ in work:
                    pass
            console.print(_comparison(campaign, crowd))
            if stay:
                threading.Event().wait()


def _invite(console: Console, campaign: Campaign, url: str, token: str) -> None:
    campaign.project.add_workers([{"id": VISITOR, "cost": 0.02}])
    console.print("They are at work now. Some are careless and some biased: see if you can find them.\n")
    console.print(f"Dashboard:       {url}/admin/sign-in?next=/admin/projects/{PROJECT}#{token}")
    console.print(f"Label yourself:  {url}/label/{PROJECT}#{campaign.project.issue_token(VISITOR).token}")
    console.print(f"API:             {url}/docs, with the admin token {token}\n")
    console.print("Ctrl-C stops the service and deletes its data.")


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(Unavailable):
            return server.listen("127.0.0.1", 8000)
    return server.listen("127.0.0.1", port or 0)


def _comparison(campaign: Campaign, crowd: SimulatedCrowd) -> Table:
    tasks, routed, fixed = len(campaign.tasks), campaign.outcome(), crowd.fixed_overlap(campaign.tasks, OVERLAP)
    table = Table("", *(Column(name, justify="right") for name in ("Accuracy", "Answers a task", "Cost")))
    for name, outcome in (("crowdroute", routed), (f"Majority of {OVERLAP} answers a task", fixed)):
        table.add_row(name, f"{outcome.accuracy:.1%}", f"{outcome.answers / tasks:.2f}", f"{outcome.cost:,.2f}")
    return table
