"""Puts a batch's numpy columns into its message, and takes them out again."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.messages.frame import Batch


class Columns(NamedTuple):
    """The columns of a `Batch` as numpy arrays, with one row for each entity.

    Those that most kinds do not have are None, unless some row has another value than the default.
    """

    ids: NDArray[Any]
    positions: NDArray[Any]
    teleports: NDArray[Any]
    yaws: NDArray[Any]
    scales: NDArray[Any]
    tints: NDArray[Any]
    statics: NDArray[Any]
    clips: NDArray[Any]
    clips_began: NDArray[Any]
    rotations: NDArray[Any] | None = None
    opacities: NDArray[Any] | None = None
    emissives: NDArray[Any] | None = None
    partial_clips: NDArray[Any] | None = None
    partial_began: NDArray[Any] | None = None
    partial_joints: NDArray[Any] | None = None

    def select(self, rows: NDArray[Any]) -> "Columns":
        """Return the rows that a mask or a list of indices picks."""
        return Columns._make(None if column is None else column[rows] for column in self)


class _Layout(NamedTuple):
    """How one column is stored in a `Batch`."""

    dtype: str
    row_shape: tuple[int, ...]
    default: int | None  # a column that has this value in every row is left out; None if it never is


_LAYOUTS = {
    "ids": _Layout("i8", (), None),
    "positions": _Layout("f4", (3,), None),
    "teleports": _Layout("u4", (), 0),
    "yaws": _Layout("f4", (), 0),
    "scales": _Layout("f4", (3,), 1),
    "tints": _Layout("u4", (), 0),
    "statics": _Layout("?", (), 0),
    "clips": _Layout("i8", (), 0),
    "clips_began": _Layout("i4", (), 0),
    "rotations": _Layout("f4", (4,), None),
    "opacities": _Layout("f4", (), 1),
    "emissives": _Layout("u4", (), 0),
    "partial_clips": _Layout("i8", (), None),
    "partial_began": _Layout("i4", (), None),
    "partial_joints": _Layout("u4", (), None),
}  # in the order of `Columns`


def packed(columns: Columns) -> dict[str, Any]:
    """Return the columns as the fields of a `Batch`. One that holds only its default is left out."""
    fields = {}
    with np.errstate(over="ignore"):  # a game may put something beyond the range of float32
        for (name, (dtype, _, default)), column in zip(_LAYOUTS.items(), columns, strict=True):
            if column is not None and (default is None or _differs(column, default)):
                fields[name] = np.ascontiguousarray(column, dtype).data
    return fields


def _differs(column: NDArray[Any], default: int) -> bool:
    """Return whether a column holds any other value than its default."""
    if column.size and not any(column.strides):  # one value that is broadcast
        return bool(column.flat[0] != default)
    return bool(np.count_nonzero(column != default))


def unpacked(batch: Batch) -> Columns:
    """Return a batch's columns as arrays. One that was left out holds its default, or is None."""
    count = batch.ids.nbytes // 8
    arrays: list[Any] = []
    for name, (dtype, row_shape, _) in _LAYOUTS.items():
        data = getattr(batch, name)
        if data is not None:
            arrays.append(np.frombuffer(data, dtype).reshape(-1, *row_shape))
        elif name in Columns._field_defaults:
            arrays.append(None)
        else:
            arrays.append(_default_column(name, count))
    return Columns(*arrays)


@lru_cache(maxsize=64)
def _default_column(name: str, count: int) -> NDArray[Any]:
    """Return a column that holds only its default. It is shared, and so it cannot be written to."""
    dtype, row_shape, default = _LAYOUTS[name]
    column = np.full((count, *row_shape), default or 0, dtype)
    column.flags.writeable = False
    return column


# One row of `HeldSounds.rows`.
HELD_SOUND = np.dtype(
    [
        ("key", "i8"),  # above 0, and new whenever the sound begins anew
        ("sound", "i8"),  # an index into `HeldSounds.sounds`
        ("began", "i8"),  # a tick, so that a new mixer finds its place
        ("seed", "i8"),
        ("placed", "?"),  # or else it plays in the listener's head
        ("at", "f8", 3),
        ("gain", "f8"),
        ("rate", "f8"),
        ("share", "f8"),  # of the sound that gets through the walls, when it begins
    ]
)
