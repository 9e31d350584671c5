"""Verifies a tape by replaying it from tick 0 through our own copy of the game. It trusts nothing else."""

from protocol.host.errors import BadInput
from sim_proc.compiling.kernels import JIT_TRIGGER, KERNELS
from sim_proc.game.game import Game, checked_game
from sim_proc.levels.level import Level
from sim_proc.runs.playback import Playback, Verdict
from sim_proc.runs.tapes.reader import TapeReader
from sim_proc.runs.tapes.tape import TapeSource, streamed


def verify(game: Game, tape: TapeSource, *, level: Level | None = None) -> Verdict:
    """Replay a tape, and return whether the game reproduces every digest and the result on it.

    `tape` is a `Tape` or a path. Give `level` for a run that was not played on the game's own level. A tape
    that is damaged or unreadable gives a `Verdict` that is not `ok`, and raises nothing.
    """
    checked_game(game, "verify")
    try:
        with streamed(tape) as reader:
            return verify_reader(game, reader, level)
    except BadInput as error:
        return Verdict(ok=False, reason=str(error), error=error)


def verify_reader(
    game: Game, reader: TapeReader, level: Level | None, *, without_profiles: bool = False
) -> Verdict:
    """Play an open tape to its end or its first disagreement, and return the verdict."""
    if not KERNELS.compiled:
        JIT_TRIGGER.expect(reader.count_ticks())
    playback = Playback(game, reader, level, without_profiles=without_profiles)
    while playback.verdict is None:
        with JIT_TRIGGER:
            playback.advance()
    return playback.verdict
