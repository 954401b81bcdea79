"""Checking a file of answers. The tasks and workers that it names are added if they are missing."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from crowdroute.db.records import Task
from crowdroute.db.scratch import Entry
from crowdroute.files import answers
from crowdroute.files.cells import flags
from crowdroute.files.content import Content, document_of
from crowdroute.files.documents import difference
from crowdroute.files.layout import Layout
from crowdroute.files.sheet import some
from crowdroute.files.table import Table, is_empty
from crowdroute.schemas.fields import MAX_BATCH
from crowdroute.services.campaigns import catalogue
from crowdroute.services.imports import history
from crowdroute.services.imports.desk import WORKER_FIELDS, Desk, blaming, check_fields, check_ids, encoded
from crowdroute.services.imports.history import Past
from crowdroute.services.project import Project

Sets = dict[str, list[str]]  # the labels in each text of `principal_set`

BATCH = 80  # answers in no order touch a page each, and workers wait for the transaction

_NEW_TASKS = "{n} task(s) are new."
_ONE_ID = "Say which column is the id with --column task=NAME, or --ignore the column that differs."


def check(desk: Desk) -> None:
    checker = _Checker(desk, answers.layout(desk.sheet, desk.hints, desk.labels))
    for part in checker.found.parts():
        desk.read(partial(checker.take, part))
    newcomers = list(checker.newcomers.values())
    for start in range(0, len(newcomers), MAX_BATCH):
        desk.stage("missing_workers", newcomers[start : start + MAX_BATCH])
    names = some(list(checker.newcomers))
    desk.sheet.notes[f"{{n}} worker(s) are new, and cost 1 an answer until you set a price: {names}."] = len(newcomers)
    if (seen := checker.content.conclude()) and desk.sheet.notes[_NEW_TASKS]:
        desk.sheet.notes[seen] += 1


class _Checker:
    def __init__(self, desk: Desk, found: Layout) -> None:
        self._desk, self.found, self.content = desk, found, Content(found, desk.hints)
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
        known = project.tasks(table["task"].texts)
        self._meet_tasks(project, table, known)
        with blaming(table, "task", list(rows)):
            changes = history.compare(project, list(rows.values()), known)
        news = [row for row, _ in changes]
        for start in range(0, len(news), BATCH):
            desk.stage("answers", news[start : start + BATCH])
        desk.plan.rows += len(table)
        desk.plan.updated += (updated := sum(stored is not None for _, stored in changes))
        desk.plan.created += len(changes) - updated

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

    def _meet_tasks(self, project: Project, table: Table, known: dict[str, Task]) -> None:
        """Where the file has their content, that must agree: else two different items have one id."""
        if not self.found.own:
            table = table.keep(table["task"].where(lambda id: id not in known) & table["task"].firsts())
        ids, (data, meta) = table["task"].cells(), self.content.of(table)
        stored = catalogue.shown(project, list(known.values())) if any(data) else {}
        seen, rows = self._desk.scratch.holding([f"task {id}" for id in ids]), []
        texts = zip(ids, encoded(table, "data", data), encoded(table, "meta", meta), strict=True)
        for at, (id, shown, hidden) in enumerate(texts):
            entry = (int(table.numbers[at]), hash(shown), 0)
            if (first := seen.setdefault(f"task {id}", entry))[1] != entry[1]:
                raise table.fault(at, "task", f"task {id!r} has other content in row {first[0]}. {_ONE_ID}")
            if first is entry and id not in known:
                rows.append((id, shown, hidden, None, None))
            elif first is entry and (differing := difference(stored.get(id), data[at])):
                cause = f"task {id!r} shows {differing[0]!r} in the project, but {differing[1]!r} here."
                raise table.fault(at, "task", f"{cause} {_ONE_ID}")
        self._desk.stage("missing_tasks", rows)
        bare, notes = sum(row[1] is None for row in rows), self._desk.sheet.notes
        notes[_NEW_TASKS] += len(rows) - bare
        notes["{n} task(s) are new, and have nothing to show. Import them, or name their content with --show."] += bare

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
        _flags(table, "counted"),
        _flags(table, "late"),
        _metas(found, table),
    )
    return list(zip(*columns, strict=True))


def _flags(table: Table, name: str) -> list[bool | None]:
    if name not in table:
        return [None] * len(table)
    given = ~table[name].where(is_empty)
    return np.where(given, flags(table, name, given), np.array(None)).tolist()  # type: ignore[no-any-return]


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
