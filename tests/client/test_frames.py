import subprocess
import sys

import pandas as pd
import pytest

import crowdroute
from crowdroute.errors import Invalid

ROWS = [(task, worker, task % 2 if worker != "lazy" else 0) for task in range(40) for worker in ("a", "b", "lazy")]
FRAME = pd.DataFrame(ROWS, columns=["task", "worker", "label"])


@pytest.mark.parametrize("frame", [FRAME, FRAME.astype("category"), FRAME.sample(frac=1, random_state=0)])
def test_a_frame_gives_series_with_its_own_ids(frame):
    result = crowdroute.aggregate(frame)
    assert result.labels.to_dict() == {task: task % 2 for task in range(40)}
    assert list(result.labels.index) == list(range(40))
    assert result.confidences.equals(result.beliefs.max(axis=1))
    assert result.reliabilities["lazy"] < 0.7 < 0.85 < result.reliabilities["a"]
    assert result.confidences.to_dict() == crowdroute.aggregate(ROWS).confidences


@pytest.mark.parametrize("gold", [{0: 1.0}, pd.Series({0: 1}), pd.DataFrame({"task": [0], "label": [1]})])
def test_gold_stands(gold):
    result = crowdroute.aggregate(FRAME, gold, method="dawid-skene")
    assert (result.labels[0], result.confidences[0]) == (1, 1)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (FRAME.rename(columns={"worker": "performer"}), "no column worker"),
        (FRAME.assign(label=FRAME.label.where(FRAME.index != 5)), "row 5, column label: the cell is empty"),
        (FRAME.assign(label=FRAME.label.astype("Int64").where(FRAME.index != 5)), "row 5, column label"),
        ([(1, "a", "x"), (1, "a", "y")], "with 'y' here, but with 'x' in row 0"),
        ([(1, "a", "x"), ("1", "b", "y")], "look alike, but differ in type"),
        (FRAME[:0], "no answers"),
    ],
)
def test_a_wrong_frame_is_explained(answers, message):
    with pytest.raises(Invalid, match=message):
        crowdroute.aggregate(answers)


def test_it_needs_no_pandas():
    script = """import sys; sys.modules["pandas"] = None; import crowdroute
print(crowdroute.aggregate([{"task": " t", "worker": w, "label": l} for w, l in zip("abc", "xxy")]).labels)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{' t': 'x'}\n"
