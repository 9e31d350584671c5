"""A game: its input, level and rules, and how it is seen."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from protocol import checks
from sim_proc.fingerprint import fingerprint
from sim_proc.levels.level import Level
from sim_proc.presenting.audio import Audio
from sim_proc.presenting.views import View
from sim_proc.step.advance import Rules, SeatHandler, System
from sim_proc.step.inputs import Input, Layout
from sim_proc.step.world import ReadWorld
from sim_proc.tapes.records import MAX_BLOCK_TICKS, MAX_SEATS, MAX_TICK_RATE

Bot = Callable[[ReadWorld, int], Input]


class Game:
    def __init__(
        self,
        name: str,
        *,
        input: type[Input] = Input,
        level: Level | None = None,
        seats: int = 1,
        on_join: SeatHandler | None = None,
        on_leave: SeatHandler | None = None,
        systems: Iterable[System] = (),
        view: Callable[[ReadWorld, int], View] | None = None,
        bot: Bot | None = None,
        tick_rate: int = 60,
        digest_every: int = 30,
        audio: Audio | None = None,
        quicksave: bool = True,
        rewind: bool = True,
    ) -> None:
        systems = tuple(systems)
        of_a_seat = {"on_join": on_join, "on_leave": on_leave, "view": view, "bot": bot}
        functions = [checks.callback(system, "Game: a system", "w") for system in systems]
        functions += [
            checks.callback(f, f"Game: {role}", "w", "seat") for role, f in of_a_seat.items() if f is not None
        ]
        if not (isinstance(input, type) and issubclass(input, Input)):
            raise TypeError(f"Game: input: expected a subclass of tc.Input, got {input!r}")
        self.name = checks.text(name, "Game: name", 256)
        self.level: Level = Level() if level is None else checks.instance(level, "Game: level", Level)
        self.seats = checks.whole(seats, "Game: seats", 1, MAX_SEATS)
        self.view = view
        self.bot = bot
        self._audio: Audio = checks.instance(audio or Audio(), "Game: audio", Audio)
        self._quicksave, self._rewind = bool(quicksave), bool(rewind)  # whether the player has those keys
        self._functions = functions
        self._digest_every = checks.whole(digest_every, "Game: digest_every", 1, MAX_BLOCK_TICKS)
        tick_rate = checks.whole(tick_rate, "Game: tick_rate", 1, MAX_TICK_RATE)
        self._rules = Rules(Layout(input), systems, on_join, on_leave, tick_rate)
        # The globals of the module that made the game, and of those that hold its functions.
        scopes = [sys._getframe(1).f_globals, *(getattr(f, "__globals__", {}) for f in functions)]
        self._scopes = list({id(scope): scope for scope in scopes}.values())

    @cached_property
    def _fingerprint(self) -> int:
        return fingerprint(Path(scope["__file__"]) for scope in self._scopes if scope.get("__file__"))
