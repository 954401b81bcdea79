"""Puts the service together: database, background jobs, API and pages."""

import asyncio
import gc
import logging
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from uvicorn.supervisors import Multiprocess

from crowdroute.api import (
    access,
    experiments,
    files,
    inboxes,
    label_studio,
    language_models,
    monitoring,
    problems,
    projects,
    public_links,
    quality,
    tasks,
    webhooks,
    work,
    workers,
)
from crowdroute.config import Config, from_environment
from crowdroute.db.database import Database
from crowdroute.errors import Unavailable
from crowdroute.integrations.outbound import Guard
from crowdroute.integrations.providers import Providers
from crowdroute.jobs import upkeep
from crowdroute.jobs.clerk import Clerk
from crowdroute.jobs.courier import Courier
from crowdroute.jobs.liaison import Liaison
from crowdroute.jobs.refitter import Refitter
from crowdroute.services.inbound.postbox import Postbox
from crowdroute.services.people.credentials import Doorkeeper
from crowdroute.services.service import Service
from crowdroute.web import pages

log = logging.getLogger("crowdroute")

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(process)d %(message)s",
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": "time",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"crowdroute": {"level": "INFO"}},
}
_HTTP: dict[str, Any] = {
    "timeout_keep_alive": 75,  # outlasts a proxy's usual minute, so that it is never the service that hangs up
    "timeout_graceful_shutdown": 20,
    "ws": "none",
    "access_log": False,
    "server_header": False,
}

# Matched in order, so the busiest come first.
_ROUTERS = (
    work.routes,
    inboxes.open_routes,
    projects.admin_routes,
    projects.routes,
    workers.routes,
    tasks.routes,
    quality.reviewer_routes,
    quality.routes,
    files.routes,
    access.admin_routes,
    access.routes,
    inboxes.admin_routes,
    inboxes.routes,
    webhooks.routes,
    label_studio.routes,
    language_models.routes,
    public_links.open_routes,
    public_links.worker_routes,
    public_links.routes,
    experiments.routes,
    monitoring.routes,
    *pages.ROUTERS,
)


class _Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"  # or an upgrade would meet old scripts
        return response


def create_app(config: Config, clock: Callable[[], float] = time.time) -> FastAPI:
    """The database must be migrated already."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        admin_token = config.admin_token and config.admin_token.get_secret_value()
        with (
            closing(Service(Database(config.database_url), clock)) as service,
            closing(Refitter(service)) as refitter,
            closing(Clerk(service, refitter)) as clerk,
        ):
            guard = Guard(config.webhook_allow_hosts)
            courier, liaison = Courier(service, guard, Providers(config.providers)), Liaison(service, guard, refitter)
            background = asyncio.create_task(upkeep.run(service, refitter, clerk, courier, liaison))
            jobs = {"refitter": refitter, "clerk": clerk, "courier": courier, "liaison": liaison}
            doors = {"doorkeeper": Doorkeeper(service, admin_token or None), "postbox": Postbox(service)}
            log.info("Started.")
            yield {"service": service, "forecasts": {}, "metrics_token": config.metrics_token, **jobs, **doors}
            background.cancel()
            with suppress(asyncio.CancelledError):
                await background
            await asyncio.gather(courier.close(), liaison.close())
        log.info("Stopped.")

    app = FastAPIOffline(  # serves the reference page's scripts itself, so that no CDN shares the admin's origin
        title="crowdroute",
        summary="Routes labelling tasks to the worker whose answer is worth most for its price.",
        version=version("crowdroute"),
        lifespan=lifespan,
        docs_url=None,  # its own page has a script inline
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
    )
    for router in _ROUTERS:
        app.router.routes += router.routes
    app.mount("/static", _Assets(packages=[("crowdroute.web", "static")]))
    problems.install(app)
    app.add_middleware(monitoring.Observed)
    _complete_openapi(app)
    if config.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=config.cors_origins,
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Content-Type", "Idempotency-Key"],
            expose_headers=["Retry-After"],
        )
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(listener: socket.socket, processes: int) -> None:
    """Until SIGTERM or SIGINT. Requests that are under way are finished first."""
    config = uvicorn.Config(
        f"{__name__}:in_this_process", factory=True, workers=processes, log_config=_LOGGING, **_HTTP
    )
    if processes == 1:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again once it has stopped
        uvicorn.Server(config).run([listener])
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # where they pool their counts
        Multiprocess(config, [listener]).run()


def in_this_process() -> FastAPI:
    app = create_app(from_environment())
    gc.freeze()  # spares every later collection a walk over all that was imported
    gc.set_threshold(10_000)  # most objects die with their request, and need no collecting
    return app


@contextmanager
def in_background(app: FastAPI, listener: socket.socket) -> Iterator[str]:
    """Serve from a thread of this process, and give the URL."""
    server, url = uvicorn.Server(uvicorn.Config(app, log_config=None, **_HTTP)), url_of(listener)
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()


def _complete_openapi(app: FastAPI) -> None:
    """Adds the two components that routes cite and FastAPI does not see."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        problem = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= problem.pop("$defs") | {"Problem": problem}
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        return document

    app.openapi = openapi  # type: ignore[method-assign]
