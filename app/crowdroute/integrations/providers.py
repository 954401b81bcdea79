"""Chat completions, from the OpenAI-compatible services that the operator has named."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx
import pydantic_core
from pydantic import BaseModel, Field, ValidationError

from crowdroute.config import Provider
from crowdroute.integrations.outbound import Guard, Line, NoReply, Reply

LONGEST_REPLY = 4 * 2**20

# What a service may refuse, by the words that it uses. OpenAI's reasoning models refuse `max_tokens`, and Ollama
# ignores `max_completion_tokens`, so the old name is tried first.
_OPTIONAL = {
    "max_tokens": re.compile("max_completion_tokens"),
    "temperature": re.compile("temperature"),
    "response_format": re.compile("response_format|schema|structured output", re.IGNORECASE),
}
_TOO_LONG = re.compile(r"context.(length|size|window)", re.IGNORECASE)  # which may name a limit too
_FINAL = {
    401: "The provider refused the key.",
    402: "The provider's account is out of credit.",
    403: "The provider does not let this key use this model.",
    404: "The provider has no such model, or its address is wrong.",
}


class Completion(NamedTuple):
    text: str
    tokens: tuple[int, int] | None  # in and out
    problem: str | None = None  # why there is no answer in it


class Failure(Exception):
    """It says nothing of the task. One that `is_final` takes a person to mend."""

    def __init__(self, detail: str, reply: Reply | None = None, is_final: bool = False) -> None:
        super().__init__(detail)
        self.reply, self.is_final = reply, is_final


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = Field(ge=0, lt=10**9)
    completion_tokens: int = Field(ge=0, lt=10**9)
    total_tokens: int = Field(0, lt=10**9)  # where reasoning is counted in this alone, it is billed as output

    @property
    def tokens(self) -> tuple[int, int]:
        return self.prompt_tokens, max(self.completion_tokens, self.total_tokens - self.prompt_tokens)


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Providers:
    def __init__(self, providers: Mapping[str, Provider]) -> None:
        self._providers, self.names = providers, sorted(providers)
        self._lines = {name: Line(Guard([httpx.URL(str(each.url)).host])) for name, each in providers.items()}
        self._refused: dict[tuple[str, str], set[str]] = defaultdict(set)  # of `_OPTIONAL`, by provider and model

    async def close(self) -> None:
        for line in self._lines.values():
            await line.close()

    async def complete(
        self, name: str, model: str, messages: list[Any], schema: dict[str, Any], max_tokens: int, seconds: float
    ) -> Completion:
        if name not in self._providers:
            raise Failure(f"This service has no provider {name!r}.", is_final=True)
        shape = {"type": "json_schema", "json_schema": {"name": "label", "strict": True, "schema": schema}}
        options, refused = (
            {"max_tokens": max_tokens, "temperature": 0, "response_format": shape},
            self._refused[name, model],
        )
        while True:
            sent = {key: value for key, value in options.items() if key not in refused}
            limit = {} if "max_tokens" in sent else {"max_completion_tokens": max_tokens}
            reply = await self._post(name, {"model": model, "messages": messages} | sent | limit, seconds)
            if reply.is_success:
                return _completion(reply)
            words = self._words(name, reply)
            if reply.status not in (400, 413, 422):
                raise _failure(reply, words)
            if _TOO_LONG.search(words) or not (named := {key for key in sent if _OPTIONAL[key].search(words)}):
                return Completion("", (0, 0), f"The provider would not take the task: {words}")
            refused |= named

    async def _post(self, name: str, body: dict[str, Any], seconds: float) -> Reply:
        provider = self._providers[name]
        base = httpx.URL(str(provider.url))
        url = str(base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions"))
        headers = {"Authorization": f"Bearer {provider.key.get_secret_value().strip()}"} if provider.key else {}
        try:
            return await self._lines[name].call(
                "POST", url, headers, pydantic_core.to_json(body), seconds=seconds, limit=LONGEST_REPLY
            )
        except NoReply as error:
            raise Failure(str(error)) from None

    def _words(self, name: str, reply: Reply) -> str:
        words, key = (
            " ".join((reply.body or b"").decode(errors="replace").replace("\0", "").split()),
            self._providers[name].key,
        )
        return (words.replace(key.get_secret_value().strip(), "…") if key else words)[:500]


def _failure(reply: Reply, words: str) -> Failure:
    """A refusal of the key is not quoted, since it may quote part of the key."""
    if final := _FINAL.get(402 if "insufficient_quota" in words else reply.status):
        return Failure(final, reply, is_final=True)
    return Failure(f"The provider replied {reply.status}: {words}", reply)


def _completion(reply: Reply) -> Completion:
    try:
        found = _Reply.model_validate_json(reply.body or b"")
    except ValidationError:
        raise Failure("The provider's reply is not a chat completion. Is its address right?", reply) from None
    choice, tokens = found.choices[0], found.usage.tokens if found.usage else None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Completion(choice.message.refusal or "", tokens, "The model refused.")
    problem = "The reply was cut off at `max_tokens`." if choice.finish_reason == "length" else None
    return Completion(choice.message.content or "", tokens, problem)
