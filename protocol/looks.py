"""What a game declares about how things appear."""

from typing import Literal, get_args

from protocol import checks
from protocol.assets import BUILTIN_MODELS, asset
from protocol.checks import Value
from protocol.colors import Color, color
from protocol.vectors import Vec3

Anchor = Literal[
    "top_left", "top", "top_right", "left", "center", "right", "bottom_left", "bottom", "bottom_right"
]
ANCHORS = get_args(Anchor)


class Look(Value, frozen=True):
    """A model, its colour, and how fast it turns by itself in radians a second."""

    model: str
    color: Color = "white"
    scale: float = 1.0
    spin: float = 0.0

    def __post_init__(self) -> None:
        self._check("model", asset, BUILTIN_MODELS)._check("color", color)
        self._check("scale", checks.number, 0)._check("spin", checks.number)


class Sun(Value, frozen=True):
    """The level's light. `direction` is the way it shines."""

    direction: Vec3 = Vec3(0.45, -1.0, 0.7)
    color: Color = "#fff4e0"
    intensity: float = 1.0

    def __post_init__(self) -> None:
        self._check("direction", checks.direction)._check("color", color)
        self._check("intensity", checks.number, 0, 100)


class Text(Value, frozen=True):
    """Text on the screen. `size` is in pixels of a window 720 high. Texts at one anchor stack."""

    text: str
    anchor: Anchor = "top_left"
    size: float = 28.0
    color: Color = "white"

    def __post_init__(self) -> None:
        self._check("text", checks.text, 2000)._check("anchor", checks.one_of, ANCHORS)
        self._check("size", checks.number, 4, 256)._check("color", color)
