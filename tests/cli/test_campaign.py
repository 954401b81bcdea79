import json
import socket
import stat
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from crowdroute.cli.commands import options
from crowdroute.cli.main import app


@pytest.fixture
def command(api, tmp_path, monkeypatch):
    """Returns what it printed. It must succeed, unless it `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, typed=None, **settings):
        env = {"CROWDROUTE_URL": api.url, "CROWDROUTE_TOKEN": api.token} | settings
        result = CliRunner().invoke(app, arguments, typed, env, catch_exceptions=False)
        assert result.exit_code == int(fails), result.output
        return json.loads(result.stdout) if "--json" in arguments and not fails else result.output

    return run


def test_a_project_is_set_up_changed_and_deleted(command):
    id = command("create", "cli", "--label", "1", "--label", "2", "--set", "policy=gbs", "--json")["id"]
    assert "There are no tasks yet" in command("status", id)
    assert command("set", id, "budget=2.5", "instructions=42", "--json")["instructions"] == "42"
    assert "0.00 of 2.50" in command("status", id)
    assert "budget: Input should be a valid number" in command("set", id, "budget=lots", fails=True)
    assert (command("pause", id, "--json")["paused"], command("resume", id, "--json")["paused"]) == (True, False)
    command("delete", id, typed="n\n", fails=True)
    command("delete", id, typed="y\n")
    assert command("status", id, fails=True) == "Error: There is no project 'cli'.\n"


def test_an_import_reports_its_rows_or_its_fault(api, command):
    project = api.project(tasks=0)
    Path("items.csv").write_text("Item,text\na,one\n")
    assert "items.csv, row 1: no column is named task" in command(
        "import", project.id, "tasks", "items.csv", fails=True
    )
    assert command("import", project.id, "tasks", "items.csv", "--column", "task=Item", "--json")["created"] == 1
    assert "Cannot read lost.csv" in command("import", project.id, "tasks", "lost.csv", fails=True)
    assert "must end in .csv, .jsonl or .xlsx" in command("export", project.id, "-o", "out.pdf", fails=True)
    assert command("export", project.id, "--json")["text"] == "one"


def test_a_worker_labels_with_their_token(api, command):
    project = api.project(2, [{"id": f"t{n}", "data": {"text": "\x1b[2J[red]hi"}} for n in range(4)])
    command("tokens", project.id, "-o", "tokens.jsonl")
    assert stat.S_IMODE(Path("tokens.jsonl").stat().st_mode) == 0o600
    assert command("tokens", project.id, "--json") == []
    token = json.loads(Path("tokens.jsonl").read_text().splitlines()[0])["token"]

    shown = command("label", project.id, typed="2\nfox\nCAT\n/skip\n", CROWDROUTE_TOKEN=token)
    assert "text: \\x1b[2J[red]hi" in shown
    assert "You gave 2 answer(s), and earned 2.00." in shown
    assert ([row["label"] for row in project.export("answers")], project.money()) == (["dog", "cat"], (2, 0))
    command("tokens", project.id, "w0", "--revoke")
    assert "revoked" in command("label", project.id, CROWDROUTE_TOKEN=token, fails=True)


def test_a_review_sheet_comes_back_as_rulings(api, command):
    project = api.project(2, [{"id": id, "data": {"label": "x", "id": 1}} for id in ("=t", "u")])
    project.say("=t", w0="cat", w1="dog")
    project.say("u", w0="cat", w1="dog")
    assert "1 cat, 1 dog" in command("review", project.id)
    command("review", project.id, "-o", "review.csv")
    Path("review.csv").write_text(Path("review.csv").read_text().replace("'=t,,", "'=t,dog,"))
    assert "exists already" in command("review", project.id, "-o", "review.csv", fails=True)
    command("import", project.id, "rulings", "review.csv")
    assert [(row["label"], row["status"]) for row in project.export("results")] == [("dog", "done"), ("cat", "review")]

    command("review", project.id, "--audit", "2", "-o", "audit.csv")
    Path("audit.csv").write_text(Path("audit.csv").read_text().replace(",,true", ",dog,true"))
    command("import", project.id, "rulings", "audit.csv")
    assert project.task("u")["decided_by"] == "audit"


def test_no_payout_is_made_unless_its_sheet_can_be_written(api, command):
    project = api.project()
    project.say("t0", w0="cat")
    Path("old.csv").write_text("an earlier payout")
    for name in ("old.csv", "lost/new.csv", "new.txt"):
        command("payout", project.id, "-o", name, fails=True)
    assert command("payout", project.id, "--dry-run") == "A payout would be 1.00 to 1 worker(s), for 1 answer(s).\n"
    command("payout", project.id, "-o", "new.csv")
    assert "Nothing is owed" in command("payout", project.id, "-o", "next.csv")
    command("payout", project.id, "--again", "1", "-o", "copy.csv")
    assert Path("copy.csv").read_text() == Path("new.csv").read_text() == "worker,amount,answers,payout\nw0,1.0,1,1\n"


def test_a_service_that_cannot_be_used_is_explained(command, monkeypatch):
    monkeypatch.setattr(options, "RETRIES", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"No reply from the service at {url}" in command("status", CROWDROUTE_URL=url, fails=True)
    assert "must look like" in command("status", CROWDROUTE_URL="localhost:8000", fails=True)
    assert "token is unknown" in command("status", CROWDROUTE_TOKEN="wrong", fails=True)


def test_every_commands_help_has_an_example():
    for name, each in typer.main.get_command(app).commands.items():
        assert f"crowdroute {name}" in each.epilog
