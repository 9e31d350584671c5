"""A game: its input, level and rules, and how it is seen."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_64

from protocol import checks
from protocol.files import decode_text
from sim_proc.levels.level import Level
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
    ) -> None:
        systems = tuple(systems)
        functions = [*systems, *(given for given in (on_join, on_leave, view, bot) if given is not None)]
        for function in functions:
            if not callable(function):
                raise TypeError(f"Game: expected a function, got {function!r}")
        if not (isinstance(input, type) and issubclass(input, Input)):
            raise TypeError(f"Game: input: expected a subclass of tc.Input, got {input!r}")
        self.name = checks.text(name, "Game: name", 256)
        self.level: Level = Level() if level is None else checks.instance(level, "Game: level", Level)
        self.seats = checks.whole(seats, "Game: seats", 1, MAX_SEATS)
        self.view = view
        self.bot = bot
        self._digest_every = checks.whole(digest_every, "Game: digest_every", 1, MAX_BLOCK_TICKS)
        tick_rate = checks.whole(tick_rate, "Game: tick_rate", 1, MAX_TICK_RATE)
        self._rules = Rules(Layout(input), systems, on_join, on_leave, tick_rate)
        # The globals of the module that made the game, and of those that hold its functions.
        scopes = [sys._getframe(1).f_globals, *(getattr(f, "__globals__", {}) for f in functions)]
        self._scopes = list({id(scope): scope for scope in scopes}.values())

    @cached_property
    def _fingerprint(self) -> int:
        """Of the game's source, blind to line endings and to where it lies."""
        files = (Path(scope["__file__"]) for scope in self._scopes if scope.get("__file__"))
        sources = xxh3_64()
        for file in files:
            if file.is_file():
                sources.update(decode_text(file.read_bytes()).encode())
        return sources.intdigest()
