"""Makes frames that depend on a world alone, and on nothing that was shown before, for `live.Renderer`.

A world holds no past, so such a frame has no cue, nothing that is held, and no mechanism's message. Its
camera stands where a smoothed one would come to rest.
"""

from itertools import count
from pathlib import Path

from protocol.ipc.messages.frame import Frame
from protocol.ipc.messages.manifest import Acoustics, Manifest, MenuOptions
from protocol.ipc.messages.snapshot import Stamp
from sim_proc.game.game import Game
from sim_proc.levels.level import content_of
from sim_proc.presenting.batches import batches
from sim_proc.presenting.declared import level_of, looks_of
from sim_proc.presenting.level_models import LevelModels
from sim_proc.presenting.mounts import mounts
from sim_proc.presenting.panes import PanePresenter
from sim_proc.presenting.rig import look_at_rest, overview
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
        presenter = PanePresenter(self._game.view, slack=False)
        presenter.seat = seat
        view = presenter.view(world)
        look = look_at_rest(world, seat, view.camera or overview(world))
        presenter.cut(look)
        pane, props, _, _ = presenter.present(world, view, look)
        return Frame(
            stamp=Stamp(1, 1, cut=next(_cuts), tick=world.tick, tick_length=world.dt, time=0.0),
            camera=pane.camera,
            batches=batches(store) + self._models.batches(store) + props,
            hud=pane.hud if hud else [],
            cues=[],
            held=[],
            commanded=(0, 0),
            sun=pane.sun,
            sky=pane.sky,
            finished=store.result is not None,
            mounts=mounts(store),
            insets=pane.insets if hud else [],
            segments=pane.segments,
        )
