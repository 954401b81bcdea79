"""What an operator watches: health, Prometheus metrics, and a line in the log for each slow or failed request."""

import hmac
import logging
import os
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import sqlalchemy as sa
from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Histogram, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdroute.api.calls import Call, Route, router
from crowdroute.db.records import Ledger
from crowdroute.db.sql import constant
from crowdroute.errors import Forbidden
from crowdroute.schemas.fields import from_micros
from crowdroute.services.campaigns import projects

log = logging.getLogger("crowdroute")
routes = router(Route, "Health", "")

SLOW_SECONDS = 2

_PING = sa.select(constant(1))
_REQUESTS = Histogram(
    "crowdroute_request_seconds",
    "Time to reply.",
    ["method", "route", "status"],
    buckets=[0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30],
)
_series = cache(_REQUESTS.labels)


@routes.get("/healthz")
async def health(call: Call) -> dict[str, str]:
    """200 once the database is migrated, and for as long as it answers."""
    await call.service.query(lambda tx: tx.tuples(_PING))
    return {"status": "ok"}


@routes.get("/metrics", response_class=Response, openapi_extra={"security": [{"bearer": []}]})
async def metrics(call: Call) -> Response:
    """For Prometheus. It takes the admin token, or CROWDROUTE_METRICS_TOKEN."""
    own = call.scope["state"]["metrics_token"]
    is_scraper = own and hmac.compare_digest(own.get_secret_value().encode(), call.token.encode())
    if not is_scraper and (await call.doorkeeper.identify(call.token)).role != "admin":
        raise Forbidden("Only the admin token, or the one for metrics, can do this.")
    shared = MultiProcessCollector(CollectorRegistry()) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else REGISTRY  # type: ignore[no-untyped-call]
    state = _State(await call.service.query(projects.ledgers), call.service.queued_writes)
    return Response(generate_latest(shared) + generate_latest(state), media_type=CONTENT_TYPE_LATEST)


class _State(Collector):
    def __init__(self, ledgers: list[Ledger], queued: int) -> None:
        self._ledgers, self._queued = ledgers, queued

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("crowdroute_queued_writes", "Waiting in the process that replied.", self._queued)
        tasks = GaugeMetricFamily("crowdroute_tasks", "By status.", labels=["project", "status"])
        for ledger in self._ledgers:
            for status in ("open", "done", "review", "cancelled"):
                tasks.add_metric([ledger.id, status], getattr(ledger, status))
        yield tasks
        yield self._each("answers", "Those that count.", lambda ledger: ledger.answers)
        yield self._each("leases", "Open ones.", lambda ledger: ledger.leases)
        yield self._each("spent", "Money.", lambda ledger: from_micros(ledger.spent))
        yield self._each("reserved", "Money.", lambda ledger: from_micros(ledger.reserved))
        yield self._each("budget_left", "Neither spent nor reserved.", lambda ledger: ledger.remaining / 10**6)
        yield self._each("quarantined", "Deliveries that could not be applied.", lambda ledger: ledger.quarantined)
        yield self._each("refit_lag", "Changes since the last refit.", lambda ledger: ledger.changes - ledger.published)

    def _each(self, name: str, meaning: str, value: Callable[[Ledger], float]) -> Metric:
        family = GaugeMetricFamily(f"crowdroute_{name}", meaning, labels=["project"])
        for ledger in self._ledgers:
            family.add_metric([ledger.id], value(ledger))
        return family


class Observed:
    """It knows a request by its route's pattern alone, since a path or a query may hold an id or a secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note)
        finally:
            route: Any = scope.get("route")
            seconds = time.perf_counter() - began
            is_routed = scope["method"] in getattr(route, "methods", ())
            method, pattern = (scope["method"], route.path) if is_routed else ("", "")
            _series(method, pattern, status).observe(seconds)
            if status >= 500 or seconds > SLOW_SECONDS:
                facts = {"method": method, "route": pattern, "status": status, "seconds": round(seconds, 3)}
                log.warning("A request failed." if status >= 500 else "A request was slow.", extra=facts)
