"""Tries OpenGL in a process of its own, and prints the result as JSON for `tercet doctor`."""

import json
import sys
from math import inf
from typing import Any

import numpy as np

from protocol.host.errors import BadInput
from protocol.ipc.columns import Columns, packed
from protocol.ipc.messages.frame import Batch, Camera, Frame, LookOrder
from protocol.ipc.messages.manifest import Acoustics, Manifest, Scenery
from protocol.ipc.messages.snapshot import Stamp
from protocol.values.hud import Text
from protocol.values.looks import Look, Sun
from protocol.values.vectors import Vec3
from render_proc.desktop import desktop_of
from render_proc.gpu.context import is_software, open_window
from render_proc.input.keyboard.held import HeldKeys
from render_proc.pipeline.quality import PRESETS

SIZE = 64, 64


def probe(*, headless: bool) -> dict[str, object]:
    """Open a window and draw in it. Return whether that worked (`ok`), and a `text` for the player."""
    try:
        window = open_window(SIZE, headless=headless)
    except BadInput as error:
        return {"ok": False, "text": str(error)}
    try:
        _draw_trial(window, headless=headless)
    except Exception as error:  # whatever would stop the renderer
        cause = f"{type(error).__name__}: {error}"[:300]
        return {"ok": False, "text": f"OpenGL opens, but the renderer cannot draw with it: {cause}"}
    info = window.context.get_info()
    text = f"OpenGL {info.get_version_string()} on {info.get_renderer()}"
    if is_software(window):
        text += "; it is software, so the quality is low"
    if headless:
        text += "; there is no display, so it draws only off screen"
    return {"ok": True, "text": text, "renderer": info.get_renderer(), "software": is_software(window)}


def _draw_trial(window: Any, *, headless: bool) -> None:
    """Draw a cube, the sky and a text as `play` would, with its keyboard, and check the picture."""
    from render_proc.game_pipeline import GamePipeline
    from render_proc.gpu import gl  # these import pyglet.gl, which must wait for the window
    from render_proc.input.keyboard.devices import open_keyboard
    from render_proc.pipeline.render_target import WINDOW, Canvas

    nothing = memoryview(b"")
    scenery = Scenery(Sun(), [], nothing, nothing, nothing, nothing)
    zero = np.zeros(1)
    row = Columns(zero, np.array([(0, 0, 4)]), zero, zero, np.ones((1, 3)), zero, zero, zero, zero)
    cube = Batch("Cube", Look("builtin:cube", color="red"), "origin", **packed(row))
    camera = Camera(Vec3(), 0.0, 0.0, 0.0, 0.0, 1.0, 0, LookOrder(0, 0.0, 0.0))
    quality = PRESETS["low" if is_software(window) else "high"]
    canvas = Canvas(SIZE)  # a window's pixels cannot be trusted while it is hidden or covered
    for output in [canvas.framebuffer] if headless else [canvas.framebuffer, WINDOW]:
        scene = GamePipeline(quality, lambda _warning: None, output).scene
        scene.load(Manifest(1, 1, "Trial", "", [], scenery, [], Acoustics()))
        scene.add(Frame(Stamp(1, 1, 0, 0, 1.0, 0.0), camera, [cube], [Text("Trial")], [], [], (0, 0)))
        scene.draw(inf, 0.0, [(0.0, 0.0)], SIZE)
    pixels = canvas.read().astype(int)
    gl.release_all()
    if not (pixels[..., 0] > 2 * pixels[..., 2] + 20).any():
        raise RuntimeError("a red cube does not show in the picture")
    if not headless:
        desktop_of(window)
        open_keyboard(window, HeldKeys(lambda _name: None, lambda _name: None)).layouts()
        window.flip()


if __name__ == "__main__":
    print(json.dumps(probe(headless=sys.argv[1] == "headless")))
