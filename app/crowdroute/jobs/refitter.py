"""Runs refits in a child process, where they cannot hold up requests."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from crowdroute.errors import CrowdrouteError
from crowdroute.jobs import children
from crowdroute.jobs.loops import log
from crowdroute.schemas.modelling import LearningCurves
from crowdroute.schemas.projects import RefitView
from crowdroute.services.refitting import refits, training
from crowdroute.services.refitting.snapshots import Refit, fit_snapshot
from crowdroute.services.service import Service


class Refitter:
    def __init__(self, service: Service) -> None:
        self._service, self._children = service, children.Children()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def close(self) -> None:
        """A fit that is under way is dropped: it has written nothing, and will be due again."""
        self._children.close()

    async def catch_up(self, project_id: str) -> RefitView:
        """Returns once a refit that covers every answer so far is published."""
        goal = await self._service.ledger(project_id)
        async with self._locks[project_id]:
            while (ledger := await self._service.ledger(project_id)).pk == goal.pk and ledger.published < goal.changes:
                await self._refit(project_id)
        return RefitView(version=ledger.published, answers=ledger.answers)

    async def refit_if_due(self, project_id: str) -> None:
        async with self._locks[project_id]:
            if await self._service.write(project_id, refits.claim):
                renewing = asyncio.create_task(self._renew(project_id))
                try:
                    await self._refit(project_id)
                finally:
                    renewing.cancel()

    async def curves(self, project_id: str) -> LearningCurves:
        return await self._children.run(_curves, self._service.database.url, project_id)

    async def _renew(self, project_id: str) -> None:
        while True:
            await asyncio.sleep(refits.CLAIM_SECONDS / 3)
            with suppress(CrowdrouteError):
                await self._service.write(project_id, refits.renew)

    async def _refit(self, project_id: str) -> None:
        began = self._service.clock()
        refit = await self._children.run(_fit, self._service.database.url, project_id)
        await refits.publish(self._service, project_id, refit, began)
        facts = {"project": project_id, "version": refit.version, "seconds": round(self._service.clock() - began, 3)}
        log.info("A refit is published.", extra=facts)


def _fit(url: str, project_id: str) -> Refit:
    return fit_snapshot(children.database(url), project_id)


def _curves(url: str, project_id: str) -> LearningCurves:
    return training.curves(children.database(url), project_id)
