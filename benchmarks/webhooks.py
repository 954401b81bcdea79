"""The CPU that the service spends on an inbox, on events and on dispatch, in a small project and a large one."""

import argparse
import json
import os
import re
import socketserver
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from statistics import median

from rich.console import Console
from rich.table import Table
from service import BATCH, CLIENTS, LABELS, Client, cpu_seconds, serving, truth_of
from standardwebhooks.webhooks import Webhook

WORKERS = 20
ROUNDS = 5


class Receiver(socketserver.StreamRequestHandler):
    """Answers an assignment rightly, and takes any other event."""

    def handle(self) -> None:
        while head := b"".join(iter(self.rfile.readline, b"\r\n")) if self.rfile.peek() else b"":
            event = json.loads(self.rfile.read(int(re.findall(rb"(?i)content-length: (\d+)", head)[0])))
            reply = json.dumps({"label": truth_of(event["data"].get("data", {}).get("text", ""))})
            self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(reply)}\r\n\r\n{reply}".encode())


class Server(socketserver.ThreadingTCPServer):
    request_queue_size, daemon_threads = 256, True


def measure(database: str | None, tasks: int, count: int, receiver: str) -> dict[str, float]:
    with serving(database) as (pid, port):
        project, figures, unused = uuid.uuid4().hex, {}, iter(range(tasks - 1, 0, -1))
        admin = Client(port, project)
        admin.send("POST", "/v1/projects", {"id": project, "labels": LABELS, "reliability": "declared"})
        admin.send("POST", "/workers", [{"id": f"w{i}", "quality": 0.97} for i in range(WORKERS)])
        for start in range(0, tasks, BATCH):
            admin.send(
                "POST", "/tasks", [{"id": f"t{i}", "data": {"text": f"{i}"}} for i in range(start, start + BATCH)]
            )
        inbox = admin.send("POST", "/inboxes")

        def plain(client: Client, answer: dict[str, str]) -> None:
            client.send("POST", "/answers", answer)

        def signed(client: Client, answer: dict[str, str]) -> None:
            id, now = uuid.uuid4().hex, datetime.now(UTC)
            body = json.dumps({"type": "answer.submitted", "timestamp": now.isoformat(), "data": answer})
            headers = {"webhook-id": id, "webhook-timestamp": str(int(now.timestamp()))}
            headers["webhook-signature"] = Webhook(inbox["secret"]).sign(id, now, body)
            client.connection.request("POST", f"/v1/inboxes/{inbox['id']}", body.encode(), headers)
            assert b"recorded" in client.connection.getresponse().read()

        def cpu_each(send: Callable[[Client, dict[str, str]], None], size: int) -> float:
            """Until all that follows from them has been delivered."""
            answers = [{"task": f"t{next(unused)}", "worker": f"w{i % WORKERS}", "label": "c0"} for i in range(size)]

            def work(first: int) -> None:
                client = Client(port, project)
                for answer in answers[first::CLIENTS]:
                    send(client, answer)

            before = cpu_seconds(pid, children=False)
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(work, range(CLIENTS)))
            while admin.send("GET", "/deliveries?status=pending&limit=1")["items"]:
                time.sleep(0.1)
            return (cpu_seconds(pid, children=False) - before) / size * 1000

        rounds = [[cpu_each(send, count // ROUNDS) for send in (plain, signed)] for _ in range(ROUNDS)]
        figures["A plain answer, CPU ms"], figures["By inbox, CPU ms"] = map(median, zip(*rounds, strict=True))
        webhook = admin.send("POST", "/webhooks", {"url": receiver, "events": ["task.done"]})
        figures["A plain answer and its event, CPU ms"] = cpu_each(plain, count)
        admin.send("PATCH", f"/webhooks/{webhook['id']}", {"events": ["budget.low"]})

        for i in range(WORKERS):
            admin.send("POST", "/webhooks", {"url": receiver, "worker": f"w{i}"})
        goal, before, began = admin.send("GET", "")["spent"] + count, cpu_seconds(pid, False), time.perf_counter()
        admin.send("PATCH", "", {"budget": goal, "dispatch": True})
        while admin.send("GET", "")["spent"] < goal:
            time.sleep(0.1)
        figures["A dispatched answer, CPU ms"] = (cpu_seconds(pid, children=False) - before) / count * 1000
        figures["Dispatched answers a second"] = count / (time.perf_counter() - began)
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a Postgres URL; the default is a new SQLite file")
    parser.add_argument("--answers", type=int, default=4000)
    options, sizes = parser.parse_args(), (20_000, 500_000)
    os.environ["CROWDROUTE_WEBHOOK_ALLOW_HOSTS"] = "127.0.0.1"
    with Server(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}/"
        results = [measure(options.database, tasks, options.answers, url) for tasks in sizes]
    table = Table("", *(f"{tasks:,} tasks" for tasks in sizes))
    for name in results[0]:
        table.add_row(name, *(f"{figures[name]:.2f}" for figures in results))
    Console().print(table)


if __name__ == "__main__":
    main()
