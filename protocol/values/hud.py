"""The widgets that a game's `view` may put on the screen.

Sizes are in pixels of a window 720 high, and scale with the window.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeGuard, get_args

from protocol.values import checks
from protocol.values.assets import asset
from protocol.values.checks import Value
from protocol.values.colors import Color, color_with_alpha
from protocol.values.vectors import Vec3

Anchor = Literal[
    "top_left", "top", "top_right", "left", "center", "right", "bottom_left", "bottom", "bottom_right"
]
ANCHORS = get_args(Anchor)
MAX_WIDGETS = 1024
DEEPEST = 8  # panels within panels
LARGEST = 4096  # pixels
MAX_CHOICE = (1 << 15) - 1

Pair = tuple[float, float]


def checked_pair(value: Any, what: str, low: float) -> Pair:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{what}: expected two numbers, got {value!r}")
    return checks.number(value[0], what, low, LARGEST), checks.number(value[1], what, low, LARGEST)


def _font(value: Any, what: str) -> str | None:
    return None if value is None else asset(value, what, ())


class WidgetBase(Value, frozen=True, tag=True):
    """The base of all widgets."""

    def _contents(self) -> Sequence["WidgetBase"]:
        """Return the widgets that this one places."""
        return ()


class AnchoredWidget(WidgetBase, frozen=True, kw_only=True):
    """The base of the widgets that keep to an `anchor` on the screen.

    Those at one anchor stack. `offset` moves a widget to the right and down, and moves no other.
    """

    offset: Pair = (0.0, 0.0)

    if TYPE_CHECKING:

        @property
        def anchor(self) -> Anchor: ...

    def _check_placement(self) -> None:
        self._check("anchor", checks.one_of, ANCHORS)
        self._check("offset", checked_pair, -LARGEST)


class Text(AnchoredWidget, frozen=True):
    """A widget that shows text at an `anchor` of the screen ("top_left").

    `size` (28), `width` and `offset` are in pixels of a window 720 high. Lines longer than `width` are
    broken. `font` is a TrueType or OpenType file. With `keys`, "{jump}" stands for the player's own key for
    the input `jump`.
    """

    text: str
    anchor: Anchor = "top_left"
    size: float = 28.0
    color: Color = "white"
    font: str | None = None  # a TrueType or OpenType file
    width: float | None = None  # beyond which its lines are broken
    keys: bool = False  # whether "{jump}" stands for the player's own key for that input

    def __post_init__(self) -> None:
        self._check("text", checks.text, 2000)
        self._check("size", checks.number, 4, 256)
        self._check("color", color_with_alpha)
        self._check("font", _font)
        self._check("keys", checks.flag)
        self._check_placement()
        if self.width is not None:
            self._check("width", checks.number, 1, LARGEST)


class Image(AnchoredWidget, frozen=True):
    """A widget that shows a picture file at an `anchor` of the screen ("top_left").

    `size` is its height (64), in pixels of a window 720 high. `color` (white) tints it, and `opacity` goes
    from 0 to 1.
    """

    image: str
    anchor: Anchor = "top_left"
    size: float = 64.0  # its height
    color: Color = "white"
    opacity: float = 1.0

    def __post_init__(self) -> None:
        self._check("image", asset, ())
        self._check("size", checks.number, 1, LARGEST)
        self._check("color", color_with_alpha)
        self._check("opacity", checks.number, 0, 1)
        self._check_placement()


class Bar(AnchoredWidget, frozen=True):
    """A widget that shows a bar, filled to `share` from 0 to 1, at an `anchor` of the screen ("top_left").

    `size` is its width and height (240 by 14), in pixels of a window 720 high.
    """

    share: float  # what lies beyond 0 and 1 is shown as those
    anchor: Anchor = "top_left"
    size: Pair = (240.0, 14.0)
    color: Color = "gold"

    def __post_init__(self) -> None:
        self._check("share", checks.number)
        self._check("size", checked_pair, 1)
        self._check("color", color_with_alpha)
        self._check_placement()


class Rectangle(AnchoredWidget, frozen=True):
    """A widget that fills a rectangle with a `color` (white), at an `anchor` of the screen ("top_left").

    `size` is its width and height, and `rounding` (0) the radius of its corners, in pixels of a window 720
    high.
    """

    size: Pair
    anchor: Anchor = "top_left"
    color: Color = "white"
    rounding: float = 0.0

    def __post_init__(self) -> None:
        self._check("size", checked_pair, 0)
        self._check("color", color_with_alpha)
        self._check("rounding", checks.number, 0, LARGEST)
        self._check_placement()


class TextField(AnchoredWidget, frozen=True):
    """A widget that the player types a line into. Enter gives the line to the input's `tc.typed_text` field.

    `prompt` is shown while it is empty. `size` (26) and `width` (420) are in pixels of a window 720 high. If
    it is `focused` (True) it takes the keyboard as it appears. Otherwise it waits for Enter or a click.
    """

    prompt: str = ""
    anchor: Anchor = "center"
    size: float = 26.0
    color: Color = "white"
    font: str | None = None
    width: float = 420.0
    focused: bool = True

    def __post_init__(self) -> None:
        self._check("prompt", checks.text, 200)
        self._check("size", checks.number, 4, 256)
        self._check("color", color_with_alpha)
        self._check("font", _font)
        self._check("width", checks.number, 32, LARGEST)
        self._check("focused", checks.flag)
        self._check_placement()


class InsetImage(AnchoredWidget, frozen=True):
    """A `tc.Inset` as a frame carries it. `number` is the index of its camera among the pane's insets."""

    number: int
    anchor: Anchor
    size: Pair
    rounding: float
    mirrored: bool


