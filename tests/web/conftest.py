import pytest

from tests.support.provider import Provider
from tests.support.service import TOKEN, in_thread


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def api(new_database, provider):
    with in_thread(new_database(), webhook_allow_hosts="127.0.0.1", providers=provider.settings) as api:
        yield api


@pytest.fixture
def complaints():
    """The browser's console. A test that provokes an error takes it out."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(browser, api, complaints):
    """Each is a browser of its own, which can reach nothing but the service."""
    contexts = []

    def new_page(**options):
        contexts.append(browser.new_context(base_url=api.url, **options))
        contexts[-1].set_default_timeout(15_000)
        contexts[-1].route(lambda url: not url.startswith(api.url), lambda route: route.abort())
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else complaints.append("a dialog"))
        return page

    yield new_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    """The admin's."""
    page = new_page()
    page.goto(f"/admin/sign-in#{TOKEN}")
    page.wait_for_url("**/admin")
    return page
