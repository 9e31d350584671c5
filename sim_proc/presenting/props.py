"""Turns a view's props into batches, and its lines into segments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.columns import Columns, packed
from protocol.ipc.messages.frame import ENDS, ON_TOP, SEGMENT_COLOR, SEGMENT_WIDTH, THICKNESS, Batch
from protocol.values import clips
from protocol.values.colors import alpha_of, as_argb, srgb
from protocol.values.looks import Look
from sim_proc.game.props import Drawn, Line, Prop
from sim_proc.maths.quaternions import IDENTITY, Quat

LEAP = 0.9  # metres; a prop that has come further since the last frame is not drawn on the way
MOST_LOOKS = 4096  # that are remembered


class PropBatches:
    """Makes the batches of one pane's props.

    A prop has no id. It is taken for the one that had its look and its place in the list in the last frame,
    unless it is far from that one. So a marker glides with its entity, and a preview jumps from cell to cell.
    """

    def __init__(self, pane: int) -> None:
        self._pane = pane
        self._numbers: dict[Look, int] = {}
        self._last: dict[Look, Columns] = {}
        self._frames = 0

    def batches(self, drawn: Sequence[Drawn]) -> list[Batch]:
        by_look: dict[Any, list[Prop]] = {}
        for prop in drawn:
            if isinstance(prop, Prop):
                by_look.setdefault(prop.look, []).append(prop)
        self._frames += 1
        self._last = {look: self._columns(look, props) for look, props in by_look.items()}
        if len(self._numbers) > MOST_LOOKS:
            self._numbers.clear()
        return [
            Batch(
                f"pane {self._pane} prop {self._numbers.setdefault(look, len(self._numbers))}",
                look,
                "origin",
                clip_names=[] if look.clip is None else [look.clip],
                pane=self._pane,
                **packed(columns),
            )
            for look, columns in self._last.items()
        ]

    def _columns(self, look: Look, props: list[Prop]) -> Columns:
        count = len(props)
        positions = np.array([prop.pos for prop in props])
        teleports = np.full(count, self._frames)
        if (last := self._last.get(look)) and len(last.ids) == count:
            is_near = np.square(positions - last.positions).sum(axis=1) < LEAP**2
            teleports[is_near] = last.teleports[is_near]
        clip = 0 if look.clip is None else clips.packed(clips.code_of(look.clip), clips.SPEED_STEPS)
        columns = Columns(
            ids=np.arange(1, count + 1),
            positions=positions,
            teleports=teleports,
            yaws=np.array([prop.yaw for prop in props]),
            scales=np.array([prop.scale for prop in props]),
            tints=_colors([prop.tint for prop in props]),
            statics=np.zeros(count, bool),
            clips=np.full(count, clip),
            clips_began=np.zeros(count, np.int32),
            opacities=np.array([prop.opacity for prop in props]),
            emissives=_colors([prop.emissive for prop in props]),
        )
        if all(prop.rotation is IDENTITY for prop in props):
            return columns
        rotations = [Quat.euler(prop.yaw) * prop.rotation if prop.yaw else prop.rotation for prop in props]
        return columns._replace(yaws=np.zeros(count), rotations=np.array(rotations))


def _colors(codes: list[Any]) -> NDArray[np.uint32]:
    return np.array([0 if code is None else as_argb(code) for code in codes], np.uint32)


def segments_of(drawn: Sequence[Drawn]) -> memoryview | None:
    """Return a row for each segment of a view's lines, or None if there is none."""
    lines = [line for line in drawn if isinstance(line, Line) and len(line.points) > 1]
    if not lines:
        return None
    segments = np.empty((sum(len(line.points) - 1 for line in lines), SEGMENT_WIDTH), np.float32)
    first = 0
    for line in lines:
        rows = segments[first : first + len(line.points) - 1]
        rows[:, ENDS] = np.hstack((line.points[:-1], line.points[1:]))
        rows[:, SEGMENT_COLOR] = *srgb(line.color), alpha_of(line.color)
        rows[:, THICKNESS] = line.width
        rows[:, ON_TOP] = bool(line.on_top)
        first += len(rows)
    return segments.data
