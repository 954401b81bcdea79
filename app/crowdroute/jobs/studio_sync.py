"""One sync with Label Studio: read what has changed, make sure that nothing was missed, and steer."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from crowdroute.errors import CrowdrouteError, Invalid, NotFound
from crowdroute.integrations.label_studio import LabelStudio
from crowdroute.integrations.outbound import Guard, Line
from crowdroute.jobs.refitter import Refitter
from crowdroute.schemas.label_studio import ConnectionView, RemoteTask
from crowdroute.services.label_studio import links, mirror, steering, voices
from crowdroute.services.label_studio.links import Link
from crowdroute.services.project import Project
from crowdroute.services.service import Service

T = TypeVar("T")

CHUNK = 50  # tasks in a transaction
MARGIN_SECONDS = 2  # for a change that was stamped before a read began, and committed after
COMPARE_SECONDS = 3600  # some changes leave no stamp, such as one to the project's overlap
ORDERS_AT_ONCE = 10  # are recorded as done

_LAST = 2**62


class Sync:
    """It lasts as long as its link, and remembers only what can be asked again."""

    def __init__(self, service: Service, refitter: Refitter, guard: Guard, project_id: str, link: Link) -> None:
        self.inbox, self._service, self._refitter, self._project_id = link.inbox, service, refitter, project_id
        self._line = Line(guard)
        self._studio = LabelStudio(self._line, link.url, link.token, link.remote)
        self._emails: dict[int, str | None] = {}
        self._counted_at, self._is_ordered, self._claim = 0.0, False, 0

    async def run(self, link: Link, thorough: bool, parting: bool) -> ConnectionView:
        """The link must be claimed. When `parting`, tasks that were withdrawn for a while are given back."""
        self._claim = link.claim
        heartbeat = asyncio.create_task(self._keep_claim())
        try:
            async with self._line:
                await self._read(link, thorough)
                await self._steer(parting)
        except Exception as error:
            cause = error.detail if isinstance(error, CrowdrouteError) else "The service failed. Its log has the cause."
            if cause != link.error:
                logging.getLogger("crowdroute").warning("Project %s is not in step: %s", self._project_id, cause)
            await self._write(partial(links.release, error=cause))
            raise
        finally:
            heartbeat.cancel()
        return await self._write(partial(links.release, error=None))

    async def _keep_claim(self) -> None:
        """One call to a large Label Studio can outlast it."""
        while True:
            await asyncio.sleep(links.CLAIM_SECONDS / 3)
            with suppress(CrowdrouteError):
                await self._write(_set)

    async def _read(self, link: Link, thorough: bool) -> None:
        studio, now = self._studio, self._service.clock()
        total = None
        if thorough or link.read_to is None or now >= self._counted_at + links.POLL_SECONDS:
            total, self._counted_at = await studio.count(), now  # the first reply also tells its time
        began = studio.now()
        async for page in studio.pages(whole=True, since=link.read_to):
            await self._take(page)
        linked = await self._write(partial(_set, read_to=began - MARGIN_SECONDS))
        overdue = link.read_to is not None and now >= link.compared_at + COMPARE_SECONDS
        if overdue or (total not in (None, linked) and await studio.count() != linked):
            await self._compare()
        elif link.read_to is not None:
            return
        await self._write(partial(_set, compared_at=now))

    async def _compare(self) -> None:
        """Every task, which is the only way to find those that were deleted."""
        first = 0
        async for page in self._studio.pages(whole=False):
            differing = await self._write(partial(mirror.compare, listed=page, first=first, last=page[-1].id))
            for start in range(0, len(differing), CHUNK):
                async for found in self._studio.pages(whole=True, only=differing[start : start + CHUNK]):
                    await self._take(found)
            first = page[-1].id + 1
        await self._write(partial(mirror.compare, listed=[], first=first, last=_LAST))

    async def _take(self, page: list[RemoteTask]) -> None:
        for start in range(0, len(page), CHUNK):
            found = page[start : start + CHUNK]
            authors = {author for task in found for each in task.annotations if (author := voices.author_of(each))}
            if authors - self._emails.keys():
                self._emails = dict.fromkeys(authors) | self._emails | await self._studio.users()
            await self._write(partial(mirror.take, found=found, emails={each: self._emails[each] for each in authors}))

    async def _steer(self, parting: bool) -> None:
        ledger = await self._service.ledger(self._project_id)
        if ledger.sweep:
            await self._service.finish_sweep(self._project_id)
        if ledger.published < ledger.imported and not ledger.importing:
            await self._refitter.catch_up(self._project_id)
        more = True
        while more:
            orders, more = await self._write(partial(steering.plan, parting=parting))
            for start in range(0, len(orders), ORDERS_AT_ONCE):
                await self._obey(orders[start : start + ORDERS_AT_ONCE])
            more |= bool(orders)

    async def _obey(self, orders: Sequence[steering.Order]) -> None:
        try:
            for order in orders:
                await self._pass_on(order)
        except (NotFound, Invalid):
            before = await self._write(_set)
            await self._compare()
            if await self._write(_set) < before:  # one of them has been deleted
                return
            raise
        await self._write(lambda project, _: steering.confirm(project, orders))

    async def _pass_on(self, order: steering.Order) -> None:
        if order.demoted:
            await self._studio.unscore(order.remote)
        if order.score is not None:
            await self._studio.score(order.remote, order.score)
            if not self._is_ordered:
                await self._studio.follow_scores()
                self._is_ordered = True
        if order.offer:
            await self._studio.steer(order.remote, *order.offer)

    async def _write(self, use_case: Callable[[Project, Link], T]) -> T:
        claim = self._claim

        def under_claim(project: Project) -> T:
            link = links.held(project, claim)
            result = use_case(project, link)
            project.tx.save([link])
            return result

        return await self._service.write(self._project_id, under_claim)


def _set(_: Project, link: Link, **fields: Any) -> int:
    """Returns how many tasks are in both."""
    for name, value in fields.items():
        setattr(link, name, value)
    return link.tasks
