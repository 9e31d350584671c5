"""One connection at the client, from its hello on. It knows nothing of worlds."""

from collections.abc import Mapping
from math import inf

from xxhash import xxh3_64_intdigest

from sim_proc.net import limits, wire
from sim_proc.net.backlog import Backlog
from sim_proc.net.clock import REMEMBERED, Clock
from sim_proc.net.line import Line
from sim_proc.net.turns import largest_block
from sim_proc.net.wire import BigBlock, End, Hello, Inputs, Offence, Refused, Report, Snapshot, Welcome
from sim_proc.store.store import Words
from sim_proc.tapes.packing import pack

SEND_INTERVAL = 1 / 80  # seconds, at least; so once a tick at the usual rate
HEADER_BYTES = 80


class Call:
    def __init__(self, hello: Hello, now: float) -> None:
        self.line = Line()
        self.heard_at = now
        self.welcome: Welcome | None = None
        self.refusal: Refused | None = None
        self.end: End | None = None
        self.report: Report | None = None  # the newest
        self.snapshot: bytes | None = None  # for the client to take
        self.needs_snapshot = True
        self.backlog = Backlog(largest_block(hello.header))
        self.clock = Clock(hello.header.tick_rate, watching=hello.spectates)
        self._neutral = (0,) * hello.header.words
        self._repeats = limits.turns_in(limits.REDUNDANCY, hello.header.tick_rate, least=2)
        self._serial, self._sent_at = 0, -inf
        self._sent_until: dict[int, int] = {}  # by serial, the turn after its last input
        self.tell(hello)

    def tell(self, message: object) -> None:
        self.line.outgoing.messages.append(wire.encode(message))

    def ask_for_snapshot(self, turn: int | None = None, *, differs: bool = False) -> None:
        self.needs_snapshot = True
        self.tell(wire.Ask(turn, differs))

    def loaded(self, next_block: int) -> None:
        assert self.snapshot is not None
        self.tell(wire.Loaded(xxh3_64_intdigest(self.snapshot)))
        self.snapshot, self.needs_snapshot = None, False
        self.backlog.go_on_from(next_block)

    def listen(self, now: float) -> None:
        """Raises Offence."""
        tray = self.line.take_incoming()
        if tray.messages or tray.datagrams:
            self.heard_at = now
        for message in tray.messages:
            self._obey(wire.decode(wire.ANSWER, message))
        for datagram in tray.datagrams:
            report = wire.decode(wire.REPORT, datagram)
            self.backlog.expect_from(report.oldest)
            for number, block in sorted(report.blocks.items()):
                self.backlog.add(number, block)
            if self.report is None or report.serial > self.report.serial:
                self.report = report
                self.clock.heard(report, now)

    def send(self, now: float, inputs: Mapping[int, Words]) -> None:
        """The newest inputs that the server is not known to have. They are by turn, with no gaps."""
        end, heard = max(inputs, default=-1) + 1, self.report.heard if self.report else 0
        fresh = end > self._sent_until.get(self._serial, 0)
        interval = SEND_INTERVAL if fresh else limits.BLOCK_TIME * 0.9
        if self.welcome is None or now - self._sent_at < interval:
            return
        first = min(end, max(end - self._repeats, min(inputs, default=0), self._sent_until.get(heard, 0)))
        while len(changes := self._packed(inputs, first, end)) > limits.MAX_DATAGRAM - HEADER_BYTES:
            first = (first + end) // 2
        self._serial, self._sent_at = self._serial + 1, now
        self._sent_until[self._serial] = end
        self._sent_until.pop(self._serial - REMEMBERED, None)
        self.clock.sent(self._serial, now)
        got = self.report.serial if self.report else 0, self.backlog.wanted, self.backlog.beyond()
        self.line.outgoing.datagrams.append(
            wire.encode(Inputs(self._serial, *got, first, end - first, changes))
        )

    def _packed(self, inputs: Mapping[int, Words], first: int, end: int) -> bytes:
        return pack(self._neutral, [inputs[turn] for turn in range(first, end)]) if end > first else b""

    def _obey(self, answer: Refused | Welcome | Snapshot | BigBlock | End) -> None:
        match answer:
            case Refused():
                self.refusal = answer
            case Welcome() if self.welcome is None:
                self.welcome = answer
            case Snapshot(data) if self.welcome and self.needs_snapshot and self.snapshot is None:
                self.snapshot = data
            case BigBlock(number, block):
                self.backlog.add(number, block)
            case End():
                self.end = answer
            case _:
                raise Offence("sent a message out of turn")
