from contextlib import ExitStack

import pytest

from tests.support.provider import Provider
from tests.support.service import Clock, in_thread
from tests.support.webhooks import Receiver


@pytest.fixture(scope="module")
def clock():
    return Clock()


@pytest.fixture(scope="module")
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def mock_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(mock_provider):
    mock_provider.reset()
    return mock_provider


@pytest.fixture(scope="module")
def service(database_url, clock, mock_provider):
    with in_thread(database_url, clock, webhook_allow_hosts="127.0.0.1", providers=mock_provider.settings) as api:
        yield api


@pytest.fixture
def api(service):
    """Its projects go with each test, so that nothing is sent to a port that its receiver has given up."""
    yield service
    for project in service.get("/v1/projects")["items"]:
        service.delete(f"/v1/projects/{project['id']}?force=true")


@pytest.fixture
def receive():
    with ExitStack() as stack:
        yield lambda *reply: stack.enter_context(Receiver(*reply))
