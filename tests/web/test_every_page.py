"""What holds for all the pages: who gets in, what stays text, and that anyone can use them."""

import re

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from crowdroute.web.pages import ROUTERS
from tests.support.service import TOKEN, Clock, in_thread
from tests.support.webhooks import Receiver, deliver
from tests.web.steps import HOSTILE, campaign, visit

ROUTES = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
OPEN = {"/", "/admin/", "/admin/sign-in", "/label/{project}", "/join/{project}/{link}", "/docs"}
REVIEWERS = r"/admin|/admin/sign-out|/admin/projects/{project}/(review|audit|audit/draw|audit/drop|{desk}/(rule|undo))"
PAGES = [path for method, path in ROUTES if method == "GET" and "{format}" not in path and path not in ("/", "/admin/")]


def session(api, token=TOKEN):
    http = httpx.Client(base_url=api.url, trust_env=False)
    assert http.post("/admin/sign-in", data={"token": token}).status_code == 303
    [http.csrf] = set(re.findall(r'name="csrf" value="(\w+)"', http.get("/admin", follow_redirects=True).text))
    return http


def filled(path, project):
    parts = {"project": project.id, "desk": "review", "name": "results", "format": "csv", "role": "key", "id": "1"}
    return path.format(**parts, link=getattr(project, "link", "none"))


