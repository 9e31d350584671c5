"""Reads the world after a tick, and makes the manifest and the two snapshots."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from protocol.ipc.messages.frame import Camera, Frame, Tracks
from protocol.ipc.messages.manifest import Manifest, MenuOptions
from protocol.ipc.messages.snapshot import Stamp
from protocol.ipc.messages.soundscape import Soundscape
from protocol.values.controls import Control
from protocol.values.effects import Effect
from protocol.values.hud import Label, Text, Widget
from protocol.values.sounds import Listener, Sound
from protocol.values.vectors import Vec3
from sim_proc.game.game import Game, definition_of
from sim_proc.game.views import FirstPerson, Follow, View, view_of
from sim_proc.levels.level import content_of
from sim_proc.presenting.batches import batches
from sim_proc.presenting.declared import acoustics_of, declared, level_of, looks_of
from sim_proc.presenting.ending import EndScreen
from sim_proc.presenting.level_models import LevelModels
from sim_proc.presenting.mounts import mounts
from sim_proc.presenting.outlines import outlines
from sim_proc.presenting.rig import CameraRig, last_aim, overview
from sim_proc.presenting.signals import Visuals, at_its_entity, forget_old, parts_of
from sim_proc.presenting.sounds import Sounds
from sim_proc.presenting.tracking import Mark, Tracker
from sim_proc.step.inputs import Aim
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import ReadWorld, engine_of
from sim_proc.store.store import Store

MESSAGE_TIME = 3.0  # seconds for which a mechanism's message is shown
_NO_MENUS = MenuOptions()


@dataclass(frozen=True, slots=True)
class FrameOptions:
    """What a session adds to a world's snapshots, or changes in them."""

    steered: bool = False  # a bot or a tape aims, so the renderer is to add no turning of its own
    paused: bool = False
    speed: float = 1.0
    notes: Sequence[Text] = ()
    remarks: Sequence[str] = ()  # lines for the "report" overlay
    progress: float | None = None
    overlays: Collection[str] = ()
    smoothed: ReadWorld | None = None  # a copy of the world to show in its place, which hides a rollback


