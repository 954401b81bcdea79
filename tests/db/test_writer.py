import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from crowdroute.db import writer
from crowdroute.db.database import Database
from crowdroute.errors import Invalid, Unavailable

notes = sa.Table("notes", sa.MetaData(), sa.Column("text", sa.Text, primary_key=True))


@pytest.fixture
def database(new_database):
    with closing(Database(new_database())) as database:
        notes.create(database.backend.engine)
        yield database


def hold_up(writes):
    """Until the returned event is set, writes queue up, and so form one group."""
    busy, go = threading.Event(), threading.Event()
    writes.submit("key", lambda _: (busy.set(), go.wait()))
    busy.wait()
    return go


def test_a_write_that_fails_halfway_takes_no_other_with_it(database):
    def halfway(tx):
        tx.insert(notes, text="half")
        raise Invalid("No.")

    with closing(writer.Writer(database)) as writes:
        go = hold_up(writes)
        first = writes.submit("key", lambda tx: tx.insert(notes, text="first"))
        refused = writes.submit("key", halfway)
        clashing = writes.submit("key", lambda tx: tx.insert(notes, text="first"))
        last = writes.submit("key", lambda tx: tx.insert(notes, text="last"))
        go.set()
    assert (first.result().text, last.result().text) == ("first", "last")
    assert isinstance(refused.exception(), Invalid)
    assert type(clashing.exception()).__name__ in ("IntegrityError", "UniqueViolation")
    with database.reading() as tx:
        assert sorted(tx.tuples(sa.select(notes))) == [("first",), ("last",)]


def test_a_full_queue_turns_writes_away(database):
    with closing(writer.Writer(database)) as writes:
        go = hold_up(writes)
        for _ in range(writer.QUEUE_LIMIT):
            writes.submit("key", lambda _: None)
        try:
            with pytest.raises(Unavailable):
                writes.submit("key", lambda _: None)
        finally:
            go.set()


def test_a_commit_waits_for_the_disk(database):
    sqlite = database.url.startswith("sqlite")
    with database.backend.engine.connect() as connection:
        setting = connection.exec_driver_sql("PRAGMA synchronous" if sqlite else "SHOW synchronous_commit").scalar()
    assert setting == (2 if sqlite else "on")
