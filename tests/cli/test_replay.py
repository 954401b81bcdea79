import csv
from random import Random

import numpy as np
import pytest
from pytest import approx

from crowdroute.cli.contents import load_contents
from crowdroute.cli.replay import load_recording
from crowdroute.cli.sources import Sources
from crowdroute.errors import Invalid
from crowdroute.files.sheet import Hints
from crowdroute.simulation.replay import routed
from tests.support.service import run

ACCURACIES = [0.95, 0.9, 0.7, 0.65, 0.6, 0.55, 0.5]
QUICK = ["--repeats", 1, "--target", 0.7, "--target", 0.9]


@pytest.fixture
def folder(tmp_path):
    """A simulated crowd's answers."""
    rng, answers, truth = Random(0), ["task,worker,label"], ["task,label"]
    for task in range(250):
        truth.append(f"t{task},{(label := rng.choice('xy'))}")
        for worker, accuracy in enumerate(ACCURACIES):
            answers.append(f"t{task},w{worker},{label if rng.random() < accuracy else 'xy'[label == 'x']}")
    (tmp_path / "answers.csv").write_text("\n".join(answers))
    (tmp_path / "truth.csv").write_text("\n".join(truth))
    return tmp_path


def replay(folder, *arguments):
    return run("replay", "answers.csv", *arguments, cwd=folder)


def test_it_shows_the_saving_in_a_table_a_plot_and_a_file(folder):
    result = replay(folder, "--truth", "truth.csv", *QUICK, "-o", "curve.csv")
    assert result.returncode == 0, result.stderr
    assert "% of the answers." in result.stdout
    assert (folder / "replay.png").read_bytes().startswith(b"\x89PNG")
    rows = {row["rule"]: row for row in csv.DictReader((folder / "curve.csv").read_text().splitlines())}
    assert float(rows["target 0.9"]["answers"]) < 4
    assert float(rows["target 0.9"]["accuracy"]) > float(rows["majority of 5"]["accuracy"])
    assert float(rows["dawid-skene of 1"]["accuracy"]) == approx(np.mean(ACCURACIES), abs=0.05)


def test_without_truth_it_says_what_it_compares_with_and_prices_count(folder):
    prices = "".join(f"w{number};0,{number + 1:02}\n" for number in range(7))
    (folder / "prices.csv").write_text(f"Worker;Cost\n{prices}")
    result = replay(folder, *QUICK, "--mode", "pull", "--workers", "prices.csv", "--plot", "plot.svg")
    assert "agreement, not accuracy" in result.stdout
    assert "of the money" in result.stdout
    assert "<svg" in (folder / "plot.svg").read_text()


@pytest.mark.parametrize("mode", ["push", "pull"])
def test_what_is_bought_does_not_depend_on_the_truth(folder, mode):
    recording = load_recording(Sources(folder / "answers.csv", folder / "truth.csv"))
    honest = routed(recording, mode, {"target_confidence": 0.8}, Random(1))
    recording.truth[:] = 1 - recording.truth
    upside_down = routed(recording, mode, {"target_confidence": 0.8}, Random(1))
    assert (upside_down.answers, upside_down.accuracy) == (honest.answers, approx(1 - honest.accuracy))


def test_the_services_export_replays_with_its_yes_no_and_repeated_answers(tmp_path):
    rows = ["task,worker,label,yes,principal_set,counted"]
    for task in range(30):
        rows += [f'{task},sensor,,{task % 2},"[""x""]",true'] * 3 + [f"{task},person,{'yx'[task % 2]},,,true"]
    (tmp_path / "answers.csv").write_text("\n".join(rows))
    score = routed(load_recording(Sources(tmp_path / "answers.csv")), "push", {}, Random(0))
    assert score.accuracy == 1
    assert 2 < score.answers <= 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", 95], "cannot be the target_confidence"),
        (["--error-cost", 0], "cannot be the error_cost"),
        (["--plot", "plot.gif"], "must end in"),
        (["-o", "answers.csv"], "also uses it"),
        (["--workers", "one.csv"], "no price for these workers: 'w1'"),
        (["--truth", "one.csv"], "None of the tasks"),
    ],
)
def test_mistakes_are_named_before_any_work(folder, arguments, message):
    (folder / "one.csv").write_text("task,label,worker,cost\nother,x,w0,1")
    result = replay(folder, *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_with_content_it_draws_learning_curves(folder):
    rng, truths = Random(1), list(csv.reader((folder / "truth.csv").read_text().splitlines()))[1:]
    rows = [f"{task};{rng.gauss(4 * (label == 'x'), 1)};{rng.gauss(0, 50)}" for task, label in truths]
    (folder / "tasks.csv").write_text("\n".join(["Task;a;b", *rows]))
    asked = ["--truth", "truth.csv", "--content", "tasks.csv", "--repeats", 1]
    result = replay(folder, *asked, "-o", "curve.csv")
    assert result.returncode == 0, result.stderr
    assert (folder / "replay.png").read_bytes().startswith(b"\x89PNG")
    last = list(csv.DictReader((folder / "curve.csv").read_text().splitlines()))[-1]
    assert float(last["labels"]) == 175
    assert min(float(last["margin"]), float(last["random"])) > 0.85

    (folder / "tasks.csv").write_text("\n".join(["Task;a;b", *rows[1:]]))
    assert "no row for these tasks: 't0'" in replay(folder, *asked).stderr


def test_features_are_read_as_a_spreadsheet_writes_them_and_never_taken_for_text(tmp_path):
    (path := tmp_path / "tasks.csv").write_text("task;a;b\nt0;0,5;−2\nt1;1,25;3\nt2;n/a;4")
    assert load_contents(path, ["t1", "t0"], Hints()) == [{"features": [1.25, 3]}, {"features": [0.5, -2]}]
    with pytest.raises(Invalid, match="row 4, column a: 'n/a' is not a number"):
        load_contents(path, ["t0", "t1", "t2"], Hints())
