"""Who draws a game, in the order in which they prepare."""

from collections.abc import Callable

from render_proc.hud.drawing import HudDrawing
from render_proc.lamps import Lamps
from render_proc.level_drawing import LevelDrawing
from render_proc.line_drawing import LineDrawing
from render_proc.models.drawing import ModelDrawing
from render_proc.models.library import ModelLibrary
from render_proc.particles.drawing import ParticleDrawing
from render_proc.quality import Quality
from render_proc.scene import Scene
from render_proc.shadows.drawing import ShadowDrawing


class Troupe:
    def __init__(self, quality: Quality, warn: Callable[[str], None]) -> None:
        library = ModelLibrary(warn)
        self.particles, self.shadows = ParticleDrawing(library, warn), ShadowDrawing(quality)
        self.hud = HudDrawing(warn)
        things = LevelDrawing(warn), ModelDrawing(library, warn), self.particles, LineDrawing()
        self.scene = Scene([*things, Lamps(quality.lamps), self.shadows, self.hud], quality.samples)
