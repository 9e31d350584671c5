"""The small games behind `tercet view`: one orbits a model, and one flies through a level."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from protocol.formats.gltf.reader import MODEL_SUFFIXES, read_gltf
from protocol.host.errors import BadInput
from protocol.values.hud import Text
from protocol.values.looks import Look, Sun
from protocol.values.vectors import Vec2, Vec3
from sim_proc.game.cameras import FirstPerson, Follow
from sim_proc.game.game import Game
from sim_proc.game.views import View
from sim_proc.levels import overview
from sim_proc.levels.level import LEVEL_SUFFIXES, Level, content_of, read_level
from sim_proc.step.entities import Entity
from sim_proc.step.inputs import Aim, Button, Input, aim, button, stick
from sim_proc.step.level_data import Start
from sim_proc.step.world import ReadWorld, World

SHOWN_SIZE = 2.0  # metres across, whatever the model's own size
FLYING_SPEED = 8.0  # m/s
EYE_HEIGHT = 1.6  # metres
FLYING_FOV = 1.25  # radians
MOST_HAZE = 0.15  # the share of the light that fog may take from the middle of a level that is framed
NO_HOTKEYS: dict[str, Any] = {"quicksave": False, "rewind": False}


class Flying(Input):
    """The controls of the level viewer."""

    move: Vec2 = stick("wasd", "arrows")
    look: Aim = aim()
    fast: Button = button("shift")


class Choosing(Input):
    """The one control of the model viewer, which picks the next animation clip."""

    next: Button = button("space")


def viewer(path: Path) -> Game:
    """Return a game that shows this model or level."""
    if path.suffix.lower() in MODEL_SUFFIXES:
        return _model_viewer(path)
    if path.suffix.lower() in LEVEL_SUFFIXES:
        return _level_viewer(path)
    raise BadInput(f"{path}: cannot be shown; expected a model (.gltf, .glb) or a level (.json, .map)")


def _model_viewer(path: Path) -> Game:
    """Return a game that scales the model to SHOWN_SIZE, plays its clips, and lets the mouse orbit it."""
    model = read_gltf(path, warn=lambda _text: None)  # the renderer tells of a broken texture
    poses = (model.rig.sampled(clip, np.linspace(0, clip.seconds, 9)) for clip in model.rig.clips[:1])
    bounds = [model.bounds(pose) for pose in (model.rig.rest, *chain(*poses))]
    corners = np.concatenate(bounds).clip(-1e9, 1e9)
    low = Vec3(*corners.min(axis=0).tolist())
    high = Vec3(*corners.max(axis=0).tolist())
    fit = min(SHOWN_SIZE / ((high - low).length or 1.0), 1e6)
    names = [clip.name[:256] for clip in model.rig.clips]

    class Shown(Entity):
        """The model, and the index of the clip that it plays."""

        look = Look(path.name, scale=fit)
        playing: int = 0

    def join(w: World, seat: int) -> None:
        # A model's front is +Z, and the camera looks that way, so it is turned to face us, a little askew.
        yaw = 2.7
        middle = (low + high) * (fit / 2)
        ahead = Aim(yaw).direction
        turned = Vec3(ahead.z, 0, -ahead.x) * middle.x + Vec3(0, middle.y, 0) + ahead * middle.z
        w.spawn(Shown, pos=-turned, yaw=yaw)

    def play(w: World) -> None:
        shown = w.all(Shown).one()
        shown.playing = (shown.playing + w.input(Choosing, 0).next.pressed) % len(names)
        shown.animate(names[shown.playing])

    def view(w: ReadWorld, seat: int) -> View:
        hints = "mouse: orbit"
        if len(names) > 1:
            hints += f"   Space: next clip after {names[w.all(Shown).one().playing]}"
        caption = Text(f"{path.name}   {hints}", "bottom", size=18)
        return View(Follow(Vec3(), distance=1.7 * SHOWN_SIZE, pitch=-0.3, fov=0.65), [caption])

    studio = Level(Sun(direction=Vec3(-0.4, -1, 0.9)))
    return Game(
        path.name,
        input=Choosing,
        level=studio,
        on_join=join,
        systems=[play] if names else [],
        view=view,
        **NO_HOTKEYS,
    )


def _level_viewer(path: Path) -> Game:
    """Return a game that flies from the level's first start. A level with no start is framed whole."""
    shown = read_level(path)
    has_start = any(isinstance(part, Start) for part in content_of(shown).parts)
    framing = None if has_start else overview.overview_of(content_of(shown).baked, FLYING_FOV)

    class Eye(Entity):
        """The flying camera."""

    def join(w: World, seat: int) -> None:
        if framing:
            w.spawn(Eye, pos=framing.eye, yaw=overview.YAW)
        else:
            w.spawn(Eye, pos=w.starts[0].pos + Vec3(0, EYE_HEIGHT, 0), yaw=w.starts[0].yaw)

    def fly(w: World) -> None:
        keys = w.input(Flying, 0)
        eye = w.all(Eye).one()
        forward = Aim(keys.look.yaw).direction
        way = keys.look.direction * keys.move.y + Vec3(-forward.z, 0, forward.x) * keys.move.x
        eye.pos += way * (FLYING_SPEED * (4 if keys.fast else 1) * w.dt)

    def view(w: ReadWorld, seat: int) -> View:
        caption = Text(f"{path.name}   {{move}}: fly   {{fast}}: faster", "bottom", size=18, keys=True)
        eye = w.all(Eye).one()
        if framing is None:
            return View(FirstPerson(eye, fov=FLYING_FOV), [caption])
        sky = content_of(shown).baked.scenery.sky
        sky = replace(sky, fog=min(sky.fog, MOST_HAZE / max(framing.distance, 1.0)))
        # A first-person camera always begins level, and this one is to begin looking down.
        return View(Follow(eye, distance=0, pitch=overview.PITCH, fov=FLYING_FOV), [caption], sky=sky)

    return Game(path.name, input=Flying, level=shown, on_join=join, systems=[fly], view=view, **NO_HOTKEYS)
