"""Opens an OpenGL 3.3 window, or a surface off screen. Nothing may import `pyglet.gl` before this has run."""

import os
from typing import Any

import pyglet

from protocol.errors import BadInput
from protocol.system import draws_without_display


def open_window(size: tuple[int, int], *, headless: bool) -> Any:
    pyglet.options.shadow_window = False
    pyglet.options.debug_gl = False
    pyglet.options.headless = headless and draws_without_display()
    try:
        from pyglet import gl, window

        # Without the 8 bits a colour, EGL picks fewer and the picture bands.
        bits = {"red_size": 8, "green_size": 8, "blue_size": 8, "depth_size": 24}
        config = gl.Config(major_version=3, minor_version=3, double_buffer=True, **bits)
        return window.Window(*size, caption="Tercet", resizable=True, config=config, visible=not headless)
    except Exception as error:  # pyglet has a different one for each platform and cause
        where = "off screen" if headless else f"on display {os.environ.get('DISPLAY', '')}".strip()
        advice = "" if headless else ", or use --headless"
        raise BadInput(
            f"cannot draw with OpenGL 3.3 {where}: {error or type(error).__name__}. Check the display and "
            f"its driver (on Debian: apt-get install libgl1 libegl1 libgl1-mesa-dri){advice}"
        ) from None
