"""The memory of a real `tercet lobby` that holds 10,000 matches, and what renewing them all costs it."""

import http.client
import os
import re
import subprocess

import msgspec
import psutil

from benchmarks.measuring import Measure
from benchmarks.tapes import TERCET
from protocol.lobby.messages import (
    LONGEST_TEXT,
    MOST_CANDIDATES,
    RENEWAL_TIME,
    Contact,
    Listing,
    Registration,
)

MATCHES = 10_000
BUDGET = 200  # MB


def largest_registration(number):
    """Return a public match with the most addresses and the longest texts, in a game of its own."""
    candidates = tuple(f"[2001:db8:aaaa:bbbb:cccc:dddd:{number:x}:{n}]:45000" for n in range(MOST_CANDIDATES))
    contact = Contact(os.urandom(15), os.urandom(15), candidates, "198.51.100.2:50000")
    text = str(number).ljust(LONGEST_TEXT, "🎲")
    return Registration(os.urandom(16), contact, Listing(text, text, 1, 4, False), public=True)


def ask(port, method, path, body=None, client=0):
    """Make a request on a new loopback connection. A proxy's header makes each host a client of its own."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    headers = {"X-Forwarded-For": f"2001:db8:{client:x}::1", "Connection": "close"}
    connection.request(method, path, body, headers)
    with connection.getresponse() as response:
        assert response.status == 200
        return msgspec.json.decode(response.read())


def run():
    bodies = [msgspec.json.encode(largest_registration(number)) for number in range(MATCHES)]
    command = TERCET, "lobby", "--bind", "127.0.0.1:0", "--behind-proxy"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as lobby:
        try:
            port = next(
                int(found[1]) for line in lobby.stderr if (found := re.search(r"http://[\d.]+:(\d+)", line))
            )
            process = psutil.Process(lobby.pid)
            empty = process.memory_info().rss / 1e6
            for _ in ("register", "renew"):
                before = sum(process.cpu_times()[:2])
                for number, body in enumerate(bodies):
                    ask(port, "POST", "/matches", body, number)
            seconds = sum(process.cpu_times()[:2]) - before
            assert ask(port, "GET", "/health")["matches"] == MATCHES
            memory = process.memory_info().rss / 1e6
        finally:
            lobby.terminate()
    note = f"{MATCHES:,} public matches of the largest size, from as many clients; {empty:.0f} MB when empty."
    yield Measure("lobby", "MB", memory, BUDGET, "the budget", 1, note)
    note = f"Each is renewed over HTTP every {RENEWAL_TIME:g} s. The hosts' STUN packets are not counted."
    yield Measure("lobby_renewals", "of a core", seconds / RENEWAL_TIME, None, None, None, note)
