"""Machines behind routers, a lobby and a relay, in memory and on trio's clock, with no real socket."""

import errno
import hmac
import socket
from base64 import b64encode
from collections import Counter
from hashlib import md5
from itertools import count
from types import SimpleNamespace

import httpx
import trio

from protocol.formats.join_codes import Address
from protocol.lobby import stun
from protocol.lobby.client import LobbyClient
from protocol.lobby.stun import Class, Method
from runtime.lobby.metrics import LobbyMetrics
from runtime.lobby.registry import Registry
from runtime.lobby.relay import Relay
from runtime.lobby.routes import application
from runtime.lobby.stun_server import StunServer
from tests.sim_proc.net.memory_network import MemorySocket

LOBBY_HOST, LOBBY_HOST_6, LOBBY_PORT = "198.51.100.1", "2001:db8::1", 8100
URL = f"http://lobby.test:{LOBBY_PORT}"
RELAY = Address("198.51.100.2", 3478)
RELAY_SECRET = b"the relay's secret"


class Router:
    """A NAT that lets in only answers. A symmetric one takes a new outer port for each destination."""

    def __init__(self, outer, symmetric=False):
        self.outer = outer
        self.symmetric = symmetric
        self.machines = {}
        self._ports = count(40000)
        self.forget()

    def forget(self):
        """Drop every mapping, as a router does when it restarts."""
        self._mappings = {}
        self._open = {}

    def outward(self, source, destination):
        key = source, self.symmetric and destination
        port = self._mappings.setdefault(key, next(self._ports))
        self._open[port, destination] = source
        return self.outer, port

    def inward(self, source, destination):
        return self._open.get((destination[1], source))


class Internet:
    """Delivers packets at once, unless they are lost on the way out of a local network.

    While it is `lossy`, it loses the first and then every fifth packet from one socket to another.
    """

    def __init__(self):
        self.lossy = False
        self.lobby = None  # its ASGI application, while it is up
        self.names = {"lobby.test": [LOBBY_HOST]}
        self.requests = []  # the method and the path of each HTTP request
        self.sent = []  # each packet's sending machine, destination and bytes
        self.machines = {}  # by public address
        self.routers = []
        self._counts = Counter()

    def router(self, symmetric=False):
        self.routers.append(Router(f"203.0.113.{len(self.routers) + 1}", symmetric))
        return self.routers[-1]

    def machine(self, host, router=None, ipv6=None):
        """Add a machine. One with a router has a firewall for its IPv6 address too."""
        machine = Machine(self, host, router, ipv6)
        (router or self).machines[host] = machine
        if ipv6:
            self.machines[ipv6] = machine
        return machine

    def sent_to(self, host):
        return [packet for _, destination, packet in self.sent if destination[0] == host]

    def carry(self, machine, source, destination, packet):
        self.sent.append((machine, destination, packet))
        router = machine.router
        if ":" in destination[0]:
            machine.firewall.add((source, destination))
            target = self.machines.get(destination[0])
            if target and (not target.router or (destination, source) in target.firewall):
                target.deliver(packet, source, destination)
            return
        if router and destination[0] in router.machines:
            router.machines[destination[0]].deliver(packet, source, destination)
            return
        source = router.outward(source, destination) if router else source
        self._counts[source, destination] += 1
        if machine.blocks_udp or (self.lossy and self._counts[source, destination] % 5 == 1):
            return
        if destination[0] in self.machines:
            self.machines[destination[0]].deliver(packet, source, destination)
        for far in self.routers:
            if far.outer == destination[0] and (inner := far.inward(source, destination)):
                far.machines[inner[0]].deliver(packet, source, inner)


class Machine:
    """A `Network`."""

    def __init__(self, internet, host, router, ipv6):
        self.internet = internet
        self.host = host
        self.router = router
        self.ipv6 = ipv6
        self.blocks_udp = False
        self.firewall = set()
        self.sockets = {}
        self._ports = count(5000)

    async def resolve(self, address):
        await trio.lowlevel.checkpoint()
        hosts = self.internet.names.get(address.host, [address.host])
        return [(socket.AF_INET6 if ":" in host else socket.AF_INET, (host, address.port)) for host in hosts]

    def listen(self, endpoint, one_family=False):
        host, port = endpoint[1]
        if ":" in host and not self.ipv6:
            raise OSError(errno.EAFNOSUPPORT, "Address family not supported")
        return _Socket(self, (host, port or next(self._ports)))

    def connect(self, endpoint):
        return _Socket(self, ("0.0.0.0", next(self._ports)), peer=endpoint[1])

    def local_hosts(self):
        return ["127.0.0.1", "fe80::1%eth0", self.host, *filter(None, [self.ipv6])]

    def lobby(self, url):
        async def open_http(_url):
            return httpx.AsyncClient(transport=_Transport(self), trust_env=False)

        return LobbyClient(url, open_http)

    def deliver(self, packet, source, destination):
        everywhere = "::" if ":" in destination[0] else "0.0.0.0"
        found = self.sockets.get(tuple(destination)) or self.sockets.get((everywhere, destination[1]))
        if found and found.getpeername() in (None, source):
            found.put((packet, source))


