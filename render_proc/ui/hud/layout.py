"""Lays widgets out as quads in the window. It touches no OpenGL."""

import re
from collections.abc import Callable, Sequence
from math import dist
from typing import NamedTuple

from protocol.values.colors import Color, srgb
from protocol.values.hud import (
    Bar,
    Choice,
    Image,
    InsetImage,
    Label,
    Panel,
    Part,
    PlacedPart,
    Rectangle,
    Text,
    TextField,
    Widget,
)
from protocol.values.vectors import Vec3
from render_proc.pipeline.panes import Rect, widget_scale
from render_proc.pipeline.passes import PlayerUi
from render_proc.pipeline.view_camera import ViewCamera
from render_proc.ui.hud.quads import (
    Content,
    Quad,
    Rgba,
    Size,
    TurnedRect,
    faded,
    grown,
    opaque,
    rect_at,
    rgba,
    share_across,
    share_down,
)
from render_proc.ui.hud.text_renderer import TextSpec

MARGIN, ROUNDING, STACK_GAP, BORDER, ABOVE_ENTITY = 18, 12, 6, 2, 8
PADDING = 0.6, 0.22  # of a button, as shares of its text's size
SLIDER_FROM, SLIDER_TO = 0.48, 0.8  # across a row
DARK, DIM = "#10141c", "#8d96a5"

_NOBODY = PlayerUi()


class Row(Choice, frozen=True):
    """A menu's button, with its setting at the right."""

    detail: str | None = None
    share: float | None = None  # of a slider
    arrows: bool = False  # around its detail


class LeftArrow(Choice, frozen=True):
    """The part of a row where a click steps its setting back."""


class Cover(NamedTuple):
    """A backdrop, with the number of targets that were drawn before it, and so lie under it."""

    rect: Rect
    targets: int


