import json

import pytest

from tests.support.files import SAVES, workbook
from tests.support.service import counts, eventually

TASKS = [
    ("task", "text", "priority", "gold"),
    ("007", "très; bon", "2", ""),
    ("1e5", "NA", "", "None"),
    ("NA", "", "", ""),
]
WORKERS = [("worker", "price", "queues", "paused"), ("007", "0,05", "a, b", "no"), ("Zoë", "€1.5", "", "TRUE")]
ANSWERS = [("task", "worker", "label"), ("007", "007", "NA"), ("007", "Zoë", "None"), ("NA", "Zoë", "NA")]
HEADER = "task,worker,label\n"


def pick(items, *names):
    return [tuple(item[name] for name in names) for item in items]


def said(project):
    return pick(project.get("/answers", limit=1000)["items"], "task", "worker", "label")


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_a_campaign_imports_the_same_however_its_files_were_saved(api, save):
    project = api.project(workers=0, tasks=0, labels=["NA", "None"])
    for kind, rows in (("tasks", TASKS), ("workers", WORKERS), ("answers", ANSWERS)):
        assert counts(project.load(kind, save(rows))) == (len(rows) - 1, 0, 0)
        assert counts(project.load(kind, SAVES["clean"](rows))) == (0, 0, len(rows) - 1)
    assert pick(project.get("/tasks")["items"], "id", "data", "priority", "gold", "answers") == [
        ("007", {"text": "très; bon"}, 2, None, 2),
        ("1e5", {"text": "NA"}, 0, "None", 0),
        ("NA", {"text": ""}, 0, None, 1),
    ]
    assert pick(project.get("/workers")["items"], "id", "cost", "queues", "paused") == [
        ("007", 0.05, ["a", "b"], False),
        ("Zoë", 1.5, [], True),
    ]
    assert said(project) == ANSWERS[1:]


def test_a_dry_run_reports_what_the_import_then_does(api):
    project = api.project(tasks=[{"id": "a", "data": {"text": "old"}}, {"id": "b", "data": {"text": "same"}}])
    file, before = "id,text\na,new\nb,same\nc,added\nc,added\n", project.export("results")
    rehearsed = project.load("tasks", file, dry_run=True)
    assert (rehearsed["id"], rehearsed["status"], project.export("results")) == (None, "checked", before)
    assert counts(rehearsed) == counts(project.load("tasks", file)) == (1, 1, 2)
    assert pick(project.get("/imports")["items"], "id", "kind", "status", "progress") == [(1, "tasks", "done", 1)]


def test_a_file_changes_only_the_columns_that_it_has(api):
    project = api.project(tasks=[{"id": "a", "data": {"url": "old", "n": 3}, "meta": {"by": "me"}, "priority": 5}])
    assert counts(project.load("tasks", "id,URL,n,priority\na,new,3,\n")) == (0, 1, 0)
    assert pick([project.task("a")], "data", "meta", "priority") == [({"url": "new", "n": 3}, {"by": "me"}, 5)]


@pytest.mark.parametrize(
    ("options", "data", "meta"),
    [
        ({}, {"text": "t", "source": "s"}, {"Label": "cat", "note": "n"}),
        ({"show": "text"}, {"text": "t"}, {"source": "s", "Label": "cat", "note": "n"}),
        ({"hide": "text", "ignore": "source", "column": "gold=label"}, None, {"text": "t", "note": "n"}),
    ],
)
def test_workers_see_only_what_is_meant_for_them(api, options, data, meta):
    project = api.project(tasks=0)
    project.load("tasks", "id,text,source,Label,meta.note\na,t,s,cat,n\n", **options)
    assert pick([project.task("a")], "data", "meta") == [(data, meta)]


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("id,text,data\n1,x,secret\n", {"hide": "data"}),
        ("id,text,data\n1,x,secret\n", {"show": "text"}),
        ("id,data.text,data.why\n1,x,secret\n", {"hide": "data.why"}),
        ('{"id": 1, "data": {"text": "x", "why": "secret"}}', {"hide": "why"}),
        ('{"id": 1, "data": {"text": "x", "why": "secret"}}', {"show": "text"}),
        ("HITId,WorkerId,Input.text,Input.gold,Answer.c\n1,W,x,secret,cat\n", {}),
        ("HITId,WorkerId,Input.text,Input.why,Answer.c\n1,W,x,secret,cat\n", {"hide": "4"}),
    ],
)
def test_what_is_hidden_is_hidden_wherever_the_file_has_it(api, file, options):
    project = api.project(tasks=0)
    assert "Workers see 'text'." in project.load("tasks", file, **options)["notes"]
    assert (project.task("1")["data"], list(project.task("1")["meta"].values())) == ({"text": "x"}, ["secret"])
    assert "no column is named 'wyh'" in project.refusal("tasks", file, hide="wyh")


