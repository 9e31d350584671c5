"""Paths through routers, with real QUIC above them, in memory and on a mock clock."""

import os
import socket

import pytest
import trio

from protocol.formats.join_codes import Address
from protocol.lobby import stun
from protocol.lobby.candidates import parse_candidate, to_probe
from protocol.lobby.failures import NoPath
from protocol.lobby.messages import LEASE_TIME, Introduction, Listing
from protocol.lobby.stun import Class, Method
from sim_proc.net.connection import Connection
from sim_proc.net.quic.connector import Connector
from sim_proc.net.quic.listener import Listener
from sim_proc.net.quic.paths import joining, punching, registering
from sim_proc.net.quic.paths.checks import Checks
from sim_proc.net.quic.paths.client_paths import HOST_ENDPOINT
from sim_proc.net.quic.paths.host_paths import HostPaths
from tests.internet.memory_internet import LOBBY_HOST, LOBBY_HOST_6, RELAY, URL, FakeTurnServer, start_lobby
from tests.sim_proc.drivers.matches import until

SECRET = b"fifteen letters"
ROUND = 0.1  # seconds between two drains
THIRD_PARTY = "192.0.2.66"


@pytest.fixture(autouse=True)
def longer_steps(monkeypatch):
    """Minutes on the mock clock cost less with fewer wake-ups."""
    monkeypatch.setattr(joining, "STEP", ROUND)
    monkeypatch.setattr(registering, "STEP", ROUND)


class EchoHost:
    """A registered host that sends back whatever it gets."""

    def __init__(self, machine):
        self.notices = []
        self.connections = []
        bound = machine.listen((socket.AF_INET, ("0.0.0.0", 0)))
        self.paths = HostPaths(machine, bound, SECRET, os.urandom(16))
        self.listener = Listener(_OnOneInterface(self.paths, machine.host), SECRET)
        listing = Listing("Taps", "", 0, 2, False)
        self.registrar = registering.Registrar(
            machine,
            machine.lobby(URL),
            self.paths,
            self.listener.code,
            lambda: listing,
            False,
            self.notices.append,
        )

    async def run(self, task_status):
        await self.registrar.register()
        self.code = self.registrar.short_code
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.registrar.run)
            task_status.started(self)
            while True:
                self.connections += self.listener.drain(trio.current_time())
                for connection in self.connections:
                    connection.outgoing = connection.take_incoming()
                self.listener.flush(trio.current_time())
                await trio.sleep(ROUND)


class _OnOneInterface:
    """Keeps the listener from asking the real system which interface leads out."""

    def __init__(self, paths, host):
        self._paths = paths
        self._host = host

    def getsockname(self):
        return self._host, 0

    def __getattr__(self, name):
        return getattr(self._paths, name)


class Player:
    """Joins by a short code, and keeps its one QUIC connection busy."""

    def __init__(self, machine, short_code):
        self._machine = machine
        self._short_code = short_code
        self._connection = Connection()

    async def run(self, task_status):
        async with joining.open_route(self._machine, URL, self._short_code) as route:
            connector = Connector(await route.find(), [HOST_ENDPOINT], route.paths)
            self.paths = route.paths
            task_status.started(self)
            while True:
                connector.drain(trio.current_time())
                self._connection.outgoing.datagrams[:] = [b"here"]
                connector.flush(self._connection, trio.current_time())
                await trio.sleep(ROUND)

    async def echoed(self):
        """Return the kind of path once a message has been to the host and back."""
        message = os.urandom(8)
        self._connection.outgoing.messages.append(message)
        await until(lambda: message in self._connection.incoming.messages)
        return self.paths.path.kind


async def host_at(nursery, machine):
    return await nursery.start(EchoHost(machine).run)


async def player_at(nursery, machine, host):
    return await nursery.start(Player(machine, host.code).run)


def two_homes(internet, symmetric=(False, False)):
    return [internet.machine(f"10.0.{n}.2", internet.router(each)) for n, each in enumerate(symmetric)]


