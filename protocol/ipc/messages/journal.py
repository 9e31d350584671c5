"""What a simulation leaves in shared memory, so that its successor can go on with the run."""

from msgspec import Struct


class UsedPresses(Struct, frozen=True, omit_defaults=True):
    """How many of one renderer's presses of each of the game's controls have gone into ticks."""

    incarnation: int
    counts: list[int]
    choice: int = 0  # the number of the last command whose choice has
    text: int = 0  # and of the last whose text has
    notches: dict[int, float] = {}  # of the wheel


class Tail(Struct, frozen=True):
    """The tape since a keyframe, with the inputs of the tick that is about to run."""

    keyframe: tuple[int, int]
    tape: bytes
    presses: list[UsedPresses] = []  # of each local player, with those of that tick
    match: bytes = b""  # a host's last commit since that keyframe; see sim_proc/drivers/match_journal.py


class Keyframe(Struct, frozen=True):
    """A whole run at one tick, from which a new simulation can go on."""

    key: tuple[int, int]  # the incarnation, and a count
    seed: int
    steps: int  # that the driver has made, which `--seconds` counts
    floor: int  # the earliest tick that a rewind reaches
    tape: bytes = b""
    save: bytes = b""  # without its tape
    problem: str = ""  # why the save is empty
    match: bytes = b""  # a host's commit at this tick

    def continued_by(self, tail: Tail | None) -> bytes:
        """Return the tail's tape if the tail follows this keyframe, and otherwise nothing."""
        return tail.tape if tail is not None and tail.keyframe == self.key else b""