class Presenter:
    """Makes the manifest, the frames and the soundscapes of one world, as one seat sees it.

    A session calls `collect` after every tick, and `present` whenever it wants snapshots. `folder` is where
    the paths of the game's assets start.
    """

    def __init__(self, game: Game, world: ReadWorld, folder: Path, incarnation: int) -> None:
        self.world = world
        self.level = level_of(world)
        self.serial = 1  # of the manifest; it rises with each new level
        self.seat = 0  # whose view is shown
        self.rig = CameraRig()
        self.sounds = Sounds(definition_of(game).audio, world)
        self._game = game
        self._folder = folder
        self._incarnation = incarnation
        self._visuals = Visuals()
        self._models = LevelModels(content_of(self.level).baked)
        self._end_screen = EndScreen(game.view)
        self._labels, self._lights, self._held = Tracker(), Tracker(), Tracker()
        self._level_began = world.tick - world.level_tick
        self._message = ""  # from a mechanism
        self._message_until = 0  # a tick
        self._followed: int | None = None
        self._cuts = 0
        self._pivot = Vec3()  # of the last frame's camera; an effect with no place is shown there
        self._shown_tick = 0

    def manifest(self, controls: list[Control], menus: MenuOptions = _NO_MENUS) -> Manifest:
        """Return the manifest of the current level. A new one is needed whenever `serial` changes."""
        game, level = self._game, self.level
        return Manifest(
            incarnation=self._incarnation,
            serial=self.serial,
            title=game.name,
            folder=str(self._folder),
            controls=controls,
            scenery=content_of(level).baked.scenery,
            looks=looks_of(game, level),
            acoustics=acoustics_of(game, level),
            effects=declared(game, Effect),
            offer=menus,
        )

    def collect(self, output: TickOutput, now: float, *, heard: bool = True) -> None:
        """Take the cues and held things of the tick that has just run. Call it for every tick, shown or not.

        Without `heard`, the sounds of its cues are dropped.
        """
        world = self.world
        self._follow_level()
        if message := output.messages.get(self.seat):
            self._message = message
            self._message_until = world.tick + round(MESSAGE_TIME / world.dt)
        self.sounds.restate(output.held)
        self._visuals.restate([at_its_entity(signal, world) for signal in output.held], self._pivot)
        for part, signal, seed in parts_of(output.cues, world.tick):
            if not isinstance(part, Sound):
                self._visuals.add(part, signal, seed, now, self._pivot)
            elif heard:
                self.sounds.add(part, signal, seed, now)

    def release_held(self) -> None:
        """End every held sound, effect and light, as when the game is over."""
        self.sounds.restate([])
        self._visuals.restate([], self._pivot)

    def cut(self, look: Aim | None = None) -> None:
        """Start anew, with no blending, after the world has jumped in time. Turn the player to `look`."""
        self._cuts += 1
        self._message_until = 0
        self._visuals = Visuals()
        self._labels, self._lights, self._held = Tracker(), Tracker(), Tracker()
        self.sounds.cut()
        self.rig.cut(look)

    def follow(self, seat: int) -> None:
        """Show this seat's view once it is taken, starting the way that its player faces."""
        if seat in self.world.seats:
            self.seat = seat
            if self._followed is None:
                self._followed = seat
                self.rig.start_afresh()

    def next_seat(self) -> None:
        seats = self.world.seats
        self.seat = next((seat for seat in seats if seat > self.seat), min(seats, default=0))

    def aim(self) -> Aim | None:
        """Return where the shown seat aimed on the last tick, or None if the game has no aim."""
        return last_aim(self.world, self.seat)

    def present(
        self, now: float, look: Aim, options: FrameOptions, commanded: tuple[int, int]
    ) -> tuple[Frame, Soundscape]:
        """Call the game's `view`, and return the snapshots for the renderer and the mixer.

        `look` is where the player looks. `commanded` goes into the frame, to acknowledge the menus' commands.
        """
        self._follow_level()
        world = options.smoothed or self.world
        store = engine_of(world).store
        content = content_of(self.level)
        visuals = self._visuals
        view = self._view(world)
        wanted = view.camera or overview(self.world)
        camera = self._update_camera(world, wanted, look, steered=options.steered)
        stamp = Stamp(
            incarnation=self._incarnation,
            manifest=self.serial,
            cut=self._cuts,
            tick=world.tick,
            tick_length=world.dt,
            time=now,
            paused=options.paused,
            speed=options.speed,
        )
        hidden = wanted.target if isinstance(wanted, FirstPerson) else None
        forget_old(visuals.cues, now)
        frame = Frame(
            stamp=stamp,
            camera=camera,
            batches=batches(store, hidden) + self._models.batches(store),
            hud=self._hud(world, view, options),
            cues=list(visuals.cues),
            held=visuals.held,
            commanded=commanded,
            progress=options.progress,
            lights=visuals.lights,
            sun=view.sun,
            sky=view.sky,
            lines=outlines(world, content.baked, camera.pivot, options.overlays),
            finished=store.result is not None,
            mounts=mounts(store),
            tracks=self._tracks(store, view),
        )
        # The ears are where the camera looks, or a distant one would make the player's own sounds faint.
        listener = view.listener or Listener(camera.pivot, camera.yaw)
        return frame, self.sounds.soundscape(stamp, view.music or content.music, view.buses, listener)

    def _update_camera(
        self, world: ReadWorld, wanted: Follow | FirstPerson, look: Aim, *, steered: bool
    ) -> Camera:
        aim = self.aim() if steered else None
        elapsed = max(1, world.tick - self._shown_tick) * world.dt
        self._shown_tick = world.tick
        camera = self.rig.update(world, wanted, aim or look, elapsed)
        self._pivot = camera.pivot
        return replace(camera, slack=0.0) if aim else camera

    def _hud(self, world: ReadWorld, view: View, options: FrameOptions) -> list[Widget]:
        """Return the game's own widgets, followed by those that the engine and the session add."""
        hud = list(view.hud)
        if world.tick < self._message_until:
            hud.append(Text(self._message, "top"))
        hud += options.notes
        hud += self._end_screen.widgets(world, self.seat, view.hud)
        if "report" in options.overlays:
            hud += [Text(line, "top_right", size=17) for line in options.remarks]
        return hud

    def _tracks(self, store: Store, view: View) -> Tracks:
        visuals = self._visuals
        # A label that moves by itself stays the same label while only the numbers in its text change.
        labels = [
            Mark(label.at, label.text, re.sub(r"\d+", "", label.text))
            for label in view.hud
            if isinstance(label, Label)
        ]
        return Tracks(
            self._labels.tracks(store, labels),
            self._lights.tracks(store, visuals.light_marks),
            self._held.tracks(store, visuals.held_marks),
        )

    def _follow_level(self) -> None:
        """Notice that the world has gone to another level, or has begun the same one again."""
        world = self.world
        if engine_of(world).level_data is not content_of(self.level).baked.level_data:
            level = level_of(world)
            if level is not self.level:
                self.level = level
                self.serial += 1
                self._models = LevelModels(content_of(level).baked)
        began = world.tick - world.level_tick
        if began != self._level_began:
            self._level_began = began
            self.cut(self.rig.turn_to)
            self.rig.start_afresh()

    def _view(self, world: ReadWorld) -> View:
        if self.seat not in self.world.seats:
            self.next_seat()
        return view_of(self._game.view, world, self.seat) if world.seats else View()
