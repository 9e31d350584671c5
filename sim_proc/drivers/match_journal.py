"""Keeps a host's match in the supervisor's memory, for its successor and for a crash folder.

It uses the channels of journal.py. A keyframe holds the whole run, and the tail holds the tape since then.
Each also holds a *commit*, which is the server as it stood at the end of a round. A host commits before it
sends, and its successor goes on from the last commit. So nothing that a client has heard is ever taken back.

The tail's own tape is ahead of its commit by the ticks of the round that is running, which a crash folder
needs and no client has seen.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from protocol.host.errors import GameError
from protocol.host.files import MIB
from protocol.ipc import channels
from protocol.ipc.messages.journal import Keyframe, Tail
from protocol.ipc.worker import SimWorker
from sim_proc.game.game import definition_of
from sim_proc.net.server_state import ServerState
from sim_proc.runs.keyframes import is_keyframe_tick
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import Save
from sim_proc.runs.saves.resuming import resume, save_of
from sim_proc.runs.tapes.reader import Tick
from sim_proc.runs.tapes.recorder import Recorder
from sim_proc.runs.tapes.tape import Tape
from sim_proc.step.outputs import TickOutput

SHORTEST_INTERVAL, LONGEST_INTERVAL = 1.0, 10.0  # seconds of ticks between two keyframes
KEYFRAME_RATE = 2 * MIB  # bytes a second; a larger keyframe is written less often
LONGEST_TAIL = MIB  # bytes

_encode = msgspec.msgpack.Encoder().encode


class HostAddress(Struct, frozen=True):
    """Where a host listens, and its certificate. Neither is a secret."""

    family: int
    address: tuple[str | int, ...]  # as its socket gives it
    certificate: bytes


class _Commit(Struct, frozen=True):
    """A server at the end of a round. In a tail, it has only the profiles that the keyframe lacks."""

    server: ServerState
    tape: bytes = b""  # since the keyframe
    host: HostAddress | None = None  # only in a keyframe


class InheritedMatch:
    """The match that a dead simulation has left, as of its last commit."""

    def __init__(self, keyframe: Keyframe, tail: Tail | None) -> None:
        """Raises GameError if the match cannot go on."""
        if not keyframe.save:
            raise GameError(f"the simulation died, and the match cannot go on: {keyframe.problem}")
        first = last = msgspec.msgpack.decode(keyframe.match, type=_Commit)
        if tail is not None and tail.keyframe == keyframe.key and tail.match:
            last = msgspec.msgpack.decode(tail.match, type=_Commit)
        assert first.host is not None
        self.host = first.host
        self.seed = keyframe.seed
        self.server = _with_profiles(
            last.server, first.server.history.profiles | last.server.history.profiles
        )
        self._keyframe = keyframe
        self._tape = keyframe.tape + last.tape

    @staticmethod
    def find(worker: SimWorker) -> "InheritedMatch | None":
        """Return the match in the worker's journal, or None if none has begun."""
        keyframe = worker.reader(channels.KEYFRAME).poll()
        return None if keyframe is None else InheritedMatch(keyframe, worker.reader(channels.TAIL).poll())

    def resume(self, run: Run, step: Callable[[Tick], TickOutput]) -> None:
        """Bring a new run to the last commit. `step` runs each tick since the keyframe."""
        keyframe = self._keyframe
        save = replace(msgspec.msgpack.decode(keyframe.save, type=Save), tape=keyframe.tape)
        if save.header != run.header or resume(run, save, Path("the match so far")):
            raise GameError("the simulation died, and the match cannot go on: the game's files have changed")
        run.reach_back(keyframe.floor)
        run.follow(Tape(self._tape), len(keyframe.tape), save.last_inputs, step)


