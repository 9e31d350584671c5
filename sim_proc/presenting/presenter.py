"""Reads the world after a tick, and makes the manifest and the two snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import cos, sin
from pathlib import Path

from msgspec.structs import replace

from protocol.controls import Control
from protocol.effects import Cue
from protocol.looks import Look, Text
from protocol.messages import Frame, Listener, Manifest, Soundscape, Stamp
from protocol.sounds import Sound
from protocol.vectors import Vec3
from sim_proc.asking import ask, mistake_of
from sim_proc.game import Game
from sim_proc.levels.level import Level
from sim_proc.presenting.batches import batches
from sim_proc.presenting.rig import Rig
from sim_proc.presenting.signals import Signals
from sim_proc.presenting.views import FirstPerson, Follow, View
from sim_proc.step.entities import Entity
from sim_proc.step.inputs import Aim
from sim_proc.step.world import ReadWorld

MANIFEST_SERIAL = 1


@dataclass(frozen=True, slots=True)
class Staging:
    """What the driver adds to a world's snapshots."""

    steered: bool = False  # a bot or a tape aims, so the renderer is to add no turning of its own
    paused: bool = False
    speed: float = 1.0
    notes: Sequence[Text] = ()
    progress: float | None = None


class Presenter:
    def __init__(self, game: Game, level: Level, world: ReadWorld, folder: Path, incarnation: int) -> None:
        self.world = world
        self.rig = Rig()
        self.signals = Signals()
        self._game, self._level, self._folder, self._incarnation = game, level, folder, incarnation
        self._seat = 0
        self._cuts = 0
        self._listener = Vec3()
        self._shown_tick = 0

    def manifest(self, controls: list[Control]) -> Manifest:
        game, scenery, folder = self._game, self._level._baked.scenery, str(self._folder)
        return Manifest(
            self._incarnation, MANIFEST_SERIAL, game.name, folder, controls, scenery, *declared(game)
        )

    def collect(self, now: float, *, heard: bool = True) -> None:
        """Take the signals of the tick just run. Call it for every tick, shown or not."""
        world = self.world
        self.signals.add_cues(world._cues, world.tick, now, self._listener, heard=heard)
        world._cues.clear()
        self.signals.restate(world._held, world.tick, self._listener)

    def release_held(self) -> None:
        self.signals.restate([], self.world.tick, self._listener)

    def cut(self, look: Aim | None = None) -> None:
        """The world has jumped to another time. The player is turned to `look`."""
        self._cuts += 1
        self.signals = Signals()
        self.rig.cut(look)

    def next_seat(self) -> None:
        seats = self.world.seats
        self._seat = next((seat for seat in seats if seat > self._seat), min(seats, default=0))

    def aim(self) -> Aim | None:
        """Where the seat that is shown aimed on the last tick, in a game that aims."""
        world, layout = self.world, self.world._layout
        if layout.aim is None or world.tick == 0:
            return None
        return Aim(*getattr(world.input(layout.kind, self._seat), layout.aim))

    def present(
        self, now: float, look: Aim, staging: Staging, commanded: tuple[int, int]
    ) -> tuple[Frame, Soundscape]:
        world, signals, view = self.world, self.signals, self._view()
        wanted, aim = view.camera or self._overview(), self.aim() if staging.steered else None
        elapsed = max(1, world.tick - self._shown_tick) * world.dt
        self._shown_tick = world.tick
        camera = self.rig.update(world, wanted, aim or look, elapsed)
        if aim:
            camera = replace(camera, slack=0.0)
        # The ears are where the camera looks, or a distant one would make the player's own sounds faint.
        self._listener = camera.pivot
        listener = Listener(camera.pivot, Vec3(-cos(camera.yaw), 0.0, sin(camera.yaw)))

        signals.forget_old(now)
        where = self._incarnation, MANIFEST_SERIAL, self._cuts, world.tick
        stamp = Stamp(*where, world.dt, now, staging.paused, staging.speed)
        shown = batches(world._store, hidden=wanted.target if isinstance(wanted, FirstPerson) else None)
        hud, cues = [*view.hud, *staging.notes], list(signals.visuals)
        frame = Frame(stamp, camera, shown, hud, cues, signals.held_effects, commanded, staging.progress)
        return frame, Soundscape(stamp, listener, list(signals.sounds), signals.held_sounds)

    def _view(self) -> View:
        if self._seat not in self.world.seats:
            self.next_seat()
        if (function := self._game.view) is None or not self.world.seats:
            return View()
        view = ask(function, self.world, self._seat)
        if not isinstance(view, View):
            raise mistake_of(function, f"must return a tc.View, not {view!r}")
        return view

    def _overview(self) -> Follow:
        low, high = self.world.bounds
        above = ((low + high) / 2).replace(y=high.y + 0.5)
        return Follow(above, distance=min(max(10.0, 0.8 * (high - low).length), 1000.0), pitch=-0.7)


def declared(game: Game) -> tuple[list[Look], list[Sound]]:
    """The looks and sounds in the game's globals. Any other is loaded when it is first used."""
    values = [value for scope in game._scopes for value in list(scope.values())]
    values += [part for value in values if isinstance(value, Cue) for part in value.parts]
    values += [value.look for value in values if isinstance(value, type) and issubclass(value, Entity)]
    looks = dict.fromkeys(value for value in values if isinstance(value, Look))
    return list(looks), list(dict.fromkeys(value for value in values if isinstance(value, Sound)))
