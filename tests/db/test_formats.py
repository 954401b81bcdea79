"""A database of each earlier format opens whole."""

import gzip
import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.db.keep_format import FORMATS, read
from tests.faults.load import differences
from tests.support.service import Clock, Project, in_thread

ESTIMATES = {"confidence", "belief", "prediction", "accuracy", "accuracy_interval", "start", "difficulty"}


def assert_holds(now, then, where):
    """A later release may add fields. Estimates may move by a rounding error."""
    if isinstance(then, dict):
        for name in then.keys() - {"url"}:
            assert_holds(now[name], then[name], (*where, name))
    elif isinstance(then, list):
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, (*where, at))
    else:
        assert now == (pytest.approx(then, abs=1e-6) if ESTIMATES & set(where) and then else then), where


@pytest.mark.parametrize("format", sorted({path.name[:4] for path in FORMATS.iterdir()}))
def test_it_opens_whole_and_the_work_goes_on(new_database, format):
    url = new_database()
    backend = "sqlite" if url.startswith("sqlite") else "postgres"
    kept = json.loads(gzip.decompress((FORMATS / f"{format}.{backend}.json.gz").read_bytes()))
    if backend == "sqlite":
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(kept["sql"])
    else:
        with psycopg.connect(url) as connection:
            connection.execute(kept["sql"])

    with in_thread(url, Clock()) as api:
        for path, reply in kept["replies"].items():
            assert_holds(read(api, path), reply, (path,))
        project, participant = Project(api.http, kept["project"]), Project(api.http, kept["project"], kept["token"])
        [lease] = participant.get("/assignments")["items"]
        assert participant.answer(lease, label="dog", next=True)["paid"] == 0.1
        project.post("/refit")
    assert differences(url, project) == []
