"""Input past each stated limit is refused by a service that has little memory and CPU time to spare."""

import http.client
import io
import json
import resource
import zipfile
from pathlib import Path

import pytest

from crowdroute.schemas.fields import MAX_BODY_BYTES, MAX_FILE_BYTES
from tests.support.service import TOKEN, Process

SPARE_BYTES, SPARE_SECONDS = 2**30, 3


def filled(item, opening="[", closing="]"):
    """As many as the largest body holds."""
    return opening + ",".join([item] * ((MAX_BODY_BYTES - 200) // (len(item) + 1))) + closing


def zip_bomb():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**26)
        archive.filelist[0].file_size = 2**34
    return buffer.getvalue()


CASES = {  # the path, what makes the body, and words of the refusal
    "body": ("P/tasks", lambda: " " * (MAX_BODY_BYTES + 1), "at most 32 MiB"),
    "batch": ("P/tasks", lambda: filled('{"id":"t"}'), "at most 10,000"),
    "batch of faults": ("P/workers", lambda: filled("{}"), "at most 10,000"),
    "candidates": ("P/assignments", lambda: filled('"t"', '{"worker":"w0","candidates":[', "]}"), "at most 10,000"),
    "labels": ("/v1/projects", lambda: filled("1", '{"id":"p","labels":[', "]}"), "at most 10,000"),
    "label changes": ("P/labels", lambda: filled("{}"), "at most 10,000"),
    "unknown fields": ("P/answers", lambda: json.dumps(dict.fromkeys(map(str, range(2_000_000)))), "at most 10,000"),
    "prior": (
        "P/tasks",
        lambda: json.dumps([{"id": "t", "prior": dict.fromkeys(map(str, range(2_000_000)))}]),
        "at most 10,000",
    ),
    "features": ("P/tasks", lambda: filled("1", '[{"id":"t","features":[', "]}]"), "at most 10,000"),
    "queues": ("P/workers", lambda: filled("1", '[{"id":"w","queues":[', "]}]"), "at most 10,000"),
    "id": ("P/tasks", lambda: json.dumps([{"id": "t" * 2**24}]), "at most 512"),
    "document": ("P/tasks", lambda: filled("1", '[{"id":"t","data":[', "]}]"), "at most 1,048,576"),
    "nesting": ("P/tasks", lambda: "[" * 2**24, "nest"),
    "leases": ("P/assignments", lambda: '{"worker":"w0","limit":1000000000}', "100"),
    "a stranger's body": ("P/join/x", lambda: " " * 2**21, "at most 1 MiB"),
    "columns": ("P/imports?kind=tasks", lambda: "task" + ",x" * 2**22 + "\n1", "columns"),
    "cell": ("P/imports?kind=tasks", lambda: 'task,text\n1,"' + "x" * 2**25, "a line of more than"),
    "nested file": ("P/imports?kind=tasks", lambda: '[{"task":"1","x":' + "[" * 2**22, "nest"),
    "workbook": ("P/imports?kind=tasks", zip_bomb, "unpack"),
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Process(cwd=tmp_path_factory.mktemp("limits"), admin_token=TOKEN) as service:
        service.project = service.api.project()
        service.project.load("tasks", "task\nt1")  # starts the child process that reads files
        yield service


def tighten(pid):
    """Past either cap, the process fails or is killed."""
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    used = (int(stat[11]) + int(stat[12])) // 100 + 1
    resource.prlimit(pid, resource.RLIMIT_AS, (int(stat[20]) + SPARE_BYTES, resource.RLIM_INFINITY))
    resource.prlimit(pid, resource.RLIMIT_CPU, (used + SPARE_SECONDS, resource.RLIM_INFINITY))
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        tighten(int(child))


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_cheaply(service, case):
    (path, body, words), before = CASES[case], service.project.get()
    tighten(service.process.pid)
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    reply = service.api.http.post(path.replace("P", service.project.prefix), content=body(), headers=headers)
    assert reply.is_client_error, reply.text[:300]
    assert words in reply.json()["detail"]
    assert len(reply.content) < 20_000
    assert service.project.get() == before


def test_a_file_that_is_too_large_is_refused_before_it_is_read(service):
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=10)
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Length": str(MAX_FILE_BYTES + 1)}
    connection.request("POST", f"{service.project.prefix}/imports?kind=tasks", headers=headers)
    assert connection.getresponse().status == 413
