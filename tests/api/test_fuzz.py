"""Schemathesis makes requests from the OpenAPI document, valid and not."""

from contextlib import suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable

from tests.support.service import TOKEN, in_thread
from tests.support.webhooks import Receiver

EXAMPLES = 4  # of each kind, for each route


@pytest.fixture(scope="module")
def api(new_database):
    with in_thread(new_database(), webhook_allow_hosts="127.0.0.1") as api:
        yield api


@pytest.mark.only_on("postgres")
def test_no_request_makes_the_service_fail(api):
    project, schema = (
        api.project(tasks=[{"id": "0"}, {"id": "t0"}]),
        schemathesis.openapi.from_dict(api.get("/openapi.json")),
    )
    project.say("t0", w0="cat")
    operations = [each.ok() for each in schema.get_all_operations()]
    operations.sort(key=lambda each: each.label == "DELETE /v1/projects/{project}")
    statuses = set()

    def send(case):
        case.path_parameters = (case.path_parameters or {}) | {"project": project.id}
        if isinstance(case.body, dict) and "url" in case.body:  # the service would call it
            case.body = case.body | {"url": receiver.url}
        reply = case.call(base_url=api.url, headers={"Authorization": f"Bearer {TOKEN}"})
        assert reply.status_code != 500, case.as_curl_command()
        statuses.add(reply.status_code)

    quick = settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    with Receiver() as receiver:
        for operation in operations:
            for mode in schemathesis.GenerationMode:
                with suppress(Unsatisfiable):  # a route without input has no invalid request
                    quick(given(operation.as_strategy(mode))(lambda case: send(case)))()
    assert statuses >= {200, 201, 404, 422}
