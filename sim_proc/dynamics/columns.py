"""The store's columns, as the kernels take them."""

from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, Ints, inline_kernel
from sim_proc.collision.vectors import Triple, dot
from sim_proc.dynamics.geometry.algebra import UNCHECKED, get

KERNEL_OPTIONS = UNCHECKED


class BodyColumns(NamedTuple):
    """The columns of one kind of rigid body."""

    ids: Ints
    pos: FloatRows
    rotation: FloatRows
    yaw: Floats
    agreed_yaw: Floats
    scale: Floats
    stretch: FloatRows
    teleports: Ints
    solid: Flags
    velocity: FloatRows
    angular_velocity: FloatRows
    mass: Floats
    friction: Floats
    restitution: Floats
    rolling_resistance: Floats
    damping: Floats
    angular_damping: Floats
    gravity_scale: Floats
    kinematic: Flags
    asleep: Flags
    force: FloatRows
    torque: FloatRows
    still: Floats
    island: Ints
    stamp: Floats
    low: FloatRows
    high: FloatRows


class ObstacleColumns(NamedTuple):
    """The columns of one kind of mover or shaped entity. Each row has its own range of parts."""

    ids: Ints
    pos: FloatRows
    rotation: FloatRows
    factors: FloatRows
    teleports: Ints
    solid: Flags
    first_parts: Ints
    end_parts: Ints


class CharacterColumns(NamedTuple):
    """The columns of one kind of character, and the measures of its body."""

    ids: Ints
    pos: FloatRows
    teleports: Ints
    solid: Flags
    velocity: FloatRows
    wish: FloatRows
    carried: FloatRows
    grounded: Flags
    crouched: Flags
    width: float
    height: float
    crouch_height: float
    mass: float
    strength: float


class PoseColumns(NamedTuple):
    """Where each obstacle and character was on the last tick, in the order of their ids."""

    owner: Ints
    teleports: Ints
    pos: FloatRows
    rotation: FloatRows
    factors: FloatRows
    low: FloatRows
    high: FloatRows
    is_borne: Flags
    height: Floats
    rise: Floats


class Placing(NamedTuple):
    """Where one table goes among the slots, and what its kind collides with."""

    first_slot: int
    first_part: int
    layer: int
    blockers: int


class BodyKind(NamedTuple):
    """The settings of one kind of rigid body."""

    first_part: int  # these two are in the library
    end_part: int
    has_center: bool
    center: Triple
    sleeps: bool


@inline_kernel
def stamp_of(columns: BodyColumns, row: int) -> float:
    """Return a checksum of the fields whose change wakes a body. The weights are the roots of primes."""
    pose = (
        dot(get(columns.pos, row, 0), (1.4142135, 1.7320508, 2.2360679))
        + dot(get(columns.rotation, row, 0), (2.6457513, 3.3166247, 3.6055512))
        + dot(
            (columns.rotation[row, 3], columns.yaw[row], columns.scale[row]),
            (4.1231056, 4.3588989, 4.7958315),
        )
        + dot(get(columns.stretch, row, 0), (5.3851648, 5.5677643, 6.0827625))
    )
    motion = dot(get(columns.velocity, row, 0), (6.4031242, 6.5574385, 6.8556546)) + dot(
        get(columns.angular_velocity, row, 0), (7.2801098, 7.6811457, 7.8102496)
    )
    motion += dot(get(columns.force, row, 0), (9.1104335, 9.4339811, 9.8488578))
    motion += dot(get(columns.torque, row, 0), (10.0498756, 10.1488915, 10.3440804))
    motion += 10.4403065 * columns.damping[row] + 10.6301458 * columns.angular_damping[row]
    motion += 11.2694276 * columns.restitution[row] + 11.4455231 * columns.rolling_resistance[row]
    settings = columns.gravity_scale[row], columns.friction[row], 1.0 if columns.solid[row] else 0.0
    mass = columns.mass[row] if columns.mass[row] < 1e3 else 1e3 + 1e-6 * columns.mass[row]
    return pose + motion + dot(settings, (8.1853527, 8.4261497, 8.5440037)) + 0.8888194 * mass  # type: ignore[no-any-return]
