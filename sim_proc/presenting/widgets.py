"""Turns the widgets that refer to the world into plain data for a frame."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from protocol.values.hud import InsetImage, Label, Panel, Part, PlacedPart, Widget, is_in_world
from protocol.values.vectors import Vec3
from sim_proc.game.cameras import AnyCamera
from sim_proc.game.widgets import Inset, Placed
from sim_proc.presenting.tracking import Mark
from sim_proc.step.characters import Character, height_of
from sim_proc.step.entities import Entity


def for_frame(hud: Sequence[Widget]) -> tuple[list[Widget], list[AnyCamera]]:
    """Return a view's widgets as a frame carries them, and the cameras of its insets."""
    cameras: list[AnyCamera] = []
    widgets: list[Widget] = []
    for widget in hud:
        if isinstance(widget, Placed):
            widgets.append(_placed(widget, cameras))
        elif isinstance(widget, Panel | Inset):
            widgets.append(_part(widget, cameras))
        else:
            widgets.append(widget)
    return widgets, cameras


def marks_of(widgets: Sequence[Widget]) -> list[Mark]:
    """Return a mark for each of a frame's widgets that is in the world, by which it is tracked."""
    marks = []
    for widget in filter(is_in_world, widgets):
        if isinstance(widget, Label):
            # A label that moves by itself stays the same label while only the numbers in its text change.
            marks.append(Mark(widget.at, widget.text, re.sub(r"\d+", "", widget.text)))
        else:
            marks.append(Mark(widget.at, type(widget.part), type(widget.part), widget.entity))
    return marks


def _part(part: Part, cameras: list[AnyCamera]) -> Part:
    if isinstance(part, Inset):
        cameras.append(part.camera)
        return InsetImage(
            len(cameras) - 1, part.anchor, part.size, part.rounding, bool(part.mirrored), offset=part.offset
        )
    if isinstance(part, Panel):
        before = len(cameras)
        parts = tuple(_part(each, cameras) for each in part.parts)
        return part if len(cameras) == before else replace(part, parts=parts)
    return part


def _placed(placed: Placed, cameras: list[AnyCamera]) -> PlacedPart:
    pixel, at, entity = None, Vec3(), 0
    if isinstance(placed.at, Character):
        at, entity = placed.at.pos + Vec3(0.0, height_of(placed.at), 0.0), placed.at.id
    elif isinstance(placed.at, Entity):
        at, entity = placed.at.pos, placed.at.id
    elif isinstance(placed.at, Vec3):
        at = placed.at
    else:
        pixel = placed.at
    return PlacedPart(
        part=_part(placed.widget, cameras),
        pixel=pixel,
        at=at,
        entity=entity,
        origin=placed.origin,
        rotation=placed.rotation,
        hover=None if placed.hover is None else _part(placed.hover, cameras),
        value=placed.value or 0,
        blocks=placed.blocks,
    )
