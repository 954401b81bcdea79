"""Connects Label Studio projects, and keeps each in step."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial

from crowdroute.errors import CrowdrouteError, Invalid
from crowdroute.integrations.label_studio import MODEL_VERSION, LabelStudio
from crowdroute.integrations.outbound import Guard, Line
from crowdroute.jobs.loops import POLL_SECONDS, guarded
from crowdroute.jobs.refitter import Refitter
from crowdroute.jobs.studio_sync import Sync
from crowdroute.schemas.label_studio import Connected, Connection, ConnectionView
from crowdroute.services.label_studio import connecting, links
from crowdroute.services.label_studio.links import Link
from crowdroute.services.operating import erasing
from crowdroute.services.project import Project
from crowdroute.services.service import Service

PARTING_SECONDS = 10

_ONE_AT_A_TIME = {"maximum_annotations": 1, "overlap_cohort_percentage": 100, "skip_queue": "REQUEUE_FOR_OTHERS"}


class Liaison:
    def __init__(self, service: Service, guard: Guard, refitter: Refitter) -> None:
        self._service, self._guard, self._refitter = service, guard, refitter
        self._syncs: dict[str, Sync] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._running: dict[str, asyncio.Task[bool]] = {}

    async def close(self) -> None:
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def poll(self) -> None:
        for id in await self._service.query(lambda tx: links.due(tx, self._service.clock())):
            if id not in self._running or self._running[id].done():
                self._running[id] = asyncio.create_task(guarded(partial(self._sync_quietly, id)))

    async def sync(self, project_id: str, parting: bool = False) -> ConnectionView:
        """Returns once Label Studio has been read and steered, from a moment after this call."""
        while (view := await self._sync(project_id, eager=True, parting=parting)) is None:
            await asyncio.sleep(POLL_SECONDS / 5)
        return view

    async def connect(self, project_id: str, request: Connection, address: str) -> Connected:
        address = str(request.service_url or address).rstrip("/")
        self._guard.check(request.url, "url")
        async with Line(self._guard) as line:
            studio = LabelStudio(line, request.url, request.token.get_secret_value(), request.project)
            remote = await studio.project()
            has_own_model = remote.model_version not in (None, "", MODEL_VERSION)
            ordering = not has_own_model if request.order is None else request.order
            plan = connecting.Plan(request, remote, studio.now(), ordering, address)
            prepare = partial(connecting.prepare, self._service, project_id, plan)
            inbox, former = await self._service.transact(project_id, prepare)
            await studio.configure(**_ONE_AT_A_TIME)
            if former:
                await studio.unsubscribe(former)
            notes = []
            if remote.maximum_annotations != 1:
                notes.append(f"Its overlap was {remote.maximum_annotations}. It is now 1, and raised task by task.")
            if has_own_model and request.order is None:
                notes.append("Its order is left as it is, since setting it would hide its predictions (`order`).")
            try:
                await studio.subscribe(inbox.url, inbox.secret)
            except Invalid:
                notes.append(
                    f"It refused a webhook to {address}, as by default it does for a private address. "
                    f"Nothing is lost: it is asked every {links.POLL_SECONDS} seconds."
                )
        view = await self._service.write(project_id, partial(connecting.activate, inbox=inbox.id))
        return Connected(**view.model_dump(), notes=notes)

    async def disconnect(self, project_id: str) -> None:
        with suppress(CrowdrouteError):  # it must be possible to leave one that is gone
            await self.sync(project_id, parting=True)
        await self._unsubscribe(project_id, await self._service.write(project_id, connecting.disconnect))

    async def delete_project(self, project_id: str, force: bool) -> None:
        """And the webhook that Label Studio has for it, if there is one."""

        def delete(project: Project) -> Link | None:
            link = links.stored(project)
            erasing.delete(project, force)
            return link

        if (link := await self._service.write(project_id, delete)) and link.active:
            await self._unsubscribe(project_id, link)
        await erasing.purge(self._service)

    async def _unsubscribe(self, project_id: str, link: Link) -> None:
        self._syncs.pop(project_id, None)
        with suppress(CrowdrouteError, TimeoutError):  # its deliveries are refused in any case
            async with asyncio.timeout(PARTING_SECONDS), Line(self._guard) as line:
                await LabelStudio(line, link.url, link.token, link.remote).unsubscribe(link.inbox)

    async def _sync_quietly(self, project_id: str) -> None:
        with suppress(CrowdrouteError):  # the link shows it
            await self._sync(project_id, eager=False)

    async def _sync(self, project_id: str, eager: bool, parting: bool = False) -> ConnectionView | None:
        async with self._locks[project_id]:
            link = await self._service.write(project_id, partial(links.claim, eager=eager))
            if link is None:
                return None
            if project_id not in self._syncs or self._syncs[project_id].inbox != link.inbox:
                self._syncs[project_id] = Sync(self._service, self._refitter, self._guard, project_id, link)
            return await self._syncs[project_id].run(link, eager, parting)
