"""Checking a file of answers. The tasks and workers that it names are added if they are missing."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from crowdroute.db.scratch import Entry
from crowdroute.files import answers
from crowdroute.files.cells import flags
from crowdroute.files.content import Content, document_of
from crowdroute.files.layout import Layout
from crowdroute.files.table import Table, is_empty
from crowdroute.schemas.fields import MAX_BATCH
from crowdroute.services.imports import history
from crowdroute.services.imports.desk import WORKER_FIELDS, Desk, blaming, check_fields, check_ids, encoded
from crowdroute.services.imports.history import Past
from crowdroute.services.project import Project

Sets = dict[str, list[str]]  # the labels in each text of `principal_set`


def check(desk: Desk) -> None:
    checker = _Checker(desk, answers.layout(desk.sheet, desk.hints, desk.labels))
    for part in checker.found.parts():
        desk.read(partial(checker.take, part))
    newcomers = list(checker.newcomers.values())
    for start in range(0, len(newcomers), MAX_BATCH):
        desk.stage("missing_workers", newcomers[start : start + MAX_BATCH])
    desk.sheet.notes["{n} worker(s) are new, and cost 1 an answer until you set their price."] = len(newcomers)


class _Checker:
    def __init__(self, desk: Desk, found: Layout) -> None:
        self._desk, self.found, self._content = desk, found, Content(found, desk.hints)
        self.newcomers: dict[str, dict[str, Any]] = {}  # their uploads

    def take(self, part: Table, project: Project) -> None:
        desk = self._desk
        table = answers.answered(self.found, part, desk.labels).with_blank("group")
        sets = answers.check(table, desk.labels, self.found.verbatim)
        check_ids(table, "task")
        check_ids(table, "worker")
        whole = table["principal_set"].where(lambda text: len(sets.get(text, ())) == len(desk.labels))
        table.refuse(whole, "principal_set", "{} holds every label, so the answer says nothing.")

        self._meet_workers(project, table, sets)
        rows = self._placed(project, table, _said(project, self.found, table, sets))
        tasks = project.tasks(table["task"].texts)
        with blaming(table, "task", list(rows)):
            new = history.unknown(project, list(rows.values()), tasks)
        self._meet_tasks(table, [id for id in table["task"].texts if id not in tasks])
        desk.stage("answers", new)
        desk.plan.rows += len(table)
        desk.plan.created += len(new)

    def _meet_workers(self, project: Project, table: Table, sets: Sets) -> None:
        """A newcomer is a yes/no worker if their last answer says so."""
        strangers = {id for id in table["worker"].texts if not project.setup.has_worker(id)}
        ids, asked, groups = (table[name].cells() for name in ("worker", "principal_set", "group"))
        if any(groups):
            check_fields(table, WORKER_FIELDS, [{"group": str(group) or None} for group in groups])
        for id, text, group in zip(ids, asked, groups, strict=True) if strangers else ():
            if id in strangers:
                upload = self.newcomers.setdefault(id, {"id": id, "group": None})
                upload["principal_set"], upload["group"] = sets.get(text), upload["group"] or group or None

    def _meet_tasks(self, table: Table, missing: list[str]) -> None:
        keys = {f"task {id}": id for id in missing}
        seen = self._desk.scratch.holding(keys)
        if not (new := {id for key, id in keys.items() if key not in seen}):
            return
        seen |= dict.fromkeys(keys, (0, 0, 0))
        table = table.keep(table["task"].where(new.__contains__) & table["task"].firsts())
        data, meta = (encoded(table, name, self._content.of(name, table)) for name in ("data", "meta"))
        documents = ({"data": shown, "meta": hidden} for shown, hidden in zip(data, meta, strict=True))
        self._desk.stage("missing_tasks", [[*each, {}] for each in zip(table["task"].cells(), documents, strict=True)])
        notes = self._desk.sheet.notes
        notes["{n} task(s) are new."] += len(data) - data.count(None)
        notes["{n} task(s) are new, and have nothing to show until you import them."] += data.count(None)

    def _placed(self, project: Project, table: Table, said: list[tuple[Any, ...]]) -> dict[int, Past]:
        """The rows by their place in the table, each set against those before it in the file."""
        keys = [f"{len(row[0])} {row[0]}{len(row[1])} {row[1]}{row[2] or ''}" for row in said]
        seen, rows, repeats = self._desk.scratch.holding(keys), {}, {}
        for at, (key, number, row) in enumerate(zip(keys, table.numbers.tolist(), said, strict=True)):
            entry = (number, row[3], hash(row[4]))
            if (first := seen.setdefault(key, entry)) is entry:
                rows[at] = Past._make((*row, True, 0))
            elif self._counts_again(project, table, at, entry, first):
                rows[at] = Past._make((*row, False, int(first[1:] == entry[1:])))
                repeats[at] = f"again {entry[1:]} {key}"
        seen = self._desk.scratch.holding(repeats.values())
        for at, key in repeats.items():
            before, *_ = seen.get(key, (0,))
            seen[key], rows[at] = (before + 1, 0, 0), rows[at]._replace(copies=rows[at].copies + before)
        return rows

    def _counts_again(self, project: Project, table: Table, at: int, entry: Entry, first: Entry) -> bool:
        """For a worker's further answer to one question. Unless they are repeatable, it may only say the same."""
        id, exported = table["worker"].text(at), self.found.verbatim
        if id in self.newcomers and (exported or self._desk.hints.repeatable):
            self.newcomers[id]["repeatable"] = True
            return True
        if exported or (id not in self.newcomers and project.setup.worker(id).repeatable):
            return True
        if entry[1] == first[1]:
            return False
        name = "yes" if table["yes"].text(at) else "label"
        earlier = (("no", "yes") if name == "yes" else self._desk.labels)[first[1]]
        advice = "pass --repeatable" if id in self.newcomers else "make the worker repeatable"
        raise answers.contradiction(table, at, name, earlier, first[0], advice)


