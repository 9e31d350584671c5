"""Gives the awake bodies that are in liquids their buoyancy and their drag, for one tick.

Buoyancy is a spring, and for a light body a far stiffer one than a tick could follow. So the forces are
implicit: a damper c that acts on the velocity at the end of the tick is a force -c v now, and c dt more mass.
That mass goes into the body's slot, where contacts and joints meet it too. A load on a raft then sinks it by
exactly the load's weight, which it would not if the forces were scaled down instead.
"""

from typing import NamedTuple

from protocol.kernels.decorators import FloatRows, Floats, Ints, entry, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, length, pad, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    add_scaled,
    apply,
    blend,
    get,
    get_matrix,
    highest,
    inverted,
    lowest,
    put,
    put_matrix,
)
from sim_proc.dynamics.geometry.parts import Part, bounds, get_part
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.geometry.submersion import (
    AREA,
    AREA_X,
    AREA_XX,
    AREA_XZ,
    AREA_Z,
    AREA_ZZ,
    MEASURE_WIDTH,
    MOMENT,
    VOLUME,
    measure_below,
    overhang,
)
from sim_proc.dynamics.slots import (
    ACCELERATION,
    ANGULAR_ACCELERATION,
    AWAKE,
    CENTER,
    END_PART,
    FIRST_PART,
    INERTIA,
    INVERSE_INERTIA,
    INVERSE_MASS,
    SPIN,
    VELOCITY,
    Slots,
)

LOW, HIGH, DENSITY, DRAG, CURRENT = 0, 3, 6, 7, 8  # the columns of a liquid's row

# A body's sums are a measure about its centre of mass, weighted by density, followed by these.
RESISTANCE = MEASURE_WIDTH  # in kg/s
FLOW = MEASURE_WIDTH + 1  # the currents, each weighted by its resistance
SUMS_WIDTH = MEASURE_WIDTH + 4

ADDED_MASS = 0.5  # the share of the displaced liquid that a body has to move with it, as a sphere does
WAVE_TIME = 0.1  # seconds; the surface damps a body by its stiffness times this, or times WAVE_TICKS ticks
WAVE_TICKS = 5.0  # enough that the lightest body comes to the surface without leaving it
COUPLING = 1.5  # more mass for the surface's damper, since its heave and its roll are solved apart

Box = tuple[Triple, Triple]


class Scratch(NamedTuple):
    """Room for one part's measure, and for one body's sums."""

    measure: Floats
    sums: Floats


@kernel
def _within(liquids: FloatRows, liquid: int, box: Box) -> Box:
    return highest(box[0], get(liquids, liquid, LOW)), lowest(box[1], get(liquids, liquid, HIGH))


@kernel
def _sides(box: Box) -> Triple:
    return highest(subtract(box[1], box[0]), ZERO)


@kernel
def _share(liquids: FloatRows, liquid: int, box: Box) -> float:
    """Return the share of a box's footprint that is in a liquid, less what earlier liquids fill of that."""
    wet = _within(liquids, liquid, box)
    x, y, z = _sides(wet)
    if not x * y * z > 0.0:
        return 0.0
    free = 1.0
    for earlier in range(liquid):
        taken = _sides(_within(liquids, earlier, wet))
        free -= taken[0] * taken[1] * taken[2] / (x * y * z)
    whole = _sides(box)
    return max(free, 0.0) * x * z / (whole[0] * whole[2])


@kernel
def _add_below(
    polytopes: Polytopes, part: Part, center: Triple, level: float, density: float, items: int, room: Scratch
) -> None:
    """Add the first `items` of a part's measure below a level to the sums."""
    measure = room.measure
    measure_below(polytopes, part, (center[0], level, center[2]), measure)
    measure[MOMENT + 1] += measure[VOLUME] * (level - center[1])
    for item in range(items):
        room.sums[item] += density * measure[item]


