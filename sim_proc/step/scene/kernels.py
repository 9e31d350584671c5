"""The kernels that keep `yaw` and `rotation` in step, and move attached entities after their parents."""

from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, entry, kernel
from sim_proc.maths.rotations import (
    Rotation,
    Triple,
    about_y,
    conjugate,
    product,
    rotated,
    unit,
    with_heading,
    yaw_for,
)


class Poses(NamedTuple):
    """A position and a rotation for each of some rows."""

    pos: FloatRows
    rotation: FloatRows


class Writes(NamedTuple):
    """The poses of some children as the systems left them, and which parts of those the game has written."""

    pos: FloatRows
    rotation: FloatRows
    moved: Flags
    turned: Flags


@kernel
def _triple(rows: FloatRows, row: int) -> Triple:
    return rows[row, 0], rows[row, 1], rows[row, 2]


@kernel
def _rotation(rows: FloatRows, row: int) -> Rotation:
    return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]


@kernel
def _set_triple(rows: FloatRows, row: int, value: Triple) -> None:
    rows[row, 0], rows[row, 1], rows[row, 2] = value


@kernel
def _set_rotation(rows: FloatRows, row: int, value: Rotation) -> None:
    rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = value


@entry
def reconcile(rotations: FloatRows, yaws: Floats, agreed_yaws: Floats) -> None:
    """Turn each row whose yaw has been written to that yaw, and give the others their rotation's heading."""
    for row in range(len(yaws)):
        rotation = unit(_rotation(rotations, row))
        if yaws[row] != agreed_yaws[row]:
            rotation = with_heading(rotation, yaws[row])
        else:
            yaws[row] = yaw_for(rotation, yaws[row])
        agreed_yaws[row] = yaws[row]
        _set_rotation(rotations, row, rotation)


@entry
def upright_rotations(yaws: Floats, out: FloatRows) -> None:
    for row in range(len(yaws)):
        _set_rotation(out, row, about_y(yaws[row]))


@kernel
def _placed(anchors: Poses, offsets: Poses, row: int) -> tuple[Triple, Rotation]:
    """Return the pose in the world of an offset from an anchor."""
    turn = _rotation(anchors.rotation, row)
    x, y, z = rotated(turn, _triple(offsets.pos, row))
    pos = anchors.pos[row, 0] + x, anchors.pos[row, 1] + y, anchors.pos[row, 2] + z
    return pos, unit(product(turn, _rotation(offsets.rotation, row)))


@entry
def find_writes(anchors: Poses, offsets: Poses, writes: Writes) -> None:
    """Mark each child that the game has moved, or turned, since it last followed its parent."""
    for row in range(len(writes.pos)):
        pos, rotation = _placed(anchors, offsets, row)
        writes.moved[row] = _triple(writes.pos, row) != pos
        writes.turned[row] = _rotation(writes.rotation, row) != rotation


@kernel
def _adopt_writes(writes: Writes, anchors: Poses, offsets: Poses, row: int) -> None:
    """Change a child's offset from its anchor, so that it stays as the game has placed it."""
    back = conjugate(_rotation(anchors.rotation, row))
    if writes.moved[row]:
        x, y, z = _triple(writes.pos, row)
        away = x - anchors.pos[row, 0], y - anchors.pos[row, 1], z - anchors.pos[row, 2]
        _set_triple(offsets.pos, row, rotated(back, away))
    if writes.turned[row]:
        _set_rotation(offsets.rotation, row, unit(product(back, _rotation(writes.rotation, row))))


@entry
def follow(
    parents: Poses, anchors: Poses, offsets: Poses, writes: Writes, due: Flags, children: Poses
) -> None:
    """Place each child whose parent has left its anchor, or that `due` marks already, and mark it."""
    for row in range(len(due)):
        pos, rotation = _triple(parents.pos, row), _rotation(parents.rotation, row)
        if pos != _triple(anchors.pos, row) or rotation != _rotation(anchors.rotation, row):
            due[row] = True
        if due[row]:
            _set_triple(anchors.pos, row, pos)
            _set_rotation(anchors.rotation, row, rotation)
            _adopt_writes(writes, anchors, offsets, row)
            pos, rotation = _placed(anchors, offsets, row)
            _set_triple(children.pos, row, pos)
            _set_rotation(children.rotation, row, rotation)
