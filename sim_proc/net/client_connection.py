"""Speaks the client's side of the protocol on one connection. It knows nothing of worlds."""

from collections.abc import Sequence
from math import inf

from xxhash import xxh3_64_intdigest

from sim_proc.net import limits, wire
from sim_proc.net.connection import Connection
from sim_proc.net.input_log import InputLog
from sim_proc.net.reorder_buffer import ReorderBuffer
from sim_proc.net.text_queues import TextLog
from sim_proc.net.time_sync import TimeSync
from sim_proc.net.wire import (
    BigBlock,
    Hello,
    InputPacket,
    MatchEnd,
    ProtocolViolation,
    Refused,
    Report,
    SnapshotMessage,
    TextsTaken,
    Welcome,
)
from sim_proc.runs.tapes.packing import pack
from sim_proc.store.store import Words

SEND_INTERVAL = 1 / 80  # the least seconds between two packets; so one a tick at the usual rate


class ClientConnection(Connection):
    """A client's connection to the server, from its hello on, with what the server has said so far.

    A client that reconnects makes a new one.
    """

    def __init__(self, hello: Hello, now: float, largest_block: int) -> None:
        super().__init__()
        self.heard_at = now
        self.welcome: Welcome | None = None
        self.refusal: Refused | None = None
        self.end: MatchEnd | None = None
        self.report: Report | None = None  # the newest
        self.snapshot: bytes | None = None  # for the client to take
        self.needs_snapshot = True
        self.reorder_buffer = ReorderBuffer(largest_block)
        self.time_sync = TimeSync(hello.header.tick_rate, watching=hello.spectates)
        self._neutral = (0,) * hello.header.words
        self._serial = 0  # of the last packet of inputs
        self._sent_at = -inf
        self._sent_until = 0  # the turn after the newest input that there was at the last packet
        self._has_loaded = False
        self._texts_sent_before = self._texts_taken_before = 0  # turns
        self.send_message(hello)

    def ask_for_snapshot(self, turn: int | None = None, *, differs: bool = False) -> None:
        """Request the world at a turn that had a digest, or else the present one.

        `differs` tells the server that the cause is a desync.
        """
        self.needs_snapshot = True
        self.send_message(wire.SnapshotRequest(turn, differs))

    def loaded(self, next_block: int, profile: bytes = b"") -> None:
        """Tell the server that its snapshot is loaded, and read blocks from `next_block` on.

        The first time, the player's `profile` goes before that.
        """
        assert self.snapshot is not None
        if not self._has_loaded:
            for start in range(0, len(profile), limits.PROFILE_PART):
                self.send_message(wire.ProfilePart(profile[start : start + limits.PROFILE_PART]))
        self._has_loaded = True
        self.send_message(wire.Loaded(xxh3_64_intdigest(self.snapshot)))
        self.snapshot = None
        self.needs_snapshot = False
        self.reorder_buffer.go_on_from(next_block)

    def receive(self, now: float) -> None:
        """Read all that has come from the server. Raises ProtocolViolation."""
        packets = self.take_incoming()
        if packets.messages or packets.datagrams:
            self.heard_at = now
        for message in packets.messages:
            self._handle(wire.decode(wire.ANSWER, message))
        for datagram in packets.datagrams:
            report = wire.decode(wire.REPORT, datagram)
            self.reorder_buffer.expect_from(report.oldest)
            for number, block in sorted(report.blocks.items()):
                self.reorder_buffer.add(number, block)
            if self.report is None or report.serial > self.report.serial:
                self.report = report
                self.time_sync.heard(report, now)

    def send_texts(self, log: TextLog) -> None:
        """Send the texts that the server has not taken, and that this connection has not carried yet."""
        log.acknowledge(self._texts_taken_before)
        for message in log.unacknowledged:
            if self.welcome is not None and message.turn >= self._texts_sent_before:
                self._texts_sent_before = message.turn + 1
                self.send_message(message)

    def send(self, now: float, log: InputLog) -> None:
        """Send the inputs that the server is not known to have. If not all fit, the oldest go first."""
        if self.report is not None:
            log.acknowledge(self.report.received)
        interval = SEND_INTERVAL if log.end > self._sent_until else limits.BLOCK_TIME * 0.9
        if self.welcome is None or now - self._sent_at < interval:
            return
        self._serial += 1
        self._sent_at = now
        self._sent_until = log.end
        self.time_sync.sent(self._serial, now)
        inputs = log.oldest()
        while len(packet := self._packet(inputs)) > limits.MAX_DATAGRAM:
            thinned = log.thin_out()
            inputs = log.oldest() if thinned else inputs[: len(inputs) // 2]
        self.outgoing.datagrams.append(packet)

    def _packet(self, inputs: Sequence[tuple[int, Words]]) -> bytes:
        """Encode inputs, each with its turn. The consecutive turns at the end are sent as a range."""
        earlier = [turn for turn, _ in inputs]
        first_turn = earlier.pop() if earlier else 0
        while earlier and earlier[-1] == first_turn - 1:
            first_turn = earlier.pop()
        packet = InputPacket(
            serial=self._serial,
            heard=self.report.serial if self.report else 0,
            wanted=self.reorder_buffer.wanted,
            beyond=self.reorder_buffer.beyond(),
            first_turn=first_turn,
            turns=len(inputs) - len(earlier),
            changes=pack(self._neutral, [words for _, words in inputs]) if inputs else b"",
            earlier=tuple(first_turn - turn for turn in earlier),
        )
        return wire.encode(packet)

    def _handle(self, answer: wire.Answer) -> None:
        match answer:
            case Refused():
                self.refusal = answer
            case Welcome() if self.welcome is None:
                self.welcome = answer
            case SnapshotMessage(data) if self.welcome and self.needs_snapshot and self.snapshot is None:
                self.snapshot = data
            case BigBlock(number, block):
                self.reorder_buffer.add(number, block)
            case TextsTaken(before):
                self._texts_taken_before = before
            case MatchEnd():
                self.end = answer
            case _:
                raise ProtocolViolation("sent a message out of turn")
