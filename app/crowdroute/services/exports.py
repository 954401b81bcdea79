"""Results, answers, workers and payouts as rows. Each is read from one snapshot, a page at a time."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from crowdroute.db.conditions import content
from crowdroute.db.records import Task
from crowdroute.db.sql import in_order
from crowdroute.db.tables import answers, tasks
from crowdroute.db.transaction import Row
from crowdroute.files import answers as answer_files
from crowdroute.files import workers as worker_files
from crowdroute.files.documents import DOCUMENTS, heading
from crowdroute.files.sheet import ABSENT
from crowdroute.files.tasks import RESERVED, RESULT_COLUMNS
from crowdroute.files.writing import Export, Rows
from crowdroute.schemas.fields import MAX_PAGE, Paging, from_micros, to_json
from crowdroute.schemas.workers import WorkerView
from crowdroute.services.answering import answer_log, beliefs
from crowdroute.services.people import participants, payouts, reliability
from crowdroute.services.project import Project

PAGE = 500
MOST_KEYS = 500  # a document with more different ones is exported whole, in one column

_SETTINGS = ("priority", "queue", "topic", "prior", "features")


_CONTENT = [content(name) for name in ("features", *DOCUMENTS)]
_SURVEY = in_order(sa.select(*tasks.c["number", "priority", "queue", "topic", "prior"], *_CONTENT), tasks, PAGE)
_RESULTS = in_order(Task.select().add_columns(*_CONTENT), tasks, PAGE)
_ANSWERS = in_order(answer_log.ANSWERS.where(answers.c.reply.is_not(None), ~answers.c.superseded), answers, PAGE)


def results(project: Project) -> Export:
    """One row a task. A setting has a column only if some task uses it."""
    setup, (used, keys) = project.setup, _survey(project)
    whole = [name for name in DOCUMENTS if keys[name] is None]
    own = [heading(name, key, RESERVED) for name in DOCUMENTS for key in keys[name] or ()]

    def row(stored: Row) -> list[Any]:
        task, documents = Task(*stored[:-3]), dict(zip(DOCUMENTS, stored[-2:], strict=True))
        label, confidence = beliefs.result_of(setup, task)
        cells: list[Any] = [
            task.id,
            setup.name(label),
            confidence,
            task.status,
            task.reason,
            beliefs.decider_of(task),
            task.answers,
        ]
        if used:
            prior = to_json(beliefs.by_label(setup, task.prior))
            values = task.priority, task.queue or None, task.topic, prior, stored.features
            settings = dict(zip(_SETTINGS, values, strict=True))
            cells += [settings[name] for name in used]
        cells += map(documents.get, whole)
        for name, text in documents.items():
            if columns := keys[name]:
                document = json.loads(text or "{}")
                cells += [document.get(key, ABSENT) for key in columns]
        return cells

    pages = ([row(each) for each in page] for page in project.tx.pages(_RESULTS, project.ledger))
    as_json = [name for name in (*used, *whole) if name not in ("priority", "queue", "topic")]
    return Export([*RESULT_COLUMNS, *used, *whole, *own], pages, as_json, len(own))


def standing_answers(project: Project) -> Export:
    """Every answer but skips and corrected slips."""
    setup = project.setup
    asked = lru_cache(PAGE)(lambda positions: to_json(setup.names(positions)))

    def rows(page: list[Any]) -> Rows:
        return [
            (
                row.task_id,
                setup.workers[row.worker].id,
                *answer_log.said(setup, row),
                asked(row.principal_set),
                bool(row.counted) and not row.void,
                bool(row.late),
                from_micros(row.price if row.paid else 0),
                moment(row.created_at),
                row.meta,
            )
            for row in page
        ]

    pages = map(rows, project.tx.pages(_ANSWERS, project.ledger))
    return Export(answer_files.EXPORT_COLUMNS, pages, ("principal_set", "meta"))


def workers(project: Project) -> Export:
    def row(worker: WorkerView) -> list[Any]:
        low, high = worker.accuracy_interval or (None, None)
        cells = dict(worker) | {"worker": worker.id, "accuracy_low": low, "accuracy_high": high}
        cells |= {"gold_answers": worker.gold.answers, "gold_right": worker.gold.right, "queues": worker.queues or None}
        return [cells[name] for name in worker_files.EXPORT_COLUMNS]

    def pages() -> Iterator[Rows]:
        page = reliability.search(project, Paging(limit=MAX_PAGE))
        yield list(map(row, page.items))
        while page.next_cursor:
            page = reliability.search(project, Paging(limit=MAX_PAGE, cursor=page.next_cursor))
            yield list(map(row, page.items))

    return Export(worker_files.EXPORT_COLUMNS, pages())


def payout(id: int, project: Project) -> Export:
    """Prolific's bulk bonus takes bare lines. MTurk has no bulk form, so its columns are those of `SendBonus`."""
    made, lines = payouts.lines(project, id)
    owed = [(project.setup.workers[line.worker].id, from_micros(line.amount), line) for line in lines]
    match payouts.platform_of(project, made.link):
        case "prolific":
            return Export(("participant", "amount"), [[(who, f"{due:.2f}") for who, due, _ in owed]], headed=False)
        case "mturk":
            visits, stamp = participants.submissions(project), f"{made.created_at:.0f}-{id}"
            rows = [
                (who, visits[line.worker], f"{due:.2f}", f"For {line.answers} answers", f"cr-{stamp}-{line.worker}")
                for who, due, line in owed
            ]
            return Export(("WorkerId", "AssignmentId", "BonusAmount", "Reason", "UniqueRequestToken"), [rows])
    return Export(worker_files.PAYOUT_COLUMNS, [[(who, due, line.answers, id) for who, due, line in owed]])


@lru_cache(maxsize=16)  # imported answers share theirs
def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _survey(project: Project) -> tuple[list[str], dict[str, dict[str, Any] | None]]:
    """The settings in use, and each document's keys: None if they cannot be its columns."""
    used: set[str] = set()
    keys: dict[str, dict[str, Any] | None] = {name: {} for name in DOCUMENTS}
    for page in project.tx.pages(_SURVEY, project.ledger):
        _, *settings, data, meta = zip(*page, strict=True)
        used.update(name for name, column in zip(_SETTINGS, settings, strict=True) if any(column))
        for name, texts in zip(DOCUMENTS, (data, meta), strict=True):
            for text in filter(None, texts):
                if (found := keys[name]) is not None and text.startswith("{") and len(found) <= MOST_KEYS:
                    found |= dict.fromkeys(json.loads(text))
                else:
                    keys[name] = None
    fitting = {name: None if len(found or ()) > MOST_KEYS else found for name, found in keys.items()}
    return [name for name in _SETTINGS if name in used], fitting
