"""Times the API's routes and the commands, at 10,000 tasks and 200 workers, and at ten times both.

Label Studio's routes are timed against the real one, with as many tasks as there are workers.
`pages.py` times the dashboard, and `webhooks.py` what is delivered. Any route that this leaves out is listed last.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from pages import populate
from peers import free_port, label_studio
from service import TOKEN, Client, serving, show, timed

import crowdroute
from tests.label_studio.people import Account
from tests.support.service import connect
from tests.support.webhooks import deliver

REPEATS = 5
QUERIES = {"/history": "?task=t1", "/voids/preview": "?worker=w1", "/participation": "?worker=p0"}
KNOWN = {"{task}": "t1", "{worker}": "w1", "{format}": "csv", "{id}": "1"}
ENDINGS = {"/webhooks/{id}": "/webhooks/1", "/v1/experiments/{id}": "/v1/experiments/1"}
BY_COMMAND = ("POST /imports", "DELETE ")
TERMS = {"places": 100, "tasks": 5, "cost": 0.01, "consent": "Yes."}
COMMANDS = """
    status P; set P gold_rate=0.1; pause P; resume P; workers P; review P; rule P t7 c1; tokens P;
    export P results -o r.csv; export P answers -o a.csv; import P answers a.csv; payout P -o p.csv;
    inbox P; quarantine P; webhooks P; aggregate a.csv -o o.csv; check;
    backup b --project P; delete P --yes --force; restore b