def test_importing_again_hides_what_was_shown_by_mistake(api):
    project, file = api.project(tasks=0), "id,text,why\n1,'-ish' is a suffix,secret\n"
    project.load("tasks", file)
    assert counts(project.load("tasks", file, hide="why")) == (0, 1, 0)
    assert pick([project.task("1")], "data", "meta") == [({"text": "'-ish' is a suffix"}, {"why": "secret"})]


def test_columns_can_be_given_by_number(api):
    project = api.project(workers=0)
    project.load("workers", "Name,Pay,Team\nann,2,7\nbob,1,7\n", column=["worker=1", "cost=2"])
    assert pick(project.get("/workers")["items"], "id", "cost") == [("ann", 2), ("bob", 1)]


def test_labels_match_as_pandas_and_excel_write_them(api):
    project = api.project(labels=["0", "1", "True"])
    project.load("answers", "task,w0,w1\nt0,1.0,TRUE\n")
    assert [label for *_, label in said(project)] == ["1", "True"]


def test_a_later_verdict_on_an_mturk_assignment_is_taken(api):
    project, file = api.project(tasks=0), "HITId,WorkerId,AssignmentStatus,Answer.c\nH,W,{},dog\n".format
    for status, changes, label in [
        ("Submitted", (1, 0, 0), "dog"),
        ("Rejected", (0, 1, 0), None),
        ("Submitted", (0, 0, 1), None),
        ("Approved", (0, 1, 0), "dog"),
    ]:
        assert (counts(project.load("answers", file(status))), project.task("H")["label"]) == (changes, label)
        assert (project.get()["counts"]["answers"], len(project.export("answers"))) == (bool(label), 1)


def test_answers_are_not_attached_to_another_item_with_the_same_id(api):
    project, header = (
        api.project(tasks=[{"id": "1", "data": {"text": "meow"}}]),
        "HITId,WorkerId,Input.id,Input.text,Answer.c\n",
    )
    assert "shows 'meow' in the project, but 'woof' here" in project.refusal("answers", header + "H,A,1,woof,dog\n")
    assert "other content in row 2" in project.refusal("answers", header + "H,A,2,meow,cat\nI,B,2,woof,dog\n")
    assert project.load("answers", header + "H,A,1,woof,dog\n", ignore="Input.text")["created"] == 1


def test_json_keeps_its_types_and_the_spelling_of_numeric_ids(api):
    project = api.project(tasks=0)
    project.load("tasks", '{"id": 1e5, "data": {"n": [1, null]}, "x": 1.5}\n{"id": 7, "data": "text", "features": [1]}')
    assert pick(project.get("/tasks")["items"], "id", "data", "features") == [
        ("1e5", {"n": [1, None], "x": 1.5}, None),
        ("7", "text", [1]),
    ]


@pytest.mark.parametrize("price", ["1200.5", "1200,5", "$1,200.50", "1.200,5 €", "1\xa0200,5", "1'200.5", "1.2005E3"])
def test_a_price_is_read_in_any_clear_spelling(api, price):
    project = api.project(workers=0)
    project.load("workers", f"worker;cost\na;{price}\n")
    assert project.get("/workers/a")["cost"] == 1200.5


def test_a_label_matches_in_any_padding_and_unicode_form(api):
    project = api.project(labels=["très", "e\u0301 "])
    project.load("answers", json.dumps([{"task": "t0", "w0": " tre\u0300s", "w1": "é"}]))
    assert [label for *_, label in said(project)] == ["très", "e\u0301 "]


def test_rows_that_may_be_no_tasks_are_pointed_out(api):
    notes = " ".join(api.project().load("tasks", "id,text\na,one\nTotal,\n", dry_run=True)["notes"])
    assert "looks like a total" in notes
    assert "1 row(s) have nothing in the columns that workers see" in notes


