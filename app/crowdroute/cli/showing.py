"""Output: tables and sentences for people, JSON for scripts, and progress on a terminal."""

import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pydantic_core

from crowdroute.files import disk, writing

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # which a terminal would obey


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n").replace("\t", " "))


def say(text: str) -> None:
    print(plain(text), flush=True)


def note(text: str) -> None:
    print(f"Note: {plain(text)}", file=sys.stderr)


def report(result: Any, as_json: bool, sentence: str) -> None:
    if as_json:
        print(pydantic_core.to_json(result, ensure_ascii=True).decode())
    else:
        say(sentence)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], figures: Sequence[str] = ()) -> None:
    """`figures` are the headings of the columns to align on the right. No cell is cut short."""
    from rich.cells import cell_len

    cells = [[plain(cell).replace("\n", " ") for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        columns = zip(headings, row, gaps, strict=True)
        padded = (gap + cell if name in figures else cell + gap for name, cell, gap in columns)
        print("  ".join(padded).rstrip())


def money(amount: float) -> str:
    return re.sub(r"0{1,4}$", "", f"{amount:,.6f}")


@contextmanager
def progress(doing: str) -> Iterator[Callable[..., None]]:
    """Gives a function that takes `description`, `completed` and `total`. Only a terminal is shown anything."""
    if not sys.stderr.isatty():
        yield lambda **_: None
        return
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(doing, total=None)

        def update(description: str = doing, completed: float = 0, total: float | None = None) -> None:
            bars.tasks[bar].total = total  # `update` cannot go back to None
            bars.update(bar, description=description, completed=completed)

        yield update


def save(path: Path, export: writing.Export, private: bool = False) -> None:
    with tempfile.TemporaryDirectory() as folder:
        writing.write(draft := Path(folder, "draft"), export, writing.format_of(path))
        disk.write({path: [draft.read_bytes()]}, private)