class Choice(AnchoredWidget, frozen=True):
    """A widget that the player can pick, as a button in a menu.

    When it is picked, the input's `tc.choice()` field holds its `value`, from 1 to 32,767, for one tick.
    `size` (26) is in pixels of a window 720 high, and `color` (gold) is its colour when it has the focus.
    """

    text: str
    value: int
    anchor: Anchor = "center"
    size: float = 26.0
    color: Color = "gold"  # when it has the focus
    font: str | None = None
    enabled: bool = True

    def __post_init__(self) -> None:
        self._check("text", checks.text, 200)
        self._check("value", checks.whole, 1, MAX_CHOICE)
        self._check("size", checks.number, 4, 256)
        self._check("color", color_with_alpha)
        self._check("font", _font)
        self._check("enabled", checks.flag)
        self._check_placement()


class Panel(AnchoredWidget, frozen=True):
    """A widget that stacks its `parts` on a backdrop: in a column, or with `row` side by side.

    In a column, each part's anchor says only to which side it keeps. `padding` (16), `gap` (8) and the least
    `width` (0) are in pixels of a window 720 high. `color` and `opacity` (0.75) are the backdrop's.
    """

    parts: "Sequence[Part]"
    anchor: Anchor = "center"
    row: bool = False
    color: Color = "#10141c"
    opacity: float = 0.75
    padding: float = 16.0
    gap: float = 8.0
    width: float = 0.0  # at least

    def __post_init__(self) -> None:
        self._check("parts", _parts)
        self._check("row", checks.flag)
        self._check("color", color_with_alpha)
        self._check("opacity", checks.number, 0, 1)
        self._check_placement()
        for field in "padding", "gap", "width":
            self._check(field, checks.number, 0, LARGEST)


class Label(WidgetBase, frozen=True):
    """A widget that shows text over the place `at` in the world.

    Walls do not hide it, and it fades out towards `reach` metres (40). `size` (20) is in pixels of a window
    720 high.
    """

    text: str
    at: Vec3
    size: float = 20.0
    color: Color = "white"
    font: str | None = None
    reach: float = 40.0

    def __post_init__(self) -> None:
        self._check("text", checks.text, 200)
        self._check("at", checks.vector)
        self._check("size", checks.number, 4, 256)
        self._check("color", color_with_alpha)
        self._check("font", _font)
        self._check("reach", checks.number, 0.01)


class PlacedPart(WidgetBase, frozen=True, omit_defaults=True):
    """A `tc.Placed` as a frame carries it: at a `pixel`, or else over the point `at`."""

    part: "Part"
    pixel: Pair | None = None
    at: Vec3 = Vec3()
    entity: int = 0  # the id of the one that is at `at`, if it is to go above that entity's model
    origin: Anchor = "top_left"
    rotation: float = 0.0
    hover: "Part | None" = None
    value: int = 0
    blocks: bool = True

    def _contents(self) -> Sequence[WidgetBase]:
        return (self.part,) if self.hover is None else (self.part, self.hover)


if TYPE_CHECKING:  # a type checker takes a mixed list for one of these
    Part = AnchoredWidget
    Widget = WidgetBase
else:  # and msgspec needs them spelt out
    Part = Text | Image | Bar | Rectangle | Choice | TextField | InsetImage | Panel
    Widget = Part | Label | PlacedPart


def checked_part(value: Any, what: str) -> Part:
    if not isinstance(value, AnchoredWidget):
        raise TypeError(f"{what}: expected a widget that has an anchor, such as a Text; got {value!r:.200}")
    return value


def _parts(value: Any, what: str) -> tuple[Part, ...]:
    checks.instance(value, what, list, tuple)
    return tuple(checked_part(part, what) for part in value)


def everything_in(widgets: Iterable[Widget], depth: int = 0) -> Iterator[Widget]:
    """Yield each widget, and after each all that it holds."""
    for widget in widgets:
        yield widget
        if isinstance(widget, Panel):
            if depth == DEEPEST:
                raise ValueError(f"Panel: is nested more than {DEEPEST} deep")
            yield from everything_in(widget.parts, depth + 1)
        elif isinstance(widget, WidgetBase):
            yield from everything_in(widget._contents(), depth)


def is_in_world(widget: Widget) -> TypeGuard[Label | PlacedPart]:
    """Return whether a frame's widget is shown over a point of the world."""
    return isinstance(widget, Label) or (isinstance(widget, PlacedPart) and widget.pixel is None)