def test_made_ids_follow_from_the_content(api):
    project, options = api.project(tasks=0), {"make_ids": True, "show": "text"}
    assert counts(project.load("tasks", "Items\ntext\none\ntwo\none\n", **options)) == (2, 0, 1)
    assert counts(project.load("tasks", "TEXT\nthree\ntwo\n", **options)) == (1, 0, 1)


def test_gold_marks_known_tasks_and_adds_those_that_bring_content(api):
    project = api.project(tasks=[{"id": "a", "data": {"text": "shown"}}, {"id": "b"}])
    reply = project.load("gold", "id,truth,text\na,cat,a hint\nb,,\nc,dog,new\n")
    assert "1 row(s) without a label are left out." in reply["notes"]
    assert pick(project.get("/tasks")["items"], "id", "gold", "data") == [
        ("a", "cat", {"text": "shown"}),
        ("b", None, None),
        ("c", "dog", {"text": "new"}),
    ]


def test_history_teaches_reliability_and_costs_nothing(api):
    project = api.project(workers=0, tasks=0, reliability="learned", budget=1, target_confidence=0.8)
    truth = ["cat", "dog"] * 40
    rows = [f"t{task},{worker},{label}\n" for task, label in enumerate(truth) for worker in "abc"]
    rows += [f"t{task},lazy,cat\n" for task in range(80)]
    assert project.load("answers", HEADER + "".join(rows))["status"] == "done"
    workers = {worker["id"]: worker for worker in project.get("/workers")["items"]}
    assert workers["lazy"]["accuracy"] < 0.65 < 0.9 < workers["a"]["accuracy"]
    assert pick([workers["a"]], "imported", "answers", "earned") == [(80, 0, 0)]
    assert pick(project.export("results"), "label", "status") == [(label, "done") for label in truth]
    assert (project.money(), project.get()["counts"]["answers"]) == ((0, 0), 320)
    assert project.get("/history", task="t0")["results"][-1]["cause"] == "import"


def test_work_goes_on_from_the_history(api):
    project = api.project(tasks=2, target_confidence=0.9)
    project.load("answers", HEADER + "t0,w0,cat\nt1,w0,dog\nt1,w1,dog\n")
    assert project.task("t0")["confidence"] == pytest.approx(0.8)
    assert project.no_work(worker="w0") == "already_seen"
    assert project.answer(project.lease(worker="w1"), label="cat")["task"]["status"] == "done"
    assert project.answer(task="t0", worker="w0", label="cat")["paid"] == 0


def test_wide_answers_are_recognised(api):
    project = api.project(workers=0, tasks=0)
    project.load("answers", "Item;text;ana;bo\n1;one;cat;\n2;two;dog;cat\n", column="task=Item", show="text")
    assert said(project) == [("1", "ana", "cat"), ("2", "ana", "dog"), ("2", "bo", "cat")]
    assert project.task("2")["data"] == {"text": "two"}


def test_only_a_repeatable_workers_repeats_count_and_only_once(api):
    project = api.project(workers=[{"id": "pool", "repeatable": True}, {"id": "ana"}])
    file = HEADER + "t0,pool,cat\nt0,pool,dog\nt0,pool,cat\nt0,ana,cat\nt0,ana,cat\n"
    assert counts(project.load("answers", file)) == (4, 0, 1)
    assert counts(project.load("answers", file + "t0,pool,cat\n")) == (1, 0, 5)
    assert counts(project.load("answers", HEADER + "t0,new,cat\nt0,new,dog\n", repeatable=True)) == (2, 0, 0)
    assert project.get("/workers/new")["repeatable"]


def test_a_live_lease_overtakes_the_imported_answer(api):
    project = api.project(tasks=2)
    lease = project.lease(task="t0", worker="w0")
    reply = project.load("answers", HEADER + "t0,w0,cat\nt1,w0,cat\n")
    assert (reply["created"], reply["overtaken"]) == (1, 1)
    assert project.answer(lease, label="dog")["paid"] == 1


def test_a_large_file_is_checked_whole_and_stored_in_the_background(api, caplog):
    project = api.project(tasks=0)
    file = "id,text\n" + "".join(f"t{n},{'word ' * 20}\n" for n in range(4000))
    assert "row 4002, column id: 't0' is also in row 2" in project.refusal("tasks", file + "t0,other\n")
    assert "'t0'" not in caplog.text
    id = project.load("tasks", file, wait=False)["id"]
    eventually(lambda: project.get(f"/imports/{id}")["status"] == "done")
    assert [row["task"] for row in project.export("results")] == [f"t{n}" for n in range(4000)]


