"""Peers, each in a virtual environment of its own, which is made on first use and kept."""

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

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crowdroute"
LABEL_STUDIO = "label-studio==1.23.2"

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
def label_studio() -> Iterator[tuple[int, int, str]]:
    """On loopback and a new SQLite file, with its calls home turned off. Gives its process, port and token."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex(20)
    with tempfile.TemporaryDirectory() as folder:
        admin = {"USERNAME": "admin@example.com", "PASSWORD": token, "USER_TOKEN": token, "BASE_DATA_DIR": folder}
        env = os.environ | _OFFLINE | {f"LABEL_STUDIO_{name}": value for name, value in admin.items()}
        command = [programs(LABEL_STUDIO) / "label-studio", "start", "--no-browser", "--enable-legacy-api-token"]
        command += ["--internal-host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                while not listens(port):
                    if process.poll() is not None:
                        sys.exit("Label Studio did not start.")
                    time.sleep(0.5)
                yield process.pid, port, token
            finally:
                process.terminate()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
