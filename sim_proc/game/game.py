"""`Game`, the object in which an author puts a game's input, level, systems and view together."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from protocol.host.errors import BadInput
from protocol.values import checks
from protocol.values.boards import Board
from protocol.values.service_urls import service_url
from sim_proc.game.audio import Audio
from sim_proc.game.callbacks import Bot
from sim_proc.game.definition import GameDefinition
from sim_proc.game.limits import MAX_BLOCK_TICKS, MAX_SEATS, MAX_TICK_RATE
from sim_proc.game.views import View
from sim_proc.levels.level import Level
from sim_proc.step.advance import MainScript, SeatHandler, StepRules, System
from sim_proc.step.bodies.settings import Physics
from sim_proc.step.engine_kinds import LONGEST_LEVEL_NAME
from sim_proc.step.entities import Entity
from sim_proc.step.inputs import Input, InputLayout
from sim_proc.step.scripts.runner import why_not_a_script
from sim_proc.step.scripts.script import script_of
from sim_proc.step.world import ReadWorld
from sim_proc.store.kinds import State
from sim_proc.store.registry import site_of_caller

_STARTERS = "run", "play", "start", "main", "mainloop"  # what other engines call to start a game


class Game:
    """A whole game. A game's file ends with `game = tc.Game(...)`, and `tercet play FILE` runs it.

    A tick is one step of the simulation. A seat is a player's number, from 0. `w` is the world.

    - `name`: what the game is called.
    - `input`: a subclass of `Input` that declares the controls. Default `Input`, which has none.
    - `level`: the `Level` that a run begins in. Default None, an empty one.
    - `levels`: further levels by name, for `w.go_to` and `Exit`. Default None.
    - `carry`: the kinds of entity and state that go along to the next level. Default None, which carries the
      players and the states.
    - `seats`: how many can play at once, from 1 to 64. Default 1.
    - `on_join`, `on_leave`: functions of `(w, seat)` that run between ticks, when a player takes or leaves a
      seat. Default None.
    - `systems`: functions of `w` that run in this order on every tick. Rigid bodies move after them,
      and then characters. Default none.
    - `scripts`: scripts of `w` that start with each run, in this order. Scripts run after the systems.
      Default none.
    - `view`: a function of `(w, seat)` that returns the `View` of that seat. It cannot change the world.
      Default None, which shows the whole level.
    - `bot`: a function of `(w, seat)` that returns an input, and so plays in place of a person. It cannot
      change the world. Default None.
    - `tick_rate`: ticks a second, from 1 to 1,000. Default 60.
    - `digest_every`: the ticks between two digests (hashes of the world) on a run's tape, from 1 to 600.
      Default 30.
    - `audio`: the `Audio` settings. Default None, for `Audio()`.
    - `quicksave`: whether the player has the keys to save and load. Default True.
    - `rewind`: whether the player has the key to rewind. Default True.
    - `board`: the `Board` that says which runs a leaderboard accepts, and how it ranks them. Default None,
      for `Board()`.
    - `lobby`: the URL of the lobby that gives the game's matches their short codes. Default None.
    - `physics`: the `Physics` settings of rigid bodies. Default None, for `Physics()`.

    `name`, `level`, `seats`, `view` and `bot` can be read back as attributes.
    """

    def __init__(
        self,
        name: str,
        *,
        input: type[Input] = Input,
        level: Level | None = None,
        levels: Mapping[str, Level] | None = None,
        carry: Iterable[type[Entity | State]] | None = None,
        seats: int = 1,
        on_join: SeatHandler | None = None,
        on_leave: SeatHandler | None = None,
        systems: Iterable[System] = (),
        scripts: Iterable[MainScript] = (),
        view: Callable[[ReadWorld, int], View] | None = None,
        bot: Bot | None = None,
        tick_rate: int = 60,
        digest_every: int = 30,
        audio: Audio | None = None,
        quicksave: bool = True,
        rewind: bool = True,
        board: Board | None = None,
        lobby: str | None = None,
        physics: Physics | None = None,
    ) -> None:
        systems = checks.several(systems, "Game: systems")
        seat_functions = {"on_join": on_join, "on_leave": on_leave, "view": view, "bot": bot}
        functions = [checks.callback(system, "Game: a system", "w") for system in systems]
        for role, function in seat_functions.items():
            if function is not None:
                functions.append(checks.callback(function, f"Game: {role}", "w", "seat"))
        for misplaced in filter(None, map(script_of, functions)):
            raise TypeError(
                f"Game: {misplaced.name} is a script; list it in `scripts=`, or start it with w.start"
            )
        scripts = checks.several(scripts, "Game: scripts")
        for script in scripts:
            if script_of(script) is None or inspect.iscoroutinefunction(script):
                raise TypeError(f"Game: scripts: {why_not_a_script(script)}")
            functions.append(checks.callback(script, "Game: a script", "w"))
        if not (isinstance(input, type) and issubclass(input, Input)):
            raise TypeError(f"Game: input: expected a subclass of tc.Input, got {input!r}")
        self.name = checks.text(name, "Game: name", 256)
        if isinstance(level, str | Path):
            raise TypeError(f"Game: level: expected a Level; for a file, write tc.Level.load({str(level)!r})")
        self.level: Level = Level() if level is None else checks.instance(level, "Game: level", Level)
        further_levels = {
            checks.text(key, "Game: levels", LONGEST_LEVEL_NAME): checks.instance(each, "Game: levels", Level)
            for key, each in checks.instance(levels or {}, "Game: levels", Mapping).items()
        }
        carried = None if carry is None else checks.several(carry, "Game: carry")
        for kind in carried or ():
            if not (isinstance(kind, type) and issubclass(kind, Entity | State)):
                raise TypeError(f"Game: carry: expected kinds of entity or state, got {kind!r}")
        self.seats = checks.whole(seats, "Game: seats", 1, MAX_SEATS)
        self.view = view
        self.bot = bot
        checked_audio: Audio = checks.instance(audio or Audio(), "Game: audio", Audio)
        checked_board: Board = checks.instance(board or Board(), "Game: board", Board)
        if checked_board.seats > self.seats:
            raise ValueError(
                f"Game: board: is for {checked_board.seats} seats, and the game has {self.seats}"
            )
        if lobby is not None:
            lobby = service_url(checks.text(lobby, "Game: lobby", 2000), "Game: lobby")
        digest_every = checks.whole(digest_every, "Game: digest_every", 1, MAX_BLOCK_TICKS)
        tick_rate = checks.whole(tick_rate, "Game: tick_rate", 1, MAX_TICK_RATE)
        scopes = [sys._getframe(1).f_globals, *(getattr(f, "__globals__", {}) for f in functions)]
        self._definition: GameDefinition = GameDefinition(
            rules=StepRules(
                InputLayout(input),
                systems,
                scripts,
                on_join,
                on_leave,
                tick_rate,
                checks.instance(physics or Physics(), "Game: physics", Physics),
                carried,
                lambda: self._definition.profile_kinds,
                lambda: self._definition.script_directory,
            ),
            first_level=self.level,
            levels=further_levels,
            audio=checked_audio,
            board=checked_board,
            lobby=lobby,
            digest_every=digest_every,
            quicksave=bool(quicksave),
            rewind=bool(rewind),
            functions=functions,
            scopes=list({id(scope): scope for scope in scopes}.values()),
            site=site_of_caller(),
            module_scope=_running_module_scope(),
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            advice = "; call `tc.run(game)`, or run `tercet play FILE`" if name in _STARTERS else ""
            raise AttributeError(f"a Game has no attribute {name!r}{advice}", name=name, obj=self)


def checked_game(game: object, call: str) -> Game:
    """Return the argument of a public call if it is a `Game`, or else raise a TypeError that names `call`."""
    if not isinstance(game, Game):
        raise TypeError(f"{call}: expected a tc.Game, got {game!r}; import it, as in `from game import game`")
    return game


def file_of(game: Game) -> str:
    """Return the file from which another process can load this game, or raise BadInput."""
    scope = definition_of(game).module_scope
    if scope.get("game") is not game or not Path(scope.get("__file__") or "").is_file():
        raise BadInput(
            f"{game.name}: the game runs in another process, which loads it from a file; "
            "make it at the top level of a .py file, and name it `game`: `game = tc.Game(...)`"
        )
    return str(Path(scope["__file__"]).absolute())


def _running_module_scope() -> dict[str, Any]:
    frames = (frame for frame, _line in traceback.walk_stack(sys._getframe()))
    return next((frame.f_globals for frame in frames if frame.f_code.co_name == "<module>"), {})


def definition_of(game: Game) -> GameDefinition:
    """Return the engine's side of a game. It is not a property, so that an author does not see it."""
    return game._definition
