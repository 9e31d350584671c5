"""Defines a ghost's *path*: how one kind's entities were drawn on each tick of a run.

The poses are rows of `POSE`, in chunks of CHUNK_TICKS ticks. A chunk has the first byte of every row, then
the second, and so on, and is compressed with zlib. So showing a tick inflates only one chunk.
"""

import zlib
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from protocol.ipc.messages.frame import Fit
from protocol.values.looks import Look
from sim_proc.runs.tapes.records import MAX_TICKS, Name

CHUNK_TICKS = 32
MAX_POSES = 128  # on one tick
POSE = np.dtype(
    [
        ("tick", "<u4"),
        ("appearance", "<u2"),  # an index into the path's
        # The others are the columns of a `Batch`.
        ("ids", "<i8"),
        ("positions", "<f4", 3),
        ("teleports", "<u4"),
        ("yaws", "<f4"),
        ("scales", "<f4", 3),
        ("tints", "<u4"),
        ("clips", "<i8"),
        ("clips_began", "<i4"),
        ("rotations", "<f4", 4),
        ("opacities", "<f4"),
        ("emissives", "<u4"),
        ("partial_clips", "<i8"),
        ("partial_began", "<i4"),
        ("partial_joints", "<u4"),
    ]
)

Poses = NDArray[Any]
TickNumber = Annotated[int, Meta(ge=0, le=MAX_TICKS)]


class Appearance(Struct, frozen=True):
    """What the entities of one batch have in common."""

    kind: Name  # its stored name
    worn: Look | None  # None for the kind's own look, which may have changed since
    fit: Fit
    is_oriented: bool

    def __post_init__(self) -> None:
        material = self.worn and self.worn.material
        files = self.worn.model if self.worn else "", (material and material.albedo) or ""
        if any(file.startswith("//") for file in files):  # on Windows, opening it would contact a machine
            raise ValueError("a look names a file on another machine")


class Visit(Struct, frozen=True):
    """A run's stay in one level, which lasts until the next one began."""

    level: Name
    began: TickNumber


class GhostPath(Struct):
    """The poses of the ticks before `end`. Tick 0 is the world before its first step."""

    end: Annotated[int, Meta(ge=0)] = 0
    visits: list[Visit] = []
    appearances: list[Appearance] = []
    chunks: list[bytes] = []

    def tick_for(self, level: str, began: int, level_tick: int) -> int | None:
        """Return the tick on which this run was as long in the same level, or None if it had left by then.

        Of several visits to that level, the one counts that began nearest to the tick `began`.
        """
        ends = [*(visit.began for visit in self.visits[1:]), self.end]
        stays = [
            (visit.began, end) for visit, end in zip(self.visits, ends, strict=False) if visit.level == level
        ]
        if not stays:
            return None
        start, end = min(stays, key=lambda stay: abs(stay[0] - began))
        return start + level_tick if start + level_tick < end else None


def packed_chunk(poses: Poses) -> bytes:
    return zlib.compress(poses.view(np.uint8).reshape(-1, POSE.itemsize).T.tobytes(), 1)


def unpacked_chunk(path: GhostPath, number: int) -> Poses:
    """Return the poses in one of a path's chunks. Raises ValueError if it is missing or damaged."""
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(path.chunks[number], CHUNK_TICKS * MAX_POSES * POSE.itemsize + 1)
    except (IndexError, zlib.error):
        raise ValueError("a part of its path is missing or does not inflate") from None
    if not inflater.eof or len(data) % POSE.itemsize:
        raise ValueError("a part of its path has an impossible size")
    poses = np.frombuffer(np.frombuffer(data, np.uint8).reshape(POSE.itemsize, -1).T.tobytes(), POSE)
    if (poses["appearance"] >= len(path.appearances)).any():
        raise ValueError("a pose has no look")
    return poses
