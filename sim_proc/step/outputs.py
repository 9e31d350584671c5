"""What a tick produces besides the world's new state. The step returns it, and never reads it back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from protocol.values.effects import Cue, Effect
from protocol.values.looks import Light
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import Sound
from protocol.values.vectors import Vec3
from sim_proc.step.events import Event


class Signal(NamedTuple):
    """One call of `w.cue` or `w.hold`: what is to be presented, and where."""

    what: Cue | Sound | Effect | Ribbon | Light
    source: int  # an entity's id, or 0
    at: Vec3 | None
    direction: Vec3
    per_second: float = 0.0
    gain: float = 1.0
    rate: float = 1.0
    carried: bool = False  # whether it is held on its source, and has no place of its own


@dataclass(slots=True)
class TickOutput:
    """What one tick asks of its driver. It includes what `on_join` and `on_leave` asked just before it."""

    cues: list[Signal] = field(default_factory=list)
    held: list[Signal] = field(default_factory=list)
    events: list[Event[Any]] = field(default_factory=list)  # of the mechanisms
    messages: dict[int, str] = field(default_factory=dict)  # a mechanism's message to a player, by seat
    saves: dict[str, None] = field(default_factory=dict)  # the names to save the run under, in order
    keeps: dict[tuple[str, int], None] = field(default_factory=dict)  # each a ghost's name and its seat
    rewind_to: int | None = None  # the tick that the game wants to return to
    next_level: str | None = None  # the level that the game wants to change to

    def copy(self) -> "TickOutput":
        return TickOutput(
            cues=list(self.cues),
            held=list(self.held),
            events=list(self.events),
            messages=dict(self.messages),
            saves=dict(self.saves),
            keeps=dict(self.keeps),
            rewind_to=self.rewind_to,
            next_level=self.next_level,
        )