LABEL_STUDIO = [
    {
        "id": 11,
        "data": {"text": "one", "ref": "a"},
        "annotations": [
            {"completed_by": 3, "result": [{"from_name": "pet", "value": {"choices": ["cat"]}}]},
            {"completed_by": {"id": 4}, "result": [{"from_name": "pet", "value": {"choices": ["dog"]}}]},
            {"completed_by": 5, "result": [], "was_cancelled": True},
        ],
    },
    {"id": 12, "data": {"text": "two", "ref": "b"}, "annotations": []},
]
LABEL_STUDIO_CSV = (
    "annotation_id,annotator,id,lead_time,pet,ref,text\n1,3,11,2,cat,a,one\n2,4,11,2,dog,a,one\n,,12,,,b,two\n"
)


@pytest.mark.parametrize("file", [json.dumps(LABEL_STUDIO), LABEL_STUDIO_CSV], ids=["JSON", "CSV"])
def test_label_studios_exports_give_answers_and_tasks(api, file):
    project = api.project(workers=0, tasks=0)
    project.load("answers", file, column="task=ref")
    assert said(project) == [("a", "3", "cat"), ("a", "4", "dog")]
    assert project.load("tasks", file, column="task=ref")["created"] == 1
    assert [task["data"] for task in project.get("/tasks")["items"]] == [each["data"] for each in LABEL_STUDIO]


def test_a_label_studio_export_keeps_its_times_when_they_are_its_first_column(api):
    project = api.project(workers=0, tasks=0)
    project.load("answers", "created_at,annotation_id,annotator,id,pet\n2025-03-01T09:30:00Z,1,3,7,cat\n")
    assert pick(project.export("answers"), "created_at") == [("2025-03-01T09:30:00+00:00",)]


@pytest.mark.parametrize(
    ("columns", "cat", "dog"),
    [
        ("Answer.comment,Answer.pet.label", "nice,cat", ",dog"),
        ("Answer.pet.cat,Answer.pet.dog", "true,false", "false,true"),
        ("Answer.cat.on,Answer.dog.on", "true,false", "false,true"),
        ("Answer.taskAnswers", '"[{""pet"":{""label"":""cat""}}]"', '"[{""pet"":{""label"":""dog""}}]"'),
    ],
)
def test_mturk_results_give_answers_and_rejected_ones_do_not_count(api, columns, cat, dog):
    project = api.project(workers=0, tasks=0)
    header = f"HITId,WorkerId,AssignmentStatus,Input.url,{columns},Approve,Reject\n"
    project.load("answers", f"{header}H1,A1,Approved,u,{cat}\nH1,A2,Rejected,u,{dog}\n")
    assert pick(project.export("answers"), "worker", "label", "counted") == [
        ("A1", "cat", "true"),
        ("A2", "dog", "false"),
    ]
    assert pick([project.task("H1")], "data", "answers") == [({"url": "u"}, 1)]


