"""Two cheap simulated models and a costly simulated expert finish a project unattended.

    export CROWDROUTE_ADMIN_TOKEN=$(openssl rand -hex 24)
    CROWDROUTE_WEBHOOK_ALLOW_HOSTS=127.0.0.1 crowdroute serve &
    python examples/cascade.py

To put a real model to work, keep `Endpoint` and replace `simulated_label`.
"""

import json
import random
import secrets
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

import crowdroute

LABELS = ["billing", "delivery", "returns", "other"]
TRUTH = {f"Ticket {n}": random.Random(n).choice(LABELS) for n in range(1000)}
WORKERS = {"small-model": (0.85, 0.002), "other-model": (0.88, 0.003), "expert": (0.99, 0.1)}  # accuracy, price

signers: dict[str, Webhook] = {}


def simulated_label(worker: str, text: str) -> str:
    rng, truth = random.Random(f"{worker} {text}"), TRUTH[text]
    return truth if rng.random() < WORKERS[worker][0] else rng.choice([label for label in LABELS if label != truth])


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        worker, body = self.path.strip("/"), self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = signers[worker].verify(body, dict(self.headers))
        except (KeyError, WebhookVerificationError):
            self.send_error(401)
            return
        answer = {} if event["type"] == "ping" else {"label": simulated_label(worker, event["data"]["data"]["text"])}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # the default is fewer than the assignments that come at once


def main() -> None:
    with crowdroute.Client() as client, Server(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project = client.create_project(f"cascade-{secrets.token_hex(3)}", LABELS, budget=100)
        project.add_tasks({"id": text, "data": {"text": text}} for text in TRUTH)
        for worker, (_, price) in WORKERS.items():
            project.add_workers([{"id": worker, "cost": price, "quality": 0.98 if worker == "expert" else 0.8}])
            endpoint = project.add_webhook(f"http://127.0.0.1:{server.server_port}/{worker}", worker=worker)
            signers[worker] = Webhook(endpoint.secret)

        project.change(dispatch=True)
        while project.read().counts.open or (project.refit() and project.read().counts.open):  # it may reopen some
            time.sleep(0.2)
        server.shutdown()

        right = sum(task.label == TRUTH[task.id] for task in project.tasks())
        print(f"Simulated answers: {dict(Counter(answer.worker for answer in project.answers()))}")
        print(f"{right / len(TRUTH):.1%} right, for {project.read().spent:.2f}.")
        print(f"The expert alone would cost {len(TRUTH) * WORKERS['expert'][1]:.2f}.")


if __name__ == "__main__":
    main()
