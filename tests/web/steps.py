"""What people do on the pages, and a project worth looking at."""

import json
import random
from urllib.parse import urlencode

HOSTILE = "<img src=x onerror=alert(1)>'\"&"


def visit(page, project, name="", **query):
    page.goto(f"/admin/projects/{project.id}/{name}".rstrip("/") + f"?{urlencode(query)}" * bool(query))
    return page


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def strike(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def column(page, table, at=0):
    return page.get_by_role("region", name=table).locator(f"tbody tr > :nth-child({at + 1})").all_inner_texts()


def campaign(api, labels=("cat", "dog", "bird"), tasks=150):
    """Simulated workers: three good, one careless, one who takes the first label for the second, and a newcomer."""
    rng, labels = random.Random(0), list(labels)
    rates = {"good-1": 0.97, "good-2": 0.93, HOSTILE: 0.93, "careless": 0.45, "biased": 0.97, "newcomer": 1}
    crowd = [{"id": id, "cost": 0.01 * (at + 1)} for at, id in enumerate(rates)]
    items = [
        {"id": f"t{n}", "data": {"text": f"Text {n} {HOSTILE}"}, "meta": {"note": "for admins"}} for n in range(tasks)
    ]
    project = api.project(crowd, items, labels=labels, reliability="learned", max_answers=5, target_confidence=0.9)

    def said(worker, truth):
        if worker == "biased" and truth == labels[0]:
            return labels[1]
        return truth if rng.random() < rates[worker] else rng.choice([each for each in labels if each != truth])

    pairs = [(n, worker) for n in range(tasks) for worker in rates if worker != "newcomer" or n < 5]
    rows = [{"task": f"t{n}", "worker": worker, "label": said(worker, labels[n % len(labels)])} for n, worker in pairs]
    project.load("answers", json.dumps(rows))
    return project
