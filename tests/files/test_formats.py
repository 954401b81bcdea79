import datetime
import io
import json
import random
from contextlib import closing

import openpyxl
import pytest

from crowdroute.db import scratch
from crowdroute.errors import Malformed, TooLarge
from crowdroute.files import delimited, reading, records
from crowdroute.files.sheet import LONGEST_ROW, Hints, value_of
from tests.support.files import workbook


def rows(content, subject="tasks", **hints):
    with reading.sheet_of(io.BytesIO(content), "f", [["id"]], Hints(**hints), subject) as sheet:
        return [row for batch in sheet.batches for row in batch.rows]


def test_a_workbooks_cells_read_as_they_are_shown():
    book = openpyxl.Workbook()
    book.active.append(["id", *"abcdef"])
    book.active.append([7, 7.0, 0.1 + 0.2, True, datetime.datetime(2027, 1, 31), None, "007"])
    book.active["A2"].number_format = "000"
    book.active.append([1.1, 7, 0.055])
    for cell, format in zip(book.active[3], ("0.00", '"T-"000', "0.00"), strict=False):
        cell.number_format = format
    book.save(file := io.BytesIO())
    assert rows(file.getvalue()) == [
        ["007", "7", "0.3", "TRUE", "2027-01-31", "", "007"],
        ["1.10", "T-007", "0.055", *[""] * 4],
    ]


def test_a_sheet_is_chosen_by_its_name():
    book = workbook(Workers=[["id"], ["w"]], Tasks=[["id"], ["t"]])
    assert (rows(book), rows(book, "workers"), rows(book, sheet="workers")) == ([["t"]], [["w"]], [["w"]])
    with pytest.raises(Malformed, match=r"no sheet named 'gold'\. It has 'Workers', 'Tasks'"):
        rows(book, sheet="gold")


@pytest.mark.parametrize("block", range(17, 40, 3))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_nothing_is_lost_where_one_block_of_a_file_meets_the_next(monkeypatch, block, encoding):
    for module in (delimited, records):
        monkeypatch.setattr(module, "BLOCK", block)
    monkeypatch.setattr(reading, "SAMPLE", 2 * block)
    table = [[f"t{n}", "plain" if n < 9 else 'é€\r\n"]'] for n in range(30)]
    quoted = "".join('{},"{}"\r\n'.format(id, text.replace('"', '""')) for id, text in table)
    assert rows(f"id,text\r\n{quoted}".encode(encoding)) == table
    listed = json.dumps([{"id": id, "text": text} for id, text in table], ensure_ascii=False, indent=0)
    assert rows(listed.encode(encoding)) == table


@pytest.mark.parametrize("block", [30, 100, 1000])
@pytest.mark.parametrize("frame", ["[|,|]", "[\n|,\n|\n]", "|\n|\n", "|\r\n|", "| |"])
def test_json_that_looks_like_the_end_of_an_object_does_not_end_one(monkeypatch, block, frame):
    monkeypatch.setattr(records, "BLOCK", block)
    rng, (start, between, end) = random.Random(block), frame.split("|")
    values = [rng.choice(["a", "},{", "}\n{", "😀", [{"a": 1}, {"b": {}}], {"c": {}, "d": 2}]) for _ in range(200)]
    objects = [
        json.dumps({"id": f"t{n}", "x": each}, indent=rng.choice([None, 0]), ensure_ascii=n < 50)
        for n, each in enumerate(values)
    ]
    assert [value_of(x) for _, x in rows(f"{start}{between.join(objects)}{end}".encode())] == values


def test_a_fault_among_many_lines_of_json_is_placed():
    lines = ['{"id": "a"}'] * 50
    with pytest.raises(Malformed, match="line 52: not valid JSON"):
        rows("\n".join([*lines, '{"id": "b", "x": [{}', "{}]}", *lines]).encode())


@pytest.mark.parametrize("start", [b"id,text\na,", b'{"id": "a", "text": "'])
def test_an_endless_row_is_refused(start):
    with pytest.raises(TooLarge, match="characters"):
        rows(start + b"x" * (3 * LONGEST_ROW))


def test_the_scratch_remembers_what_it_has_spilled(monkeypatch):
    monkeypatch.setattr(scratch, "HELD", 3)
    with closing(scratch.Scratch()) as memory:
        for n in range(20):
            seen = memory.holding(["count", f"é'\"{n}"])
            seen["count"], seen[f"é'\"{n}"] = (seen.get("count", (0,))[0] + 1, 0, 0), (n, -(2**63), 0)
        seen = memory.holding(["count", "é'\"1", "never"])
        assert (seen["count"], seen["é'\"1"], "never" in seen) == ((20, 0, 0), (1, -(2**63), 0), False)
