"""The client of a match: follows the server, predicts, checks its digests, and reconnects after a silence."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from math import inf

from msgspec.structs import replace

from sim_proc.net import limits, wire
from sim_proc.net.client_connection import ClientConnection
from sim_proc.net.edges import EdgeQueue
from sim_proc.net.input_log import InputLog
from sim_proc.net.prediction import Prediction
from sim_proc.net.snapshots import decode_snapshot
from sim_proc.net.text_queues import TextLog
from sim_proc.net.turns import Turn, largest_block, turns_of
from sim_proc.net.wire import Hello, ProtocolViolation, Refused
from sim_proc.runs.run import Run
from sim_proc.step.engine_kinds import CurrentLevel
from sim_proc.step.world import ReadWorld, engine_of
from sim_proc.store.differences import Difference, differences
from sim_proc.store.images import ImageMismatch
from sim_proc.store.profiles import ProfileCells, decode_profile, encode_profile
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Store, Words

InputSource = Callable[[ReadWorld, int], Words]  # returns the next input of a seat

LONGEST_CATCH_UP = 2.0  # seconds of turns in one call
HANDSHAKE_TIME = 5.0  # seconds that a handshake is given
MOST_DESYNCS = 100  # that are kept
MOST_DIFFERENCES = 100  # that are kept for each desync
UNANSWERED = Refused("no host answers there; check the code, and that the host's UDP port can be reached")


@dataclass(frozen=True, slots=True)
class Desync:
    """A report that a client's confirmed world differed from the host's, found at `tick`.

    In each of the `differences`, `left` is the client's value and `right` the host's. The client then loads
    the host's state and goes on.
    """

    tick: int
    differences: tuple[Difference, ...]

    def __str__(self) -> str:
        text = f"by tick {self.tick} this world differed from the host's"
        if self.differences:
            text += ": " + "; ".join(map(str, self.differences[:3]))
        if len(self.differences) > 3:
            text += "; and more"
        return text


class Client:
    """The state machine of one player or spectator. A driver calls `advance`, and carries its packets."""

    def __init__(
        self,
        run: Run,
        hello: Hello,
        now: float,
        last_turn: int | None = None,
        profile: Callable[[], ProfileCells] = dict,
    ) -> None:
        """The client leaves after `last_turn`, if the match is longer. `profile` returns its player's."""
        self.prediction = Prediction(run)
        self.joined = False  # whether its worlds are the match's
        self.cuts = 0  # snapshots that took it to another time
        self.finished = False
        self.failure: Refused | None = None
        self.desyncs: deque[Desync] = deque(maxlen=MOST_DESYNCS)
        self.desync_count = 0
        self.heard_at = now
        self._run = run
        self._hello = hello
        self._own_last_turn = last_turn
        self._rate = run.rules.tick_rate
        self._unscheduled = EdgeQueue(run.rules.layout, self._rate)  # inputs that have no turn yet
        self._log = InputLog(run.rules.layout, self._rate)
        self._texts = TextLog(self._rate)
        self._block_turns: deque[Turn] = deque()  # what is left of a block
        self._block_profiles: dict[int, bytes] = {}  # for its first turn
        self._block_digest: int | None = None  # the host's digest after that block
        self._differed_on: int | None = None  # the tick of a desync whose snapshot has yet to come
        self._profile = profile
        self._awaits_profile = False  # whether our seat still has the profile of a save
        self.connection = self._connect(now)

    @property
    def active(self) -> bool:
        """Whether the client has neither left the match nor failed."""
        return not self.finished and self.failure is None

    @property
    def confirmed_seat(self) -> int | None:
        """The player's seat, if the confirmed world has them in it and is not known to be wrong."""
        seat = self.prediction.seat
        is_sound = self.joined and self._differed_on is None and not self.prediction.rewound
        is_ours = seat in self._run.store.seats and not self._awaits_profile
        return seat if is_sound and is_ours else None

    def use_secret(self, secret: bytes) -> None:
        """Give the join code's secret in every later hello. With a short code, it is known only late."""
        self._hello = replace(self._hello, secret=secret)

    def reconnect(self, now: float) -> None:
        """Open a new connection, and start the wait for an answer afresh."""
        self.connection = self._connect(now)
        self.heard_at = now

    def advance(self, now: float, due: int, next_input: InputSource) -> None:
        """Read the server's packets, go on by about `due` turns, and queue our own packets."""
        if not self.active:
            return
        try:
            self._receive(now)
            if self.active and self.connection.snapshot is not None:
                self._load_snapshot(self.connection.snapshot)
            if self.active and self.joined:
                self._play(now, due, next_input)
        except ProtocolViolation as violation:
            self._fail(Refused(f"the host {violation}"))
        if self.active:
            self._send(now)

    def idle(self, now: float) -> None:
        """Exchange packets, but take no turn. The next `advance` catches up."""
        try:
            self._receive(now)
        except ProtocolViolation as violation:
            self._fail(Refused(f"the host {violation}"))
        if self.active:
            self._send(now)

    def keep_input(self, words: Words) -> None:
        """Take an input that has no turn yet. Its edges and its text happen when the world goes on."""
        layout = self._run.rules.layout
        self._unscheduled.add(words[: layout.width])
        self._texts.add(layout.text_in(words))

    def leave(self) -> None:
        """Leave the match, and tell the server."""
        if self.active:
            self.finished = True
            self.connection.send_message(wire.Bye())

    def _connect(self, now: float) -> ClientConnection:
        return ClientConnection(self._hello, now, largest_block(self._run))

    def _send(self, now: float) -> None:
        self.connection.send_texts(self._texts)
        self.connection.send(now, self._log)

    def _fail(self, failure: Refused) -> None:
        self.failure = failure
        self.connection.closed = True

    def _receive(self, now: float) -> None:
        """Read the server's packets. After a silence, reconnect or give up."""
        connection = self.connection
        connection.receive(now)
        if connection.welcome is not None:
            self.heard_at = connection.heard_at
        in_handshake = connection.welcome is None and not connection.closed
        reconnect_after = HANDSHAKE_TIME if in_handshake else limits.RECONNECT_AFTER
        if connection.refusal is not None:
            self.failure = connection.refusal
        elif self.joined and now - self.heard_at > limits.SEAT_KEPT:
            self.failure = Refused(
                f"the host has been silent for {limits.SEAT_KEPT:g} s, so the match is lost"
            )
        elif not self.joined and now - self.heard_at > limits.HELLO_TIME:
            self.failure = UNANSWERED
        elif now - connection.heard_at > reconnect_after:
            connection.closed = True
            self.connection = self._connect(now)
        if self.failure is not None:
            connection.closed = True

    def _load_snapshot(self, snapshot: bytes) -> None:
        """Replace the confirmed world with the host's."""
        prediction = self.prediction
        welcome = self.connection.welcome
        assert welcome is not None
        state, store = decode_snapshot(snapshot, self._run)
        if state.turn < prediction.turn or (welcome.seat is None) != self._hello.spectates:
            raise ProtocolViolation("sent a snapshot or a seat that was not asked for")
        level = store.table(CurrentLevel).handles()[0].level
        level_data = self._run.level_set.level_data(level)
        if level_data and level_data.fingerprint != state.level_fingerprint:
            self.leave()
            self.failure = Refused(f"the host has another version of the level {level!r}", mistake=True)
            return
        same_turn = state.turn == prediction.turn and not prediction.rewound
        if self._differed_on is not None:
            self._record_desync(self._differed_on, store if same_turn else None)
        if not (self.joined and same_turn):
            self.cuts += 1
        prediction.seat = welcome.seat
        prediction.load_snapshot(store, state.turn, state.last_turn)
        self.joined = True
        self._awaits_profile = welcome.seat in state.awaiting_profile
        self._block_turns.clear()
        self._block_digest = None
        self._differed_on = None
        self.connection.loaded(state.block, b"" if self._hello.spectates else encode_profile(self._profile()))

    def _record_desync(self, tick: int, host_store: Store | None) -> None:
        """Note a desync. Its differences can be named only if the host's store is of the same turn."""
        found: tuple[Difference, ...] = ()
        if self.prediction.rewound:
            found = (Difference(None, None, "rewinding", True, False),)
        elif host_store is not None:
            found = tuple(islice(differences(self._run.store, host_store), MOST_DIFFERENCES))
        self.desyncs.append(Desync(tick, found))
        self.desync_count += 1

    def _play(self, now: float, due: int, next_input: InputSource) -> None:
        """Confirm the turns that have come, roll back if a guess was wrong, and predict up to the present."""
        prediction = self.prediction
        connection = self.connection
        reach = limits.longest_prediction(self._rate)
        goal = connection.time_sync.pace(prediction.head, due, now)
        last = self._last_turn()
        confirm_until = min(last, prediction.turn + LONGEST_CATCH_UP * self._rate)
        if prediction.seat is None and connection.end is None:  # a spectator plays them at an even pace
            confirm_until = min(goal, confirm_until)
        self._confirm(confirm_until)
        if connection.end is not None:
            prediction.stop_at(connection.end.turn)
        prediction.correct()
        if prediction.seat is None or prediction.turn == 0:  # before the first turn, nobody has a seat
            goal = prediction.turn
        while prediction.head < min(goal, last, prediction.turn + reach):
            self._take_inputs(next_input)
            prediction.predict()
        server_turn = connection.report.heard_on if connection.report else 0
        prediction.filter_cues(stale_before=server_turn - reach)
        if prediction.turn >= last and not connection.needs_snapshot:
            self._finish()

    def _last_turn(self) -> float:
        """Return the earliest turn at which the match is known to end for us, or infinity."""
        welcome = self.connection.welcome
        end = self.connection.end
        known = self._own_last_turn, welcome.last_turn if welcome else None, end.turn if end else None
        return min((turn for turn in known if turn is not None), default=inf)

    def _confirm(self, until: float) -> None:
        """Run the server's turns up to `until`, as far as they have come, and compare each digest."""
        prediction = self.prediction
        connection = self.connection
        while prediction.turn < until and not connection.needs_snapshot:
            if not self._block_turns:
                if (block := connection.reorder_buffer.take()) is None:
                    if connection.reorder_buffer.broken:
                        connection.ask_for_snapshot()
                    return
                self._open_block(block)
            prediction.confirm(self._block_turns.popleft(), self._block_profiles)
            if prediction.seat in self._block_profiles:
                self._awaits_profile = False
            self._block_profiles = {}
            if prediction.rewound:
                # The host ends a block at a rewind, with a digest. Anywhere else, only we have rewound.
                alone = bool(self._block_turns) or self._block_digest is None
                self._differed_on = prediction.confirmed.tick if alone else None
                connection.ask_for_snapshot(prediction.turn, differs=alone)
            elif not self._block_turns and self._block_digest is not None:
                self._agrees_with(self._block_digest)

    def _open_block(self, block: bytes) -> None:
        run = self._run
        turns, self._block_profiles, self._block_digest = turns_of(
            block, self.prediction.last_turn, run.header, run.game.seats
        )
        try:
            for data in self._block_profiles.values():
                decode_profile(data, run.rules.profile_kinds())
        except ImageMismatch as error:
            raise ProtocolViolation(f"sent a profile that does not fit the game ({error})") from None
        self._block_turns += turns

    def _take_inputs(self, next_input: InputSource) -> None:
        """Ask for one input, and fill the turns up to the one at which the delay puts it.

        That is one turn, but none or two when the delay has just changed.
        """
        prediction = self.prediction
        seat = prediction.seat
        if seat is None:
            return
        seated = seat in engine_of(prediction.world).store.seats
        layout = self._run.rules.layout
        self.keep_input(next_input(prediction.world, seat) if seated else layout.neutral)
        delayed_turn = prediction.head + self.connection.time_sync.delay
        for turn in range(max(self._log.end, prediction.head), delayed_turn + 1):
            words = self._unscheduled.take()
            self._log.add(turn, words)
            prediction.own[turn] = layout.with_text(words, self._texts.schedule(turn))

    def _finish(self) -> None:
        """Leave at our last turn. If the match ends there too, first wait for its last digest."""
        welcome = self.connection.welcome
        end = self.connection.end
        turn = self.prediction.turn
        if end is not None and end.turn == turn:
            if self._agrees_with(end.digest):
                self.leave()
        elif welcome is None or welcome.last_turn != turn:
            self.leave()

    def _agrees_with(self, host_digest: int) -> bool:
        """Return whether the confirmed world has this digest. If not, ask for the host's world."""
        store = self._run.store
        if digest(store) == host_digest:
            return True
        self._differed_on = store.tick
        self.connection.ask_for_snapshot(self.prediction.turn, differs=True)
        return False
