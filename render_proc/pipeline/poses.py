"""Blends the positions, rotations and stretches of a batch's entities between two frames."""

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
    if share == 1:
        return columns
    for old in olds:
        if old.variant == batch.variant and old.ids.nbytes == batch.ids.nbytes > 0:
            earlier = unpacked(old)
            if np.array_equal(
                earlier.ids, columns.ids
            ):  # as in most frames, so no other look has any of them
                return _blended(earlier, columns, slice(None), share)
    for old in olds:
        if old.ids.nbytes:
            earlier = unpacked(old)
            columns = _blended(earlier, columns, np.searchsorted(earlier.ids[:-1], columns.ids), share)
    return columns


def _blended(old: Columns, new: Columns, rows: slice | NDArray[np.intp], share: float) -> Columns:
    """Blend towards the earlier columns. `rows` says where those would have each of the new entities."""
    same = (old.ids[rows] == new.ids) & (old.teleports[rows] == new.teleports)
    back = np.where(same, np.float32(1 - share), 0)
    with np.errstate(invalid="ignore"):  # a game may put something at infinity
        positions = _towards(new.positions, old.positions[rows], back)
        if new.rotations is None or old.rotations is None:
            yaws = new.yaws + ((old.yaws[rows] - new.yaws + np.pi) % (2 * np.pi) - np.pi) * back
            return new._replace(positions=positions, yaws=yaws)
        scales = new.scales
        if scales is not old.scales:  # which they are if neither has any
            # A sprite that is mirrored flips at once.
            scales = _towards(scales, np.copysign(old.scales[rows], scales), back)
        rotations = slerp(new.rotations, old.rotations[rows], back)
    return new._replace(positions=positions, rotations=rotations, scales=scales)


def _towards(start: NDArray[Any], end: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    blended: NDArray[Any] = start + (end - start) * shares[:, None]
    return blended


def slerp(start: NDArray[Any], end: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """Return the quaternions that lie these shares of the shorter way from `start` to `end`, row by row."""
    cosines = (start * end) @ np.ones(4, start.dtype)
    # The least angle keeps the quotients below from 0 / 0, and is too small to change their values.
    angles = np.maximum(np.arccos(np.minimum(np.abs(cosines), 1)), 1e-4)
    sines = np.sin(angles)
    from_start = np.sin((1 - shares) * angles) / sines
    from_end = np.copysign(np.sin(shares * angles) / sines, cosines)
    blended = _scaled(start, from_start)
    blended += _scaled(end, from_end)
    return blended


def _scaled(rows: NDArray[Any], factors: NDArray[Any]) -> NDArray[Any]:
    """Return each row times its factor. This is faster than broadcasting along so short an axis."""
    scaled = factors.repeat(rows.shape[1]).reshape(rows.shape)
    scaled *= rows
    return scaled