def test_every_page_turns_away_whom_it_should(api):
    project, other = api.project(), api.project()
    admin, stranger = session(api), httpx.Client(base_url=api.url, trust_env=False)
    for method, path in ROUTES:
        if path in OPEN:
            continue
        url = filled(path, project) + "?id=t0"
        assert stranger.request(method, url).headers["location"].startswith("/admin/sign-in"), path
        for whose, allowed in (
            (project, re.fullmatch(REVIEWERS, path)),
            (other, path in ("/admin", "/admin/sign-out")),
        ):
            reviewer = session(api, whose.post("/reviewers")["token"])
            assert (reviewer.request(method, url, data={"csrf": reviewer.csrf}).status_code != 403) == bool(allowed), (
                path
            )
        if method == "POST":
            assert admin.post(url, data={"csrf": reviewer.csrf}).status_code == 403, path
            assert (
                admin.post(url, data={"csrf": admin.csrf}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
            )
    for token in ("guess", project.post("/keys")["token"], project.as_worker("w0").token):
        refused = stranger.post("/admin/sign-in", data={"token": token})
        assert (refused.status_code, dict(refused.cookies)) == (401, {})
        assert token not in refused.text


@pytest.mark.only_on("postgres")
def test_no_form_or_query_makes_a_page_fail(api):
    project, admin = api.project(), session(api)
    names = [
        "id",
        "label",
        "labels",
        "worker",
        "url",
        "name",
        "size",
        "cost",
        "error_cost",
        "budget",
        "action",
        "search",
    ]
    names += ["last", "again", "after", "cursor", "page", "status", "kind", "reason", "below", "decimals", "paused"]
    for text in ("", "t0", "w0", "\0", "²", "9" * 5000, "-1", "nan"):
        for method, path in ROUTES:
            if path != "/admin/sign-out":
                fields = dict.fromkeys(names, text)
                for query in ({"id": text}, {"last": text, "search": text}, {"id": "t0"}, {"id": "w0"}):
                    reply = admin.request(
                        method, filled(path, project), params=query, data=fields | {"csrf": admin.csrf}
                    )
                    assert reply.status_code < 500, (path, query, text[:9])


def test_a_session_is_a_guarded_cookie_that_ends(new_database):
    url, clock = new_database(), Clock()
    with in_thread(url, clock) as api, in_thread(url, clock, admin_token="another") as rotated:
        reply = api.http.post("/admin/sign-in?next=//elsewhere.test/admin/x", data={"token": TOKEN})
        assert reply.headers["location"] == "/admin"
        assert {"HttpOnly", "SameSite=lax", "Path=/admin"} <= set(reply.headers["set-cookie"].split("; "))

        def is_signed_in(service, http):
            return service.http.get("/admin", headers={"Cookie": f"crowdroute_session={http}"}).status_code == 200

        first, leaving = reply.cookies["crowdroute_session"], session(api)
        second = leaving.cookies["crowdroute_session"]
        leaving.post("/admin/sign-out", data={"csrf": leaving.csrf})
        assert [is_signed_in(*each) for each in ((api, first), (api, second), (rotated, first))] == [True, False, False]
        clock.advance(13 * 3600)
        assert not is_signed_in(api, first)


@pytest.fixture(scope="module")
def crowded(api):
    """Something on every page, with markup wherever a user can put it."""
    project = campaign(api, [HOSTILE, *(f"label {n}" for n in range(49))], 200)
    project.post("/tasks", [{"id": HOSTILE, "data": {HOSTILE: HOSTILE}, "meta": HOSTILE}, {"id": "g", "gold": HOSTILE}])
    project.post("/tasks", [{"id": f"open{n}", "data": HOSTILE} for n in range(3)])
    project.patch(instructions=HOSTILE, max_answers=2)
    project.answer(project.lease(task=HOSTILE, worker=HOSTILE), label=HOSTILE, meta=HOSTILE)
    project.say(HOSTILE, careless="label 1", newcomer="label 2")
    project.post("/rulings", [{"task": f"t{n}", "label": HOSTILE, "audit": True} for n in range(0, 200, 50)])
    project.post("/refit")
    project.post("/keys", {"name": HOSTILE})
    project.post("/payouts")
    link = project.post(
        "/public-links", {"places": 5, "tasks": 1, "cost": 1, "consent": HOSTILE, "completion_code": HOSTILE}
    )
    project.link = link["url"].rpartition("/")[2]
    project.post(f"/join/{project.link}", {"secret": "s" * 24, "consent": True})
    prices = {"input_price": 1, "output_price": 1}
    project.post(
        "/language-models", {"provider": "local", "model": HOSTILE * 2, "prompt": f"</textarea>{HOSTILE}"} | prices
    )
    deliver(api, project.post("/inboxes"), {"task": HOSTILE * 2, "worker": HOSTILE, "label": HOSTILE})
    with Receiver(lambda event: 500) as receiver:
        project.post("/webhooks", {"url": f"{receiver.url}?{HOSTILE}", "events": ["budget.low"]})
        project.post("/webhooks/2/ping")
    return project


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_page_is_safe_accessible_and_fits(api, crowded, page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for path in PAGES:
        link = f"#{crowded.as_worker('good-1').token}" * path.startswith("/label")
        reply = page.goto(str(httpx.URL(filled(path, crowded), params={"id": HOSTILE})) + link)
        assert reply.ok, path
        assert "default-src 'none'; script-src 'self'; style-src 'self';" in reply.headers["content-security-policy"]
        assert reply.headers["referrer-policy"] == "no-referrer"
        if path == "/docs":
            page.get_by_text("/v1/projects/{project}/assignments").first.wait_for()
            continue
        if link:
            page.locator(".choice").first.wait_for()
        expect(page.locator("img")).to_have_count(0)
        expect(page.locator("html"), path).to_have_js_property("scrollWidth", width)
        findings = Axe().run(page)
        assert findings.violations_count == 0, f"{path}\n{findings.generate_report()}"


def test_every_page_of_an_empty_project_says_what_to_do(api, page):
    project = api.project(0, 0)
    for name, advice in [("", "Upload tasks"), ("workers", "upload a list"), ("tasks", "Upload a spreadsheet")]:
        expect(visit(page, project, name).get_by_role("link", name=advice)).to_be_visible()
    for name in ("review", "audit", "gold", "webhooks"):
        expect(visit(page, project, name).locator(".empty")).to_be_visible()
