"""The interface between the pipeline and its features: the passes, and what a feature is given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.messages.frame import VisualCue
from protocol.ipc.messages.manifest import Manifest
from protocol.values.hud import Widget
from protocol.values.looks import Sky, Sun
from render_proc.pipeline.interpolator import InterpolatedFrame
from render_proc.pipeline.shadow_casters import ShadowCasters
from render_proc.pipeline.view_camera import ViewCamera

if TYPE_CHECKING:  # importing it needs an OpenGL context
    from render_proc.gpu.textures import GpuTexture

Pass = Literal["shadows", "opaque", "sky", "translucent", "overlay"]
PASSES: tuple[Pass, ...] = get_args(Pass)


@dataclass(slots=True)
class DrawCounts:
    """What one pass cost, for the report overlay. The last three counts are the shadow pass's."""

    draws: int = 0
    triangles: int = 0
    casters: int = 0
    copies: int = 0
    resets: int = 0

    def add_draw(self, triangles: int) -> None:
        """Count one draw call of so many triangles."""
        self.draws += 1
        self.triangles += int(triangles)


class Draft(NamedTuple):
    """What a player has typed into a text field so far."""

    text: str = ""
    caret: int | None = None  # the characters before it; None if the field does not have the keyboard


@dataclass(frozen=True, slots=True)
class PlayerUi:
    """What one player's devices change in that player's HUD."""

    focus: int | None = None  # the value of a choice
    keys: Mapping[str, str] = field(default_factory=dict)  # the key that a text shows for each input field
    cursor: tuple[float, float] | None = None  # as shares of the pane, while there is one
    draws_cursor: bool = False  # since a gamepad moves it, and the system shows none
    draft: Draft = field(default_factory=Draft)
    notes: Sequence[Widget] = ()


@dataclass(frozen=True, slots=True)
class UiLayer:
    """What the renderer itself draws over a frame: a menu, and notes such as an error."""

    menu: Sequence[Widget] = ()
    focus: int | None = None  # the value of a row of the menu
    notes: Sequence[Widget] = ()
    shows_hud: bool = True
    players: Sequence[PlayerUi] = (PlayerUi(),)  # the last stands for any further ones


@dataclass(slots=True)
class FrameContext:
    """All that the features need to draw one picture, and what they pass on to each other."""

    interpolated: InterpolatedFrame
    camera: ViewCamera
    size: tuple[int, int]
    dt: float  # seconds of game time since the last picture
    sun: Sun
    sky: Sky
    overlays: Collection[str]  # the names of the debugging overlays that are on
    ui: UiLayer
    repeatable: bool = False  # if so, it depends on no earlier picture, and nothing reads the casters' keys
    # A picture may have several views: the panes of a split screen, and insets. The features prepare and draw
    # once for each, with the same `interpolated`. Only the first has a `dt`.
    view: int = 0  # its number in this picture
    pane: int = 0  # the pane that it is, or that it is an inset of
    inset: int | None = None  # its number among that pane's insets
    inset_pictures: "Sequence[GpuTexture]" = ()  # of that pane, which are drawn before it
    widget_scale: float = 1.0  # the pixels in one of a window 720 high
    hidden: int = 0  # the id of an entity that it does not draw, nor what is mounted on that
    # What features add as they prepare, for those that come after them.
    light_rows: list[NDArray[np.float32]] = field(default_factory=list)  # see features/lights.py
    casters: list[ShadowCasters] = field(default_factory=list)
    shadow_texels: list[float] = field(default_factory=list)  # metres across a texel of each cascade
    report_lines: list[str] = field(default_factory=list)  # for the report overlay
    # By an entity's id: the height of the top of its model at rest, as it is drawn, or None if it is not.
    model_top: Callable[[int], float | None] = lambda _entity: None
    lighting: tuple[str, ...] = ()  # defines, for every shader of a lit surface
    report: dict[Pass, DrawCounts] = field(default_factory=lambda: {name: DrawCounts() for name in PASSES})


class RenderFeature:
    """The base class of whatever draws, such as the level, the models or the HUD.

    For each view of a picture, every feature prepares in turn. Then the passes run in the order of `PASSES`,
    and each calls the features that have a function for it. A subclass overrides only what it needs.
    """

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        """The function that draws this feature in each pass that it takes part in."""
        return {}

    def load(self, manifest: Manifest) -> None:
        """Load what a game or a new level needs."""

    def cut(self) -> None:
        """Drop whatever depends on earlier frames, because the game has jumped to another time."""

    def cue(self, cues: Sequence[VisualCue]) -> None:
        """Take the one-off events, such as an explosion, that are new in a frame."""

    def prepare(self, context: FrameContext) -> None:
        """Work out what to draw, and add lights or shadow casters to the context."""

    def finish(self, ui: UiLayer, size: tuple[int, int], counts: DrawCounts) -> None:
        """Draw over the whole window, once all of its views are done."""
