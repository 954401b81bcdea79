"""Peers, each in a virtual environment of its own, which is made on first use and kept."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crowdroute"
LABEL_STUDIO = "label-studio==1.23.2"
POTATO = "potato-annotation==2.12.1"

_OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SSRF_PROTECTION_ENABLED": "false",  # or it would not deliver to loopback
}


def programs(requirement: str) -> Path:
    venv = CACHE / requirement.replace("==", "-")
    if not (venv / "installed").exists():
        print(f"Installing {requirement} in {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", requirement], check=True)
        (venv / "installed").touch()
    return venv / "bin"


@contextmanager
def label_studio(postgres: str | None = None) -> Iterator[tuple[int, int, str]]:
    """On loopback and a new SQLite file or this database, and silent. Gives its process, port and token."""
    port, token = free_port(), secrets.token_hex(20)
    with tempfile.TemporaryDirectory() as folder:
        admin = {"USERNAME": "admin@example.com", "PASSWORD": token, "USER_TOKEN": token, "BASE_DATA_DIR": folder}
        env = os.environ | _OFFLINE | {f"LABEL_STUDIO_{name}": value for name, value in admin.items()}
        if url := postgres and urlsplit(postgres):
            parts = {"NAME": url.path[1:], "USER": url.username, "HOST": url.hostname, "PORT": url.port}
            env |= {"DJANGO_DB": "default"} | {f"POSTGRE_{name}": str(value) for name, value in parts.items()}
        command = [programs(LABEL_STUDIO) / "label-studio", "start", "--no-browser", "--enable-legacy-api-token"]
        command += ["--internal-host", "127.0.0.1", "--port", str(port)]
        with started(command, port, env=env) as pid:
            yield pid, port, token


@contextmanager
def potato(tasks: int, labels: list[str], overlap: int) -> Iterator[tuple[int, int]]:
    """With its routing by information gain. Gives its process and port."""
    config = {
        "annotation_task_name": "bench",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": ["data.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "annotation_schemes": [{"annotation_type": "radio", "name": "c", "description": "Which?", "labels": labels}],
        "require_password": False,
        "user_config": {"allow_all_users": True},
        "assignment_strategy": "psychometric",
        "psychometrics": {"enabled": True},
        "num_annotators_per_item": overlap,
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(json.dumps(config))
        rows = (json.dumps({"id": f"t{i}", "text": f"item {i}"}) for i in range(tasks))
        Path(folder, "data.jsonl").write_text("\n".join(rows))
        port = free_port()
        command = [programs(POTATO) / "potato", "start", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        with started(command, port, cwd=folder) as pid:
            yield pid, port


@contextmanager
def started(command: list[Any], port: int, **options: Any) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            while not listens(port):
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start.")
                time.sleep(0.5)
            yield process.pid
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
