import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdroute.errors import Malformed
from crowdroute.files import answers, csv
from crowdroute.files.reading import sheet_of
from crowdroute.files.sheet import Hints

COLUMNS = ("task", "worker", "label")
CLEAN = 'task,worker,label\n007,Zoë,très bon\n1e5,NA,"a, b; c"\nNone,José,€5\n'
ROWS = [("007", "Zoë", "très bon"), ("1e5", "NA", "a, b; c"), ("None", "José", "€5")]


def read(content, encoding=None):
    file, hints = io.BytesIO(content if isinstance(content, bytes) else content.encode()), Hints(encoding=encoding)
    with sheet_of(file, "a.csv", answers.needs(hints), hints, "answers") as sheet:
        return answers.layout(sheet, hints, ()).whole()


def rows(table):
    return [tuple(table[name].text(row) for name in COLUMNS) for row in range(len(table))]


def delimited_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"a{delimiter} b", "a, b")


SAVED = {
    "clean": CLEAN,
    "semicolons": delimited_by(";"),
    "tabs": delimited_by("\t"),
    "spaces after commas": delimited_by(", "),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": delimited_by("\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "header case and padding": CLEAN.replace("task,worker,label", " Task ,WORKER, Label"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "a title": '"Answers; May,\nby task"\n\n' + CLEAN,
    "Excel's hint": "sep=;\n" + delimited_by(";"),
    "a pandas index": "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
    "trailing delimiters": CLEAN.replace("bon\n", "bon,,\n"),
    "two files joined": CLEAN.replace("None", "\ufefftask,worker,label\nNone"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert rows(read(content)) == ROWS


@pytest.mark.parametrize(
    ("label", "encoding"), [("€5", "utf-8"), ("→", "utf-8"), ("猫", "utf-8-sig"), ("ÄÖÜ", "cp1252")]
)
def test_labels_need_not_look_like_prose(label, encoding):
    assert rows(read(f"task,worker,label\n1,a,{label}\n".encode(encoding))) == [("1", "a", label)]


def test_another_encoding_can_be_named():
    assert rows(read("task,worker,label\n1,Иван,кот\n".encode("cp1251"), "cp1251")) == [("1", "Иван", "кот")]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert read('Title\ntask,worker,label\n1,a,"two\nlines"\n\n2,a,x\n').numbers.tolist() == [3, 5]


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("", None, "a.csv is empty"),
        ("Title\ntask;worker;answer\n1;a;x\n", None, "row 2: no column is named label.*'answer'"),
        ("task,worker,label,Label\n", None, "row 1: columns 3 and 4 are each named label"),
        ("task,worker,label\n" + "1,a,x\n" * 300 + "2,a,x,y\n", None, "row 302, column 4: 'y' is beyond"),
        ('task,worker,label\n1,a,x\n2,a,"y\n3,a,x\n', None, "row 3: a quotation mark"),
        (b"PK\x03\x04\x14\x00", None, "no sound xlsx workbook"),
        (bytes(range(255)), None, "is not text"),
        (CLEAN, "klingon", "no encoding named 'klingon'"),
        (CLEAN.encode("cp1252"), "utf-8", "is not in utf-8"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(content, encoding, message):
    with pytest.raises(Malformed, match=message):
        read(content, encoding)


@given(st.text("'=+-@ \t\r\n,\"1aé", max_size=6))
def test_what_was_exported_reads_back_unchanged(text):
    table = read(csv.encode([COLUMNS, (text, "w", "x")])).map(csv.unescape)
    assert rows(table) == [(text, "w", "x")]
