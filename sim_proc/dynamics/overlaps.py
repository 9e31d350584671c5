"""Parts the bodies that are deep inside one another gently, however many they are."""

from protocol.kernels.decorators import Ints, entry, inline_kernel, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, dot, length, scale, subtract
from sim_proc.dynamics.geometry.algebra import UNCHECKED, add_scaled, get, limited, normalized, put
from sim_proc.dynamics.manifolds import COUNT, NORMAL, POINTS, A, B, Manifolds
from sim_proc.dynamics.slots import (
    ACCELERATION,
    AWAKE,
    AWAY,
    CENTER,
    MAX_PUSH,
    MOVE,
    OVERLAPS,
    REACH,
    SHIFT,
    SPEED_LIMIT,
    SPIN,
    START_SPIN,
    TURN,
    VELOCITY,
    Slots,
)

KERNEL_OPTIONS = UNCHECKED

CROWD = 3  # deep manifolds of one body
EASING = 0.05  # seconds in which a body in a crowd comes up to its speed
DEEP = 0.05  # metres
SCATTER = 0.002  # metres


@kernel
def scatter(id_: int) -> Triple:
    """Return a small offset that goes with an id. It gives bodies that are in one place ways to part."""
    serial = id_ % 65521
    return scale((serial * 0.8191725 % 1.0, serial * 0.6710436 % 1.0, serial * 0.5497005 % 1.0), SCATTER)


@inline_kernel
def _is_deep(manifolds: Manifolds, row: int) -> bool:
    least = 0.0
    for point in range(manifolds.links[row, COUNT]):
        least = min(least, manifolds.shapes[row, POINTS + 4 * point + 3])
    return least < -DEEP


@entry
def note_overlaps(slots: Slots, moving: Ints, manifolds: Manifolds, count: int, dt: float) -> bool:
    """Count what each body is deep in, and note the speed of the fastest of those. Return whether any is."""
    data, is_any = slots.data, False
    for slot in moving:
        data[slot, OVERLAPS], data[slot, SPEED_LIMIT] = 0.0, MAX_PUSH
    for row in range(count):
        if _is_deep(manifolds, row):
            a, b = manifolds.links[row, A], manifolds.links[row, B]
            fastest = max(length(get(data, a, MOVE)), length(get(data, b, MOVE))) / dt
            for slot in (a, b):
                if slots.states[slot] == AWAKE:
                    data[slot, OVERLAPS] += 1.0
                    data[slot, SPEED_LIMIT] = max(data[slot, SPEED_LIMIT], fastest)
                    is_any = True
    return is_any


@entry
def disperse_crowds(slots: Slots, moving: Ints, manifolds: Manifolds, count: int, dt: float) -> None:
    """Drop the deep manifolds of the bodies that have many, and speed each such body away from the others.

    So many contacts would contradict each other, or else add up to a great speed.
    """
    data = slots.data
    for slot in moving:
        put(data, slot, AWAY, ZERO)
    for row in range(count):
        a, b = manifolds.links[row, A], manifolds.links[row, B]
        is_crowded = (
            slots.states[a] == slots.states[b] == AWAKE and max(data[a, OVERLAPS], data[b, OVERLAPS]) >= CROWD
        )
        if is_crowded and _is_deep(manifolds, row):
            manifolds.links[row, COUNT] = 0
            apart = add(
                subtract(get(data, b, CENTER), get(data, a, CENTER)),
                subtract(scatter(slots.ids[b]), scatter(slots.ids[a])),
            )
            way = normalized(apart, get(manifolds.shapes, row, NORMAL))
            put(data, a, AWAY, add_scaled(get(data, a, AWAY), way, -1.0 / data[a, OVERLAPS]))
            put(data, b, AWAY, add_scaled(get(data, b, AWAY), way, 1.0 / data[b, OVERLAPS]))
    for slot in moving:
        away = get(data, slot, AWAY)
        way = normalized(away, ZERO)
        lack = MAX_PUSH * length(away) - dot(get(data, slot, MOVE), way) / dt
        put(
            data,
            slot,
            ACCELERATION,
            add_scaled(get(data, slot, ACCELERATION), way, max(lack, 0.0) / max(dt, EASING)),
        )


@entry
def calm_overlapping(slots: Slots, moving: Ints, dt: float) -> None:
    """Keep each body that is deep in another from having gained speed by that."""
    data, motion = slots.data, slots.motion
    for slot in moving:
        if data[slot, OVERLAPS] > 0.0:
            speed = data[slot, SPEED_LIMIT]
            spin = max(length(get(data, slot, START_SPIN)), speed / data[slot, REACH])
            for column, most in ((VELOCITY, speed), (SPIN, spin), (SHIFT, speed * dt), (TURN, spin * dt)):
                put(motion, slot, column, limited(get(motion, slot, column), most))
