"""Makes frames that depend on a world alone, and on nothing that was shown before, for `live.Renderer`.

A world holds no past, so such a frame has no cue, nothing that is held, and no mechanism's message. Its
camera stands where a smoothed one would come to rest.
"""

from itertools import count
from pathlib import Path

from protocol.ipc.messages.frame import Camera, Frame
from protocol.ipc.messages.manifest import Acoustics, Manifest, MenuOptions
from protocol.ipc.messages.snapshot import Stamp
from sim_proc.game.game import Game
from sim_proc.game.views import FirstPerson, Follow, view_of
from sim_proc.levels.level import content_of
from sim_proc.presenting.batches import batches
from sim_proc.presenting.declared import level_of, looks_of
from sim_proc.presenting.ending import EndScreen
from sim_proc.presenting.level_models import LevelModels
from sim_proc.presenting.mounts import mounts
from sim_proc.presenting.rig import CameraRig, last_aim, overview
from sim_proc.step.entities import Entity
from sim_proc.step.inputs import Aim
from sim_proc.step.world import ReadWorld, engine_of

_cuts = count()  # each frame is a cut, so that the renderer keeps nothing from the one before


class Stills:
    """Makes the manifest of the level that `world` is in, and a frame of any world of the game in that level.

    `folder` is where the paths of the game's assets start.
    """

    def __init__(self, game: Game, world: ReadWorld, folder: Path) -> None:
        level = level_of(world)
        baked = content_of(level).baked
        layout = engine_of(world).layout
        self._game = game
        self._level_data = engine_of(world).level_data
        self._models = LevelModels(baked)
        self.manifest = Manifest(
            incarnation=1,
            serial=1,
            title=game.name,
            folder=str(folder),
            controls=list(layout.controls),
            scenery=baked.scenery,
            looks=looks_of(game, level),
            acoustics=Acoustics(),
            offer=MenuOptions(layout.labels),
        )

    def covers(self, game: Game, world: ReadWorld) -> bool:
        """Return whether the manifest is the right one for this game's world."""
        return game is self._game and engine_of(world).level_data is self._level_data

    def frame(self, world: ReadWorld, seat: int, *, hud: bool) -> Frame:
        """Call the game's `view` for a seat that is taken, and return what that seat sees."""
        store = engine_of(world).store
        view = view_of(self._game.view, world, seat)
        wanted = view.camera or overview(world)
        hidden = wanted.target if isinstance(wanted, FirstPerson) else None
        widgets = [*view.hud, *EndScreen(self._game.view).widgets(world, seat, view.hud)] if hud else []
        return Frame(
            stamp=Stamp(1, 1, cut=next(_cuts), tick=world.tick, tick_length=world.dt, time=0.0),
            camera=_camera_at_rest(world, seat, wanted),
            batches=batches(store, hidden) + self._models.batches(store),
            hud=widgets,
            cues=[],
            held=[],
            commanded=(0, 0),
            sun=view.sun,
            sky=view.sky,
            finished=store.result is not None,
            mounts=mounts(store),
        )


def _camera_at_rest(world: ReadWorld, seat: int, wanted: Follow | FirstPerson) -> Camera:
    look = last_aim(world, seat) or _look_without_aim(world, seat, wanted)
    rig = CameraRig(slack=False)
    rig.cut(look)
    return rig.update(world, wanted, look, world.dt)


def _look_without_aim(world: ReadWorld, seat: int, wanted: Follow | FirstPerson) -> Aim:
    """Return where a camera looks before the first tick, or in a game whose input has no aim."""
    if isinstance(wanted, FirstPerson):
        return Aim(wanted.target.yaw, 0.0)
    if not isinstance(wanted.target, Entity):
        return Aim(0.0, wanted.pitch)
    if engine_of(world).layout.aim is not None:
        return Aim(wanted.target.yaw, wanted.pitch)
    # A character turns as it walks. A camera that turned with it would change what "forward" looks like.
    return Aim(world.starts[seat % len(world.starts)].yaw, wanted.pitch)
