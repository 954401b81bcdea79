"""Runs a simulated crowd through the HTTP API, as any front end would."""

import csv
from collections.abc import Callable, Iterable
from typing import Any

import httpx

from crowdroute.schemas.fields import MAX_BATCH
from crowdroute.simulation.crowd import LABELS, Outcome, SimulatedCrowd

PASSES = 3  # a refit reopens some tasks, and fewer each time


def run(
    http: httpx.Client, project: str, crowd: SimulatedCrowd, track: Callable[[list[str]], Iterable[str]]
) -> Outcome:
    """`track` wraps each pass over the open tasks, to show its progress. The service is told no worker's accuracy."""
    base = f"/v1/projects/{project}"

    def post(path: str, body: Any = None) -> Any:
        return http.post(path, json=body).raise_for_status().json()

    post("/v1/projects", {"id": project, "labels": LABELS})
    post(f"{base}/workers", [{"id": worker.id, "cost": worker.cost} for worker in crowd.workers.values()])
    waiting = list(crowd.truth)
    for start in range(0, len(waiting), MAX_BATCH):
        batch = waiting[start : start + MAX_BATCH]
        post(f"{base}/tasks", [{"id": task, "data": {"text": f"Simulated {task}"}} for task in batch])

    for _ in range(PASSES):
        for task in track(waiting):
            status = "open"
            while status == "open" and (leases := post(f"{base}/assignments", {"task": task})["assignments"]):
                answer = {"assignment": leases[0]["id"], "label": crowd.answer(task, leases[0]["worker"])}
                status = post(f"{base}/answers", answer)["task"]["status"]
        post(f"{base}/refit")
        results = list(csv.DictReader(http.get(f"{base}/results.csv").raise_for_status().text.splitlines()))
        if not (waiting := [row["task"] for row in results if row["status"] == "open"]):
            break

    totals = http.get(base).raise_for_status().json()
    accuracy = crowd.accuracy({row["task"]: row["label"] for row in results})
    return Outcome(accuracy, totals["counts"]["answers"], totals["spent"])
