"""One table, saved in the ways that people and programs save it."""

import csv
import io
import json

import openpyxl


def delimited(rows, delimiter=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(list(row))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def _titled(rows):
    return [["Saved in May"], [], rows[0], [], *rows[1:], [""] * len(rows[0])]


SAVES = {
    "clean": lambda rows: delimited(rows).encode(),
    "semicolons in cp1252": lambda rows: delimited(rows, ";", "\r\n").encode("cp1252"),
    "Unicode text": lambda rows: delimited(rows, "\t", "\r\n").encode("utf-16"),
    "a BOM, a title and empty rows": lambda rows: delimited(_titled(rows)).encode("utf-8-sig"),
    "a padded header": lambda rows: delimited([[f" {rows[0][0].upper()} ", *rows[0][1:]], *rows[1:]]).encode(),
    "a pandas index": lambda rows: delimited([[at - 1 if at else "", *row] for at, row in enumerate(rows)]).encode(),
    "JSON": lambda rows: json.dumps(records(rows), indent=2).encode(),
    "JSON in a wrapper": lambda rows: json.dumps({"version": 1, "items": records(rows)}).encode(),
    "JSONL": lambda rows: "\r\n".join(map(json.dumps, records(rows))).encode("utf-8-sig"),
    "xlsx": lambda rows: workbook(notes=[["Read me"]], sheet=_titled(rows)),
}