"""

Figures = dict[str, float | None]


def steps(send: Callable[..., Any], tasks: int, closed: str) -> list[tuple[str, Any]]:
    """Each is a route and its body, in an order in which each has something to act on."""
    held = [send("POST", "/assignments", {"task": f"t{tasks - n}"})["assignments"][0]["id"] for n in (1, 2)]
    link, inbox = send("POST", "/public-links", TERMS)["url"].rpartition("/")[2], send("POST", "/inboxes", {})["id"]
    model = {"provider": "closed", "model": "m", "input_price": 1, "output_price": 1}
    return [
        ("POST /assignments", {"worker": "w50"}),
        ("POST /answers", {"assignment": held[0], "label": "c1"}),
        (f"POST /assignments/{held[1]}/extend", {}),
        *((f"{method} /assignments/{held[1]}", None) for method in ("GET", "DELETE")),
        ("POST /workers", [{"id": "new"}]),
        ("PATCH /workers/w1", {"cost": 0.2}),
        ("POST /tasks", [{"id": f"new{n}"} for n in range(100)]),
        ("PATCH /tasks/t1", {"priority": 1}),
        ("POST /rulings", [{"task": "t2", "label": "c1"}]),
        ("POST /voids", {"worker": "w2"}),
        *((each, None) for each in ("DELETE /audit/sample", "POST /audit/sample", "DELETE /voids/1", "POST /refit")),
        ("PATCH ", {"target_confidence": 0.9}),
        ("POST /labels", [{"name": "c4"}]),
        ("DELETE /gold", None),
        ("POST /reopenings", {"label": "c2"}),
        *((f"POST /{each}", {}) for each in ("payouts", "keys", "reviewers", "inboxes", f"inboxes/{inbox}/rotate")),
        ("POST /tokens", {"worker": "w1"}),
        *((f"DELETE /{each}", None) for each in ("keys/1", "reviewers/2", "tokens/3", f"inboxes/{inbox}")),
        ("POST /quarantine/replay", None),
        ("POST /webhooks", {"url": closed, "events": ["budget.low"]}),
        ("PATCH /webhooks/1", {"concurrency": 2}),
        *((f"POST /webhooks/1/{each}", None) for each in ("rotate", "ping", "replay")),
        ("POST /deliveries/1/replay", None),
        ("POST /language-models", model),
        ("PATCH /language-models/2", {"max_tokens": 9}),
        ("POST /language-models/2/try", None),
        ("DELETE /language-models/2", None),
        ("POST /public-links", TERMS),
        ("PATCH /public-links/1", {"places": 99}),
        (f"POST /join/{link}", {"participant": "p0", "secret": "s" * 24, "consent": True}),
        ("POST /erasures", {"tasks": ["t3"]}),
        ("POST /v1/projects", {"id": "another", "labels": ["a", "b"]}),
        ("POST /v1/experiments", {"id": "1", "method": "nelder_mead", "bounds": [[0, 1]]}),
        ("POST /v1/experiments/1/ask", None),
        ("POST /v1/experiments/1/tell", {"trial": 1, "value": 0}),
    ]


def of_routes(admin: Client, tasks: int, closed: str) -> Figures:
    paths = admin.send("GET", "/openapi.json")["paths"]
    routes = [f"{verb.upper()} {path.replace('/v1/projects/{project}', '')}" for path in paths for verb in paths[path]]
    figures: Figures = dict.fromkeys(routes)
    for step, body in steps(admin.send, tasks, closed):
        route = next(each for each in routes if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), step))
        figures[route] = timed(partial(admin.send, *step.split(" "), body))
    admin.send("POST", "/refit")
    for route in routes:
        method, path = re.sub(r"{\w+}", lambda found: KNOWN.get(found[0], found[0]), route).split(" ")
        if method == "GET" and figures[route] is None and path != "/label-studio":
            figures[route] = timed(partial(admin.send, "GET", path + QUERIES.get(path, "")), REPEATS)
    for route, path in ENDINGS.items():
        figures[f"DELETE {route}"] = timed(partial(admin.send, "DELETE", path))
    return figures


def of_deliveries(admin: Client, url: str) -> Figures:
    """Each names a label that the project lacks, and is quarantined."""
    inbox, api = admin.send("POST", "/inboxes", {}), connect(url)
    strays = ({"task": f"new{n}", "worker": "w1", "label": "lost"} for n in range(REPEATS))
    figures: Figures = {"POST /v1/inboxes/{inbox}": timed(lambda: deliver(api, inbox, next(strays)), REPEATS)}
    one, other, *_ = (f"/quarantine/{each['id']}" for each in admin.send("GET", "/quarantine")["items"])
    figures["POST /quarantine/{id}/replay"] = timed(partial(admin.send, "POST", f"{one}/replay", {"label": "c1"}))
    return figures | {"DELETE /quarantine/{id}": timed(partial(admin.send, "DELETE", other))}


def of_label_studio(admin: Client, studio: Account, tasks: int) -> Figures:
    link = {"url": studio.url, "token": studio.token, "project": studio.new_project(tasks)}
    calls = [("POST", "", link), ("POST", "/sync", None), ("GET", "", None), ("DELETE", "", None)]
    return {
        f"{verb} /label-studio{path}": timed(partial(admin.send, verb, f"/label-studio{path}", body))
        for verb, path, body in calls
    }


def measure(tasks: int, workers: int, studio: Account) -> Figures:
    closed = f"http://127.0.0.1:{free_port()}"
    os.environ |= {"CROWDROUTE_WEBHOOK_ALLOW_HOSTS": "127.0.0.1", "CROWDROUTE_PROVIDERS__CLOSED__URL": closed}
    with tempfile.TemporaryDirectory() as folder, serving(database := f"sqlite:///{folder}/routes.db") as (_, port):
        id = populate(crowdroute.Client(url := f"http://127.0.0.1:{port}", TOKEN), tasks, workers).id
        figures = of_routes(Client(port, id), tasks, closed) | of_deliveries(Client(port, id), url)
        figures |= of_label_studio(Client(port, "studio"), studio, workers)
        env = os.environ | {"CROWDROUTE_URL": url, "CROWDROUTE_TOKEN": TOKEN, "CROWDROUTE_DATABASE_URL": database}
        run = partial(subprocess.run, env=env, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for command in COMMANDS.split(";"):
            words = [id if each == "P" else each for each in command.split()]
            figures[command.strip()] = timed(partial(run, [sys.executable, "-m", "crowdroute", *words]))
        return figures


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with label_studio() as (_, port, token):
        studio = Account(f"http://127.0.0.1:{port}", token)
        small, large = measure(10_000, 200, studio), measure(100_000, 2_000, studio)
    rows = ((name, usual, large[name], large[name] / usual) for name, usual in small.items() if usual)
    show(["ms", "Usual", "Ten times", "Ratio"], rows)
    print(
        "Not timed:", ", ".join(name for name, usual in small.items() if not usual and name not in BY_COMMAND) or "none"
    )


if __name__ == "__main__":
    main()
