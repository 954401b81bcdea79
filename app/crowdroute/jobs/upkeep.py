"""The background loops. Any replica may run them, and all that they need is in the database."""

import asyncio
from contextlib import suppress
from functools import partial

from crowdroute.errors import NotFound
from crowdroute.jobs.clerk import Clerk
from crowdroute.jobs.courier import Courier
from crowdroute.jobs.liaison import Liaison
from crowdroute.jobs.loops import POLL_SECONDS, every, guarded
from crowdroute.jobs.refitter import Refitter
from crowdroute.services import idempotency
from crowdroute.services.imports import storing
from crowdroute.services.operating import erasing
from crowdroute.services.outbound import delivery_log
from crowdroute.services.refitting import refits
from crowdroute.services.service import Service

PRUNE_SECONDS = 600


async def run(service: Service, refitter: Refitter, clerk: Clerk, courier: Courier, liaison: Liaison) -> None:
    """Runs until it is cancelled."""
    busy: set[str] = set()

    async def tend(project_id: str) -> None:
        await guarded(partial(_catch_up, service, refitter, clerk, project_id))
        busy.remove(project_id)

    async def poll() -> None:
        for ledger in await service.query(refits.behind):
            if ledger.id not in busy and (ledger.sweep or ledger.importing or refits.is_due(ledger, service.clock())):
                busy.add(ledger.id)
                group.create_task(tend(ledger.id))

    async with asyncio.TaskGroup() as group:
        for job in (poll, courier.poll, liaison.poll):
            group.create_task(every(POLL_SECONDS, job))
        group.create_task(every(PRUNE_SECONDS, partial(_prune, service)))


async def _catch_up(service: Service, refitter: Refitter, clerk: Clerk, project_id: str) -> None:
    with suppress(NotFound):  # it has been deleted meanwhile
        await clerk.finish_imports(project_id)
        await service.finish_sweep(project_id)
        await refitter.refit_if_due(project_id)


async def _prune(service: Service) -> None:
    while await service.transact(" requests", lambda tx: idempotency.prune(tx, service.clock())):
        pass
    await storing.prune(service)
    await delivery_log.prune(service)
    await erasing.purge(service)
