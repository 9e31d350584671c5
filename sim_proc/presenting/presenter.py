"""Reads the world after a tick, and makes the manifest and the two snapshots."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from protocol.ipc.messages.frame import Batch, Frame, Tracks
from protocol.ipc.messages.manifest import Manifest, MenuOptions
from protocol.ipc.messages.snapshot import Stamp
from protocol.ipc.messages.soundscape import Soundscape
from protocol.values.controls import Control
from protocol.values.effects import Effect
from protocol.values.hud import Text
from protocol.values.sounds import Sound
from protocol.values.vectors import Vec3
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import content_of
from sim_proc.presenting.batches import batches
from sim_proc.presenting.declared import acoustics_of, declared, level_of, looks_of
from sim_proc.presenting.ghosts import Ghosts
from sim_proc.presenting.level_models import LevelModels
from sim_proc.presenting.mounts import mounts
from sim_proc.presenting.outlines import outlines
from sim_proc.presenting.panes import PanePresenter, PresentedPane
from sim_proc.presenting.rig import last_aim
from sim_proc.presenting.signals import Visuals, at_its_entity, forget_old, parts_of
from sim_proc.presenting.sounds import Sounds
from sim_proc.presenting.tracking import Tracker
from sim_proc.step.inputs import Aim
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import ReadWorld, engine_of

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


class PlayerState(NamedTuple):
    """What the renderer has last said of one player."""

    look: Aim
    commanded: tuple[int, int]


class Presenter:
    """Makes the manifest, the frames and the soundscapes of one world, as one or more `players` see it.

    A session calls `collect` after every tick, and `present` whenever it wants snapshots. `folder` is where
    the paths of the game's assets start.
    """

    def __init__(
        self, game: Game, world: ReadWorld, folder: Path, incarnation: int, players: int = 1
    ) -> None:
        self.world = world
        self.level = level_of(world)
        self.serial = 1  # of the manifest; it rises with each new level
        self.panes = [PanePresenter(game.view, number) for number in range(players)]
        self.rig = self.panes[0].rig
        self.sounds = Sounds(definition_of(game).audio, world)
        self.ghosts: Ghosts | None = None  # only a local run has them
        self._game = game
        self._folder = folder
        self._incarnation = incarnation
        self._visuals = Visuals()
        self._models = LevelModels(content_of(self.level).baked)
        self._lights, self._held = Tracker(), Tracker()
        self._level_began = world.tick - world.level_tick
        self._followed: int | None = None
        self._cuts = 0
        self._pivot = Vec3()  # of the last frame's camera; an effect with no place is shown there

    @property
    def seat(self) -> int:
        """The seat whose view the first pane shows."""
        return self.panes[0].seat

    @seat.setter
    def seat(self, seat: int) -> None:
        self.panes[0].seat = seat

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
            players=len(self.panes),
            has_pointer=engine_of(self.world).layout.has_pointer,
            text_limit=engine_of(self.world).layout.text_limit,
        )

    def collect(self, output: TickOutput, now: float, *, heard: bool = True) -> None:
        """Take the cues and held things of the tick that has just run. Call it for every tick, shown or not.

        Without `heard`, the sounds of its cues are dropped.
        """
        world = self.world
        self._follow_level()
        for pane in self.panes:
            if message := output.messages.get(pane.seat):
                pane.show_message(world, message)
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

    def cut(self, look: Aim | None = None, other_looks: Sequence[Aim] = ()) -> None:
        """Start anew, with no blending, after the world has jumped in time.

        Turn the first player to `look`. The others turn to `other_looks`, or else to their seats' last aims.
        """
        self._cuts += 1
        self._visuals = Visuals()
        self._lights, self._held = Tracker(), Tracker()
        self.sounds.cut()
        self.panes[0].cut(look)
        for pane, other_look in zip_longest(self.panes[1:], other_looks[: len(self.panes) - 1]):
            pane.cut(other_look or last_aim(self.world, pane.seat))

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
        self,
        now: float,
        look: Aim,
        options: FrameOptions,
        commanded: tuple[int, int],
        others: Sequence[PlayerState] = (),
    ) -> tuple[Frame, Soundscape]:
        """Call the game's `view`, and return the snapshots for the renderer and the mixer.

        `look` is where the player looks. `commanded` goes into the frame, to acknowledge the menus' commands.
        `others` has the same for the other players of a split screen.
        """
        self._follow_level()
        if self.seat not in self.world.seats:
            self.next_seat()
        world = options.smoothed or self.world
        store = engine_of(world).store
        content = content_of(self.level)
        visuals = self._visuals
        presented = self._present_panes(world, options, [PlayerState(look, commanded), *others])
        first, view = presented[0].pane, presented[0].view
        self._pivot = presented[0].listener.at if first.camera.rotation else first.camera.pivot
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
        forget_old(visuals.cues, now)
        props = [batch for each in presented for batch in each.props]
        frame = Frame(
            stamp=stamp,
            camera=first.camera,
            batches=batches(store)
            + self._models.batches(store)
            + props
            + self._ghost_batches(world, presented),
            hud=first.hud,
            cues=list(visuals.cues),
            held=visuals.held,
            commanded=commanded,
            progress=options.progress,
            lights=visuals.lights,
            sun=first.sun,
            sky=first.sky,
            lines=outlines(world, content.baked, self._pivot, options.overlays),
            finished=store.result is not None,
            tracks=Tracks(
                first.tracks,
                self._lights.tracks(store, visuals.light_marks),
                self._held.tracks(store, visuals.held_marks),
            ),
            mounts=mounts(store),
            insets=first.insets,
            segments=first.segments,
            other_panes=[each.pane for each in presented[1:]],
        )
        listeners = [each.listener for each in presented]
        return frame, self.sounds.soundscape(stamp, view.music or content.music, view.buses, listeners)

    def _present_panes(
        self, world: ReadWorld, options: FrameOptions, players: list[PlayerState]
    ) -> list[PresentedPane]:
        """Return each player's pane. The session's notes go into the first."""
        notes = list(options.notes)
        if "report" in options.overlays:
            notes += [Text(line, "top_right", size=17) for line in options.remarks]
        presented = []
        for number, pane in enumerate(self.panes):
            absent = PlayerState(Aim(pane.rig.order.yaw, pane.rig.order.pitch), (0, 0))
            look, commanded = players[number] if number < len(players) else absent
            made = pane.present(world, pane.view(world), look, steered=options.steered, notes=notes)
            presented.append(made._replace(pane=replace(made.pane, commanded=commanded)))
            notes = []
        return presented

    def _ghost_batches(self, world: ReadWorld, presented: list[PresentedPane]) -> list[Batch]:
        if self.ghosts is None:
            return []
        return [
            replace(batch, pane=number)
            for number, (pane, each) in enumerate(zip(self.panes, presented, strict=True))
            for batch in self.ghosts.batches(world, each.view.ghosts, pane.seat)
        ]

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
            looks = [pane.rig.turn_to for pane in self.panes]
            self.cut()
            for pane, look in zip(self.panes, looks, strict=True):
                pane.rig.turn_to = look
                pane.rig.start_afresh()
