"""Times the API's routes and the commands, at 10,000 tasks and 200 workers, and at ten times both.

`pages.py` times the dashboard, and `webhooks.py` what is delivered. Routes that this leaves out are listed last.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from pages import populate
from service import TOKEN, Client, serving, show, timed

import crowdroute

REPEATS = 5
QUERIES = {"/history": "?task=t1", "/voids/preview": "?worker=w1", "/participation": "?worker=p0"}
KNOWN = {"{task}": "t1", "{worker}": "w1", "{format}": "csv", "{id}": "1"}
TERMS = {"places": 100, "tasks": 5, "cost": 0.01, "consent": "Yes."}
COMMANDS = [
    "status P",
    "set P gold_rate=0.1",
    "pause P",
    "resume P",
    "workers P",
    "review P",
    "rule P t7 c1",
    "tokens P",
]
COMMANDS += ["export P results -o r.csv", "export P answers -o a.csv", "import P answers a.csv", "payout P -o p.csv"]
COMMANDS += [
    "inbox P",
    "quarantine P",
    "webhooks P",
    "aggregate a.csv -o o.csv",
    "check",
    "backup b",
    "delete P --yes --force",
]
COMMANDS += ["restore b"]


def writes(admin: Client) -> dict[str, Callable[[], Any]]:
    """In an order in which each has something to act on."""
    send, serial = admin.send, count(9_000)

    def lease() -> str:
        return send("POST", "/assignments", {"task": f"t{next(serial)}"})["assignments"][0]["id"]

    held, link = [lease() for _ in range(3)], send("POST", "/public-links", TERMS)["url"].rpartition("/")[2]
    bodies = {
        "POST /assignments": {"worker": "w50"},
        "POST /answers": {"assignment": held[0], "label": "c1"},
        f"POST /assignments/{held[1]}/extend": {},
        f"DELETE /assignments/{held[2]}": None,
        "POST /workers": [{"id": "new"}],
        "PATCH /workers/w1": {"cost": 0.2},
        "POST /tasks": [{"id": f"new{n}"} for n in range(100)],
        "PATCH /tasks/t1": {"priority": 1},
        "POST /rulings": [{"task": "t2", "label": "c1"}],
        "DELETE /audit/sample": None,
        "POST /audit/sample": {},
        "POST /voids": {"worker": "w2"},
        "DELETE /voids/1": None,
        "POST /refit": None,
        "PATCH ": {"target_confidence": 0.9},
        "POST /labels": [{"name": "c4"}],
        "DELETE /gold": None,
        "POST /reopenings": {"label": "c2"},
        "POST /payouts": {},
        **{f"POST /{kind}": {} for kind in ("keys", "reviewers", "inboxes")},
        "POST /tokens": {"worker": "w1"},
        "DELETE /tokens/3": None,
        "PATCH /public-links/1": {"places": 99},
        f"POST /join/{link}": {"participant": "p0", "secret": "s" * 24, "consent": True},
        "POST /erasures": {"tasks": ["t3"]},
    }
    return {name: partial(send, *name.split(" "), body) for name, body in bodies.items()}


def measure(tasks: int, workers: int) -> tuple[dict[str, float], list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        database = f"sqlite:///{folder}/routes.db"
        with serving(database) as (_, port):
            id = populate(crowdroute.Client(url := f"http://127.0.0.1:{port}", TOKEN), tasks, workers).id
            admin = Client(port, id)
            figures = {
                re.sub(r"/(\d+-\w+|(?<=join/)\S+)", "/…", name): timed(each) for name, each in writes(admin).items()
            }
            admin.send("POST", "/refit")
            paths, left_out = admin.send("GET", "/openapi.json")["paths"], []
            for path, method in [(each, verb.upper()) for each in paths for verb in paths[each]]:
                short = re.sub(
                    r"{\w+}", lambda found: KNOWN.get(found[0], found[0]), path.replace("/v1/projects/{project}", "")
                )
                if method == "GET" and not re.search(r"{|experiments|label-studio|(webhooks|deliveries)/1", short):
                    figures[f"GET {short}"] = timed(partial(admin.send, "GET", short + QUERIES.get(short, "")), REPEATS)
                elif f"{method} {short}" not in figures:
                    left_out.append(f"{method} {short}")
            env = os.environ | {"CROWDROUTE_URL": url, "CROWDROUTE_TOKEN": TOKEN, "CROWDROUTE_DATABASE_URL": database}
            for command in COMMANDS:
                words = [sys.executable, "-m", "crowdroute", *(id if each == "P" else each for each in command.split())]
                figures[command] = timed(
                    partial(subprocess.run, words, env=env, cwd=folder, check=True, stdout=subprocess.DEVNULL)
                )
            return figures, left_out


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    (small, left_out), (large, _) = measure(10_000, 200), measure(100_000, 2_000)
    show(
        ["ms", "Usual", "Ten times", "Ratio"],
        ((name, small[name], large[name], large[name] / small[name]) for name in small),
    )
    print("Not timed:", ", ".join(left_out))


if __name__ == "__main__":
    main()
