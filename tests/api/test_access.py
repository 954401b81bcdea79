"""What each credential reaches."""

import hashlib
import json
import re

import sqlalchemy as sa

from crowdroute.db import tables
from crowdroute.db.database import Database
from tests.support.service import in_thread

REVIEWERS = {"list_review", "rule", "draw_audit_sample", "drop_audit_sample"}
WORKERS_OWN = {"lease", "answer", "list_earnings", "list_assignments", "read_assignment"}
WORKERS_OWN |= {"extend_assignment", "hand_back_assignment", "read_participation"}


def test_every_route_turns_away_whom_it_should(api):
    project, other = api.project(), api.project()
    callers = {
        "stranger": "guess",
        "key": project.post("/keys")["token"],
        "worker": project.as_worker("w0").token,
        "reviewer": project.post("/reviewers")["token"],
        "neighbour": other.post("/keys")["token"],
    }
    for path, operations in api.get("/openapi.json")["paths"].items():
        if path == "/healthz" or path.startswith("/v1/inboxes") or "/join/" in path:
            continue
        url = re.sub(r"{\w+}", "999999", path.replace("{project}", project.id))
        for method, operation in operations.items():
            statuses = {
                caller: api.http.request(method, url, headers={"Authorization": f"Bearer {token}"}).status_code
                for caller, token in callers.items()
            }
            admins_alone = (
                re.search(
                    r"/(projects$|experiments|keys|reviewers|inboxes|webhooks|deliveries|label-studio|erasures"
                    r"|language-models|public-links|participants)",
                    path,
                )
                is not None
            )
            admins_alone |= (method, path) == ("delete", "/v1/projects/{project}")
            assert api.http.request(method, url).status_code == statuses["stranger"] == 401, path
            assert statuses["neighbour"] == 403, path
            assert (statuses["key"] == 403) == admins_alone, path
            assert (statuses["reviewer"] == 403) == (operation["operationId"] not in REVIEWERS), path
            assert (statuses["worker"] == 403) == (operation["operationId"] not in WORKERS_OWN), path


def test_a_worker_learns_nothing_but_their_own_work(api):
    tasks = [{"id": f"secret-{i}", "data": {"text": "shown"}, "meta": "secret"} for i in range(2)]
    project = api.project(tasks=tasks)
    project.say("secret-0", w1="dog")
    worker = project.as_worker("w0")
    assignment = worker.lease()
    receipt = worker.answer(assignment, label="cat", next=True)
    seen = [assignment, receipt, worker.get("/assignments"), worker.answer(assignment, label="cat", next=True)]

    assert receipt["next"]["data"] == {"text": "shown"}
    assert not re.search('secret|belief|confidence|"task"|"why"|w1', json.dumps(seen))
    assert worker.get(f"/assignments/{assignment['id']}")["data"] is None
    assert worker.get("/earnings")["items"] == [{"worker": "w0", "answers": 1, "promised": None, "earned": 1}]


def test_a_worker_cannot_act_as_another_or_probe_for_tasks(api):
    project = api.project(tasks=2, lease_seconds=60)
    theirs, worker = project.leases(key="k", worker="w1")[0], project.as_worker("w0")
    for request in ({"worker": "w1"}, {"worker": "nobody"}, {"task": "t0"}, {"candidates": ["t0"]}):
        worker.post("/assignments", request, expect=403, headers={"Idempotency-Key": "k"})
    worker.answer(theirs, 404, label="cat")
    worker.answer(expect=403, task="t0", worker="w0", label="cat")
    worker.delete(f"/assignments/{theirs['id']}", 404)
    worker.get("/assignments", 403, task="t0")
    worker.get("/earnings", 403, worker="w1")
    assert worker.get("/assignments")["items"] == []
    worker.post(f"/assignments/{worker.lease()['id']}/extend", {"seconds": 61}, expect=403)


def test_a_revoked_credential_stops_at_once_on_every_replica(api, replica):
    project = api.project()
    for kind, body in (("keys", {"name": "back end"}), ("tokens", {"worker": "w0"})):
        issued = project.post(f"/{kind}", body)
        holder = project.through(replica).holding(issued["token"])
        holder.get("/earnings")
        api.project().delete(f"/{kind}/{issued['id']}", 404)
        project.delete(f"/{kind}/{issued['id']}")
        holder.get("/earnings", 401)
        holder.post("/assignments", {"worker": "w0"}, expect=401)
        [listed] = project.get(f"/{kind}")["items"]
        assert listed["revoked_at"]
        assert "token" not in listed


def test_tokens_are_stored_hashed(api, database_url):
    token = api.project().post("/keys")["token"]
    database = Database(database_url)
    with database.reading() as tx:
        stored = repr(tx.all(sa.select(tables.credentials)))
    database.close()
    assert token not in stored
    assert hashlib.sha256(token.encode()).hexdigest() in stored


def test_browsers_are_let_in_only_from_the_listed_origins(api, database_url):
    def allowed(api, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        headers["Access-Control-Request-Headers"] = "authorization, idempotency-key"
        reply = api.http.options("/v1/projects/p/answers", headers=headers)
        return reply.is_success and reply.headers["access-control-allow-origin"] == origin

    assert not allowed(api, "https://label.example")
    with in_thread(database_url, cors_origins="https://label.example/, https://other.example") as open_api:
        assert allowed(open_api, "https://label.example")
        assert not allowed(open_api, "https://evil.example")
