import subprocess
import sys
import uuid

import httpx
import numpy as np
import pytest

import crowdroute
from crowdroute import errors
from crowdroute.client import transport


@pytest.fixture
def client(api):
    with crowdroute.Client(api.url, api.token) as client:
        yield client


@pytest.fixture
def project(client):
    project = client.create_project(f"p{uuid.uuid4().hex}", ["cat", "dog"], reliability="declared")
    project.add_workers([{"id": "a/b?", "quality": 0.99, "cost": 0.25}, {"id": "pool", "repeatable": True}])
    return project


@pytest.fixture
def lose_replies(monkeypatch):
    """Every other request reaches the service, and its reply is lost."""
    real, tries = httpx.HTTPTransport.handle_request, []

    def flaky(self, request):
        tries.append(request)
        reply = real(self, request)
        if len(tries) % 2:
            reply.close()
            raise httpx.ReadError("lost")
        return reply

    monkeypatch.setattr(transport.time, "sleep", lambda _: None)
    return lambda: monkeypatch.setattr(httpx.HTTPTransport, "handle_request", flaky)


def test_a_campaign_from_tasks_to_payout(project, tmp_path):
    assert project.add_tasks({"id": f"img/{n}#", "data": {"n": np.int64(n)}} for n in range(2500)).created == 2500
    assert [task.data["n"] for task in project.tasks()] == list(range(2500))
    [assignment] = project.lease(worker="a/b?").assignments
    assert project.answer(assignment, "dog").task.status == "done"
    project.rule({"img/1#": "cat"})
    assert [(row["label"], row["n"]) for row in project.rows()][:3] == [("dog", 0), ("cat", 1), (None, 2)]
    assert (project.worker("a/b?").owed, project.task("img/1#").decided_by) == (0.25, "ruling")
    assert project.change(budget=3).budget == 3
    assert project.forecast(0.8).others[0].target == 0.8

    project.export(project.pay(), tmp_path / "pay.jsonl")
    assert (tmp_path / "pay.jsonl").read_text() == '{"worker":"a/b?","amount":0.25,"answers":1,"payout":1}\n'
    project.export("results", tmp_path / "results.xlsx")
    assert project.import_file("tasks", tmp_path / "results.xlsx").unchanged == 2500
    project.delete()
    with pytest.raises(errors.NotFound):
        project.read()


def test_a_lost_reply_does_nothing_twice(project, lose_replies):
    project.add_tasks([{"id": "t0"}, {"id": "t1"}])
    lose_replies()
    [lease] = project.lease(worker="a/b?").assignments
    project.answer(task="t1", worker="pool", label="cat")
    assert project.pay().amount == 1
    assert [each.id for each in project.assignments()] == [lease.id]
    assert (len(list(project.answers())), len(list(project.payouts()))) == (1, 1)
    with pytest.raises(errors.Unavailable, match="No reply"):
        project.issue_token("pool")
    assert len(list(project.tokens())) == 1


def test_a_refusal_says_what_was_stored(project):
    with pytest.raises(errors.Invalid, match=r"first 2,000 items are stored.*\[1\].gold: 'fox' is not a label"):
        project.add_tasks([*({"id": f"t{n}"} for n in range(2001)), {"id": "x", "gold": "fox"}])
    assert project.read().counts.tasks == 2000


def test_importing_it_loads_none_of_the_service():
    script = "import sys; from crowdroute import Client; print({'fastapi', 'sqlalchemy', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
