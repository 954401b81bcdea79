"""Times each page of the dashboard through HTTP, in a small project and a large one."""

import argparse
import random
import tempfile
import uuid
from pathlib import Path

import httpx
from rich.console import Console
from rich.table import Table
from service import LABELS, TOKEN, serving, timed, truth_of

import crowdroute

ANSWERED, OVERLAP = 0.3, 3
REPEATS = 15
PAGES = ["", "workers", "workers?order=answers", "workers?order=id", "workers?order=pace"]
PAGES += ["workers?order=gold", "workers?search=w1", "worker?id=w1", "worker/act?id=w1", "tasks"]
PAGES += [
    "tasks?status=open",
    "tasks?label=c1&below=0.8",
    "tasks?search=nowhere",
    "tasks?search=nowhere&everywhere=1",
    "task?id=t1",
    "review",
    "audit",
]
PAGES += ["settings", "upload", "gold", "access", "webhooks", "inboxes", "exports"]
PAGES += ["model", "guidelines", "language-models", "public-links", "reopen"]


def populate(client: crowdroute.Client, tasks: int, workers: int) -> crowdroute.client.Project:
    """Simulated answers are imported, and then every worker gives one that is paid."""
    rng, project = random.Random(0), client.create_project(uuid.uuid4().hex, LABELS, budget=10**6)
    skills = [rng.uniform(0.5, 0.95) for _ in range(workers)]

    def said(worker: int, text: str) -> str:
        return truth_of(text) if rng.random() < skills[worker] else rng.choice(LABELS)

    project.add_workers({"id": f"w{i}", "cost": rng.randint(1, 9) / 100} for i in range(workers))
    project.add_tasks({"id": f"t{i}", "data": {"text": f"t{i}"}} for i in range(tasks))
    project.add_tasks({"id": f"g{i}", "data": {"text": f"g{i}"}, "gold": truth_of(f"g{i}")} for i in range(100))
    pairs = ((f"t{i}", each) for i in range(int(ANSWERED * tasks)) for each in rng.sample(range(workers), OVERLAP))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        path.write_text("task,worker,label\n" + "".join(f"{task},w{each},{said(each, task)}\n" for task, each in pairs))
        project.import_file("answers", path)
    for worker in range(workers):
        for lease in project.lease(worker=f"w{worker}").assignments:
            project.answer(lease, said(worker, lease.data["text"]))
    project.change(max_answers=OVERLAP + 1)  # which sends some to review
    project.refit()
    project.draw_audit()
    return project


def measure(database: str | None, tasks: int, workers: int) -> dict[str, float]:
    with serving(database) as (_, port), httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as browser:
        project, figures = populate(crowdroute.Client(str(browser.base_url), TOKEN), tasks, workers), {}
        browser.post("/admin/sign-in", data={"token": TOKEN})
        home = f"/admin/projects/{project.id}"
        for name, path in {"projects": "/admin"}.items() | {(page, f"{home}/{page}".rstrip("/")) for page in PAGES}:
            figures[name] = timed(lambda path=path: browser.get(path).raise_for_status(), REPEATS)
        afresh = []
        for cut in range(1, 6):  # a change of settings makes the page forecast anew
            project.change(budget=10**6 - cut)
            afresh.append(timed(lambda: browser.get(home).raise_for_status()))
        return {"overview, with a new forecast": sorted(afresh)[2], "overview": figures.pop("")} | dict(
            sorted(figures.items())
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a Postgres URL; the default is a new SQLite file")
    parser.add_argument("--tasks", type=int, default=1_000_000, help="of the large project")
    options = parser.parse_args()
    small, large = measure(options.database, 10_000, 200), measure(options.database, options.tasks, 10_000)
    table = Table("ms", "10,000 tasks, 200 workers", f"{options.tasks:,} tasks, 10,000 workers", "Ratio")
    for name in small:
        table.add_row(name, f"{small[name]:.1f}", f"{large[name]:.1f}", f"{large[name] / small[name]:.1f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
