"""Speaks the server's side of the protocol to one client: checks its packets, and sends it blocks."""

from math import inf

from xxhash import xxh3_64_intdigest

from protocol.host.files import MIB
from protocol.host.token_buckets import TokenBucket
from sim_proc.net import limits, wire
from sim_proc.net.connection import Connection
from sim_proc.net.input_queue import InputQueue
from sim_proc.net.match_history import MatchHistory
from sim_proc.net.send_window import SendWindow
from sim_proc.net.turns import unpacked
from sim_proc.net.wire import (
    BigBlock,
    InputPacket,
    Loaded,
    ProfilePart,
    ProtocolViolation,
    Report,
    SnapshotMessage,
    SnapshotRequest,
    TextMessage,
    TextsTaken,
)
from sim_proc.store.images import ImageMismatch
from sim_proc.store.profiles import MAX_PROFILE_BYTES, ProfileCells, decode_profile

SNAPSHOT_INTERVAL = 0.4  # seconds; and one more for each MiB that is sent


class RemoteClient:
    """A client as the server sees it, for the life of one connection."""

    def __init__(self, connection: Connection, history: MatchHistory, now: float) -> None:
        self.connection = connection
        self.heard_at = now
        self.loaded = False  # whether it has loaded a snapshot
        self.leaving = False
        self.differs = False  # whether it has reported a desync that the server has yet to pass on
        self.profile: ProfileCells = {}  # its player's, which is whole and checked once it has loaded
        self._profile_data = b""
        self._texts_taken: int | None = None  # as it was last told; None until it has sent a text
        self._history = history
        tick_rate = history.run.rules.tick_rate
        self._most_inputs = limits.most_sent(tick_rate)  # in one packet
        self._most_turns_ahead = limits.turns_in(limits.EARLIEST_INPUT, tick_rate, least=8)
        self._window = SendWindow()
        self._rate_limit = TokenBucket(limits.PACKET_RATE, limits.PACKET_BURST)
        self._request: SnapshotRequest | None = SnapshotRequest(None)
        self._checksum: int | None = None  # of a snapshot that is on its way
        self._next_snapshot = self._reported_at = -inf
        self._reported_block = 0
        self._heard = self._heard_on = self._missed = 0  # for the fields of `Report` with these names

    def receive(self, now: float, queue: InputQueue | None) -> None:
        """Read the client's packets, and put its inputs in `queue`, which is None for a spectator.

        Raises ProtocolViolation.
        """
        packets = self.connection.take_incoming()
        if not self._rate_limit.grants(now, len(packets.messages) + len(packets.datagrams)):
            raise ProtocolViolation(f"sent more than {limits.PACKET_RATE} packets a second")
        for message in packets.messages:
            self._handle(wire.decode(wire.REQUEST, message), queue)
        for datagram in packets.datagrams:
            if len(datagram) > limits.MAX_DATAGRAM:
                raise ProtocolViolation(
                    f"sent a packet of {len(datagram)} bytes; the limit is {limits.MAX_DATAGRAM}"
                )
            inputs = wire.decode(wire.INPUTS, datagram)
            self._acknowledge(inputs, now)
            if inputs.turns:
                self._enqueue(inputs, queue)

    def send_snapshot_if_asked(self, now: float) -> None:
        if self._request is None or now < self._next_snapshot:
            return
        if snapshot := self._history.snapshot(self._request.turn, now):
            block, data = snapshot
            self._request = None
            self._checksum = xxh3_64_intdigest(data)
            self._next_snapshot = now + SNAPSHOT_INTERVAL + len(data) / MIB
            self._window.skip_to(block)
            self.connection.send_message(SnapshotMessage(data))

    def report(self, now: float, awaited: int, queue: InputQueue | None) -> None:
        """Send a report, if there is a new block or KEEP_ALIVE has passed."""
        if queue is not None and self._texts_taken not in (None, queue.texts.taken_before):
            self._texts_taken = queue.texts.taken_before
            self.connection.send_message(TextsTaken(self._texts_taken))
        blocks = self._history.blocks
        end = self._history.block
        if end == self._reported_block and now - self._reported_at < limits.KEEP_ALIVE:
            return
        for number in self._window.take_new(blocks, end):
            self.connection.send_message(BigBlock(number, blocks[number]))
        for serial, chosen in self._window.reports(blocks).items():
            report = Report(
                serial=serial,
                heard=self._heard,
                heard_on=self._heard_on,
                held=round(1000 * (now - self.heard_at)),
                missed=self._missed,
                awaited=awaited,
                oldest=self._window.oldest,
                blocks=chosen,
                received=0 if queue is None else queue.received,
            )
            self.connection.outgoing.datagrams.append(wire.encode(report))
        self._reported_block = end
        self._reported_at = now
        self._missed = 0

    def _handle(self, request: wire.Request, queue: InputQueue | None) -> None:
        match request:
            case Loaded(checksum) if checksum == self._checksum:
                if self._profile_data and not self.loaded:
                    self._check_profile()
                self.loaded = True
                self._checksum = None
            case ProfilePart(data) if queue is not None and not self.loaded:
                self._profile_data += data
                if len(self._profile_data) > MAX_PROFILE_BYTES:
                    raise ProtocolViolation(f"sent a profile of more than {MAX_PROFILE_BYTES >> 10} KiB")
            case TextMessage() if queue is not None and self._history.run.rules.layout.text_limit:
                self._refuse_if_early(request.turn)
                self._texts_taken = self._texts_taken or 0
                queue.texts.offer(request)
            case SnapshotRequest() if self._checksum is None and self._request is None:
                self._request = request
                self.differs = request.differs
            case wire.Bye():
                self.leaving = True
            case _:
                raise ProtocolViolation("sent a message out of turn")

    def _check_profile(self) -> None:
        try:
            self.profile = decode_profile(self._profile_data, self._history.run.rules.profile_kinds())
        except ImageMismatch as error:
            raise ProtocolViolation(
                f"sent a profile that does not fit the game ({str(error)[:200]})"
            ) from None

    def _refuse_if_early(self, turn: int) -> None:
        if turn > self._history.turn + self._most_turns_ahead:
            raise ProtocolViolation(f"sent inputs for more than {limits.EARLIEST_INPUT:g} s ahead")

    def _acknowledge(self, inputs: InputPacket, now: float) -> None:
        if inputs.wanted > self._history.block or inputs.heard > self._window.serial:
            raise ProtocolViolation("acknowledged what was never sent")
        if inputs.serial > self._heard:
            self._missed = max(self._missed, inputs.serial - self._heard - 1)
            self._heard = inputs.serial
            self._heard_on = self._history.turn
            self.heard_at = now
            self._window.acknowledge(inputs)

    def _enqueue(self, inputs: InputPacket, queue: InputQueue | None) -> None:
        rules = self._history.run.rules
        if queue is None:
            raise ProtocolViolation("sent inputs, and has no seat")
        count = len(inputs.earlier) + inputs.turns
        if count > self._most_inputs:
            raise ProtocolViolation(f"sent {count} inputs in one packet")
        self._refuse_if_early(inputs.first_turn)
        words = unpacked(rules.layout.neutral, count, inputs.changes)
        turns = [inputs.first_turn - before for before in inputs.earlier]
        turns += range(inputs.first_turn, inputs.first_turn + inputs.turns)
        if self.loaded:
            queue.offer(zip(turns, words, strict=True))
