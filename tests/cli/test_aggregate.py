import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from crowdroute.cli.main import app
from crowdroute.core.methods import METHODS

HEADER = "task,worker,label\n"
ANSWERS = HEADER + "007,a,NA\n007,b,NA\n007,c,None\n1e5,a,None\n1e5,b,None\n7,a,NA\n7,b,None\n"
YES_NO = "task,worker,label,yes,principal_set\n"


@pytest.fixture
def aggregate(tmp_path, monkeypatch):
    """Runs the command on the text of its files, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def run(answers, *options, **truths):
        Path("answers.csv").write_text(answers, "utf-8", newline="")
        for name, text in truths.items():
            Path(f"{name}.csv").write_text("task,label\n" + text, "utf-8")
            options += (f"--{name}", f"{name}.csv")
        return CliRunner().invoke(app, ["aggregate", "answers.csv", *options], catch_exceptions=False)

    return run


def table(text):
    return [tuple(row) for row in csv.reader(io.StringIO(text))]


def results(run):
    assert run.exit_code == 0, run.stderr
    return {task: (label, float(confidence)) for task, label, confidence, *_ in table(run.stdout)[1:]}


def test_ids_stay_text_and_a_tie_gets_a_label(aggregate):
    run = aggregate(ANSWERS, "--method", "majority", "-o", "labels.csv", "--workers-output", "workers.csv")
    assert (run.exit_code, run.output) == (0, "")
    assert table(Path("labels.csv").read_text()) == [
        ("task", "label", "confidence", "decided_by", "answers"),
        ("007", "NA", "0.666667", "", "3"),
        ("1e5", "None", "1.0", "", "2"),
        ("7", "NA", "0.5", "", "2"),
    ]
    assert table(Path("workers.csv").read_text())[::3] == [
        ("worker", "accuracy", "answers", "group"),
        ("c", "0.466667", "1", ""),
    ]


@pytest.mark.parametrize("method", METHODS)
def test_row_order_padding_and_repeated_rows_change_nothing(aggregate, method):
    messy = HEADER + "".join(f"{line} \n" for line in ANSWERS.splitlines()[:0:-1]) + " 7,b,None\n"
    clean = aggregate(ANSWERS, "--method", method)
    assert results(clean)["1e5"][0] == "None"
    assert aggregate(messy, "--method", method).stdout == clean.stdout


def test_known_labels_stand_even_without_answers(aggregate):
    run = aggregate(ANSWERS, gold="007,None\n7,NA\n0,NA\n", audit="7,NA\n2,None\n")
    rows = table(run.stdout)[1:]
    assert rows.pop(2)[::4] == ("1e5", "2")
    assert rows == [
        ("0", "NA", "1.0", "gold", "0"),
        ("007", "None", "1.0", "gold", "3"),
        ("2", "None", "1.0", "audit", "0"),
        ("7", "NA", "1.0", "audit", "2"),
    ]
    assert "no answers, and teach nothing: '0', '2'" in run.stderr


def test_an_audit_calibrates_where_gold_does_not(aggregate):
    answers = HEADER + "".join(f"t{task},{worker},{'xy'[task % 2]}\n" for task in range(41) for worker in "abc")
    truth = "".join(f"t{task},{'xy'[task % 2 ^ (task % 5 == 1)]}\n" for task in range(40))
    assert results(aggregate(answers, audit=truth))["t40"] != results(aggregate(answers, gold=truth))["t40"]


def test_a_group_counts_as_little_more_than_one(aggregate):
    answers = "task,worker,label,group\n1,m1,x,llm\n1,m2,x,llm\n1,m3,x,\n2,m3,x,llm\n1,a,y,\n1,b,y,\n"
    assert results(aggregate(answers, "--method", "majority"))["1"] == ("y", round(2 / 3.24, 6))


def test_repeats_count_when_asked_to(aggregate):
    run = aggregate(HEADER + "1,a,x\n1,a,y\n1,a,y\n1,a,y\n", "--method", "majority", "--repeatable")
    assert results(run) == {"1": ("y", 0.75)}


def test_a_no_can_point_to_a_label_that_nobody_named(aggregate):
    run = aggregate(YES_NO + '1,a,,FALSE,"[""x""]"\n', "--method", "majority", "--label", "x", "--label", "y")
    assert results(run) == {"1": ("y", 1)}


def test_labels_that_only_look_alike_are_pointed_out(aggregate):
    run = aggregate(HEADER + "1,a,à b\n1,b,a\u0300\u00a0b\n1,c,À b\n", "--method", "majority")
    assert results(run) == {"1": ("à b", 0.666667)}
    assert "count as different labels: 'À b', 'à b'" in run.stderr


@pytest.mark.parametrize("method", METHODS)
def test_a_single_label_is_given_with_a_note(aggregate, method):
    run = aggregate(HEADER + "1,a,x\n", "--method", method)
    assert results(run)["1"][0] == "x"
    assert "'x' is the only label" in run.stderr


def test_the_services_own_export_is_read(aggregate, api):
    workers = [{"id": "@pool", "repeatable": True}, {"id": "asked", "principal_set": ["-cat", "dog"]}]
    project = api.project(workers, [{"id": "=1"}, {"id": " t"}], labels=["-cat", "dog", "fox"], min_answers=4)
    for key, label in enumerate(["-cat", "-cat", "fox"]):
        project.answer(task="=1", worker="@pool", label=label, key=f"k{key}")
    project.answer(task="=1", worker="asked", yes=True)
    project.answer(task=" t", worker="asked", yes=False)
    export = project.get("/answers.csv")
    assert results(aggregate(export, "--method", "majority")) == {" t": ("fox", 1), "'=1": ("'-cat", 0.625)}
    uncounted = export.replace(",fox,,,true,", ",fox,,,false,")
    assert results(aggregate(uncounted, "--method", "majority", "--no-escape"))["=1"] == ("-cat", 0.833333)


@pytest.mark.parametrize(
    ("answers", "options", "truths", "message"),
    [
        ("task,label\n1,x\n", (), {}, "answers.csv, row 1: no column is named worker"),
        (HEADER, (), {}, "answers.csv has no answers"),
        (HEADER + "1,a,x\n2, ,y\n", (), {}, "row 3, column worker: the cell is empty"),
        (HEADER + "1,a,x\n\n2,a\n", (), {}, "row 4, column label: the cell is empty"),
        (
            ANSWERS + "007,b,None\n",
            (),
            {},
            "row 9, column label: worker 'b' answers task '007' with 'None' here, but with 'NA' in row 3",
        ),
        (ANSWERS, (), {"gold": "7,NA\n7,None\n"}, "gold.csv, row 3, column label: task '7' is 'None' here"),
        (ANSWERS, (), {"gold": "7,NA\n", "audit": "7,None\n"}, "but 'NA' in row 2 of gold.csv"),
        (ANSWERS, (), {"audit": "7,\n"}, "audit.csv, row 2, column label: the cell is empty"),
        (ANSWERS, ("--label", "NA", "--label", "x"), {}, "row 4, column label: 'None' is not a given label"),
        ("task,worker,label,group\n1,a,x,g\n2,a,y,h\n", (), {}, "row 3, column group: worker 'a' is in 'h' here"),
        (YES_NO + "1,a,,true,\n", (), {}, "row 2, column principal_set: a yes or no needs"),
        (YES_NO + "1,a,,true,x\n", (), {}, "row 2, column principal_set: 'x' is not a list"),
        (YES_NO + '1,a,,maybe,["x"]\n', (), {}, "row 2, column yes: 'maybe' is neither true nor false"),
        (YES_NO + '1,a,x,true,["x"]\n', (), {}, "row 2, column yes: the row has a label too"),
        (YES_NO + '1,a,,true,["x"]\n1,a,,no,["x"]\n', (), {}, "row 3, column yes: worker 'a' answers task '1'"),
        (YES_NO + '1,a,,no,["x"]\n', (), {}, "'x' is the only label"),
        pytest.param(HEADER + "".join(f"{n},a,{n}\n" for n in range(1001)), (), {}, "1,001 different", id="free text"),
        (ANSWERS, ("--gold", "lost.csv"), {}, "Cannot read lost.csv: No such file"),
        (ANSWERS, ("--workers-output", "lost/workers.csv"), {}, "there is no such folder"),
        (ANSWERS, ("--workers-output", "answers.csv"), {}, "Cannot write answers.csv"),
    ],
)
def test_a_wrong_file_is_explained_and_nothing_is_written(aggregate, answers, options, truths, message):
    run = aggregate(answers, "-o", "labels.csv", *options, **truths)
    assert (run.exit_code, run.stdout) == (1, "")
    assert message in run.stderr
    assert {path.stem for path in Path().iterdir()} == {"answers", *truths}


def test_help_has_an_example_and_loads_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "crowdroute", "aggregate", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "crowdroute aggregate answers.csv" in run.stdout
    assert "numpy" not in run.stderr
