"""Simulated workers who keep at it whatever befalls the service, and what must hold once they stop."""

import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx

from crowdroute.db.database import Database
from crowdroute.services.operating import reconciling
from crowdroute.services.service import Reader
from tests.support.service import TOKEN, eventually

WORKERS, PRICE, MOST_ANSWERS = 6, 0.01, 3


def new_project(api, tasks=3_000, **settings):
    crowd = [{"id": f"w{n}", "cost": PRICE} for n in range(WORKERS)]
    return api.project(crowd, tasks, reliability="learned", max_answers=MOST_ANSWERS, lease_seconds=2, **settings)


def differences(database_url, project):
    with closing(Database(database_url)) as database:
        return Reader(database).look(project.id, lambda each: list(reconciling.differences(each)))


class Load:
    """Each request goes to any of the `urls`, and again under the same key until one of them replies."""

    def __init__(self, project, urls):
        self.project, self.urls, self.acknowledged, self.refusals = project, urls, [], []
        self._over, self._pool = threading.Event(), ThreadPoolExecutor(WORKERS)

    def __enter__(self):
        self._running = [self._pool.submit(self._work, f"w{n}") for n in range(WORKERS)]
        return self

    def __exit__(self, *_):
        self._over.set()
        for each in self._running:
            each.result()

    def goes_on(self, answers=40):
        goal = len(self.acknowledged) + answers
        eventually(lambda: len(self.acknowledged) >= goal, seconds=60)

    def verify(self, project, database_url):
        stored, view = project.export("answers"), project.get()
        assert sorted((row["task"], row["worker"], row["label"]) for row in stored) == sorted(self.acknowledged)
        counted = Counter(row["task"] for row in stored if row["counted"] == "true")
        assert max(counted.values()) <= MOST_ANSWERS
        assert view["spent"] == round(counted.total() * PRICE, 6) <= (view["budget"] or view["spent"])
        assert all(reply.status_code == 503 and reply.headers["retry-after"] for reply in self.refusals)
        assert differences(database_url, project) == []

    def _work(self, worker):
        rng = random.Random(worker)
        with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, verify=False) as http:
            while not self._over.wait(0.002):
                for lease in self._call(http, rng, "assignments", {"worker": worker})["assignments"]:
                    label = ("cat", "dog")[(int(lease["task"][1:]) + (rng.random() < 0.2)) % 2]
                    self._call(http, rng, "answers", {"assignment": lease["id"], "label": label})
                    self.acknowledged.append((lease["task"], worker, label))

    def _call(self, http, rng, path, body):
        key, deadline = {"Idempotency-Key": uuid.uuid4().hex}, time.monotonic() + 60
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                reply = http.post(f"{rng.choice(self.urls)}{self.project.prefix}/{path}", json=body, headers=key)
                if reply.is_success:
                    return reply.json()
                self.refusals.append(reply)
            time.sleep(0.05)
        raise AssertionError(f"the service did not recover: {self.refusals[-1:]}")
