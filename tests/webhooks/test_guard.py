"""With a fake resolver and a fake network: nothing here opens a socket."""

import asyncio

import httpcore
import pytest

from crowdroute.errors import Invalid
from crowdroute.integrations.outbound import Guard, Line, NoReply

PUBLIC, OTHER_PUBLIC = "93.184.216.34", "2606:2800:220:1::1"
PRIVATE = [
    *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.0.0.5", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
    *("100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
    *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.5", "2002:a00:5::1"),
]


class Network(httpcore.AsyncMockBackend):
    def __init__(self, reply=b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok", dead=()):
        super().__init__([reply])
        self.reached, self.dead = [], dead

    async def connect_tcp(self, host, port, *options):
        self.reached.append(host)
        if host in self.dead:
            raise httpcore.ConnectError("refused")
        return await super().connect_tcp(host, port)


def call(network, *resolutions, allowed=(), limit=100):
    """Once for each list of addresses that the name resolves to."""
    left = list(resolutions)

    async def resolve(host):
        return left.pop(0)

    async def run():
        async with Line(Guard(allowed, resolve, network)) as line:
            return [
                await line.call("POST", "https://Hooks.test/x", {}, b"{}", seconds=5, limit=limit) for _ in resolutions
            ]

    return asyncio.run(run())


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_is_never_connected_to(address):
    network = Network()
    for addresses in ([address], [PUBLIC, address]):
        with pytest.raises(NoReply, match="CROWDROUTE_WEBHOOK_ALLOW_HOSTS"):
            call(network, addresses)
    assert network.reached == []
    with pytest.raises(Invalid, match="private"):
        Guard([]).check(f"http://[{address}]/" if ":" in address else f"http://{address}/")


def test_a_name_that_turns_private_is_refused_from_then_on():
    network = Network()
    with pytest.raises(NoReply):
        call(network, [PUBLIC], ["10.0.0.5"])
    assert network.reached == [PUBLIC]


@pytest.mark.parametrize("allowed", ["hooks.test", "HOOKS.test.", "10.0.0.5"])
def test_the_operator_can_allow_a_host(allowed):
    assert call(Network(), ["10.0.0.5"], allowed=[allowed])[0].body == b"ok"
    with pytest.raises(NoReply):
        call(Network(), ["10.0.0.6"], allowed=["x.hooks.test", "test", "10.0.0.5"])


def test_a_hosts_next_address_is_tried():
    network = Network(dead=[OTHER_PUBLIC])
    assert call(network, [OTHER_PUBLIC, PUBLIC])[0].status == 200


def test_a_redirect_is_not_followed_and_a_long_reply_is_not_kept():
    network = Network(b"HTTP/1.1 302 Found\r\nLocation: http://10.0.0.5/\r\nContent-Length: 5\r\n\r\nmoved")
    [reply] = call(network, [PUBLIC], limit=4)
    assert (reply.status, reply.body, network.reached) == (302, None, [PUBLIC])
