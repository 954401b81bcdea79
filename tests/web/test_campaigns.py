"""Language models, changed guidelines and a public link, in a real browser."""

from playwright.sync_api import expect

from tests.support.provider import error, says
from tests.support.service import eventually
from tests.web.steps import column, follow, press, visit


def choose(page, label):
    with page.expect_response("**/answers"):
        page.locator(".choice", has_text=label).click()


def test_a_public_link_leads_from_consent_through_a_quiz_to_a_code(api, page, new_page, complaints):
    gold = [{"id": f"g{n}", "data": "It purrs", "gold": "cat"} for n in range(2)]
    project = api.project([], [*gold, *({"id": f"t{n}", "data": f"Text {n}"} for n in range(4))], gold_rate=0)
    visit(page, project, "public-links")
    for name, text in {
        "How many may": "5",
        "Tasks for each": "2",
        "Price of": "0.1",
        "Quiz": "1",
        "consent to": "We keep it.",
    }.items():
        page.get_by_label(name).fill(text)
    press(page, "Make the link")
    page.get_by_label("Address after completion").fill(f"{api.url}/healthz")
    press(page, "Save")
    address = page.locator("input[readonly]").input_value()
    [link] = project.get("/public-links")["items"]

    def arrive(browser, id):
        browser.goto(address.replace("{{%PROLIFIC_PID%}}", id))
        expect(browser.get_by_role("main")).to_contain_text("We keep it.")
        browser.get_by_label("I agree").check()
        browser.get_by_role("button", name="Start").click()
        return browser

    choose(person := arrive(new_page(), "p1"), "cat")
    choose(person, "dog")
    expect(arrive(new_page(), "p1").get_by_role("alert")).to_contain_text("joined already")
    assert "409" in complaints.pop()
    person.goto(address.replace("{{%PROLIFIC_PID%}}", "p1"))
    expect(person.locator("#earnings")).to_have_text("2 of 3 answered · 0.20 earned")
    choose(person, "dog")
    expect(person.locator("#code")).to_have_text(link["completion_code"])

    failing = new_page()
    failing.goto(address)
    failing.get_by_label("Your Prolific id").fill("p2")
    failing.get_by_label("I agree").check()
    failing.get_by_role("button", name="Start").click()
    choose(failing, "dog")
    expect(failing.get_by_role("link", name="Hand it in")).to_have_attribute(
        "href", f"https://app.prolific.com/submissions/complete?cc={link['screened_out_code']}"
    )
    failing.close()
    person.wait_for_url("**/healthz")

    assert column(visit(page, project, "public-links"), "Participants", 2) == ["completed", "screened out"]
    press(page, "Record a payout")
    with page.expect_download() as download:
        page.get_by_role("link", name="Payout 1 as CSV").click()
    assert download.value.path().read_text() == "p1,0.30\np2,0.10\n"


def test_an_admin_adds_a_model_tries_its_prompt_and_starts_it(api, page, provider):
    project = api.project([], [{"id": "t0", "data": "It purrs"}], target_confidence=0.6)
    visit(page, project, "language-models")
    for name, text in {"Model": "small", "Input price": "2", "Output price": "10"}.items():
        page.get_by_label(name).first.fill(text)
    press(page, "Add the model")
    page.get_by_label("Prompt").fill("Which pet? {labels}")
    press(page, "Try the prompt")
    expect(page.get_by_role("status")).to_contain_text("cat It looks so.")
    press(page, "Save")
    assert project.get("/language-models")["items"][0]["prompt"] == "Which pet? {labels}"

    provider.reply = lambda request: error(401, "No.")
    press(page, "Start them")
    eventually(lambda: project.get("/workers/small")["paused"])
    expect(visit(page, project).get_by_role("main")).to_contain_text("small is paused. The provider refused the key.")
    provider.reply = lambda request: says("cat")
    press(visit(page, project, "language-models"), "Resume")
    eventually(lambda: project.task()["status"] == "done")
    expect(visit(page, project, "task", id="t0").get_by_role("main")).to_contain_text("It looks so.")


def test_an_admin_changes_the_guidelines_retires_old_gold_and_reopens_tasks(api, page, new_page):
    tasks = [{"id": f"t{n}"} for n in range(3)]
    project = api.project([{"id": "w0", "quality": 0.99}], [*tasks, {"id": "g", "gold": "dog"}], gold_rate=0)
    worker = new_page()
    worker.goto(f"/label/{project.id}#{project.as_worker('w0').token}")
    choose(worker, "cat")

    visit(page, project, "guidelines").get_by_label("New label").fill("lion")
    press(page, "Add the label")
    page.get_by_role("group", name="cat").get_by_label("Name").fill("house cat")
    press(page, "Save the labels")
    page.get_by_label("Instructions").fill("A lion is no house cat.")
    press(page, "Save the instructions")
    press(page, "Retire that gold")
    assert project.get()["counts"]["gold"] == 0

    choose(worker, "cat")
    expect(worker.locator("#instructions")).to_contain_text("The instructions have changedA lion is no house cat.")
    expect(worker.locator(".choice span")).to_have_text(["house cat", "dog", "lion"])

    follow(visit(page, project, "tasks", label="house cat"), "Reopen…")
    expect(page.get_by_role("main")).to_contain_text("no active worker could be asked")
    page.get_by_label("Who may answer").select_option("The same ones too")
    press(page, "Preview")
    press(page, "Reopen 2 tasks")
    assert project.task()["status"] == "open"
