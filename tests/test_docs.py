"""The documents say what the product does."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import typer

from crowdroute.cli.main import app
from crowdroute.client import Project
from crowdroute.config import Config
from crowdroute.schemas.projects import NewProject
from crowdroute.schemas.tasks import TaskUpload
from crowdroute.schemas.workers import WorkerUpload
from tests.support.service import TOKEN, Process, environment

ROOT = Path(__file__).parents[1]
MANUAL = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)


def test_the_readmes_five_requests_finish_a_task(tmp_path):
    [script] = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    with Process(cwd=tmp_path, admin_token=TOKEN) as service:
        command = ["sh", "-ec", script.replace("http://127.0.0.1:8000", service.url)]
        output = subprocess.check_output(command, env=environment(admin_token=TOKEN), text=True)
    _, _, _, leased, answered = map(json.loads, output.splitlines())
    assert leased["assignments"][0]["worker"] == "w2"
    assert (answered["task"]["status"], answered["task"]["label"]) == ("done", "cat")


def test_the_tutorial_goes_from_a_spreadsheet_to_a_payout(tmp_path):
    with Process(cwd=tmp_path, admin_token=TOKEN) as service:
        env = environment(admin_token=TOKEN, url=service.url)
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        for script in blocks("tutorial", "sh"):
            if script.startswith("crowdroute label"):
                for line, kettle in zip(script.splitlines(), ("good", "bad"), strict=True):
                    label_by_keyboard(line.split(), env, kettle)
            else:
                subprocess.run(["sh", "-ec", script], env=env, cwd=tmp_path, check=True)
    assert [(tmp_path / "payout.csv").read_text()] == blocks("tutorial", "csv")
    labels = list(csv.DictReader((tmp_path / "labels.csv").open()))
    assert [row["label"] for row in labels] == ["good", "bad", "good", "bad", "good", "good"]
    assert {row["status"] for row in labels} == {"done"}
    assert (labels[0]["task"], labels[0]["Review"], labels[0]["meta.Shop"]) == ("001", "Works perfectly", "Lyon")


def label_by_keyboard(command, env, kettle):
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            assert "Lyon" not in line
            if line.startswith("Review:"):
                label = kettle if "It is a" in line else "bad" if "Broke" in line or "Never" in line else "good"
                print(label, file=process.stdin, flush=True)
    assert process.returncode == 0


def test_the_python_examples_run(tmp_path):
    with Process(cwd=tmp_path, admin_token=TOKEN) as service:
        env = environment(token=TOKEN, url=service.url)
        frame, client = (
            subprocess.check_output([sys.executable, "-c", each], env=env, text=True)
            for each in blocks("python", "python")
        )
    assert re.search(r"1 +cat\n2 +dog", frame)
    assert client == "[('yay', 'happy'), ('alas', 'sad')]\n"


def test_every_route_command_field_and_variable_is_documented(api):
    names = [f"CROWDROUTE_{name.upper()}" for name in Config.model_fields]
    names += [name for model in (NewProject, WorkerUpload, TaskUpload) for name in model.model_fields]
    names += typer.main.get_command(app).commands
    names += [name for name in dir(Project) if not name.startswith("_")]
    for path, operations in api.get("/openapi.json")["paths"].items():
        short = re.sub(r"{\w+}", "{id}", path.replace("/v1/projects/{project}", "P").replace("{format}", "csv"))
        names += [f"{method.upper()} {short}" for method in operations]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
