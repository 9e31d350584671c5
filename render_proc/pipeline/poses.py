"""Blends the positions and rotations of a batch's entities between two frames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.columns import Columns, unpacked
from protocol.ipc.messages.frame import Batch


def blended_columns(olds: list[Batch], batch: Batch, share: float) -> Columns:
    """Return a batch's columns, `share` of the way from the earlier batches of its kind.

    An entity that is new or has teleported stays at its new place. One that has changed its look is in
    another of `olds`, and moves on smoothly.
    """
    columns = unpacked(batch)
    if share < 1:
        for old in olds:
            if old.ids.nbytes:
                columns = _blended(unpacked(old), columns, share)
    return columns


def _blended(old: Columns, new: Columns, share: float) -> Columns:
    rows = slice(None) if np.array_equal(old.ids, new.ids) else np.searchsorted(old.ids[:-1], new.ids)
    same = (old.ids[rows] == new.ids) & (old.teleports[rows] == new.teleports)
    back = np.where(same, np.float32(1 - share), 0)
    with np.errstate(invalid="ignore"):  # a game may put something at infinity
        positions = new.positions + (old.positions[rows] - new.positions) * back[:, None]
        if new.rotations is not None and old.rotations is not None:
            return new._replace(
                positions=positions, rotations=slerp(new.rotations, old.rotations[rows], back)
            )
        yaws = new.yaws + ((old.yaws[rows] - new.yaws + np.pi) % (2 * np.pi) - np.pi) * back
    return new._replace(positions=positions, yaws=yaws)


def slerp(start: NDArray[Any], end: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """Return the quaternions that lie these shares of the shorter way from `start` to `end`, row by row."""
    cosines = np.einsum("ij,ij->i", start, end)
    # The least angle keeps the quotients below from 0 / 0, and is too small to change their values.
    angles = np.maximum(np.arccos(np.minimum(np.abs(cosines), 1)), 1e-4)
    sines = np.sin(angles)
    from_start = np.sin((1 - shares) * angles) / sines
    from_end = np.copysign(np.sin(shares * angles) / sines, cosines)
    blended: NDArray[Any] = start * from_start[:, None] + end * from_end[:, None]
    return blended
