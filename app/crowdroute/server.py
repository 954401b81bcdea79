"""Puts the service together: database, background jobs, API and pages."""

import asyncio
import gc
import socket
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

from crowdroute.api import (
    access,
    experiments,
    files,
    health,
    inboxes,
    label_studio,
    language_models,
    problems,
    projects,
    public_links,
    quality,
    tasks,
    webhooks,
    work,
    workers,
)
from crowdroute.config import Config
from crowdroute.db.database import Database
from crowdroute.errors import Unavailable
from crowdroute.integrations.outbound import Guard
from crowdroute.integrations.providers import Providers
from crowdroute.jobs import upkeep
from crowdroute.jobs.clerk import Clerk
from crowdroute.jobs.courier import Courier
from crowdroute.jobs.liaison import Liaison
from crowdroute.jobs.refitter import Refitter
from crowdroute.services.credentials import Doorkeeper
from crowdroute.services.postbox import Postbox
from crowdroute.services.service import Service
from crowdroute.web import pages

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
    health.routes,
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
            yield {"service": service, "forecasts": {}, **jobs, **doors}
            background.cancel()
            with suppress(asyncio.CancelledError):
                await background
            await asyncio.gather(courier.close(), liaison.close())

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


def _http_server(app: FastAPI) -> uvicorn.Server:
    # Keep-alive outlasts a proxy's usual minute, so that it is never the service that hangs up on a request.
    options: dict[str, Any] = {"timeout_keep_alive": 75, "timeout_graceful_shutdown": 20, "ws": "none"}
    return uvicorn.Server(uvicorn.Config(app, access_log=False, server_header=False, log_config=None, **options))


def run(config: Config, listener: socket.socket) -> None:
    server = _http_server(create_app(config))
    gc.freeze()  # spares every later collection a walk over all that was imported
    gc.set_threshold(10_000)  # most objects die with their request, and need no collecting
    server.run([listener])


@contextmanager
def in_background(app: FastAPI, listener: socket.socket) -> Iterator[str]:
    """Serve from a thread of this process, and give the URL."""
    server, url = _http_server(app), url_of(listener)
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
