"""What a host relies on in the real coturn, on loopback."""

import socket
import time
from contextlib import closing, suppress

import pytest

from protocol.formats.join_codes import Address
from runtime.lobby.relay import CREDENTIAL_TIME, Relay
from sim_proc.net.quic.paths import allocation
from sim_proc.net.quic.sockets import SYSTEM_NETWORK
from tests import needs
from tests.system.runs import wait_for

pytestmark = pytest.mark.long
LOOPBACK = "127.0.0.1"
LIFE = 5  # seconds, of the credentials and of coturn's nonces


@pytest.fixture
def relay(start):
    with closing(SYSTEM_NETWORK.listen((socket.AF_INET, (LOOPBACK, 0)))) as free:
        port = free.getsockname()[1]
    flags = (
        f"-n -L {LOOPBACK} -E {LOOPBACK} -p {port} --use-auth-secret --static-auth-secret hush --realm test "
        f"--stale-nonce={LIFE} --allow-loopback-peers --no-cli --no-tcp --no-tls --no-dtls --no-rfc5780 "
        "--log-file stdout --pidfile turn.pid --db turn.db"
    )
    start(*flags.split(), program=needs.program("turnserver"))
    return Relay(Address(LOOPBACK, port), b"hush")


def allocate(relay, seconds_left):
    access = relay.access_for("K7F-Q2M", time.time() - CREDENTIAL_TIME + seconds_left)
    return allocation.Allocation(SYSTEM_NETWORK.connect((socket.AF_INET, tuple(relay.address))), access)


def advance(held, players=()):
    """Return the next packet that a player has sent, if there is one."""
    held.advance(time.perf_counter(), list(players))
    with suppress(OSError):
        return held.receive(held.socket.recvfrom(1500)[0], time.perf_counter())


def test_expired_credentials_start_no_allocation_and_end_none(relay, monkeypatch):
    monkeypatch.setattr(allocation, "REFRESH_TIME", 0.5)
    late = allocate(relay, seconds_left=-5)
    with closing(late.socket):
        wait_for(lambda: advance(late) or late.refusal, "a refusal")
    assert late.refusal == allocation.UNAUTHENTICATED
    held = allocate(relay, seconds_left=LIFE)
    with closing(held.socket), closing(SYSTEM_NETWORK.listen((socket.AF_INET, (LOOPBACK, 0)))) as player:
        past = time.perf_counter() + 2 * LIFE
        wait_for(lambda: advance(held) or time.perf_counter() > past, "the credentials to expire")
        assert held.relayed and held.refusal is None

        def carried():
            player.sendto(b"hello", held.relayed)
            return advance(held, [LOOPBACK])

        assert wait_for(carried, "a permission") == (b"hello", player.getsockname())
