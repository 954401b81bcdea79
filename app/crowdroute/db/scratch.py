"""A mapping that spills to a temporary file, so that checking a large import takes no more memory than a small one."""

import json
import sqlite3
from collections.abc import Collection

HELD = 2**17  # entries in memory: about 30 MB

Entry = tuple[int, int, int]


class Scratch:
    def __init__(self) -> None:
        self._recent: dict[str, Entry] = {}
        self._file: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def holding(self, keys: Collection[str]) -> dict[str, Entry]:
        """A dict that has those of these keys that were ever set. What is set in it, before the next call, is kept."""
        if len(self._recent) >= HELD:
            self._spill()
        if self._file:
            wanted = json.dumps([key for key in keys if key not in self._recent])
            rows = self._file.execute("SELECT * FROM seen WHERE key IN (SELECT value FROM json_each(?))", [wanted])
            self._recent.update((row[0], row[1:]) for row in rows)
        return self._recent

    def _spill(self) -> None:
        if self._file is None:
            self._file = sqlite3.connect("")  # on disk, and gone once it is closed
            self._file.executescript("""
                PRAGMA journal_mode = OFF;
                CREATE TABLE seen (key TEXT PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER) WITHOUT ROWID;
            """)
        rows = ((key, *self._recent[key]) for key in sorted(self._recent))
        with self._file:
            self._file.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?)", rows)
        self._recent.clear()
