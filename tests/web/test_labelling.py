"""A worker at their link, in a real browser."""

import base64
import io
import wave

import pytest
from playwright.sync_api import expect

from tests.web.steps import HOSTILE

SURE = {"id": "w0", "quality": 0.99, "cost": 0.05}
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="40"/>'


def texts(count):
    return [{"id": f"t{n}", "data": {"text": f"Text {n}"}} for n in range(count)]


def said(project):
    return [(row["task"], row["label"] or row["yes"]) for row in project.export("answers")]


@pytest.fixture
def start(new_page):
    def start(project, page=None, **options):
        page = page or new_page(**options)
        page.goto(f"/label/{project.id}#{project.as_worker('w0').token}")
        return page

    return start


def shows(page, text):
    expect(page.locator("#task .content")).to_have_text(text)


def test_keys_skip_undo_earnings_and_the_end(api, start):
    project = api.project([SURE], texts(3), instructions=f"Read {HOSTILE}")
    page = start(project)
    requested = []
    page.on("request", lambda request: requested.append(request))
    shows(page, "Text 0")
    expect(page.locator("#instructions p")).to_have_text(f"Read {HOSTILE}")
    assert "#" not in page.url
    for key, shown in (("1", 1), ("u", 0), ("Escape", 1), ("u", 0), ("2", 1), ("s", 2), ("u", 1), ("1", 2)):
        page.keyboard.press(key)
        shows(page, f"Text {shown}")
    page.get_by_role("button", name="dog").click()
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    expect(page.locator("#earnings")).to_have_text("3 answered · 0.15 earned")
    assert said(project) == [("t0", "dog"), ("t1", "cat"), ("t2", "dog")]
    assert all(each.url.startswith(f"{api.url}{project.prefix}/") for each in requested)
    assert not any("cr_worker" in each.url or "referer" in each.all_headers() for each in requested)


def test_a_reload_or_a_dropped_connection_loses_nothing(api, start, complaints):
    project = api.project([SURE | {"repeatable": True}], texts(4))
    page = start(project)
    shows(page, "Text 0")
    page.reload()
    shows(page, "Text 0")

    page.context.set_offline(True)
    page.keyboard.press("1")
    expect(page.locator("#warning")).to_contain_text("Your answer is safe")
    page.context.set_offline(False)
    shows(page, "Text 1")

    for arrives, shown in ((False, "Text 2"), (True, "Text 3")):
        page.route("**/answers", lambda route, _, arrives=arrives: (arrives and route.fetch(), route.abort()))
        page.keyboard.press("2")
        expect(page.locator("#warning")).to_be_visible()
        page.unroute("**/answers")
        page.reload()
        shows(page, shown)
    assert said(project) == [("t0", "cat"), ("t1", "dog"), ("t2", "dog")]
    assert project.money() == (0.15, 0.05)
    assert all("net::ERR" in complaints.pop() for _ in list(complaints))


def test_a_long_list_is_searched(api, start):
    labels = [f"breed {n}" for n in range(60)]
    project = api.project([SURE], texts(3), labels=labels)
    page = start(project)
    for shown, typed in enumerate(["BREED 4\n", "d 57\n", "d 3\n2"]):
        shows(page, f"Text {shown}")
        page.keyboard.type(typed)
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert [label for _, label in said(project)] == ["breed 4", "breed 57", "breed 30"]


def test_an_image_audio_and_a_yes_no_question_on_a_phone(api, start, new_page):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    audio = f"data:audio/wav;base64,{base64.b64encode(sound.getvalue()).decode()}"
    data = {"photo": f"{api.url}/photos/1", "clip": audio, "link": "javascript:alert(1)", HOSTILE: HOSTILE * 9}
    project = api.project([SURE | {"principal_set": ["cat"]}], [{"id": "t0", "data": data}])
    page = new_page(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    page.route("**/photos/1", lambda route: route.fulfill(body=PICTURE, content_type="image/svg+xml"))
    start(project, page)
    expect(page.locator(".content img")).to_have_js_property("naturalWidth", 900)
    expect(page.locator(".content audio")).to_have_js_property("duration", 1)
    expect(page.locator(".content a")).to_have_count(0)
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)
    expect(page.get_by_role("heading", name="Is it cat?")).to_be_visible()
    page.get_by_role("button", name="No").tap()
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert said(project) == [("t0", "false")]


def test_it_says_why_there_is_no_work_and_goes_on_when_there_is(api, start, new_page, complaints):
    project, page = api.project([SURE], texts(2), paused=True, correction_seconds=0), new_page()
    page.goto(f"/label/{project.id}")
    expect(page.get_by_role("heading", name="This link is incomplete")).to_be_visible()
    page.clock.install()
    start(project, page)
    expect(page.get_by_role("heading", name="The work is paused")).to_be_visible()
    project.patch(paused=False)
    page.clock.fast_forward(10_000)
    for shown, key in ((0, "1"), (1, "u"), (0, "2")):
        shows(page, f"Text {shown}")
        page.keyboard.press(key)
    expect(page.locator("#warning")).to_contain_text("too late to change")
    shows(page, "Text 1")
    project.delete(f"/tokens/{project.get('/tokens')['items'][0]['id']}")
    page.reload()
    expect(page.get_by_role("heading", name="This link does not work")).to_be_visible()
    assert all("status of 40" in complaints.pop() for _ in list(complaints))
