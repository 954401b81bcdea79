"""What each credential reaches."""

import hashlib
import json
import re

import sqlalchemy as sa

from crowdroute.db import tables
from crowdroute.db.database import Database
from tests.support.service import in_thread

ADMIN, STAFF = {"admin"}, {"admin", "key"}
REACH = [  # who may call each route. None is anyone, since it has a secret of its own or none
    (None, "health deliver join"),
    (ADMIN | {"scraper"}, "metrics"),
    (STAFF | {"worker"}, "lease answer list_earnings list_assignments read_assignment extend_assignment"),
    (STAFF | {"worker"}, "hand_back_assignment read_participation"),
    (STAFF | {"reviewer"}, "list_review rule draw_audit_sample drop_audit_sample"),
    (STAFF, "read_project change_project change_labels read_forecast read_model read_learning_curves refit"),
    (STAFF, "upload_workers list_workers read_worker change_worker upload_tasks list_tasks reopen_tasks retire_gold"),
    (STAFF, "read_task change_task read_history read_audit read_agreement void preview_void list_voids undo_void"),
    (STAFF, "list_answers import_file list_imports read_import export_results export_answers export_workers"),
    (STAFF, "make_payout list_payouts export_payout issue_token list_tokens revoke_token list_quarantine"),
    (STAFF, "replay_quarantine replay_quarantined discard_quarantined"),
    (ADMIN, "create_project list_projects delete_project erase issue_key list_keys revoke_key issue_reviewer"),
    (ADMIN, "list_reviewers revoke_reviewer create_inbox list_inboxes rotate_inbox delete_inbox create_webhook"),
    (ADMIN, "list_webhooks read_webhook change_webhook delete_webhook rotate_webhook ping_webhook replay_webhook"),
    (ADMIN, "list_deliveries read_delivery replay_delivery connect_label_studio read_label_studio sync_label_studio"),
    (ADMIN, "disconnect_label_studio add_language_model list_language_models change_language_model"),
    (ADMIN, "delete_language_model try_language_model create_public_link list_public_links change_public_link"),
    (ADMIN, "list_participants create_experiment list_experiments read_experiment ask tell delete_experiment"),
]


def test_every_route_turns_away_whom_it_should(database_url):
    with in_thread(database_url, metrics_token="the scraper's") as api:
        project, other = api.project(), api.project()
        tokens = {"admin": api.token, "scraper": "the scraper's", "stranger": "guess"}
        for whose, each in (("", project), ("neighbour's ", other)):
            tokens |= {whose + role: each.post(f"/{role}s")["token"] for role in ("key", "reviewer")}
            tokens |= {f"{whose}worker": each.as_worker("w0").token, f"{whose}inbox": each.post("/inboxes")["secret"]}
        session = api.http.post("/admin/sign-in", data={"token": api.token}).cookies["crowdroute_session"]
        revoked = project.post("/keys")
        tokens |= {"session": session, "revoked": project.delete(f"/keys/{revoked['id']}") and revoked["token"]}
        callers = {name: {"Authorization": f"Bearer {token}"} for name, token in tokens.items()}
        callers |= {"nobody": {}, "cookie": {"Cookie": f"crowdroute_session={session}"}}

        reach = {name: allowed for allowed, names in REACH for name in names.split()}
        paths = api.get("/openapi.json")["paths"]
        routes = {each["operationId"]: (method, path) for path in paths for method, each in paths[path].items()}
        assert routes.keys() == reach.keys()
        for name in sorted(filter(reach.get, routes), key="delete_project".__eq__):
            method, path = routes[name]
            url = re.sub(r"{\w+}", "999999", path.replace("{project}", project.id))
            statuses = {who: api.http.request(method, url, headers=callers[who]).status_code for who in callers}
            assert {who for who in callers if statuses[who] not in (401, 403)} == reach[name], name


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
