"""`tercet host` with a full match of arena. The clients share this process, and send recorded inputs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.match import SEATS, bot_turns
from benchmarks.measuring import Measure
from benchmarks.processes import processor_seconds
from protocol.formats.join_codes import JoinCode
from protocol.host.pacer import Pacer
from sim_proc.net.client_connection import ClientConnection
from sim_proc.net.input_log import InputLog
from sim_proc.net.quic.connector import Connector
from sim_proc.net.snapshots import decode_snapshot
from sim_proc.net.turns import largest_block
from sim_proc.net.wire import PROTOCOL_VERSION, Bye, Hello
from sim_proc.runs.run import Run
from tercet.examples.arena import game

TERCET = Path(sys.executable).with_name("tercet")
WARM_UP, SECONDS, RATE = 2, 15, 60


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
        assert connection.refusal is None and not connection.reorder_buffer.broken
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


def run():
    length = WARM_UP + SECONDS + 1
    turns, marks = bot_turns(length * RATE), []
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--wait-for {SEATS} --seconds {length} --seed 0 --json --record {folder}/match.tape".split()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([TERCET, "host", "arena", *flags], **pipes) as host:
            try:
                code = next(line.split()[-1] for line in host.stderr if "to join" in line)
                clients = [ThinClient(JoinCode.parse(code), Run(game, 0), turns) for _ in range(SEATS)]
                pacer, deadline = Pacer(1 / RATE, time.perf_counter()), time.perf_counter() + length + 30
                while host.poll() is None and (now := time.perf_counter()) < deadline:
                    time.sleep(pacer.wait(now))
                    due = pacer.take_due(time.perf_counter())
                    for client in clients:
                        client.advance(due)
                    if len(marks) < 2 and clients[0].head >= (WARM_UP + SECONDS * len(marks)) * RATE:
                        traffic = [(each.connector.received, each.connector.sent) for each in clients]
                        marks.append((time.perf_counter(), processor_seconds(host.pid), traffic))
            finally:
                host.kill()
            assert json.loads(host.stdout.read())["ticks"] == length * RATE
    for client in clients:
        client.connector.close(time.perf_counter())
        assert client.blocks >= length * RATE // 2 - 1
    (began, used_before, before), (ended, used, after) = marks
    seconds = ended - began
    note = "All of its processes, tape included."
    yield Measure("host", "of a core", (used - used_before) / seconds, 0.5, "the budget", 1, note)
    for way, (name, budget) in enumerate((("host_down", 12), ("host_up", 6))):
        most = max(late[way] - early[way] for early, late in zip(before, after, strict=True)) / seconds / 1000
        yield Measure(name, "kB/s", most, budget, "the budget", 1, "UDP payload, for the busiest client.")
