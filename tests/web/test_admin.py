"""The admin pages, in a real browser."""

import pytest

from tests.support.service import TOKEN, in_thread

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(browser, api):
    with browser.new_context(base_url=str(api.http.base_url)) as context:
        yield context.new_page()


def sign_in(page, token=TOKEN):
    page.goto("/admin")
    page.get_by_label("Admin token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_load_state()


def test_an_admin_signs_in_sees_progress_and_reliability_and_signs_out(api, page):
    crowd = [{"id": "careful", "cost": 0.015}, {"id": HOSTILE}]
    project = api.project(crowd, [{"id": f"t{i}", "gold": "cat"} for i in range(30)] + [{"id": "open"}], budget=9)
    for number in range(30):
        project.say(f"t{number}", careful="cat")
    project.post("/refit")
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))

    sign_in(page)
    assert page.get_by_role("heading").inner_text() == "Projects"
    page.goto(f"/admin/projects/{project.id}")
    assert page.locator("dd").all_inner_texts()[:2] == ["30 of 31", "1"]
    assert "0.45 of 9.00" in page.locator("dl").inner_text()
    careful, hostile = (row.locator("th, td").all_inner_texts() for row in page.locator("tbody tr").all())
    assert int(careful[1].partition("%")[0]) > 85
    assert hostile[:2] == [HOSTILE, "unknown"]
    assert complaints == []

    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/admin")
    page.context.add_cookies([cookie])
    page.goto(f"/admin/projects/{project.id}")
    assert page.get_by_role("heading").inner_text() == "Sign in"


def test_nothing_but_the_admin_token_signs_in(api, page):
    project = api.project()
    for token in ("guess", project.post("/keys")["token"]):
        sign_in(page, token)
        assert page.get_by_role("alert").is_visible()
        page.goto(f"/admin/projects/{project.id}")
        assert project.id not in page.content()


def test_a_session_ends_with_time_and_with_its_admin_token(api, clock, database_url):
    secret = api.http.post("/admin/sign-in", data={"token": TOKEN}).cookies["crowdroute_session"]
    api.http.cookies.clear()

    def is_signed_in(service):
        return "Sign out" in service.http.get("/admin", headers={"Cookie": f"crowdroute_session={secret}"}).text

    assert is_signed_in(api)
    with in_thread(database_url, clock, admin_token="another") as rotated:
        assert not is_signed_in(rotated)
    clock.advance(13 * 3600)
    assert not is_signed_in(api)


def test_the_api_reference_renders_from_the_service_alone(api, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/docs")
    page.get_by_text("/v1/projects/{project}/assignments").first.wait_for()
    assert all(url.startswith((str(api.http.base_url), "data:")) for url in requested)
