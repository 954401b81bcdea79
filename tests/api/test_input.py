"""Uploads, ids, limits and errors."""

import json

import pytest

from crowdroute.schemas.fields import MAX_BATCH, MAX_BODY_BYTES, MAX_LABELS, MAX_NESTING, Input, Parameters
from tests.support.service import fields_at_fault

JSON = {"Content-Type": "application/json"}
AWKWARD_IDS = ["007", "NA", "1e5", "-1", "img/a b.png", "é", "a/../b", "a?b#c%2F", " x ", "line\nbreak\n", "😀" * 512]


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_ids_survive_unchanged(api):
    project = api.project([{"id": id} for id in AWKWARD_IDS], [{"id": id} for id in AWKWARD_IDS])
    for id in AWKWARD_IDS:
        assert project.answer(project.lease(worker=id, candidates=[id]), label="cat")["task"]["id"] == id
        assert project.task(id)["id"] == id
        assert len(project.get("/answers", task=id, worker=id)["items"]) == 1
    assert [row["task"] for row in project.export("results")] == AWKWARD_IDS
    assert [row["worker"] for row in project.export("answers")] == AWKWARD_IDS


def test_data_comes_back_as_it_was_sent(api):
    data = {"big": 10**30, "nul": "\0", "text": "très", "deep": nested(MAX_NESTING - 1), "list": [1.5, None, True]}
    assert api.project(tasks=[{"id": "t0", "data": data}]).lease(worker="w0")["data"] == data


def test_an_export_cannot_run_as_a_formula(api):
    ids = ["=1+1", "@SUM(A1)", "-2+3", " =1", "'=1", "-1.5", "-", "it's"]
    project = api.project(tasks=[{"id": id} for id in ids])
    assert [row["task"] for row in project.export("results", escape=False)] == ids
    exported = [row["task"] for row in project.export("results")]
    assert exported == ["'=1+1", "'@SUM(A1)", "'-2+3", "' =1", "''=1", "-1.5", "-", "it's"]


def test_a_repeated_upload_adds_nothing_and_a_changed_one_keeps_the_rest(api):
    tasks = [{"id": "t0", "data": {"url": "old"}, "meta": {"source": 1}, "priority": 3, "prior": {"cat": 0.6}}]
    project = api.project(tasks=tasks)
    project.say("t0", w0="cat")
    assert project.post("/tasks", tasks * 2) == {"created": 0, "updated": 0, "unchanged": 2}
    assert project.post("/tasks", [{"id": "t0", "data": {"url": "new"}}, {"id": "t1"}])["updated"] == 1
    task = project.task()
    assert (task["data"], task["meta"], task["priority"], task["answers"]) == ({"url": "new"}, {"source": 1}, 3, 1)

    assert project.post("/workers", [{"id": "w0"}, {"id": "w1", "cost": 0.1 + 0.2}])["unchanged"] == 1
    assert (project.get("/workers/w1")["cost"], project.get("/workers/w1")["quality"]) == (0.3, 0.8)


def test_creating_a_project_again_is_safe_unless_it_differs(api):
    project = api.project(budget=5)
    same = {"id": project.id, "labels": ["cat", "dog"], "reliability": "declared", "budget": 5}
    assert api.post("/v1/projects", same)["counts"]["tasks"] == 1
    api.post("/v1/projects", same | {"budget": 6}, expect=409)


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"budgett": 5}, "budgett"),
        ({"budget": "5"}, "budget"),
        ({"budget": 0.0000001}, "budget"),
        ({"labels": ["cat"]}, "labels"),
        ({"labels": ["cat", "cat"]}, "labels"),
        ({"labels": ["cat", 1]}, "labels[1]"),
        ({"labels": [str(i) for i in range(MAX_LABELS + 1)]}, "labels"),
        ({"target_confidence": 95}, "target_confidence"),
        ({"min_answers": 3, "max_answers": 2}, "min_answers"),
        ({"lease_seconds": 0.5}, "lease_seconds"),
        ({"id": "a/b"}, "id"),
    ],
)
def test_a_bad_project_is_refused_by_field(api, fields, fault):
    problem = api.post("/v1/projects", {"id": "refused", "labels": ["cat", "dog"]} | fields, expect=422)
    assert fields_at_fault(problem) == [fault]
    api.get("/v1/projects/refused", 404)