class MatchJournal:
    """Writes a run's tape before each change to its world, and commits its server after each round.

    Packing a full match's open block of inputs again on every tick would cost more than the tick does. So the
    tail has each tick in a block of its own, until the recorder has closed its block.
    """

    def __init__(self, worker: SimWorker, run: Run, host: HostAddress) -> None:
        self._run = run
        self._host = host
        self._digest_every = definition_of(run.game).digest_every
        self._keyframes = worker.writer(channels.KEYFRAME)
        self._tails = worker.writer(channels.TAIL)
        # These six describe the last keyframe.
        self._key = worker.incarnation, 0
        self._cuts: int | None = None
        self._offset = 0  # the length of its tape, in bytes
        self._tick = 0
        self._interval = SHORTEST_INTERVAL
        self._profiles: dict[int, bytes] = {}
        self._tail = Recorder(run.header)
        self._copied = 0  # how much of the run's tape the keyframe and the tail were last brought up to
        self._commit = b""  # the last since the keyframe

    @property
    def needs_keyframe(self) -> bool:
        """Whether the next commit must be a keyframe, since the run has jumped or the tail is too long."""
        is_too_long = self._age >= 2 * LONGEST_INTERVAL or len(self._tail.written) > LONGEST_TAIL
        return is_too_long or self._run.cuts != self._cuts

    @property
    def wants_keyframe(self) -> bool:
        """Whether a keyframe is due. It waits a while for a tick on which the tape ends a block anyway."""
        suits_tape = is_keyframe_tick(self._run.store.tick, self._digest_every)
        return self._age >= (self._interval if suits_tape else 2 * self._interval)

    def write_tail(self) -> None:
        """Publish the tape as it stands. Call it as the run's `before_change`.

        In the middle of a rewind nothing is written: the tail that led to the rewind will lead to it again.
        """
        run, recorder = self._run, self._run.recorder
        if run.cuts != self._cuts:
            return
        inputs = recorder.last_inputs
        # On the tick of a checkpoint there is one more call, for which no inputs have been added.
        if len(recorder.written) != self._copied or run.store.tick % self._digest_every == 0:
            self._copied = len(recorder.written)
            self._tail = Recorder.continuing(run.header, recorder.since(self._offset), inputs)
        else:
            self._tail.add_tick({seat: inputs[seat] for seat in run.world.seats})
            self._tail.flush()
        self._tails.write(Tail(self._key, bytes(self._tail.written), match=self._commit))

    def commit(self, server: ServerState) -> None:
        """Publish the server, and all of the tape so far, as what a successor goes on from."""
        known = self._profiles
        new = {seat: data for seat, data in server.history.profiles.items() if known.get(seat) != data}
        tape = bytes(self._tail.written)
        self._commit = _encode(_Commit(_with_profiles(server, new), tape))
        self._tails.write(Tail(self._key, tape, match=self._commit))

    def commit_keyframe(self, server: ServerState) -> None:
        """Commit with the whole run, or with the reason why that cannot be saved."""
        run = self._run
        run.recorder.flush()
        tape = bytes(run.recorder.written)
        self._key = self._key[0], self._key[1] + 1
        self._cuts = run.cuts
        self._offset = len(tape)
        self._tick = run.store.tick
        self._profiles = server.history.profiles
        self._tail = Recorder.continuing(run.header, b"", run.recorder.last_inputs)
        self._copied = 0
        self._commit = b""
        keyframe = Keyframe(self._key, run.recorder.header.seed, run.store.tick, run.floor, tape)
        try:
            save = _encode(replace(save_of(run), tape=b""))
            self._keyframes.write(
                replace(keyframe, save=save, match=_encode(_Commit(server, host=self._host)))
            )
        except GameError as error:  # it is too large, or holds a NaN, which must not end the match here
            self._write_without_world(replace(keyframe, problem=str(error)))
        else:
            interval = (len(tape) + len(save)) / KEYFRAME_RATE
            self._interval = min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL)

    @property
    def _age(self) -> float:
        """The seconds of ticks since the last keyframe."""
        return (self._run.store.tick - self._tick) / self._run.rules.tick_rate

    def _write_without_world(self, keyframe: Keyframe) -> None:
        """Write a keyframe that serves only a crash folder, if even its tape fits."""
        self._interval = LONGEST_INTERVAL
        try:
            self._keyframes.write(keyframe)
        except GameError:
            self._keyframes.write(replace(keyframe, tape=b""))


def _with_profiles(server: ServerState, profiles: dict[int, bytes]) -> ServerState:
    return replace(server, history=replace(server.history, profiles=profiles))
