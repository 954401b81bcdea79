"""The documents say what the product does."""

import json
import re
import subprocess
from pathlib import Path

from crowdroute.config import Config
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from tests.support.service import TOKEN, Process, environment

ROOT = Path(__file__).parents[1]
MANUAL = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))


def test_the_readmes_five_requests_finish_a_task(tmp_path):
    [script] = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    with Process(cwd=tmp_path, admin_token=TOKEN) as service:
        command = ["sh", "-ec", script.replace("http://127.0.0.1:8000", service.url)]
        output = subprocess.check_output(command, env=environment(admin_token=TOKEN), text=True)
    _, _, _, leased, answered = map(json.loads, output.splitlines())
    assert leased["assignments"][0]["worker"] == "w2"
    assert (answered["task"]["status"], answered["task"]["label"]) == ("done", "cat")


def test_every_route_field_and_variable_is_documented(api):
    names = [f"CROWDROUTE_{name.upper()}" for name in Config.model_fields]
    names += [name for model in (NewProject, WorkerUpload, TaskUpload) for name in model.model_fields]
    for path, operations in api.get("/openapi.json")["paths"].items():
        short = re.sub(r"{\w+}", "{id}", path.replace("/v1/projects/{project}", "P"))
        names += [f"{method.upper()} {short}" for method in operations]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