@pytest.mark.parametrize(
    ("kind", "item", "fault"),
    [
        ("tasks", {"id": ".."}, "id"),
        ("tasks", {"id": "a\0"}, "id"),
        ("tasks", {"id": 7}, "id"),
        ("tasks", {"id": "good", "priority": 1}, "id"),
        ("tasks", {"gold": "fox"}, "gold"),
        ("tasks", {"prior": {"fox": 0.5}}, "prior.fox"),
        ("tasks", {"prior": {"cat": 0.9, "dog": 0.9}}, "prior"),
        ("tasks", {"priority": 2**70}, "priority"),
        ("tasks", {"data": nested(MAX_NESTING + 1)}, "data"),
        ("workers", {"cost": -1}, "cost"),
        ("workers", {"cost": 5e8}, "cost"),
        ("workers", {"quality": 0.5}, "quality"),
        ("workers", {"quality": 1}, "quality"),
        ("workers", {"principal_set": ["fox"]}, "principal_set[0]"),
        ("workers", {"principal_set": ["cat", "dog"]}, "principal_set"),
    ],
)
def test_one_bad_item_stores_none_of_its_batch(api, kind, item, fault):
    project = api.project(workers=0, tasks=0)
    problem = project.post(f"/{kind}", [{"id": "good"}, {"id": "bad"} | item], expect=422)
    assert fields_at_fault(problem) == [f"[1].{fault}"]
    assert project.get()["counts"][kind] == 0
    assert project.get(f"/{kind}")["items"] == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"[{", 400),
        (b"\xff\xfe", 400),
        (b'[{"id": "\\ud800"}]', 400),
        (b'[{"id": "a", "data": NaN}]', 400),
        (b"[" * 100_000, 400),
        (b'[{"id": "a", "data": 1e999}]', 422),
        (b'[{"id": "a", "features": [1e999]}]', 422),
        (b'{"id": "a"}', 422),
        (b"null", 422),
        (b"", 422),
    ],
    ids=range(10),
)
def test_a_broken_body_is_refused(api, body, status):
    assert api.project().post("/tasks", content=body, headers=JSON, expect=status)["status"] == status


def test_a_body_that_is_not_sent_as_json_names_the_header(api):
    assert "Content-Type" in api.project().post("/tasks", content=b"[]", expect=422)["detail"]


def test_input_past_a_limit_of_size_is_refused(api):
    project = api.project(tasks=0)
    project.post("/tasks", [{"id": str(i)} for i in range(MAX_BATCH + 1)], expect=422)
    unannounced = (b" " * 2**20 for _ in range(MAX_BODY_BYTES // 2**20 + 1))
    assert "32 MiB" in project.post("/tasks", content=unannounced, headers=JSON, expect=413)["detail"]
    project.as_worker("w0").post("/answers", content=b" " * (2**20 + 1), headers=JSON, expect=413)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/tasks/%00", 422),
        ("/tasks/unknown", 404),
        ("/workers/%ff", 404),
        ("/assignments/%00", 404),
        ("/assignments/999999999999-x", 404),
        ("/answers?task=%00", 422),
        ("/tasks?cursor=x", 422),
        ("/tasks?limit=0", 422),
        ("/tasks?stauts=open", 422),
        ("%00", 404),
        ("/nothing", 404),
    ],
)
def test_a_bad_url_is_refused(api, path, status):
    project = api.project()
    assert project.send("GET", path, expect=status)["status"] == status


def test_cursors_walk_a_list_once(api):
    project = api.project(workers=5, tasks=5)
    api.project(workers=5, tasks=5)
    for kind, prefix in (("tasks", "t"), ("workers", "w")):
        pages = [project.get(f"/{kind}", limit=2)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(project.get(f"/{kind}", limit=2, cursor=cursor))
        assert [item["id"] for page in pages for item in page["items"]] == [f"{prefix}{i}" for i in range(5)]


def test_an_export_spans_its_pages(api):
    assert [row["task"] for row in api.project(tasks=2500).export("results")] == [f"t{i}" for i in range(2500)]
    api.get("/v1/projects/unknown/results.csv", 404)


def test_the_openapi_document_is_whole_and_its_examples_are_valid(api):
    text = api.http.get("/openapi.json").text
    schemas = json.loads(text)["components"]["schemas"]
    assert {reference.partition('"')[0] for reference in text.split("#/components/schemas/")[1:]} <= set(schemas)
    models, unseen = {}, [Input, Parameters]
    while unseen:
        model = unseen.pop()
        models[model.__name__] = model
        unseen += model.__subclasses__()
    examples = [(name, example) for name, schema in schemas.items() for example in schema.get("examples", ())]
    assert len(examples) > 12
    for name, example in examples:
        if not name.endswith("View"):
            models[name].model_validate(example)
