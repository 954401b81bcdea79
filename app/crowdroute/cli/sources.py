"""The files of the commands that need no service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from crowdroute import datasets
from crowdroute.cli.showing import note
from crowdroute.core.dataset import Dataset
from crowdroute.files import answers, disk, workers
from crowdroute.files.reading import sheet_of
from crowdroute.files.sheet import Hints, Needs, Sheet, anchors, name_of
from crowdroute.files.table import Table


class Sources(NamedTuple):
    answers: Path
    gold: Path | None = None
    audit: Path | None = None
    labels: Sequence[str] = ()
    hints: Hints = Hints()


def load(sources: Sources) -> tuple[Dataset, datasets.Names]:
    hints = sources.hints
    with opened_sheet(sources.answers, answers.needs(hints), hints, "answers") as sheet:
        said = answers.read_answers(answers.layout(sheet, hints, sources.labels), sources.labels, hints.repeatable)
    paths = {"gold": sources.gold, "audit": sources.audit}
    tables = {kind: _truths(path, kind, hints) for kind, path in paths.items() if path}
    return datasets.build(str(sources.answers), said, tables, sources.labels, note)


def load_workers(path: Path, needed: str, labels: Sequence[str], encoding: str | None) -> dict[str, workers.Profile]:
    needs = [workers.ROLES["worker"], workers.ROLES.get(needed, [needed])]
    with opened_sheet(path, needs, Hints(encoding=encoding), "workers") as sheet:
        return workers.profiles(sheet, needed, labels)


def _truths(path: Path, kind: str, of_answers: Hints) -> Table:
    """Its columns may be named as ours are, or as those of the answers."""
    theirs = {role: heading for role, heading in of_answers.columns.items() if role in answers.TRUTH_ROLES}
    needs = [[*names, *anchors(theirs.get(role, ""))] for role, names in answers.TRUTH_ROLES.items()]
    with opened_sheet(path, needs, Hints(encoding=of_answers.encoding), kind) as sheet:
        hints = Hints({role: heading for role, heading in theirs.items() if sheet.has(name_of(heading))})
        return answers.truth_layout(sheet, hints).whole()


@contextmanager
def opened_sheet(path: Path, needs: Needs, hints: Hints, subject: str) -> Iterator[Sheet]:
    with disk.opened(path) as file, sheet_of(file, str(path), needs, hints, subject) as sheet:
        yield sheet
    for remark in sheet.remarks():
        note(remark)
