import pytest

from tests.label_studio import stand_in
from tests.label_studio.people import Account
from tests.support.service import in_thread


@pytest.fixture(scope="session")
def admin(request):
    if request.config.getoption("--real-label-studio"):
        from benchmarks import peers

        with peers.label_studio() as (_, port, token):
            yield Account(f"http://127.0.0.1:{port}", token)
    else:
        with stand_in.running() as (url, token):
            yield Account(url, token)


@pytest.fixture(scope="session")
def annotators(admin):
    return [Account.sign_up(admin.url) for _ in range(6)]


@pytest.fixture(scope="module")
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def service(database_url):
    with in_thread(database_url, webhook_allow_hosts="127.0.0.1") as api:
        yield api


@pytest.fixture
def api(service):
    """Its projects go with each test, so that they stop polling."""
    yield service
    for project in service.get("/v1/projects")["items"]:
        service.delete(f"/v1/projects/{project['id']}?force=true")


@pytest.fixture(scope="session")
def personal_token(admin):
    return admin.call("POST", "token/")["token"]