class _Socket(MemorySocket):
    def sendto(self, packet, address):
        machine = self._network
        source = machine.ipv6 if ":" in address[0] else machine.host, self._address[1]
        machine.internet.carry(machine, source, tuple(address), packet)
        return len(packet)


class _Transport(httpx.AsyncBaseTransport):
    def __init__(self, machine):
        self._machine = machine

    async def handle_async_request(self, request):
        machine = self._machine
        machine.internet.requests.append((request.method, request.url.path))
        if machine.internet.lobby is None:
            raise httpx.ConnectError("connection refused")
        client = machine.router.outer if machine.router else machine.host, 0
        body = b"".join([part async for part in request.stream])
        whole = httpx.Request(request.method, request.url, headers=request.headers, content=body)
        return await httpx.ASGITransport(machine.internet.lobby, client=client).handle_async_request(whole)


def start_lobby(internet, nursery, relay=False):
    """Run the real routes and STUN server. The result's `stop` ends both."""
    machine = internet.machines.get(LOBBY_HOST) or internet.machine(LOBBY_HOST, ipv6=LOBBY_HOST_6)
    bound = machine.listen((socket.AF_INET, ("0.0.0.0", LOBBY_PORT)))
    machine.sockets["::", LOBBY_PORT] = bound
    registry = Registry()
    metrics = LobbyMetrics(registry)
    server = StunServer(bound, registry, metrics)
    internet.lobby = application(registry, server, metrics, Relay(RELAY, RELAY_SECRET) if relay else None)
    scope = trio.CancelScope()

    async def run():
        with scope:
            await server.run()

    def stop():
        internet.lobby = None
        machine.sockets.clear()
        scope.cancel()

    nursery.start_soon(run)
    return SimpleNamespace(stop=stop, registry=registry, stun=server, machine=machine)


class FakeTurnServer:
    """As much of RFC 8656 as a host uses, with its lifetimes. The long tests use coturn."""

    def __init__(self, internet, secret=RELAY_SECRET):
        self.nonce = b"first"
        self.allocations = {}  # by the client's address
        self.requests = Counter()
        self._secret = secret
        self._machine = internet.machine(RELAY.host)
        self._machine.deliver = self._deliver
        self._ports = count(50000)

    def _send(self, port, packet, destination):
        self._machine.internet.carry(self._machine, (RELAY.host, port), tuple(destination), packet)

    def _deliver(self, packet, source, destination):
        now = trio.current_time()
        self.allocations = {client: each for client, each in self.allocations.items() if each.until > now}
        if destination[1] == RELAY.port:
            self._serve(stun.read(packet), source, now)
        for client, each in self.allocations.items():
            if each.port == destination[1] and each.permissions.get(source[0], 0) > now:
                attributes = {"XOR-PEER-ADDRESS": source, "DATA": packet}
                self._send(
                    RELAY.port, stun.write(Method.DATA, Class.INDICATION, bytes(12), attributes), client
                )

    def _serve(self, message, client, now):
        method, given = message.message_method, message.attributes
        allocation = self.allocations.get(client)
        if method == Method.SEND:
            if allocation and allocation.permissions.get(given["XOR-PEER-ADDRESS"][0], 0) > now:
                self._send(allocation.port, given["DATA"], given["XOR-PEER-ADDRESS"])
            return

        def answer(class_, attributes, key=None):
            self._send(
                RELAY.port, stun.write(method, class_, message.transaction_id, attributes, key), client
            )

        self.requests[method] += 1
        username = given.get("USERNAME", "")
        password = b64encode(hmac.digest(self._secret, username.encode(), "sha1")).decode()
        key = md5(f"{username}:test:{password}".encode()).digest()
        signed = message.check_message_integrity(key)
        if not signed or given["NONCE"] != self.nonce:
            answer(
                Class.ERROR,
                {"ERROR-CODE": (438 if signed else 401, ""), "REALM": "test", "NONCE": self.nonce},
            )
        elif method == Method.ALLOCATE:
            new = SimpleNamespace(port=next(self._ports), until=now + 600, permissions={})
            port = self.allocations.setdefault(client, new).port
            answer(Class.RESPONSE, {"XOR-RELAYED-ADDRESS": (RELAY.host, port), "LIFETIME": 600}, key)
        elif allocation is None:
            answer(Class.ERROR, {"ERROR-CODE": (437, "")}, key)
        elif method == Method.REFRESH:
            allocation.until = now + given.get("LIFETIME", 600)
            answer(Class.RESPONSE, {}, key)
        else:
            allocation.permissions[given["XOR-PEER-ADDRESS"][0]] = now + 300
            answer(Class.RESPONSE, {}, key)
