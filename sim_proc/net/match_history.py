"""Steps the server's run, and keeps its last few seconds in the forms that clients are sent."""

from collections import deque
from collections.abc import Callable, Iterable
from math import ceil, inf

from protocol.host.files import MIB
from sim_proc.game.game import definition_of
from sim_proc.net.limits import BLOCK_TIME, CHECK_TIME, HISTORY, turns_in
from sim_proc.net.server_state import HistoryState
from sim_proc.net.snapshots import MatchState, encode_snapshot
from sim_proc.net.turns import Turn, block_of
from sim_proc.runs.run import Run
from sim_proc.runs.stepping import moves_for
from sim_proc.runs.tapes.records import SeatChange
from sim_proc.store.profiles import ProfileCells, encode_profile, profile_in
from sim_proc.store.snapshot import digest

SNAPSHOT_RATE = 10 * MIB  # bytes of snapshots that are made in a second, for all clients together
KEPT_SNAPSHOTS = 2


class MatchHistory:
    """The server's run, with its recent blocks and the states that it can send as snapshots."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.turn = self.block = 0  # the next of each
        self.blocks: dict[int, bytes] = {}
        self.on_saves: Callable[[Iterable[str]], None] = lambda _names: None  # after a tick with `w.save`
        self._turns_per_block = turns_in(BLOCK_TIME, run.rules.tick_rate)
        self._most_blocks = ceil(HISTORY * run.rules.tick_rate / self._turns_per_block)
        self._check_every = self._next_check = turns_in(CHECK_TIME, run.rules.tick_rate)
        self._checked: deque[MatchState] = deque(maxlen=round(HISTORY / CHECK_TIME))
        self._last_closed_turn: Turn = {}
        self._open_block: list[Turn] = []
        self._open_profiles: dict[int, bytes] = {}  # that came before the open block's first turn
        self._profiles: dict[int, bytes] = {}  # with which each seat's player came
        self._entered_on: dict[int, int] = {}  # the tick on which each of those entered the world
        self._snapshots: dict[int, tuple[int, bytes]] = {}  # by turn, for the many who ask at once
        self._next_snapshot = -inf

    def state(self) -> HistoryState:
        return HistoryState(self.turn, dict(self._profiles), dict(self._entered_on))

    def resume(self, state: HistoryState) -> None:
        """Go on from another history's turn. Blocks count from 0 again, since every connection is new."""
        self.turn = state.turn
        self._next_check = state.turn + self._check_every - state.turn % self._check_every
        self._profiles = dict(state.profiles)
        self._entered_on = dict(state.entered_on)

    def expect_player(self, seat: int, profile: ProfileCells) -> None:
        """Note the profile of a new player, for the first turn that has this seat."""
        self._profiles[seat] = encode_profile(profile)
        self._entered_on.pop(seat, None)

    def run_turn(self, turn: Turn) -> None:
        """Step the run by one turn, and add that turn to the open block."""
        run = self.run
        cuts = run.cuts
        profiles = self._entering_profiles(turn)
        if profiles or (self._open_block and self._open_block[0].keys() != turn.keys()):
            self.close_block()
            self._open_profiles = profiles
        for move in moves_for(run.world, turn, profiles):
            if run.over:
                break
            if isinstance(move, SeatChange):
                run.apply(move)
            elif saves := run.step(move).saves:
                self.on_saves(saves)
        self.turn += 1
        self._open_block.append(turn)
        rewound = run.cuts != cuts
        if rewound or len(self._open_block) == self._turns_per_block:
            self.close_block(checked=rewound)

    def close_block(self, *, checked: bool = False) -> None:
        """Encode the open block, if it has any turns. It gets a digest if one is due, or if `checked`."""
        turns = self._open_block
        if not turns:
            return
        number = self.block
        before = self._last_closed_turn
        self.block += 1
        self._last_closed_turn = {seat: words[: self.run.header.words] for seat, words in turns[-1].items()}
        self._open_block = []
        check_is_due = self.turn >= self._next_check
        if check_is_due:
            self._next_check += self._check_every
        block_digest = None
        if checked or check_is_due:
            state = self._match_state()
            self._checked.append(state)
            block_digest = state.digest
        self.blocks[number] = block_of(turns, before, self.run.header, block_digest, self._open_profiles)
        self._open_profiles = {}
        self.blocks.pop(number - self._most_blocks, None)

    def snapshot(self, turn: int | None, now: float) -> tuple[int, bytes] | None:
        """Return the number of the block that follows a snapshot, and the snapshot's bytes.

        The snapshot is of `turn` if that had a digest and is still kept, and otherwise of the present. Making
        one holds up every client, so the result is None while SNAPSHOT_RATE is used up.
        """
        state = next((each for each in self._checked if each.turn == turn), None)
        turn = state.turn if state else self.turn
        if turn not in self._snapshots:
            if now < self._next_snapshot:
                return None
            if state is None:
                self.close_block()
                state = self._match_state()
            data, size = encode_snapshot(state)
            self._snapshots[turn] = (state.block, data)
            self._next_snapshot = now + size / SNAPSHOT_RATE
            if len(self._snapshots) > KEPT_SNAPSHOTS:
                del self._snapshots[next(iter(self._snapshots))]
        return self._snapshots[turn]

    def _entering_profiles(self, turn: Turn) -> dict[int, bytes]:
        """Return the profiles of the players who are new, or whose coming a rewind has undone.

        A player who takes over a seat of a save always gets theirs, which tells them that the seat is theirs.
        """
        store = self.run.store
        entering = {}
        for seat in turn:
            if not self._has_entered(seat) and seat in self._profiles:
                self._entered_on[seat] = store.tick
                data = self._profiles[seat]
                takes_over = seat in store.seats and bool(self.run.rules.profile_kinds())
                if takes_over or data != encode_profile(profile_in(store, seat)):
                    entering[seat] = data
        return entering

    def _has_entered(self, seat: int) -> bool:
        return self._entered_on.get(seat, inf) <= self.run.store.tick

    def _match_state(self) -> MatchState:
        run = self.run
        return MatchState(
            turn=self.turn,
            block=self.block,
            last_turn=self._last_closed_turn,
            level_fingerprint=run.engine.level_data.fingerprint,
            digest=digest(run.store),
            image=definition_of(run.game).image_of(run.store),
            awaiting_profile=[seat for seat in run.store.seats if not self._has_entered(seat)],
        )
