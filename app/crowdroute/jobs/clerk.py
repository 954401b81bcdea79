"""Runs imports and exports. A large one is read or written in a child process, by way of a temporary file."""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, TypeVar

from crowdroute.errors import Unavailable
from crowdroute.files import writing
from crowdroute.jobs import children
from crowdroute.jobs.refitter import Refitter
from crowdroute.schemas.files import Import, ImportQuery
from crowdroute.services.imports import checking, storing
from crowdroute.services.project import Project
from crowdroute.services.service import Reader, Service

T = TypeVar("T")
Rows = Callable[[Project], writing.Export]

# Below these, the work takes less time than starting a child, and is done on a thread.
SMALL_BYTES = 2**18
SMALL_ROWS = 5_000

CHUNK = 2**18  # bytes
POLL_SECONDS = 0.02


class Clerk:
    def __init__(self, service: Service, refitter: Refitter) -> None:
        self._service, self._refitter, self._children = service, refitter, children.Children()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def close(self) -> None:
        self._children.close()

    async def import_file(self, project_id: str, query: ImportQuery, body: AsyncIterable[bytes]) -> Import:
        service = self._service
        with _folder() as folder:
            upload, spool = folder / "upload", folder / "spool"
            with upload.open("wb") as file:
                async for chunk in body:
                    file.write(chunk)
            small = upload.stat().st_size < SMALL_BYTES
            plan = await self._run(small, checking.check, project_id, query, upload, spool)
            if query.dry_run:
                return storing.dry_run(query, plan, service.clock())
            id = await storing.accept(service, project_id, query, plan, spool)
        if query.wait or (small and query.kind != "answers"):
            await self.finish_imports(project_id)
            await service.finish_sweep(project_id)
            if query.kind == "answers":
                await self._refitter.catch_up(project_id)
        return await service.read(project_id, lambda project: storing.read(project, id))

    async def finish_imports(self, project_id: str) -> None:
        async with self._locks[project_id]:  # two at once would only take turns
            await storing.finish(self._service, project_id)

    async def export(
        self, project_id: str, rows: Rows, format: writing.Format, escape: bool
    ) -> AsyncGenerator[bytes, None]:
        """The file is sent as it grows, so that a slow client holds no snapshot open."""
        ledger, crowd = await self._service.read(project_id, lambda project: (project.ledger, project.setup.workers))
        small = max(ledger.tasks, ledger.last_answer, len(crowd)) < SMALL_ROWS
        with _folder() as folder:
            (path := folder / "export").touch()
            job = asyncio.ensure_future(self._run(small, _export, project_id, rows, path, format, escape))
            try:
                if small or format == "xlsx":  # an archive is rewritten in places as it is closed
                    await job
                with path.open("rb") as file:
                    while not job.done():
                        if chunk := file.read(CHUNK):
                            yield chunk
                        await asyncio.wait([job], timeout=0 if chunk else POLL_SECONDS)
                    await job
                    while chunk := file.read(CHUNK):
                        yield chunk
            finally:
                job.cancel()

    async def _run(self, small: bool, work: Callable[Concatenate[Reader, ...], T], *arguments: Any) -> T:
        if small:
            return await asyncio.to_thread(work, self._service, *arguments)
        return await self._children.run(_in_child, self._service.database.url, work, *arguments)


@contextmanager
def _folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="crowdroute-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise Unavailable(f"The service cannot use its temporary folder: {error.strerror}.") from error


def _in_child(url: str, work: Callable[..., T], *arguments: Any) -> T:
    return work(Reader(children.database(url)), *arguments)


def _export(reader: Reader, project_id: str, rows: Rows, path: Path, format: writing.Format, escape: bool) -> None:
    reader.look(project_id, lambda project: writing.write(path, rows(project), format, escape))
