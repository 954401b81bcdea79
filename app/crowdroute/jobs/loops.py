"""Background work that outlives its failures."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from crowdroute.errors import Unavailable

log = logging.getLogger("crowdroute")

POLL_SECONDS = 0.5


async def every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        await guarded(job)
        await asyncio.sleep(seconds)


async def guarded(job: Callable[[], Awaitable[None]]) -> bool:
    """Returns whether it succeeded."""
    try:
        await job()
        return True
    except Unavailable as error:
        log.warning("Background work is put off: %s (%s)", error.detail, error.__cause__)
    except Exception:
        log.exception("Background work failed, and will be tried again.")
    return False
