import re

import pytest
from pytest import approx

from tests.support.service import run

PAPER = [23.5, 35.4, 23.6, 28.5, 62.8, 28.6, 112, 135, 112, 179, 784, 143, 25.7, 55.8, 42.0]


def figures(*arguments, cwd=None):
    result = run("simulate", *arguments, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return [(float(mean), float(error)) for mean, error in re.findall(r"([\d.]+) ±([\d.]+)", result.stdout)]


def test_the_papers_scenarios_come_out_as_in_an_independent_simulation():
    for (mean, error), expected in zip(figures("--study", "scenarios", "--runs", 300), PAPER, strict=True):
        assert mean == approx(expected, abs=3.5 * error)


def test_slack_saves_answers_and_caution_costs_them():
    means = [mean for mean, _ in figures("--study", "slack", "--runs", 60)]
    better_than_declared, cautious = means[::2], means[1::2]
    assert better_than_declared[0] > 2 * better_than_declared[3] > 2 * better_than_declared[6]
    assert cautious == sorted(cautious)


def test_a_users_own_crowd_and_prices(tmp_path):
    (tmp_path / "crowd.csv").write_text(
        'worker,accuracy,cost,repeatable,principal_set\ncheap,80%,1,yes,"[""cat""]"\nexpert,0.99,$10,yes,'
    )
    found = figures(
        "crowd.csv", "--label", "cat", "--label", "dog", "--target", 0.99, "--max-answers", 99, cwd=tmp_path
    )
    ibag, _, _, _, lookahead, fixed = (cost for cost, _ in found[1::2])
    assert (ibag, lookahead, fixed) == approx((15.2, 6.6, 27.5), rel=0.05)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,85,1", "row 2, column accuracy"),
        ("a,0.8,free", "'free' is not a number"),
        ('a,0.8,"1,000"', "thousands or decimals"),
        ("a,0.8,-1", "not a price"),
        ("a,0.8,1\na,0.9,1", "listed twice"),
        ("a,,1", "row 2, column accuracy"),
        ("", "no workers"),
    ],
)
def test_a_fault_in_the_crowd_is_placed(tmp_path, rows, message):
    (tmp_path / "crowd.csv").write_text(f"worker,accuracy,cost\n{rows}")
    result = run("simulate", "crowd.csv", "--label", "cat", "--label", "dog", cwd=tmp_path)
    assert result.returncode == 1
    assert message in result.stderr