def _said(project: Project, found: Layout, table: Table, sets: Sets) -> list[tuple[Any, ...]]:
    """Each row as a `Past`, short of the last two fields."""
    stored_sets = {text: history.positions(project, names) for text, names in sets.items()}
    positions = np.array([project.setup.position(text) if text else 0 for text in table["label"].texts], int)
    asked = ~table["yes"].where(is_empty)
    columns = (
        table["task"].cells(),
        table["worker"].cells(),
        map(stored_sets.get, table["principal_set"].cells()),
        np.where(asked, flags(table, "yes", asked), positions[table["label"].codes]).tolist(),
        _times(table),
        _flags(table, "counted", True),
        _flags(table, "late", False),
        _metas(found, table),
    )
    return list(zip(*columns, strict=True))


def _flags(table: Table, name: str, default: bool) -> list[bool]:
    return flags(table, name, np.ones(len(table), bool)).tolist() if name in table else [default] * len(table)


def _metas(found: Layout, table: Table) -> list[str | None]:
    if not (found.verbatim and found.sheet.has("meta")):
        return [None] * len(table)
    at = found.sheet.place("meta")
    return encoded(table, "meta", [document_of(row[at], table.typed) if row[at] else None for row in table.rows])


def _times(table: Table) -> list[str | None]:
    """Only exports are read for them, since only their spelling is known."""
    if "created_at" not in table:
        return [None] * len(table)
    times = {text: _in_utc(text) for text in table["created_at"].texts}
    unread = table["created_at"].where(lambda text: bool(text) and times[text] is None)
    table.refuse(unread, "created_at", "{} is not a time such as 2027-01-31T09:30:00+00:00.")
    return list(map(times.get, table["created_at"].cells()))


def _in_utc(text: str) -> str | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat() if 1970 <= time.year < 3000 else None
