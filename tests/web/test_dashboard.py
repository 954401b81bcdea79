"""An admin's work, in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.clouds import pool, specialists, teach
from tests.support.service import Project
from tests.support.webhooks import Receiver, deliver
from tests.web.steps import HOSTILE, campaign, column, follow, press, strike, visit


def test_from_an_empty_service_to_a_payout(api, page, new_page, complaints):
    follow(page, "New project")
    page.get_by_label("Id Letters").fill("moods")
    page.get_by_label("Labels").fill("happy\nhappy")
    page.get_by_label("Budget").fill("5")
    press(page, "Create the project")
    expect(page.get_by_role("alert")).to_contain_text("'happy' twice")
    assert "422" in complaints.pop()
    page.get_by_label("Labels").fill("happy\n\n sad ")
    press(page, "Create the project")
    project = Project(api.http, "/v1/projects/moods")

    def choose(content):
        file = {"name": "moods.csv", "mimeType": "text/csv", "buffer": content.encode("cp1252")}
        page.locator("[type=file]").set_input_files(file)

    choose("id;text\n1;a\n1;b")
    expect(page.get_by_role("alert")).to_contain_text("row 3")
    choose("id;text;source\n1;très bien;blog\n2;hélas;mail")
    page.get_by_text("If the preview is not right").click()
    page.get_by_label("Columns that workers must not see").fill("source")
    page.keyboard.press("Tab")
    expect(page.locator("#report tbody tr").first.locator("td")).to_have_text(["1", "très bien", "blog"])
    assert project.get()["counts"]["tasks"] == 0
    page.get_by_role("button", name="Import 2 rows").click()
    follow(page, "What is next")

    follow(page, "Add workers")
    page.get_by_label("Name or id").fill("w1")
    page.get_by_label("Price an answer").fill("0.25")
    press(page, "Add")
    press(page, "Make a link")
    link, worker = page.get_by_label("The link for w1").input_value(), new_page()
    worker.goto(link)
    worker.get_by_role("button", name="happy").click()
    expect(worker.locator("#earnings")).to_have_text("1 answered · 0.25 earned")

    follow(page, "Exports")
    press(page, "Record a payout")
    with page.expect_download() as download:
        page.get_by_label("Payout 1 as CSV").click()
    assert download.value.suggested_filename == "moods-payout-1.csv"
    assert "w1,0.25" in download.value.path().read_text()

    follow(page, "Settings")
    page.get_by_label("Type the project's id").fill("moods")
    press(page, "Delete for good")
    project.get(expect=404)


def test_the_overview_follows_the_work(api, page):
    project = api.project(tasks=4, budget=7, target_confidence=0.9)
    visit(page, project)
    expect(page.locator("#attention")).to_contain_text("The budget is unlikely to cover the rest")
    project.say("t0", w0="cat", w1="cat")
    expect(page.locator("#progress")).to_contain_text("1 of 4 tasks done", timeout=10_000)
    expect(page.locator("#figures")).to_contain_text(
        re.compile(r"2\.00 of 7\.00.*60% fewer answers.*saving 3\.00", re.S)
    )
    press(page, "Pause the project")
    assert project.get()["paused"]


def test_saving_the_settings_changes_only_what_was_changed(api, page):
    project = api.project(budget=9, spread=0.3, error_cost={"cat": 1, "dog": 20}, instructions="\nTwo\nlines")
    before = project.get()
    visit(page, project, "settings")
    for label, text in (("Budget", ""), ("Target confidence", "0.999"), ("Most answers a day", "40")):
        page.get_by_label(label).fill(text)
    press(page, "Save the settings")
    visit(page, project, "guidelines")
    for button in ("Save the instructions", "Save the labels"):
        press(page, button)
    assert project.get() == before | {"budget": None, "target_confidence": 0.999, "max_daily_answers": 40}


def test_the_careless_and_the_biased_are_found_and_a_newcomer_is_unknown(api, page):
    project = campaign(api)
    visit(page, project)
    assert column(page, "Least trusted", 2) == ["low accuracy", "misses “cat”"]
    follow(page, "Workers")
    assert column(page, "Workers")[-3:] == ["biased", "careless", "newcomer"]
    assert column(page, "Workers", 1)[-1] == "unknown"
    assert page.locator("circle.dot").count() == 5
    follow(page, "Accuracy")
    assert column(page, "Workers")[::5] == ["careless", "newcomer"]
    for heading in ("Worker", "Gold", "Answers", "Pace", "Status", "Price"):
        follow(page, heading)
    assert column(page, "Workers")[:3] == ["good-1", "good-2", HOSTILE]
    page.get_by_label("Search workers").fill("BIAS")
    strike(page, "Enter")
    assert column(page, "Workers") == ["biased"]

    follow(page, "biased")
    expect(page.get_by_title("Said dog for cat")).to_have_text(re.compile(r"9\d%|100%"))
    assert set(column(page, "Disagreements", 1)) >= {"dog"}
    assert page.locator("circle.dot").count() == 12


def test_a_void_is_previewed_done_and_undone(api, page):
    project = api.project([{"id": "w0", "quality": 0.99}, {"id": "w1", "quality": 0.7}], 3)
    project.say("t0", w0="cat", w1="dog")
    project.say("t1", w0="cat", w1="cat")
    project.say("t2", w0="cat")
    visit(page, project, "worker", id="w0")
    follow(page, "Suspend or void…")
    expect(page.locator("main")).to_contain_text(
        re.compile(r"1 label would change\s+1 task would be left .* 3 would fall")
    )
    press(page, "Void their answers")
    assert [project.task(f"t{n}")["label"] for n in range(3)] == ["dog", "cat", None]
    expect(page.locator("h1")).to_contain_text("suspended")
    press(page, "Count them again")
    follow(page, "Reinstate or void…")
    press(page, "Reinstate")
    assert (project.get()["counts"]["done"], project.get("/workers/w0")["suspended"]) == (3, False)


def test_a_task_is_found_explained_and_decided(api, page, monkeypatch):
    monkeypatch.setattr("crowdroute.web.pages.tasks.REACH", 20)
    odd = "a/b ?#\n%"
    project = api.project(tasks=[{"id": odd, "data": "Text"}, *({"id": f"t{n}"} for n in range(60))])
    project.answer(project.lease(task=odd), label="dog", meta={"rationale": "It barks"})
    visit(page, project, "tasks")
    follow(page, "Next page")
    assert len(column(page, "Tasks")) == 11
    page.get_by_label("Id contains").fill("t5")
    press(page, "Filter")
    expect(page.locator("h1")).to_contain_text("t5")
    visit(page, project, "tasks", search="5")
    assert len(column(page, "Tasks")) == 2
    follow(page, "Search all 61")
    assert len(column(page, "Tasks")) == 15
    visit(page, project, "tasks")
    page.get_by_label("Label").select_option("dog")
    page.get_by_label("Confidence").select_option("Below 90%")
    press(page, "Filter")
    page.locator("tbody a").click()
    for text in ("It barks", "dog 80.0%", "Of 3 worker(s) who could be asked", "Next best"):
        expect(page.locator("main")).to_contain_text(text)
    for label, button, decided in (
        ("dog", "Rule", "ruling"),
        ("cat", "Save as gold", "gold"),
        ("Not known", "Save as gold", None),
    ):
        page.get_by_label("The true label").select_option(label)
        press(page, button)
        assert project.task(odd)["decided_by"] == decided


def in_review(api, tasks=3):
    items = [{"id": f"t{n}", "data": {"text": f"Text {n}"}, "meta": "for admins"} for n in range(tasks)]
    project = api.project(tasks=items, max_answers=1)
    for n in range(tasks):
        project.say(f"t{n}", w0="dog")
    return project


def test_review_goes_by_keyboard_with_undo_and_gold(api, page):
    project = in_review(api)
    visit(page, project, "review")
    for key, shown in (("s", 1), ("1", 2), ("u", 1), ("2", 2), ("g", 2), ("1", 0)):
        strike(page, key)
        expect(page.locator(".content")).to_have_text(f"Text {shown}")
    strike(page, "2")
    expect(page.locator("main")).to_contain_text("Nothing awaits review")
    found = [(task["label"], task["decided_by"]) for task in project.get("/tasks")["items"]]
    assert found == [("dog", "ruling"), ("dog", "gold"), ("cat", "ruling")]


def test_an_audit_hides_the_crowds_label_until_the_ruling_is_in(api, page):
    project = in_review(api, 2)
    visit(page, project, "audit")
    press(page, "Start the audit")
    first = page.locator(".content").inner_text()
    visit(page, project, "audit", last=f"t{first[-1]}")
    assert page.content().count("dog") == page.content().count("cat")
    strike(page, "1")
    expect(page.get_by_role("status")).to_contain_text("The crowd said dog")
    strike(page, "u")
    expect(page.locator(".content")).to_have_text(first)
    strike(page, "1")
    strike(page, "2")
    assert project.get("/audit")["accuracy"]["value"] == 0.5
    expect(page.locator("#report")).to_contain_text("50%", timeout=10_000)


def test_a_reviewers_link_lets_them_rule_until_it_is_revoked(api, page, new_page):
    project = in_review(api)
    visit(page, project, "access")
    press(page, "Make a reviewer's link")
    reviewer = new_page()
    reviewer.goto(page.get_by_label("The link for").input_value())
    reviewer.wait_for_url("**/review")
    strike(reviewer, "1")
    assert project.task()["decided_by"] == "ruling"
    assert reviewer.get_by_role("navigation").inner_text().split() == ["Review", "Audit"]
    assert not re.search("for admins|w0|Make it gold", reviewer.content())
    press(page, "Revoke")
    reviewer.reload()
    expect(reviewer.locator("h1")).to_have_text("Sign in")


def test_webhooks_their_log_and_the_quarantine(api, page):
    project = api.project()
    with Receiver() as receiver:
        visit(page, project, "webhooks")
        page.get_by_label("Address").fill(receiver.url)
        page.get_by_label("task.done").check()
        press(page, "Add the webhook")
        secret = page.get_by_label("The secret").input_value()
        press(page, "Send a test")
        assert receiver.received[0].is_signed_with(secret)
        assert column(page, "Delivery log", 2) == ["delivered"]
        assert secret not in page.content()
        assert project.get("/webhooks/1")["events"] == ["task.done"]
        press(page, "Delete")

    follow(page, "Inboxes")
    press(page, "Add an inbox")
    inbox = project.get("/inboxes")["items"][0] | {"secret": page.get_by_label("The secret").input_value()}
    deliver(api, inbox, {"task": "t0", "worker": "w0", "label": "Cat"})
    follow(page, "Overview")
    follow(page, "See why")
    page.get_by_label("Another label").fill("cat")
    press(page, "Apply")
    assert project.task()["label"] == "cat"


def test_the_model_page_draws_curves_saves_settings_and_starts_an_audit(api, page):
    tasks, truths = pool(100, gap=3)
    project = api.project(3, tasks, task_selection="random")
    teach(project, truths, 50)
    page.goto(f"{api.url}/admin/projects/{project.id}/model")
    expect(page.get_by_role("img", name=re.compile("% after 40 labels"))).to_be_visible()
    page.get_by_label("Order of tasks").select_option("margin")
    page.get_by_label("Exploration").fill("0.2")
    press(page, "Save the settings")
    assert (project.get()["task_selection"], project.get()["exploration"]) == ("margin", 0.2)
    page.get_by_label("Tasks", exact=True).fill("5")
    press(page, "Start the audit")
    drawn = project.post("/audit/sample", {})["tasks"]
    assert [project.task(each["task"])["answers"] for each in drawn] == [0] * 5


def test_a_workers_page_shows_their_topics(api, page):
    visit(page, specialists(api), "worker", id="w0")
    accuracy = dict(zip(column(page, "Topics"), column(page, "Topics", 1), strict=True))
    assert float(accuracy["law"].rstrip("%")) > float(accuracy["medicine"].rstrip("%")) + 20


def test_the_overview_says_why_a_model_predicts_nothing(api, page):
    project = api.project(model="features")
    project.get("/model")
    expect(visit(page, project).get_by_role("main")).to_contain_text("The model predicts nothing. No task has")
