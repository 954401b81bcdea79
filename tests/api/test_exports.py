import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.service import counts

FORMATS = ("csv", "jsonl", "xlsx")
KINDS = {"workers": "workers", "results": "tasks", "answers": "answers"}
LABELS = ["-1", "=cat", " dog "]


@pytest.fixture(scope="module")
def campaign(api):
    workers = [
        {"id": "@pool", "repeatable": True, "cost": 0.000001, "quality": 0.9, "queues": ["a,b"], "group": "007"},
        {"id": " asked", "principal_set": ["=cat"], "cost": 1500, "max_leases": 2},
    ]
    tasks = [
        {"id": "=1+1", "data": {"text": '=HYPERLINK("x")', "label": "own", "id": 7, " n": 2.0}, "meta": {"by": "'=me"}},
        {"id": "007", "data": {"text": "<r>a\r\n_x0041_\x01</r>"}, "priority": -1, "queue": "a,b"},
        {"id": "gold", "gold": "-1", "features": [0.1, 2]},
        {"id": "ruled"},
        {"id": "gone", "cancelled": True},
    ]
    project = api.project(workers, tasks, labels=LABELS, min_answers=5)
    for key, label in enumerate(["-1", " dog ", "-1"]):
        project.answer(task="=1+1", worker="@pool", label=label, key=f"k{key}", meta=[None, "why", {"a": 1}][key])
    project.answer(task="=1+1", worker=" asked", yes=True)
    project.answer(task="=1+1", worker=" asked", yes=False)
    project.answer(task="gone", worker=" asked", yes=True)
    project.post("/rulings", [{"task": "ruled", "label": "=cat"}])
    return project


@pytest.mark.parametrize("format", FORMATS)
def test_every_export_imports_again_unchanged(api, campaign, format):
    copy = api.project(workers=0, tasks=0, labels=LABELS, min_answers=5)
    for name, kind in KINDS.items():
        file = campaign.download(f"{name}.{format}")
        assert counts(campaign.load(kind, file))[:2] == (0, 0), name
        assert counts(copy.load(kind, file))[1:] == (0, 0), name
    assert copy.export("results") == campaign.export("results")
    assert copy.export("answers") == [row | {"paid": "0.0"} for row in campaign.export("answers")]
    settings = [[list(row.values())[:11] for row in each.export("workers")] for each in (copy, campaign)]
    assert settings[0] == settings[1]


def test_results_have_the_users_columns(campaign):
    first = campaign.export("results")[0]
    assert dict(list(first.items())[7:]) == {
        "priority": "0",
        "queue": "",
        "features": "",
        "text": '\'=HYPERLINK("x")',
        "data.label": "own",
        "id": "7",
        "data. n": "2.0",
        "meta.by": "''=me",
    }
    assert (first["task"], first["label"]) == ("'=1+1", "-1")


@pytest.mark.parametrize("keys", [("HITId", "WorkerId", "Answer.x"), ("id", "annotator", "annotation_id")])
def test_our_export_is_not_taken_for_another_tools(api, keys):
    project = api.project(tasks=[{"id": "t", "data": dict.fromkeys(keys, "x")}])
    assert counts(project.load("tasks", project.download("results.csv"))) == (0, 0, 1)
    assert counts(project.load("answers", project.download("answers.csv"))) == (0, 0, 0)


def test_a_workbook_holds_no_formula(campaign):
    header, first, *_ = openpyxl.load_workbook(io.BytesIO(campaign.download("results.xlsx"))).active.rows
    cells = {heading.value: (cell.value, cell.data_type) for heading, cell in zip(header, first, strict=True)}
    assert (cells["task"], cells["label"], cells["answers"]) == (("=1+1", "s"), ("-1", "s"), (4, "n"))


def test_text_that_a_workbook_cannot_hold_is_refused_and_not_cut(api):
    project = api.project(tasks=[{"id": "t", "data": {"text": "x" * 40_000}}])
    assert "Row 2, column text is too long" in project.get("/results.xlsx", expect=413)["detail"]


TEXT = st.text("'=+-@ \t\r\n,;\"1eé_x.{", max_size=5)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)
IDS = TEXT.filter(lambda id: id.strip() and id not in (".", ".."))


@settings(max_examples=25)
@given(st.dictionaries(IDS, DOCUMENTS, min_size=1, max_size=3), st.sampled_from(FORMATS))
def test_any_content_survives_the_round_trip(api, contents, format):
    project = api.project(0, [{"id": id, "data": data} for id, data in contents.items()])
    assert counts(project.load("tasks", project.download(f"results.{format}"))) == (0, 0, len(contents))


def test_a_payout_covers_each_cent_once(api):
    project = api.project([{"id": "=a", "cost": 0.007}, {"id": "b", "cost": 0.5}, {"id": "idle"}], 4, min_answers=3)
    project.say("t0", **{"=a": "cat", "b": "cat"})
    project.say("t1", **{"=a": "cat"})
    assert project.post("/payouts", {"dry_run": True})["amount"] == 0.514

    first = project.post("/payouts", {"decimals": 2}, headers={"Idempotency-Key": "k"})
    project.say("t2", **{"=a": "dog"})
    assert project.post("/payouts", {"decimals": 2}, headers={"Idempotency-Key": "k"}) == first
    assert (first["id"], first["amount"], project.get("/workers/=a")["owed"]) == (1, 0.51, 0.011)
    assert project.post("/payouts")["amount"] == 0.011
    assert project.post("/payouts")["id"] is None

    assert project.download("payouts/1.csv") == b"worker,amount,answers,payout\r\n'=a,0.01,2,1\r\nb,0.5,1,1\r\n"
    assert [each["amount"] for each in project.get("/payouts")["items"]] == [0.51, 0.011]
    assert counts(project.load("workers", project.download("payouts/1.xlsx"))) == (0, 0, 2)
    project.get("/payouts/3.csv", expect=404)
