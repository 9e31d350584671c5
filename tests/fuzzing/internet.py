"""Targets for what a lobby, a host and a player read from each other: JSON bodies, STUN and TURN."""

import socket
from contextlib import suppress
from functools import partial
from unittest.mock import patch

import httpx
import msgspec
import trio
from starlette.responses import Response

from protocol.formats.join_codes import Address
from protocol.formats.short_codes import parse_short_code
from protocol.host.errors import BadInput
from protocol.host.tasks import open_background
from protocol.lobby import messages, stun
from protocol.lobby.failures import LobbyUnavailable
from protocol.lobby.stun import Class, Method
from sim_proc.net.quic.paths.checks import USERNAME, Checks
from sim_proc.net.quic.paths.client_paths import ClientPaths
from sim_proc.net.quic.paths.host_paths import HostPaths
from tests.fuzzing import mutations
from tests.internet.memory_internet import LOBBY_HOST, LOBBY_PORT, RELAY, URL, Internet, start_lobby

TOKEN, SECRET = b"t" * 16, b"s" * 15
PEER = Address("203.0.113.9", 4500)
LOBBY = [(socket.AF_INET, (LOBBY_HOST, LOBBY_PORT))]
CONTACT = messages.Contact(b"f" * 15, SECRET, (str(PEER), "[2001:db8::9]:1"), "198.51.100.2:50000")
LISTING = messages.Listing("Taps", "Zoë", 1, 4, True)
REGISTRATION = messages.Registration(TOKEN, CONTACT, LISTING, True)
ACCESS = messages.RelayAccess(str(RELAY), "1:name", "word")
# Every transaction has this id, so that a seed answers whatever its reader has asked.
TRANSACTION = bytes(12)


def short_code(path):
    try:
        code = parse_short_code(path.read_bytes().decode(errors="surrogateescape"))
    except BadInput:
        return False
    assert parse_short_code(code) == code
    return True


def requests():
    bodies = {"register": REGISTRATION, "introduce": messages.Introduction(CONTACT.candidates)}
    return {name: msgspec.json.encode(body) for name, body in bodies.items()}


def request(path):
    async def post():
        internet = Internet()
        async with open_background() as nursery:
            lobby = start_lobby(internet, nursery, relay=True)
            match = lobby.registry.register(REGISTRATION, "", trio.current_time())
            match.host_address, match.host_seen_at = PEER, trio.current_time()
            route = (
                "/matches" if path.name.endswith("register") else f"/matches/{match.short_code}/introductions"
            )
            async with httpx.AsyncClient(transport=httpx.ASGITransport(internet.lobby), base_url=URL) as http:
                status = (await http.post(route, content=path.read_bytes())).status_code
                assert status in (200, 400)
                assert (await http.get(f"/matches/{match.short_code}")).status_code == 200
        return status == 200

    return trio.run(post)


def answers():
    bodies = {
        "lease": messages.Lease("K7F-Q2M", LOBBY_PORT, ACCESS),
        "details": messages.MatchDetails(CONTACT, LISTING, LOBBY_PORT, True),
        "page": messages.MatchPage(1, (messages.PublicMatch("K7F-Q2M", LISTING),)),
    }
    return {name: msgspec.json.encode(body) for name, body in bodies.items()}


def answer(path):
    async def ask():
        internet = Internet()
        internet.lobby = Response(path.read_bytes())
        machine = internet.machine("192.0.2.1")
        async with machine.lobby(URL) as lobby:
            if path.name.endswith("page"):
                await lobby.public_matches("Taps")
            elif path.name.endswith("details"):
                ClientPaths(machine, (await lobby.resolve("K7F-Q2M")).contact, LOBBY, 0).advance(0)
            elif access := (await lobby.register(REGISTRATION)).relay:
                Address.parse(access.address)
                _host(machine, access)

    try:
        trio.run(ask)
    except LobbyUnavailable:
        return False
    return True


def packets():
    """Each is unsigned, and is signed after it is spoilt, so that it gets past the check of its integrity."""
    write = partial(stun.write, transaction=TRANSACTION)
    check = Checks(SECRET, "player").new(PEER)
    challenge = {"ERROR-CODE": (401, "who?"), "REALM": "test", "NONCE": b"once"}
    return {
        "request": write(Method.BINDING, Class.REQUEST, attributes={"USERNAME": USERNAME, "NONCE": b"once"}),
        "response": write(
            Method.BINDING, Class.RESPONSE, attributes={"XOR-MAPPED-ADDRESS": PEER, "NONCE": b"1"}
        ),
        "introduction": write(
            Method.BINDING, Class.INDICATION, attributes={"XOR-PEER-ADDRESS": ("2001:db8::9", 1)}
        ),
        "challenge": write(Method.ALLOCATE, Class.ERROR, attributes=challenge),
        "allocated": write(
            Method.ALLOCATE, Class.RESPONSE, attributes={"XOR-RELAYED-ADDRESS": PEER, "LIFETIME": 9}
        ),
        "data": write(Method.DATA, Class.INDICATION, attributes={"XOR-PEER-ADDRESS": PEER, "DATA": check}),
    }


def of_packet(data, dice):
    """Most have their length put right, or the header alone would refuse them."""
    spoilt = mutations.of_bytes(data, dice)[:1400]
    if len(spoilt) >= 20 and dice.random() < 0.8:
        spoilt = data[:2] + (len(spoilt) - 20).to_bytes(2) + data[4:20] + spoilt[20:]
    return spoilt


def packet(path):
    """Give a packet, as it is and signed with each key, to every socket of a lobby, a host and a player."""
    data = path.read_bytes()
    message = stun.read(data)

    async def deliver():
        internet = Internet()
        machine = internet.machine("192.0.2.1")
        host = _host(machine, ACCESS)
        player = ClientPaths(machine, CONTACT, LOBBY, 0)
        player.advance(0)
        keys = TOKEN, host._checks._own_key, host._checks._other_key, host.relay.allocation._key()
        forms = [data]
        for key in keys if message else ():
            parts = message.message_method, message.message_class, message.transaction_id, message.attributes
            forms.append(stun.write(*parts, key))
        async with open_background() as nursery:
            lobby = start_lobby(internet, nursery)
            for now, form in enumerate(forms):
                lobby.stun.answer(form, PEER, now)
                for bound in list(machine.sockets.values()):
                    bound.put((form, PEER))
                for paths in host, player:
                    with suppress(BlockingIOError):
                        for _ in range(100):
                            paths.recvfrom(1500)
                    paths.advance(now)
                    messages.Contact(CONTACT.fingerprint, SECRET, tuple(map(str, paths.candidates())))

    with patch("os.urandom", bytes):
        trio.run(deliver)
    return message is not None


def _host(machine, access):
    host = HostPaths(machine, machine.listen((socket.AF_INET, ("0.0.0.0", 0))), SECRET, TOKEN)
    host.use_lobby(LOBBY, "K7F-Q2M")
    host.relay.offer((socket.AF_INET, RELAY), access)
    host.advance(0)
    return host