REFUSALS = [
    ("tasks", "", {}, "f is empty"),
    ("tasks", "id,text\n", {}, "f has no tasks"),
    ("tasks", "name,text\na,b\n", {}, "row 1: no column is named task"),
    ("tasks", "id,task\n1,Name the pet\n", {}, "columns 1 and 2 ('id', 'task') could each be the task"),
    ("tasks", "id,text\na,b\n", {"column": "task=Item"}, "no column is named 'Item'"),
    ("tasks", "id,text\na,b\n", {"column": "colour=text"}, "--column cannot set 'colour'"),
    ("tasks", "id,text\na,b\n,c\n", {}, "row 3, column id: the cell is empty"),
    ("tasks", "id,text\na,b\n..,c\n", {}, "row 3, column id: '..' must not be"),
    ("tasks", 'id\ttext\na\t"Hi\nb\tsize 5"\n', {}, "row 2: a quotation mark opens a cell, which then takes in"),
    ("tasks", '{"id": {"0": "a"}, "text": {"0": "b"}}', {"make_ids": True}, 'save it with orient="records"'),
    ("tasks", "id,text,text\na,b,c\n", {}, "two columns are named 'text'"),
    ("tasks", "id,,text\na,b,c\n", {}, "row 2, column 2: this column needs a heading"),
    ("tasks", "id,priority\na,1\nb,1.5\n", {}, "row 3, column priority: '1.5' should be a valid integer"),
    ("tasks", "id,Gold\na,Cat\n", {}, "row 2, column Gold: 'Cat' is not a given label. Those are 'cat', 'dog'"),
    ("tasks", 'id,prior\na,\nb,"{""cat"":1,""dog"":1}"\n', {}, "row 3, column prior: the probabilities"),
    ("tasks", "id,text\na," + "x" * 2**20, {}, "row 2: its data must be at most"),
    ("tasks", '[{"id": "a"},\n{"id": }]', {}, "line 2: not valid JSON"),
    ("tasks", '[{"id": "a"},\n{"id": "b"}', {}, "it ends too soon"),
    ("tasks", '[{"id": ["a"]}]', {}, "row 1, column id: this must be text or a number"),
    ("tasks", '["a", "b"]', {}, "row 1: this must be an object"),
    ("tasks", '{"id": "a", "x": "\\ud800"}', {}, "half of a character"),
    ("tasks", '{"id": "a", "x": 1e999}', {}, "too large for JSON"),
    ("tasks", '{"id": "a", "x": ' + "[" * 40 + "]" * 40 + "}", {}, "nested at most 32"),
    ("tasks", '{"id": "a", "x": ' + "[" * 10**5, {}, "nested too deeply"),
    ("tasks", workbook(a=[["id"], ["1"]], b=[["id"], ["2"]]), {}, "the sheets 'a', 'b' all fit"),
    ("tasks", workbook(a=[["id"], ["1"]])[:-99], {}, "no sound xlsx workbook"),
    ("gold", "task,label\nt9,cat\n", {}, "row 2, column task: this project has no task 't9'"),
    ("rulings", "task,ruling\nt0,cat\nt9,cat\n", {}, "row 3, column task: this project has no task 't9'"),
    ("workers", "worker,cost\na,1\nb,\n", {}, "row 3, column cost: the cell is empty"),
    ("workers", "worker;price\na;1,500\n", {}, "row 2, column price: the comma in '1,500' may mark thousands"),
    ("workers", "worker;price\na;0,5\nb;1.500\n", {}, "row 3, column price: other rows have decimal commas"),
    ("workers", "worker,cost\na,0.0000001\n", {}, "row 2, column cost: '1e-07' must have at most six decimals"),
    ("workers", "worker,quality\na,0.9\nb,40%\n", {}, "row 3, column quality: `quality` must be above 0.5"),
    ("answers", HEADER + "t0,a,cat\nt0,b,fox\n", {}, "row 3, column label: 'fox' is not a given label"),
    ("answers", HEADER + "t0,a,cat\nt0,a,dog\n", {}, "with 'dog' here, but with 'cat' in row 2"),
    ("answers", HEADER + "t0,w1,cat\nt0,w1,dog\n", {"repeatable": True}, "make the worker repeatable"),
    ("answers", HEADER + "t0,a,cat\nt0,w0,dog\n", {}, "row 3, column label: worker 'w0' has already answered"),
    ("answers", "task,ana,bo\nt0,cat,dog\nt1,cat,dgo\n", {}, "row 3, column bo: 'dgo' is not a given label"),
    ("answers", "task,text,ana,bo\nt0,hello,cat,dog\n", {}, "a column for each worker, but not in 'text'"),
    ("answers", "task,ana,bo,truth\nt0,cat,dog,cat\n", {}, "a column for each worker, but not in 'truth'"),
    ("answers", "task,ana,bo,Majority vote\nt0,cat,cat,cat\n", {}, "but not in 'Majority vote'"),
    ("answers", "task,who,answer\nt0,ana,cat\n", {}, "no column is named worker or label"),
]


@pytest.fixture(scope="module")
def answered(api):
    project = api.project()
    project.say("t0", w0="cat")
    return project


@pytest.mark.parametrize(("kind", "file", "options", "message"), REFUSALS, ids=[each[3] for each in REFUSALS])
def test_a_wrong_file_is_explained_and_nothing_is_stored(answered, kind, file, options, message):
    assert message in answered.refusal(kind, file, **options)
