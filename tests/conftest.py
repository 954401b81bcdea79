import shutil

import pytest
from hypothesis import settings

from tests.support import postgres as postgres_server
from tests.support.service import Clock, in_thread

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the tests that would be skipped")
    parser.addoption("--real-label-studio", action="store_true", help="install and use it, in place of its stand-in")
    parser.addoption("--real-model", action="store_true", help="download a small language model, and serve it")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "test_real_model.py" and not config.getoption("--real-model")) or None


def pytest_collection_modifyitems(items):
    """A slow test in which the database plays no part of its own runs on one, and so does any that needs a browser."""

    def is_wanted(item):
        kind = getattr(item, "callspec", None) and item.callspec.params.get("new_database")
        only = item.get_closest_marker("only_on")
        return kind in (None, only.args[0] if only else "sqlite" if "browser" in item.fixturenames else kind)

    items[:] = filter(is_wanted, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr[2])
    return report


@pytest.fixture(scope="session")
def postgres_programs():
    return postgres_server.find_programs() or pytest.skip("Postgres is not installed: no initdb on PATH")


@pytest.fixture(scope="session")
def postgres(postgres_programs):
    with postgres_server.running(postgres_programs) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def new_database(request, tmp_path_factory):
    """Makes an empty database and returns its URL. Whatever uses it runs on both kinds."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('db')}/test.db"


@pytest.fixture(scope="session")
def clock():
    return Clock()


@pytest.fixture(scope="session")
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="session")
def api(database_url, clock):
    with in_thread(database_url, clock) as api:
        yield api


@pytest.fixture(scope="session")
def replica(api, database_url, clock):
    """A second service on the database of `api`."""
    with in_thread(database_url, clock) as replica:
        yield replica


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