class Layout:
    """Turns widgets into `quads` to draw, and notes where a click would land.

    `measure` returns the size of a text or an image. `player` has the focus, the cursor and the like.
    """

    def __init__(self, window: Size, measure: Callable[[Content], Size], player: PlayerUi = _NOBODY) -> None:
        self.quads: list[Quad] = []
        self.targets: list[tuple[Rect, Choice]] = []  # that can be picked
        self.blockers: list[Rect] = []  # that keep a click from the world
        self.covers: list[Cover] = []
        self.field: tuple[Rect, TextField] | None = None
        self._window = window
        self._measure = measure
        self._player = player
        self._focus = player.focus
        self._scale = widget_scale(window)

    def add(
        self,
        widgets: Sequence[Widget],
        camera: ViewCamera | None = None,
        model_top: Callable[[int], float | None] = lambda _entity: None,
    ) -> "Layout":
        """Lay these widgets out, and return the layout. With no camera, those in the world are left out.

        `model_top` gives the height that a widget over an entity goes to, if that entity is drawn.
        """
        for widget in widgets:
            if isinstance(widget, Label) and camera:
                self._add_label(widget, camera)
            elif isinstance(widget, PlacedPart) and widget.pixel is None and camera:
                self._add_in_world(widget, camera, model_top(widget.entity) if widget.entity else None)
        # A stack is drawn where its first widget comes in the list, so that a later widget covers an earlier.
        stacks: dict[str, list[Part]] = {}
        order: list[list[Part] | PlacedPart] = []
        for widget in widgets:
            if isinstance(widget, Part):
                if widget.anchor not in stacks:
                    order.append(stacks.setdefault(widget.anchor, []))
                stacks[widget.anchor].append(widget)
            elif isinstance(widget, PlacedPart) and widget.pixel is not None:
                order.append(widget)
        for each in order:
            if isinstance(each, list):
                self._add_stack(each)
            else:
                self._add_at_pixel(each)
        return self

    def _add_stack(self, stack: list[Part]) -> None:
        """Place the widgets that share an anchor, one below another."""
        margin = self._px(MARGIN)
        width, height = self._window
        sizes = [self._size(part) for part in stack]
        gaps = [0 if isinstance(part, Text) else self._px(STACK_GAP) for part in stack[:-1]] + [0]
        spare_height = height - 2 * margin - sum(tall for _, tall in sizes) - sum(gaps)
        top = margin + round(spare_height * share_down(stack[0].anchor))
        for part, size, gap in zip(stack, sizes, gaps, strict=True):
            rect = Rect(margin, top, width - 2 * margin, size[1]).fitting(size, share_across(part.anchor))
            self._note_cover(part, self._shifted(rect, part))
            self.blockers.append(self._put(part, rect))
            top += size[1] + gap

    def _add_label(self, label: Label, camera: ViewCamera) -> None:
        """Place a label over its point in the world, fading it out towards the end of its reach."""
        distance = 0.0 if camera.is_orthographic else dist(label.at, camera.eye)
        opacity = min(1.0, 5 * (1 - distance / label.reach))
        if opacity > 0 and (pixel := self._pixel_of(label.at, camera)):
            content = self._text_spec(label.text, label.size, label.color, label.font, 0.5)
            rect = rect_at(pixel, self._measure(content), "bottom")
            self.quads.append(Quad(rect, faded(label.color, opacity), content))

    def _pixel_of(self, point: Vec3, camera: ViewCamera) -> tuple[float, float] | None:
        """Return the pixel at which a point of the world is seen, or None if it is well out of view."""
        shares = camera.project(point)
        if shares is None or not max(abs(shares[0] - 0.5), abs(shares[1] - 0.5)) < 0.75:
            return None
        return shares[0] * self._window[0], shares[1] * self._window[1]

    def _add_in_world(self, placed: PlacedPart, camera: ViewCamera, top: float | None) -> None:
        if pixel := self._pixel_of(placed.at.replace(y=top), camera):
            clearance = self._px(ABOVE_ENTITY) if placed.entity else 0
            self._add_placed(placed, (pixel[0], pixel[1] - clearance), "bottom")

    def _add_at_pixel(self, placed: PlacedPart) -> None:
        assert placed.pixel is not None
        x = share_across(placed.origin) * self._window[0] + placed.pixel[0] * self._scale
        y = share_down(placed.origin) * self._window[1] + placed.pixel[1] * self._scale
        self._add_placed(placed, (x, y), None)

    def _add_placed(self, placed: PlacedPart, pixel: tuple[float, float], anchor: str | None) -> None:
        """Place a widget with its `anchor` at a pixel. None stands for the widget's own anchor."""
        part = placed.part
        rect = rect_at(pixel, self._size(part), anchor or part.anchor)
        area = self._shifted(rect, part)
        pivot = area.left + area.width / 2, area.top + area.height / 2

        def turned(upright: Rect) -> Rect:
            return TurnedRect.of(upright, placed.rotation, pivot) if placed.rotation else upright

        if placed.hover is not None and (self._is_under_cursor(turned(area)) or placed.value == self._focus):
            part = placed.hover
            rect = rect_at(pixel, self._size(part), anchor or part.anchor)
        if placed.blocks and placed.pixel is not None:
            self.blockers.append(turned(area))
            self._note_cover(part, turned(area))
        if placed.value:
            self.targets.append((turned(area), Choice("", placed.value)))
        quads, targets = len(self.quads), len(self.targets)
        self._put(part, rect)
        if placed.rotation:
            self.quads[quads:] = [quad._replace(rect=turned(quad.rect)) for quad in self.quads[quads:]]
            self.targets[targets:] = [(turned(each), choice) for each, choice in self.targets[targets:]]

    def _note_cover(self, part: Part, area: Rect) -> None:
        """Let a backdrop keep clicks from what was drawn before it. A caption or an icon does not."""
        if isinstance(part, Rectangle) or (isinstance(part, Panel) and part.opacity):
            self.covers.append(Cover(area, len(self.targets)))

    def _is_under_cursor(self, rect: Rect) -> bool:
        cursor = self._player.cursor
        return cursor is not None and rect.holds(cursor[0] * self._window[0], cursor[1] * self._window[1])

    def _size(self, part: Part) -> Size:
        """Return the size that a widget needs, in pixels."""
        match part:
            case Text():
                return self._measure(self._text(part))
            case Image():
                wide, tall = self._measure(part.image)
                return self._px(part.size * wide / tall), self._px(part.size)
            case TextField():
                _, tall = self._measure(self._text_spec("", part.size, part.color, part.font, 0.0))
                return self._px(part.width), tall + 2 * self._px(PADDING[1] * part.size)
            case Bar() | Rectangle() | InsetImage():
                return self._px(part.size[0]), self._px(part.size[1])
            case Choice():
                wide, tall = self._measure(self._caption(part, part.text))
                pad_across, pad_down = (self._px(share * part.size) for share in PADDING)
                return wide + 2 * pad_across, tall + 2 * pad_down
        assert isinstance(part, Panel)
        return self._panel_size(part)

    def _panel_size(self, panel: Panel) -> Size:
        sizes = [self._size(part) for part in panel.parts] or [(0, 0)]
        widths, heights = zip(*sizes, strict=True)
        gaps = self._px(panel.gap) * (len(sizes) - 1)
        padding = 2 * self._px(panel.padding)
        if panel.row:
            wide, tall = sum(widths) + gaps, max(heights)
        else:
            wide, tall = max(widths), sum(heights) + gaps
        return max(wide + padding, self._px(panel.width)), tall + padding

    def _shifted(self, rect: Rect, part: Part) -> Rect:
        return rect._replace(
            left=rect.left + self._px(part.offset[0]), top=rect.top + self._px(part.offset[1])
        )

    def _put(self, part: Part, given: Rect) -> Rect:
        """Add the quads of a widget that has been given a rectangle, and return where its offset takes it."""
        rect = self._shifted(given, part)
        match part:
            case Text():
                self.quads.append(Quad(rect, faded(part.color), self._text(part)))
            case Image():
                self.quads.append(Quad(rect, rgba(part.color, part.opacity), part.image))
            case Rectangle():
                self.quads.append(Quad(rect, rgba(part.color), None, self._scale * part.rounding))
            case InsetImage():
                self._put_inset(part, rect)
            case Bar():
                self._put_bar(rect, part.share, part.color)
            case Choice():
                self._put_choice(part, rect)
            case TextField():
                self._put_field(part, rect)
            case Panel():
                self._put_panel(part, rect)
        return rect

    def _put_inset(self, inset: InsetImage, rect: Rect) -> None:
        rounding = self._scale * inset.rounding
        border = max(1, self._px(BORDER))
        frame_rounding = rounding + border if rounding else 0.0
        self.quads.append(Quad(grown(rect, border), rgba(DARK, 0.85), None, frame_rounding))
        self.quads.append(Quad(rect, content=inset.number, rounding=rounding, mirrored=inset.mirrored))

    def _put_field(self, field: TextField, rect: Rect) -> None:
        """Add a text field. Of a text that is too long for it, the part around the caret is shown."""
        text, caret = self._player.draft
        self.field = rect, field
        rounding = self._scale * ROUNDING * 0.7
        if caret is not None:
            self.quads.append(Quad(grown(rect, max(1, self._px(BORDER))), rgba("gold"), None, rounding))
        self.quads.append(Quad(rect, rgba(DARK, 0.7 if caret is None else 1.0), None, rounding))
        pad = self._px(PADDING[0] * field.size)
        inner = rect._replace(left=rect.left + pad, width=rect.width - 2 * pad)

        def spec(words: str) -> TextSpec:
            return self._text_spec(words, field.size, field.color if text else DIM, field.font, 0.0)

        shown, before = text or field.prompt, caret or 0
        while len(shown) > 1 and (wide := self._measure(spec(shown))[0]) > inner.width:
            spare = max(1, int(len(shown) * (1 - inner.width / wide)))
            front = min(spare, max(0, before - (len(shown) - spare)))
            shown, before = shown[front : front + len(shown) - spare], before - front
        self.quads.append(Quad(inner.fitting(self._measure(spec(shown)), 0.0), content=spec(shown)))
        if caret is not None:
            left = inner.left + self._measure(spec(shown[:before]))[0] - self._measure(spec(""))[0] // 2
            bar = inner._replace(left=left).fitting((max(1, self._px(2)), self._px(field.size * 1.1)), 0.0)
            self.quads.append(Quad(bar, rgba("gold")))

    def _put_bar(self, rect: Rect, share: float, color: Color, track: Rgba = (0.05, 0.07, 0.1, 0.6)) -> None:
        filled = rect._replace(width=round(rect.width * min(max(share, 0.0), 1.0)))
        self.quads += [
            Quad(rect, track, None, rect.height / 2),
            Quad(filled, rgba(color), None, rect.height / 2),
        ]

    def _put_choice(self, choice: Choice, rect: Rect) -> None:
        focused = choice.enabled and choice.value == self._focus
        backdrop = rgba(choice.color) if focused else rgba("#2b3342", 0.9 if choice.enabled else 0.45)
        self.quads.append(Quad(rect, backdrop, None, self._scale * ROUNDING * 0.7))
        if choice.enabled:
            self.targets.append((rect, choice))
        pad = self._px(PADDING[0] * choice.size)
        inner = rect._replace(left=rect.left + pad, width=rect.width - 2 * pad)
        if isinstance(choice, Row) and choice.detail is not None:
            captions = [(choice.text, 0.0), (choice.detail, 1.0)]
        else:
            captions = [(choice.text, 0.5)]
        for text, across in captions:
            content = self._caption(choice, text)
            self.quads.append(Quad(inner.fitting(self._measure(content), across), content=content))
        if isinstance(choice, Row) and choice.arrows:
            words = self.quads[-1].rect
            half = rect._replace(left=words.left - pad, width=pad + words.width // 2)
            self.targets.append((half, LeftArrow("<", choice.value)))
        if isinstance(choice, Row) and choice.share is not None:
            track = Rect(
                rect.left + round(rect.width * SLIDER_FROM),
                rect.top,
                round(rect.width * (SLIDER_TO - SLIDER_FROM)),
                rect.height,
            )
            slider = track.fitting((track.width, max(2, self._px(10))))
            self._put_bar(
                slider, choice.share, DARK if focused else choice.color, rgba(DARK, 0.25 if focused else 0.8)
            )

    def _put_panel(self, panel: Panel, rect: Rect) -> None:
        if panel.opacity:
            self.quads.append(Quad(rect, rgba(panel.color, panel.opacity), None, self._scale * ROUNDING))
        pad = self._px(panel.padding)
        free = Rect(rect.left + pad, rect.top + pad, rect.width - 2 * pad, rect.height - 2 * pad)
        for part in panel.parts:
            wide, tall = size = self._size(part)
            if panel.row:
                self._put(part, free.fitting(size, 0.0))
                free = free._replace(left=free.left + wide + self._px(panel.gap))
            else:
                line = free._replace(height=tall)
                self._put(
                    part, line if isinstance(part, Choice) else line.fitting(size, share_across(part.anchor))
                )
                free = free._replace(top=free.top + tall + self._px(panel.gap))

    def _text(self, text: Text) -> TextSpec:
        words = text.text
        if text.keys:
            words = re.sub(r"\{(\w+)\}", lambda field: self._player.keys.get(field[1], field[0]), words)
        content = self._text_spec(words, text.size, text.color, text.font, share_across(text.anchor))
        room = self._window[0] - 4 * self._px(MARGIN)  # with some for a panel around it
        return content._replace(width=min(self._px(text.width), room)) if text.width else content

    def _caption(self, choice: Choice, text: str) -> TextSpec:
        on_light = choice.value == self._focus and max(srgb(choice.color)) > 0.6
        if not choice.enabled:
            color = DIM
        elif on_light:
            color = DARK
        else:
            color = "white"
        return self._text_spec(text, choice.size, color, choice.font, 0.5)

    def _text_spec(self, text: str, size: float, color: Color, font: str | None, across: float) -> TextSpec:
        return TextSpec(text, max(8, self._px(size)), opaque(color), font, across)

    def _px(self, length: float) -> int:
        return round(length * self._scale)