@kernel
def _add_part(polytopes: Polytopes, part: Part, center: Triple, liquids: FloatRows, room: Scratch) -> None:
    low, high = bounds(polytopes, part)
    low, high = pad(low, -overhang(part)), pad(high, overhang(part))
    sums = room.sums
    for liquid in range(len(liquids)):
        density = liquids[liquid, DENSITY] * _share(liquids, liquid, (low, high))
        if density > 0.0:
            before, top, bottom = sums[VOLUME], liquids[liquid, HIGH + 1], liquids[liquid, LOW + 1]
            if top < high[1]:
                _add_below(polytopes, part, center, top, density, MEASURE_WIDTH, room)
            else:
                _add_below(polytopes, part, center, high[1], density, AREA, room)
            if bottom > low[1]:
                _add_below(polytopes, part, center, bottom, -density, AREA, room)
            resistance = liquids[liquid, DRAG] * max(sums[VOLUME] - before, 0.0)
            sums[RESISTANCE] += resistance
            for axis in range(3):
                sums[FLOW + axis] += resistance * liquids[liquid, CURRENT + axis]


@kernel
def _apply_sums(slots: Slots, slot: int, sums: Floats, gravity: Triple, dt: float) -> None:
    data = slots.data
    velocity, spin = get(slots.motion, slot, VELOCITY), get(slots.motion, slot, SPIN)
    mass, displaced, resistance = 1.0 / data[slot, INVERSE_MASS], sums[VOLUME], sums[RESISTANCE]
    moment = sums[MOMENT], sums[MOMENT + 1], sums[MOMENT + 2]
    flow = sums[FLOW], sums[FLOW + 1], sums[FLOW + 2]

    # The surface resists each point of the cut, which rises at v.y + ω.z x - ω.x z. The second term of the
    # rate is the momentum that goes into the added mass, as a body plunges.
    rate = length(gravity) * max(WAVE_TIME, WAVE_TICKS * dt) + ADDED_MASS * abs(velocity[1])
    lever = -sums[AREA_Z], 0.0, sums[AREA_X]
    cut = max(sums[AREA_ZZ], 0.0), 0.0, max(sums[AREA_XX], 0.0), 0.0, -sums[AREA_XZ], 0.0
    heave = sums[AREA] * velocity[1] + lever[0] * spin[0] + lever[2] * spin[2]
    roll = add_scaled(apply(cut, spin), lever, velocity[1])

    force = add_scaled(scale(get(data, slot, ACCELERATION), mass), gravity, -displaced)
    force = add(force, add_scaled(flow, velocity, -resistance))
    moved = mass + ADDED_MASS * displaced + resistance * dt
    heaved = moved + COUPLING * rate * dt * max(sums[AREA], 0.0)
    put(data, slot, ACCELERATION, (force[0] / moved, (force[1] - rate * heave) / heaved, force[2] / moved))
    data[slot, INVERSE_MASS] = 1.0 / heaved

    inertia = get_matrix(data, slot, INERTIA)
    torque = apply(inertia, add_scaled(get(data, slot, ANGULAR_ACCELERATION), spin, -resistance / mass))
    torque = add_scaled(add(torque, cross(gravity, moment)), roll, -rate)
    righting = length(gravity) * length(moment) * dt * dt  # the spring of a keel
    inertia = blend((righting, righting, righting, 0.0, 0.0, 0.0), inertia, moved / mass)
    inertia = blend(inertia, cut, COUPLING * rate * dt)

    inverse = inverted(inertia)
    put_matrix(data, slot, INERTIA, inertia)
    put_matrix(data, slot, INVERSE_INERTIA, inverse)
    put(data, slot, ANGULAR_ACCELERATION, apply(inverse, torque))


@entry
def float_bodies(
    slots: Slots,
    polytopes: Polytopes,
    moving: Ints,
    liquids: FloatRows,
    gravity: Triple,
    dt: float,
    room: Scratch,
) -> None:
    """Change the accelerations and the masses of the awake slots that are in any of the liquids."""
    for slot in moving:
        if slots.states[slot] != AWAKE:
            continue
        for item in range(SUMS_WIDTH):
            room.sums[item] = 0.0
        center = get(slots.data, slot, CENTER)
        for row in range(slots.info[slot, FIRST_PART], slots.info[slot, END_PART]):
            _add_part(polytopes, get_part(slots.parts, row), center, liquids, room)
        if room.sums[VOLUME] > 0.0:
            _apply_sums(slots, slot, room.sums, gravity, dt)
