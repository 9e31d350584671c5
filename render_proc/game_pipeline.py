"""Lists the features that draw a game. A new feature is added to the list here."""

from collections.abc import Callable

from render_proc.features.level.drawing import LevelDrawing
from render_proc.features.lights import ClusteredLights
from render_proc.features.lines import LineDrawing, SegmentDrawing
from render_proc.features.models.drawing import ModelDrawing
from render_proc.features.models.library import ModelLibrary
from render_proc.features.particles.drawing import ParticleDrawing
from render_proc.features.shadows.drawing import ShadowDrawing
from render_proc.pipeline.quality import Quality
from render_proc.pipeline.render_target import WINDOW
from render_proc.pipeline.scene import Scene
from render_proc.ui.hud.drawing import HudDrawing
from render_proc.ui.player_input import ShownPane


class GamePipeline:
    """A `Scene` with every feature that a game needs, built for one quality preset.

    `output` is the framebuffer that it draws into. With `repeatable` the picture of a frame that follows a
    cut depends on that frame alone. Unless edges are smoothed, models then lose detail of a pixel's size.
    """

    def __init__(
        self, quality: Quality, warn: Callable[[str], None], output: int = WINDOW, *, repeatable: bool = False
    ) -> None:
        library = ModelLibrary(warn, simplifies=repeatable and quality.samples == 1)
        self.particles = ParticleDrawing(library, warn)
        self.shadows = ShadowDrawing(quality, repeatable=repeatable)
        self.hud = HudDrawing(warn)
        # They prepare in this order, so whatever adds lights or shadow casters comes before those two.
        features = [
            LevelDrawing(warn),
            ModelDrawing(library, warn),
            self.particles,
            SegmentDrawing(),
            LineDrawing(),
            ClusteredLights(quality.max_lights),
            self.shadows,
            self.hud,
        ]
        self.scene = Scene(features, quality.samples, output, repeatable=repeatable)

    def shown_panes(self) -> list[ShownPane]:
        """Return the panes of the last picture, with all that decides what a click in one does."""
        return [
            ShownPane(rect, camera, layout.targets, layout.blockers, layout.field, layout.covers)
            for (rect, camera), layout in zip(self.scene.panes, self.hud.layouts, strict=True)
        ]