@pytest.mark.parametrize(
    ("symmetric", "kind"),
    [((False, False), "direct"), ((True, True), "relay"), ((True, False), "relay"), ((False, True), "relay")],
)
async def test_a_path_is_direct_if_it_can_be_on_a_lossy_net(
    internet, nursery, autojump_clock, symmetric, kind
):
    internet.lossy = True
    start_lobby(internet, nursery, relay=True)
    FakeTurnServer(internet)
    home, away = two_homes(internet, symmetric)
    host = await host_at(nursery, home)
    await until(lambda: host.paths.relay.relayed)
    player = await player_at(nursery, away, host)
    await trio.sleep(5)
    assert await player.echoed() == kind


async def test_two_machines_behind_one_router_use_their_local_addresses(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    router = internet.router(symmetric=True)
    host = await host_at(nursery, internet.machine("10.0.0.2", router))
    player = await player_at(nursery, internet.machine("10.0.0.3", router), host)
    assert await player.echoed() == "direct" and player.paths.path.address.host == "10.0.0.2"


@pytest.mark.parametrize("lobby_hosts", [[LOBBY_HOST], [LOBBY_HOST, LOBBY_HOST_6]])
async def test_ipv6_gets_through_two_firewalls(internet, nursery, autojump_clock, lobby_hosts):
    internet.names["lobby.test"] = lobby_hosts
    start_lobby(internet, nursery)
    home, away = (internet.machine("10.0.0.2", internet.router(True), f"2001:db8:{n}::2") for n in "ab")
    player = await player_at(nursery, away, await host_at(nursery, home))
    assert await player.echoed() == "direct" and player.paths.path.address.host == "2001:db8:a::2"


async def test_a_player_with_an_open_port_reaches_a_symmetric_host(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    host = await host_at(nursery, internet.machine("10.0.0.2", internet.router(symmetric=True)))
    assert await (await player_at(nursery, internet.machine("192.0.2.7"), host)).echoed() == "direct"


@pytest.mark.parametrize(
    ("trouble", "sentence"),
    [
        ("no relay", "and the lobby has no relay"),
        ("wrong secret", "could not get an address on the lobby's relay"),
        ("no udp", "UDP port 8100 does not answer either"),
        ("host gone", "directly or through the relay; the host may have gone"),
    ],
)
async def test_each_lack_of_a_path_has_its_sentence(internet, nursery, autojump_clock, trouble, sentence):
    start_lobby(internet, nursery, relay=trouble != "no relay")
    FakeTurnServer(internet, **({"secret": b"another"} if trouble == "wrong secret" else {}))
    home, away = two_homes(internet, (True, True))
    host = await host_at(nursery, home)
    await trio.sleep(1)
    away.blocks_udp = trouble == "no udp"
    home.blocks_udp = trouble == "host gone"
    with pytest.raises(NoPath, match=sentence):
        await player_at(nursery, away, host)
    assert not away.sockets
    refused = "the lobby's relay refuses this host, with the error 401; players need a direct path"
    assert host.notices == ([refused] if trouble == "wrong secret" else [])


@pytest.mark.parametrize(
    ("moved", "symmetric", "lobby_dies"),
    [
        ("player", False, False),
        ("player", False, True),
        ("player", True, True),
        ("player's address", False, False),
        ("player's address", True, False),
        ("host", False, False),
        ("host", True, False),
    ],
)
async def test_a_connection_outlives_a_new_address(
    internet, nursery, autojump_clock, moved, symmetric, lobby_dies
):
    lobby = start_lobby(internet, nursery, relay=symmetric or lobby_dies)
    FakeTurnServer(internet)
    home, away = two_homes(internet, (symmetric, symmetric))
    host = await host_at(nursery, home)
    player = await player_at(nursery, away, host)
    kind = await player.echoed()
    if lobby_dies:
        lobby.stop()
    (home if moved == "host" else away).router.forget()
    if moved == "player's address":
        away.router.outer = "203.0.113.77"
    assert await player.echoed() == kind == ("relay" if symmetric else "direct")
    assert len(host.connections) == 1


async def test_a_relayed_player_moves_to_a_direct_path_that_answers_late(internet, nursery, autojump_clock):
    start_lobby(internet, nursery, relay=True)
    FakeTurnServer(internet)
    home, away = two_homes(internet, (False, True))
    player = await player_at(nursery, away, await host_at(nursery, home))
    assert await player.echoed() == "relay"
    usual = home.router.inward
    home.router.inward = lambda source, destination: usual(source, destination) or (home.host, 5000)
    await until(lambda: player.paths.path.kind == "direct")
    assert await player.echoed() == "direct"


@pytest.mark.long
async def test_the_relay_is_kept_past_its_lifetimes_with_no_lobby(internet, nursery, autojump_clock):
    lobby = start_lobby(internet, nursery, relay=True)
    relay = FakeTurnServer(internet)
    home, away = two_homes(internet, (True, True))
    host = await host_at(nursery, home)
    player = await player_at(nursery, away, host)
    lobby.stop()
    relay.nonce = b"second"
    await trio.sleep(700)
    assert await player.echoed() == "relay"
    assert relay.requests[Method.ALLOCATE] == 2  # the first one is challenged


async def test_a_host_renews_its_lease_and_gets_its_code_back_from_a_new_lobby(
    internet, nursery, autojump_clock
):
    lobby = start_lobby(internet, nursery)
    home, away = two_homes(internet)
    host = await host_at(nursery, home)
    await trio.sleep(LEASE_TIME + 5)
    assert lobby.registry.find(host.code, trio.current_time()) and len(internet.requests) <= 6
    lobby.stop()
    await until(lambda: host.notices)
    lobby = start_lobby(internet, nursery)
    await until(lambda: len(host.notices) == 2)
    assert "The match goes on" in host.notices[0] and host.notices[1].endswith(
        f"the short code is {host.code}"
    )
    lobby.stop()
    lobby = start_lobby(internet, nursery)
    await trio.sleep(12)  # it hears of a quick restart by STUN, long before its next renewal
    assert await (await player_at(nursery, away, host)).echoed() == "direct"


async def test_a_third_party_gets_only_a_few_small_packets_from_a_host(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    home, away = two_homes(internet)
    host = await host_at(nursery, home)
    await trio.sleep(1)
    forbidden = "127.0.0.1:53", "224.0.0.1:53", "169.254.1.1:53", "0.0.0.0:53"
    async with away.lobby(URL) as lobby:
        await lobby.introduce(host.code, Introduction(forbidden))
        for port in range(1000, 1100, 4):
            await lobby.introduce(
                host.code, Introduction(tuple(f"{THIRD_PARTY}:{port + n}" for n in range(4)))
            )
            await trio.sleep(0.5)
    packets = internet.sent_to(THIRD_PARTY)
    assert len(packets) == punching.ADDRESS_BURST and max(map(len, packets)) <= 80
    assert {to[0] for machine, to, _ in internet.sent if machine is home} == {LOBBY_HOST, THIRD_PARTY}


async def test_many_players_behind_one_router_all_get_a_hole(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    host = await host_at(nursery, internet.machine("10.0.0.2", internet.router()))
    router = internet.router()
    for number in range(punching.ADDRESS_BURST + 2):
        async with joining.open_route(
            internet.machine(f"10.0.1.{number + 2}", router), URL, host.code
        ) as route:
            await route.find()


async def test_a_host_ignores_what_is_not_signed_and_answers_no_larger(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    home = internet.machine("192.0.2.7")
    await host_at(nursery, home)
    there = Address(home.host, 5000)
    forged = stun.write(
        Method.BINDING, Class.INDICATION, bytes(12), {"XOR-PEER-ADDRESS": (THIRD_PARTY, 9)}, SECRET
    )
    check = Checks(SECRET, "player").new(there)
    for packet in forged, Checks(b"another", "player").new(there), Checks(SECRET, "host").new(there), check:
        home.deliver(packet, (THIRD_PARTY, 9), there)
    await trio.sleep(1)
    (answer,) = internet.sent_to(THIRD_PARTY)
    assert len(answer) <= len(check) and not internet.sent_to(RELAY.host)


def test_with_a_lobby_on_loopback_no_other_interface_is_probed():
    offered = [parse_candidate(each) for each in ("10.0.0.2:1", "[::ffff:127.0.0.1]:1", "[fe80::1]:1")]
    assert to_probe(offered, lobby_is_local=True) == [("127.0.0.1", 1)]
    assert to_probe(offered, lobby_is_local=False) == [("10.0.0.2", 1)]
