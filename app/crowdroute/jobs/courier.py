"""Sends what the outbox holds, and keeps dispatch going.

Each project with something to send has a round: one transaction records the replies that have come in, dispatches
more work and takes out what is due. So the busier it is, the more each transaction does.
"""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from standardwebhooks.webhooks import Webhook

from crowdroute.db.tables import SPAN
from crowdroute.errors import NotFound
from crowdroute.integrations.outbound import Guard, Line, NoReply
from crowdroute.integrations.providers import Failure, Providers
from crowdroute.jobs.loops import POLL_SECONDS, guarded
from crowdroute.schemas.fields import MAX_WORKER_BODY_BYTES, from_micros
from crowdroute.schemas.language_models import PromptTrial, TrialRequest
from crowdroute.schemas.webhooks import DeliveryDetail
from crowdroute.services.outbound import delivery_log, dispatch, language_models, outbox, prompts, returns
from crowdroute.services.outbound.model_replies import ModelReply
from crowdroute.services.outbound.outbox import Letter
from crowdroute.services.outbound.returns import Return
from crowdroute.services.project import Project
from crowdroute.services.service import Service

PARTING_SECONDS = 5  # at a shutdown, for replies that are on their way
LINGER_SECONDS = 3  # that an idle round keeps its connections
GATHER_SECONDS = 0.002  # for other replies to share the transaction of the first


class Courier:
    def __init__(self, service: Service, guard: Guard, providers: Providers) -> None:
        self.guard, self.providers, self._service = guard, providers, service
        self._rounds: dict[str, _Round] = {}

    async def poll(self) -> None:
        for id in await self._service.query(lambda tx: outbox.projects_with_mail(tx, self._service.clock())):
            self.stir(id)

    def stir(self, project_id: str) -> None:
        """Look now, and not at the next poll."""
        if project_id not in self._rounds or self._rounds[project_id].has_ended:
            self._rounds[project_id] = _Round(self._service, self.guard, self.providers, project_id)
        self._rounds[project_id].stirred.set()

    def hurry(self, project_id: str) -> None:
        """The same, but only if it is sending or dispatching already."""
        if project_id in self._rounds:
            self._rounds[project_id].stirred.set()

    async def ping(self, project_id: str, webhook: int) -> DeliveryDetail:
        letter = await self._service.write(project_id, partial(outbox.ping, id=webhook))
        async with Line(self.guard) as line:
            result = await _send(line, self.providers, letter)
        await self._service.write(project_id, partial(returns.record, returns=[result]))
        return await self._service.read(project_id, partial(delivery_log.read, id=letter.delivery % SPAN))

    async def try_prompt(self, project_id: str, model: int, request: TrialRequest) -> PromptTrial:
        task, chat, seconds = await self._service.read(
            project_id, lambda each: language_models.trial(each, model, request)
        )
        try:
            reading, tokens = await _ask(self.providers, chat, seconds)
        except Failure as failure:
            reading, tokens = prompts.Reading(None, None, str(failure)), (0, 0)
        cost = prompts.price(chat.settings, *tokens) if tokens else chat.worst_case
        money = {"cost": from_micros(cost), "worst_case": from_micros(chat.worst_case)}
        return PromptTrial(task=task, messages=chat.messages, **reading._asdict(), **money)

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._rounds.values()))
        await self.providers.close()


class _Round:
    def __init__(self, service: Service, guard: Guard, providers: Providers, project_id: str) -> None:
        self._service, self._providers, self._project_id = service, providers, project_id
        self._lines: dict[int, Line] = defaultdict(lambda: Line(guard))
        self._sending: dict[asyncio.Task[Return], int] = {}  # with the webhook of each
        self._closing = self.has_ended = False
        self.stirred = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        self._closing = True
        self.stirred.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._task, PARTING_SECONDS)

    async def _run(self) -> None:
        try:
            while self._sending or not self._closing:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.stirred.wait(), LINGER_SECONDS)
                if not (self.stirred.is_set() or self._sending):
                    break
                await asyncio.sleep(GATHER_SECONDS)
                self.stirred.clear()
                if not await guarded(self._exchange):
                    await asyncio.sleep(POLL_SECONDS)
        finally:
            self.has_ended = True
            for task in self._sending:
                task.cancel()
            await asyncio.gather(*self._sending, return_exceptions=True)
            for line in self._lines.values():
                await line.close()

    async def _exchange(self) -> None:
        """Replies are let go only once they are on disk."""
        back = [task for task in self._sending if task.done()]
        under_way = Counter(webhook for task, webhook in self._sending.items() if not task.done())
        work = partial(_exchange, [task.result() for task in back], under_way, self._closing)
        try:
            letters, more = await self._service.write(self._project_id, work)
        except NotFound:  # it has been deleted
            letters, more = [], False
        for task in back:
            del self._sending[task]
        for letter in letters:
            task = asyncio.create_task(_send(self._lines[letter.webhook], self._providers, letter))
            task.add_done_callback(lambda _: self.stirred.set())
            self._sending[task] = letter.webhook
        if more:
            self.stirred.set()


def _exchange(
    back: Sequence[Return], under_way: Mapping[int, int], closing: bool, project: Project
) -> tuple[list[Letter], bool]:
    returns.record(project, back)
    if closing:
        return [], False
    more = dispatch.advance(project)
    return outbox.take(project, under_way), more


async def _send(line: Line, providers: Providers, letter: Letter) -> Return:
    try:
        if isinstance(letter.body, prompts.Chat):
            return Return(letter.delivery, 200, said=await _ask(providers, letter.body, letter.seconds))
        return await _post(line, letter, letter.body)
    except Failure as failure:
        status, wait = (failure.reply.status, failure.reply.retry_after) if failure.reply else (None, None)
        return Return(letter.delivery, status, str(failure), retry_after=wait, is_final=failure.is_final)
    except NoReply as error:
        return Return(letter.delivery, error=str(error))
    except Exception:
        logging.getLogger("crowdroute").exception("A delivery failed.")
        return Return(letter.delivery, error="The service failed. Its log has the cause.")


async def _post(line: Line, letter: Letter, body: bytes) -> Return:
    now = datetime.now(UTC)
    headers = {
        "webhook-id": letter.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(letter.id, now, body) for secret in letter.secrets),
    }
    reply = await line.call("POST", letter.url, headers, body, seconds=letter.seconds, limit=MAX_WORKER_BODY_BYTES)
    if reply.is_success:
        return Return(letter.delivery, reply.status, body=reply.body)
    advice = " Redirects are not followed: give the final address." if 300 <= reply.status < 400 else ""
    return Return(
        letter.delivery, reply.status, f"The reply was {reply.status}.{advice}", retry_after=reply.retry_after
    )


async def _ask(providers: Providers, chat: prompts.Chat, seconds: float) -> ModelReply:
    settings = chat.settings
    text, tokens, problem = await providers.complete(
        settings.provider, settings.model, chat.messages, chat.schema, settings.max_tokens, seconds
    )
    reading = prompts.read(text, chat.choices)
    return ModelReply(reading._replace(label=None, problem=problem) if problem else reading, tokens)
