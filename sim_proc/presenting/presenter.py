"""Reads the world after a tick, and makes the manifest and the two snapshots."""

from math import cos, sin
from pathlib import Path

from msgspec.structs import replace

from protocol.effects import Cue
from protocol.errors import GameError
from protocol.looks import Look
from protocol.messages import Frame, Listener, Manifest, Soundscape, Stamp
from protocol.sounds import Sound
from protocol.vectors import Vec3
from sim_proc.presenting.batches import batches
from sim_proc.presenting.rig import Rig
from sim_proc.presenting.signals import Signals
from sim_proc.presenting.views import FirstPerson, Follow, View
from sim_proc.run import Run, describe
from sim_proc.step.entities import Entity
from sim_proc.step.inputs import Aim


class Presenter:
    def __init__(self, run: Run, seat: int, folder: Path, incarnation: int) -> None:
        self.rig = Rig()
        self.signals = Signals()
        self._run = run
        self._seat = seat
        self._listener = Vec3()
        self._shown_tick = 0
        looks, sounds = _declared(run)
        controls, scenery = run.rules.layout.controls, run.level._baked.scenery
        self.manifest = Manifest(incarnation, 1, run.game.name, str(folder), controls, scenery, looks, sounds)

    def collect(self, now: float) -> None:
        """Take the signals of the tick just run. Call it for every tick, shown or not."""
        world = self._run.world
        self.signals.add_cues(world._cues, world.tick, now, self._listener)
        world._cues.clear()
        self.signals.restate(world._held, world.tick, self._listener)

    def release_held(self) -> None:
        self.signals.restate([], self._run.world.tick, self._listener)

    def present(
        self, now: float, look: Aim, steered: bool, paused: bool, commanded: tuple[int, int]
    ) -> tuple[Frame, Soundscape]:
        """`steered` says that a bot aims, so the renderer is to add no turning of its own."""
        world, signals, view = self._run.world, self.signals, self._view()
        wanted = view.camera or self._overview()
        elapsed = max(1, world.tick - self._shown_tick) * world.dt
        self._shown_tick = world.tick
        camera = self.rig.update(world, wanted, look, elapsed)
        if steered:
            camera = replace(camera, slack=0.0)
        # The ears are where the camera looks, or a distant one would make the player's own sounds faint.
        self._listener = camera.pivot
        listener = Listener(camera.pivot, Vec3(-cos(camera.yaw), 0.0, sin(camera.yaw)))

        signals.forget_old(now)
        stamp = Stamp(self.manifest.incarnation, self.manifest.serial, 0, world.tick, world.dt, now, paused)
        shown = batches(world._store, hidden=wanted.target if isinstance(wanted, FirstPerson) else None)
        frame = Frame(
            stamp, camera, shown, list(view.hud), list(signals.visuals), signals.held_effects, commanded
        )
        return frame, Soundscape(stamp, listener, list(signals.sounds), signals.held_sounds)

    def _view(self) -> View:
        if (function := self._run.game.view) is None:
            return View()
        view = self._run.reading(function, self._seat)
        if not isinstance(view, View):
            raise GameError(f"{describe(function)} must return a tc.View, not {view!r}")
        return view

    def _overview(self) -> Follow:
        low, high = self._run.world.bounds
        above = ((low + high) / 2).replace(y=high.y + 0.5)
        return Follow(above, distance=min(max(10.0, 0.8 * (high - low).length), 1000.0), pitch=-0.7)


def _declared(run: Run) -> tuple[list[Look], list[Sound]]:
    """The looks and sounds in the game's globals. Any other is loaded when it is first used."""
    values = [value for scope in run.game._scopes for value in list(scope.values())]
    values += [part for value in values if isinstance(value, Cue) for part in value.parts]
    values += [value.look for value in values if isinstance(value, type) and issubclass(value, Entity)]
    looks = dict.fromkeys(value for value in values if isinstance(value, Look))
    return list(looks), list(dict.fromkeys(value for value in values if isinstance(value, Sound)))
