"""Keeps a run in the supervisor's memory, so that a new simulation can go on from the very same tick.

A keyframe, which holds the whole run, is written about once a second. The tail, which is the tape since that
keyframe, is written before each change to the world.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from protocol.host.errors import GameError
from protocol.ipc import channels
from protocol.ipc.messages.journal import Keyframe, Tail, UsedPresses
from protocol.ipc.worker import SimWorker
from sim_proc.game.game import definition_of
from sim_proc.runs.keyframes import is_keyframe_tick
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import Save
from sim_proc.runs.saves.resuming import resume, save_of
from sim_proc.runs.tapes.reader import Tick
from sim_proc.runs.tapes.tape import Tape
from sim_proc.step.outputs import TickOutput


class Journal:
    """Writes a run's keyframes and tails, and reads those that an earlier process left.

    `seed` is for a new run. An inherited run keeps its own.
    """

    def __init__(self, worker: SimWorker, seed: int) -> None:
        self.inherited = worker.reader(channels.KEYFRAME).poll()  # what an earlier process left, if any
        self._inherited_tail = worker.reader(channels.TAIL).poll()
        self.inherited_presses = self._inherited_tail.presses if self._inherited_tail else []
        self.seed = seed if self.inherited is None else self.inherited.seed
        self._worker = worker
        self._keyframes = worker.writer(channels.KEYFRAME)
        self._tails = worker.writer(channels.TAIL)
        # These four describe the last keyframe that this process wrote.
        self._number = 0
        self._tick = 0
        self._offset = 0  # the length of the tape, in bytes
        self._cuts: int | None = None

    def resume(self, run: Run, step: Callable[[Tick], TickOutput]) -> TickOutput:
        """Bring a new run to where the last process left its own, and return its last tick's output."""
        keyframe = self.inherited
        assert keyframe is not None
        if not keyframe.tape:
            raise GameError(f"the simulation died, and the run cannot go on: {keyframe.problem}")
        tail = keyframe.continued_by(self._inherited_tail)
        save = replace(msgspec.msgpack.decode(keyframe.save, type=Save), tape=keyframe.tape)
        if resume(run, save, Path("the run so far")):
            self._worker.notice(
                "the game's files have changed since the run began, so its tape may not verify"
            )
        run.reach_back(keyframe.floor)
        return run.follow(Tape(keyframe.tape + tail), len(keyframe.tape), save.last_inputs, step)

    def is_due(self, run: Run) -> bool:
        """Return whether the last keyframe is a second old, and this tick is one that may have a keyframe."""
        tick = run.store.tick
        if tick - self._tick < run.rules.tick_rate:
            return False
        return is_keyframe_tick(tick, definition_of(run.game).digest_every)

    def is_outdated(self, run: Run) -> bool:
        """Return whether the run has no keyframe yet, or has jumped in time since its last one."""
        return run.cuts != self._cuts

    def write_keyframe(self, run: Run, steps: int) -> None:
        """Write the whole run, or the reason why it cannot be saved. `steps` is the session's count."""
        run.recorder.flush()
        self._number += 1
        self._tick = run.store.tick
        self._cuts = run.cuts
        self._offset = len(run.recorder.written)
        keyframe = Keyframe(self._key, run.recorder.header.seed, steps, run.floor)
        try:
            save = save_of(run)
            without_tape = msgspec.msgpack.encode(replace(save, tape=b""))
            self._keyframes.write(replace(keyframe, tape=save.tape, save=without_tape))
        except GameError as error:  # it is too large, or holds a NaN
            self._keyframes.write(replace(keyframe, problem=str(error)))

    def write_tail(self, run: Run, presses: list[UsedPresses]) -> None:
        """Write the tape since the keyframe.

        In the middle of a rewind nothing is written: the tail that led to the rewind will lead to it again.
        """
        if not self.is_outdated(run):
            self._tails.write(Tail(self._key, run.recorder.since(self._offset), presses))

    @property
    def _key(self) -> tuple[int, int]:
        return self._worker.incarnation, self._number
