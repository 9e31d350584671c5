"""The widgets that refer to the world: `Placed` and `Inset`. The others are in `protocol/values/hud.py`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from protocol.values import checks, hud
from protocol.values.hud import ANCHORS, LARGEST, MAX_CHOICE, Anchor, AnchoredWidget, Pair, WidgetBase
from protocol.values.vectors import Vec3
from sim_proc.game.cameras import AnyCamera, checked_camera
from sim_proc.game.props import Line, Prop
from sim_proc.step.entities import Entity

MAX_INSETS = 4  # in one view
FARTHEST_PIXEL = 100_000


class Inset(AnchoredWidget, frozen=True):
    """A widget that shows the world through another `camera`, as a minimap or a mirror does.

    It keeps to an `anchor` of the screen ("top_right"). `size` is its width and height (200 by 200), and
    `rounding` (8) the radius of its corners, in pixels of a window 720 high. `mirrored` (False) swaps left
    and right.
    """

    camera: AnyCamera
    anchor: Anchor = "top_right"
    size: Pair = (200.0, 200.0)
    rounding: float = 8.0
    mirrored: bool = False

    def __post_init__(self) -> None:
        self._check("camera", checked_camera)
        self._check("size", hud.checked_pair, 1)
        self._check("rounding", checks.number, 0, LARGEST)
        self._check_placement()


class Placed(WidgetBase, frozen=True):
    """Puts any `widget` at a place of its own, outside the stacks at the anchors.

    - `at`: a pixel such as (40, 40), which the widget's own anchor goes to. Or an entity or a point in the
      world, which the widget stands above.
    - `origin`: the anchor of the window that a pixel is counted from, to the right and down. Default
      "top_left".
    - `rotation`: the radians by which it is turned clockwise about its middle. Default 0.
    - `hover`: a widget that is shown instead while the cursor is over it. Default None.
    - `value`: makes it a button, which gives this to the input's `tc.choice()` field. Default None.
    - `blocks`: whether a click on a widget at a pixel is kept from the world. Default True.
    """

    widget: AnchoredWidget
    at: Pair | Vec3 | Entity
    origin: Anchor = "top_left"
    rotation: float = 0.0
    hover: AnchoredWidget | None = None
    value: int | None = None
    blocks: bool = True

    def __post_init__(self) -> None:
        self._check("widget", hud.checked_part)
        self._check("at", _checked_place)
        self._check("origin", checks.one_of, ANCHORS)
        self._check("rotation", checks.number)
        self._check("blocks", checks.flag)
        if self.hover is not None:
            self._check("hover", hud.checked_part)
        if self.value is not None:
            self._check("value", checks.whole, 1, MAX_CHOICE)

    def _contents(self) -> Sequence[WidgetBase]:
        return (self.widget,) if self.hover is None else (self.widget, self.hover)


def _checked_place(value: Any, what: str) -> Pair | Vec3 | Entity:
    if isinstance(value, Entity):
        checks.vector(value.pos, what)
        return value
    if not hasattr(value, "__len__") or len(value) not in (2, 3):
        raise TypeError(f"{what}: expected a pixel such as (40, 40), an entity or a Vec3; got {value!r:.200}")
    if len(value) == 3:
        return checks.vector(value, what)
    x, y = (checks.number(each, what, -FARTHEST_PIXEL, FARTHEST_PIXEL) for each in value)
    return x, y


if TYPE_CHECKING:  # a type checker takes a mixed list for one of these
    Widget = WidgetBase
else:
    Widget = (
        hud.Text | hud.Image | hud.Bar | hud.Rectangle | hud.Choice | hud.TextField | hud.Panel | hud.Label
    ) | (Inset | Placed)


def check_hud(widgets: Any) -> None:
    """Raise unless this is a list of widgets that keeps to the limits."""
    if isinstance(widgets, WidgetBase):
        raise TypeError(f"View.hud: expected a list; for just one, write [tc.{type(widgets).__name__}(...)]")
    shown = insets = fields = 0
    for widget in hud.everything_in(checks.instance(widgets, "View.hud", list, tuple)):
        if isinstance(widget, Prop | Line):
            raise TypeError(f"View.hud: a tc.{type(widget).__name__} is no widget; give it in `props=`")
        if not isinstance(widget, WidgetBase):
            raise TypeError(f"View.hud: expected a widget, such as a tc.Text; got {widget!r:.200}")
        if isinstance(widget, Inset):
            insets += 1
        elif isinstance(widget, hud.TextField):
            fields += 1
        if not isinstance(widget, Placed):
            shown += 1
        if shown > hud.MAX_WIDGETS:
            raise ValueError(f"View.hud: has more than {hud.MAX_WIDGETS:,} widgets, which is the limit")
    if insets > MAX_INSETS:
        raise ValueError(f"View.hud: has {insets} insets; the limit is {MAX_INSETS}")
    if fields > 1:
        raise ValueError(
            f"View.hud: has {fields} text fields, and an input holds one text; show one at a time"
        )
