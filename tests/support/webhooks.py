"""The other end of webhooks. It signs and verifies as the specification says, without the service's library."""

import base64
import hmac
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.service import eventually


def signature(secret, id, timestamp, body):
    key = base64.b64decode(secret.removeprefix("whsec_"))
    return "v1," + base64.b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()


def deliver(api, inbox, data, id="msg_1", age=0, secret=None, **envelope):
    body = (
        data if isinstance(data, bytes) else json.dumps({"type": "answer.submitted", "data": data} | envelope).encode()
    )
    timestamp = int(time.time() - age)
    headers = {"webhook-id": id, "webhook-timestamp": str(timestamp)}
    headers["webhook-signature"] = signature(secret or inbox["secret"], id, timestamp, body)
    return api.http.post(f"/v1/inboxes/{inbox['id']}", content=body, headers=headers)


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def event(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        expected = signature(secret, self.id, self.headers["webhook-timestamp"], self.body)
        return expected in self.headers["webhook-signature"].split()


class Receiver(ThreadingHTTPServer):
    """On loopback. `reply` takes an event, and returns a status, or a status, a body and perhaps headers."""

    request_queue_size = 128

    def __init__(self, reply=lambda event: 200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.reply, self.received = f"http://127.0.0.1:{self.server_port}/hook", reply, []
        self.ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def hang(self, event):
        self.ended.wait()
        return 200

    def events(self, count):
        """In the order in which they happened, once there are so many."""
        eventually(lambda: len(self.received) >= count)
        return sorted((each.event for each in self.received), key=lambda event: event["sequence"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        received = Received(self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(received)
        reply = self.server.reply(received.event)
        status, body, headers, *_ = (reply, b"", {}) if isinstance(reply, int) else (*reply, {})
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
