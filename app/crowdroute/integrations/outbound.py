"""Requests to addresses that users name.

They use httpcore, the layer beneath httpx, which lets a connection go to the very address that was checked. It also
follows no redirect, keeps no cookie and obeys no proxy.
"""

import asyncio
import ipaddress
import socket
import ssl
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any, NamedTuple, Self

import httpcore
import httpx

from crowdroute.errors import Invalid

Resolver = Callable[[str], Awaitable[list[str]]]

CONNECT_SECONDS = 5  # for an address, before the host's next is tried
IDLE_SECONDS = 1.5  # before common servers hang up on a connection, the quickest of which take 2

_AGENT = f"crowdroute/{version('crowdroute')}"
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_FAILURES = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException, OSError, UnicodeError)


class NoReply(Exception):
    """Its message names the cause, and quotes nothing that was sent."""


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]  # by their names in lower case
    body: bytes | None  # None if it is longer than the caller would take

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> float | None:
        """The header is a number of seconds, or a date."""
        asked = self.headers.get("retry-after", "")
        try:
            is_number = asked.replace(".", "", 1).isdecimal()
            return float(asked) if is_number else parsedate_to_datetime(asked).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def is_public(address: str) -> bool:
    """An IPv4 address inside an IPv6 one is judged as itself."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


class Guard(httpcore.AsyncNetworkBackend):
    """Connects only to public addresses, and to the hosts that the operator has allowed."""

    def __init__(
        self,
        allowed: Collection[str],
        resolver: Resolver = resolve,
        network: httpcore.AsyncNetworkBackend | None = None,
    ) -> None:
        self._allowed = {_plain(host) for host in allowed}
        self._resolve, self._network = resolver, network or httpcore.AnyIOBackend()

    def check(self, url: str, *field: str | int) -> None:
        """An early word, for an address that is private on its face. A name is checked at each connection."""
        host = _plain(httpx.URL(url).host)
        try:
            public = is_public(host)
        except ValueError:
            public = host != "localhost"
        if not (public or host in self._allowed):
            raise Invalid(_refusal(host), *field)

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        *first, last = addresses = list(dict.fromkeys(await self._resolve(host)))
        if _plain(host) not in self._allowed and not all(
            is_public(each) or each in self._allowed for each in addresses
        ):
            raise NoReply(_refusal(host))
        for address in first:
            try:
                return await self._network.connect_tcp(address, port, CONNECT_SECONDS)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return await self._network.connect_tcp(last, port, timeout)


class Line:
    """Connections to one receiver, which are kept open. httpcore's pool would poll each of them at every request."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._idle: list[httpcore.AsyncHTTPConnection] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """It can be used again."""
        while self._idle:
            await self._idle.pop().aclose()

    async def call(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, *, seconds: float, limit: int
    ) -> Reply:
        """A `body` is JSON. `seconds` is for the whole reply, and `limit` is its size in bytes."""
        target, host = _parsed(url)
        sent = [*{"Host": host, "User-Agent": _AGENT, "Content-Type": "application/json", **headers}.items()]
        connection = await self._connection(target.origin)
        try:
            async with asyncio.timeout(seconds), connection.stream(method, target, headers=sent, content=body) as reply:
                return await _read(reply, limit)
        except TimeoutError:
            raise NoReply(f"There was no reply within {seconds:g} seconds.") from None
        except _FAILURES as error:
            raise NoReply(f"There was no reply from {host}: {_cause(error)}.") from None
        finally:
            if connection.is_available():
                self._idle.append(connection)
            else:
                await connection.aclose()

    async def _connection(self, origin: httpcore.Origin) -> httpcore.AsyncHTTPConnection:
        while self._idle:
            connection = self._idle.pop()
            if connection.can_handle_request(origin) and not connection.has_expired():
                return connection
            await connection.aclose()
        return httpcore.AsyncHTTPConnection(origin, _tls(), IDLE_SECONDS, network_backend=self._guard)


async def _read(reply: httpcore.Response, limit: int) -> Reply:
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in reply.headers}
    body = bytearray()
    async for chunk in reply.aiter_stream():
        body += chunk
        if len(body) > limit:
            return Reply(reply.status, headers, None)
    return Reply(reply.status, headers, bytes(body))


@lru_cache(maxsize=256)
def _parsed(url: str) -> tuple[httpcore.URL, str]:
    """Also gives the header `Host`."""
    to = httpx.URL(url)
    return httpcore.URL(scheme=to.raw_scheme, host=to.raw_host, port=to.port, target=to.raw_path), to.netloc.decode()


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # obeys SSL_CERT_FILE


def _plain(host: str) -> str:
    return host.lower().strip("[]").rstrip(".")


def _refusal(host: str) -> str:
    return f"{host} is a private address. The operator can allow it in CROWDROUTE_WEBHOOK_ALLOW_HOSTS."


def _cause(error: Exception) -> str:
    if isinstance(error, httpcore.ProtocolError):  # its text may quote a header
        return "it hung up, or does not speak HTTP"
    return str(error).rstrip(".") or "the connection broke"
