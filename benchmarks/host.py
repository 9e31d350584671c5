"""`tercet host` with a 16-player match of arena. The clients share this process, and send recorded inputs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.match import bot_turns
from benchmarks.measuring import Measure
from benchmarks.processes import processor_seconds
from protocol.formats.join_codes import JoinCode
from protocol.host.pacer import Pacer
from sim_proc.net.client_connection import ClientConnection
from sim_proc.net.input_log import InputLog
from sim_proc.net.limits import BLOCK_TIME
from sim_proc.net.quic.connector import Connector
from sim_proc.net.quic.listener import CONNECT_BURST, CONNECT_RATE
from sim_proc.net.snapshots import decode_snapshot
from sim_proc.net.turns import largest_block
from sim_proc.net.wire import PROTOCOL_VERSION, Bye, Hello
from sim_proc.runs.run import Run
from tercet.examples.arena import game

TERCET = Path(sys.executable).with_name("tercet")
WARM_UP, SECONDS, RATE = 2, 15, 60
LENGTH = WARM_UP + SECONDS + 1
HOST_NOTE = "All of its processes, tape included."
TRAFFIC_NOTE = "UDP payload, for the busiest client."


class ThinClient:
    """All of a client but its worlds."""

    def __init__(self, code, run, turns):
        self.connector, self.run, self.turns = Connector(code), run, turns
        hello = Hello(PROTOCOL_VERSION, run.header, os.urandom(16), "", False, code.secret)
        self.connection = ClientConnection(hello, time.perf_counter(), largest_block(run))
        self.log = InputLog(run.rules.layout, RATE)
        self.head = self.blocks = 0

    def advance(self, due):
        connection, now = self.connection, time.perf_counter()
        self.connector.drain(now)
        connection.receive(now)
        assert connection.refusal is None, connection.refusal
        assert not connection.reorder_buffer.broken, "a client fell 4 s behind; the machine is too busy"
        if connection.snapshot is not None:
            connection.loaded(decode_snapshot(connection.snapshot, self.run)[0].block)
        while not connection.needs_snapshot and connection.reorder_buffer.take():
            self.blocks += 1
        self.head = connection.time_sync.pace(self.head, due, now)
        end = min(self.head + connection.time_sync.delay + 1, len(self.turns)) if self.head else 0
        for turn in range(self.log.end, end):
            self.log.add(turn, self.turns[turn][connection.welcome.seat])
        connection.send(now, self.log)
        if connection.end is not None and not connection.closed:
            connection.send_message(Bye())
        self.connector.flush(connection, time.perf_counter())


class Costs(NamedTuple):
    """What a second of a match costs its host and its busiest client."""

    cores: float
    down: float  # kB
    up: float
    pace: float  # the share of real time that the match kept


def _connected(code, turns):
    """Return a client for each seat. They come no faster than a host lets one address connect."""
    run, clients, began = Run(game, 0), [], time.perf_counter()
    while len(clients) < len(turns[0]):
        if len(clients) < CONNECT_BURST - 1 + CONNECT_RATE * (time.perf_counter() - began):
            clients.append(ThinClient(JoinCode.parse(code), run, turns))
        for client in clients:
            client.advance(0)
        time.sleep(1 / RATE)
    return clients


def costs_of(turns):
    """Host a match of LENGTH seconds with these inputs. Costs count for each second of the game's time."""
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--wait-for {len(turns[0])} --seconds {LENGTH} --seed 0 --json --record {folder}/match.tape"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([TERCET, "host", "arena", *flags.split()], **pipes) as host:
            try:
                code = next(line.split()[-1] for line in host.stderr if "to join" in line)
                clients = _connected(code, turns)
                pacer, deadline = Pacer(1 / RATE, time.perf_counter()), time.perf_counter() + 3 * LENGTH + 30
                while host.poll() is None and (now := time.perf_counter()) < deadline:
                    time.sleep(pacer.wait(now))
                    due = pacer.take_due(time.perf_counter())
                    for client in clients:
                        client.advance(due)
                    played = clients[0].blocks * BLOCK_TIME
                    if len(marks) < 2 and played >= WARM_UP + SECONDS * len(marks):
                        traffic = [(each.connector.received, each.connector.sent) for each in clients]
                        marks.append((time.perf_counter(), played, processor_seconds(host.pid), traffic))
            finally:
                host.kill()
            assert json.loads(host.stdout.read())["ticks"] == LENGTH * RATE
    for client in clients:
        client.connector.close(time.perf_counter())
        assert client.blocks >= LENGTH * RATE // 2 - 1
    (began, played_before, used_before, before), (ended, played, used, after) = marks
    seconds = played - played_before
    down, up = (
        max(late[way] - early[way] for early, late in zip(before, after, strict=True)) / seconds / 1000
        for way in (0, 1)
    )
    return Costs((used - used_before) / seconds, down, up, seconds / (ended - began))


def run():
    costs = costs_of(bot_turns(LENGTH * RATE))
    yield Measure("host", "of a core", costs.cores, 0.5, "the budget", 1, HOST_NOTE)
    yield Measure("host_down", "kB/s", costs.down, 12, "the budget", 1, TRAFFIC_NOTE)
    yield Measure("host_up", "kB/s", costs.up, 6, "the budget", 1, TRAFFIC_NOTE)
