"""`crowdroute aggregate`: from files to a dataset, through a method, and back to files."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crowdroute.cli.sources import Sources, load
from crowdroute.core.dataset import UNKNOWN, Dataset
from crowdroute.core.methods import METHODS, Estimate
from crowdroute.datasets import Names
from crowdroute.files import csv, disk

PAGE = 10_000  # rows written at once
DIGITS = 6


def run(sources: Sources, method: str, output: Path | None, workers_output: Path | None, escape: bool) -> None:
    inputs = [sources.answers, sources.gold, sources.audit]
    disk.check_outputs(filter(None, [output, workers_output]), filter(None, inputs))
    data, names = load(sources)
    estimate = METHODS[method](data)
    labels, workers = _task_rows(data, names, estimate, escape), _worker_rows(data, names, estimate, escape)
    disk.write({path: rows for path, rows in ((output, labels), (workers_output, workers)) if path})
    if output is None:
        sys.stdout.buffer.writelines(labels)
        sys.stdout.buffer.flush()


def _task_rows(data: Dataset, names: Names, estimate: Estimate, escape: bool) -> Iterator[bytes]:
    yield csv.encode([("task", "label", "confidence", "decided_by", "answers")])
    answers = np.bincount(data.answers.task, minlength=data.tasks)
    decided_by = np.array([None, "gold", "audit"])[(data.known != UNKNOWN).astype(int) + (data.audit > 0)]
    labels = np.array(list(filter(None, names.labels)), object)
    for start in range(0, data.tasks, PAGE):
        page = slice(start, start + PAGE)
        beliefs = estimate.beliefs[page, : len(labels)]
        label, confidence = labels[beliefs.argmax(axis=1)], beliefs.max(axis=1).round(DIGITS)
        columns = names.tasks[page], label, confidence, decided_by[page], answers[page]
        yield csv.encode(zip(*(column.tolist() for column in columns), strict=True), escape)


def _worker_rows(data: Dataset, names: Names, estimate: Estimate, escape: bool) -> Iterator[bytes]:
    yield csv.encode([("worker", "accuracy", "answers", "group")])
    accuracy, answers = estimate.accuracy.round(DIGITS).tolist(), np.bincount(data.answers.worker).tolist()
    yield csv.encode(zip(names.workers, accuracy, answers, map(names.groups.get, names.workers), strict=True), escape)
