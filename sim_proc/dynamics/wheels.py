"""Works out the force and the torque that a vehicle's wheels put on it for one tick.

Each wheel that touches has four constraints: its spring, the stop at the end of its travel, and its tyre
along and across the way that it rolls. They are solved together for the velocity at the end of the tick,
which keeps them stable at any tick rate. The result is a force and not an impulse. So it cancels gravity in
every substep, and a parked vehicle does not creep.

All is along the vehicle's own axes, and for one kilogram. So an impulse is in m/s.
"""

from math import inf, pi, sqrt
from typing import NamedTuple

from protocol.kernels.decorators import Flags, FloatRows, Floats, entry, kernel
from sim_proc.collision.vectors import ZERO, Triple, add, cross, dot, length, reject, save, scale, subtract
from sim_proc.dynamics.geometry.algebra import (
    KERNEL_OPTIONS,  # noqa: F401
    Axes,
    Symmetric,
    add_scaled,
    apply,
    axes_of,
    get,
    get_matrix,
    get_rotation,
    inverted,
    multiply,
    normalized,
    put,
    to_local,
    to_world,
)
from sim_proc.maths.elementary import atan2, cos, sin
from sim_proc.maths.rotations import squared_length, unit

SWEEPS = 6
STEEPEST = 0.35  # ground whose normal has less of the vehicle's up is a wall
# Tyres push from this share of the way up to the centre of mass, so that no turn rolls it over.
TYRE_HEIGHT = 0.75
FRONT_SLIP, REAR_SLIP = 0.1, 0.08  # radians of slip at which a tyre has all its grip
REAR_GRIP, DRIFT_GRIP = 1.25, 0.9  # of `grip`: usually, and under the handbrake
SLIDE_RATE = 5.0  # the share of the error in a slide's angle that is corrected in a second
DRIFT_ANGLE = 0.55  # radians between the heading and the motion, in a full drift
STEER_IN, STEER_OUT, DRIFT_IN, DRIFT_OUT = 4.0, 8.0, 8.0, 2.5  # shares of the whole in a second
COASTING, HANDBRAKING = 0.1, 0.25  # of `braking`
REVERSE = 0.3  # of `top_speed`
CRAWL = 1.0  # m/s; a slower vehicle may change its direction, and is held if it has no throttle
DISTURBANCE = 0.005  # metres or m/s; ground that moves more wakes a vehicle

RADIUS, TRAVEL, STEERS, DRIVE, IS_REAR = range(3, 8)  # a wheel's row has these after its place
FACTORS, CENTER, INVERSE_INERTIA = 0, 3, 6  # in a vehicle's frame
DIRECTION, MOMENT, RESPONSE, TARGET, SOFTNESS, IMPULSE, WISH, ROW_WIDTH = 0, 3, 6, 9, 10, 11, 12, 13
# WISH is the share of a tyre's grip that the pedals ask for.
SPRING, STOP, ALONG, ACROSS, ROWS_A_WHEEL = range(5)

Motion = tuple[Triple, Triple]  # a velocity and a spin


class VehicleColumns(NamedTuple):
    """The columns of one kind of vehicle."""

    pos: FloatRows
    rotation: FloatRows
    velocity: FloatRows
    angular_velocity: FloatRows
    mass: Floats
    gravity_scale: Floats
    solid: Flags
    asleep: Flags
    top_speed: Floats
    acceleration: Floats
    braking: Floats
    grip: Floats
    max_steer: Floats
    spring: Floats
    spring_damping: Floats
    assist: Floats
    speed: Floats
    grounded: Flags
    skid: Floats
    force: FloatRows
    torque: FloatRows
    throttle: Floats
    steer: Floats
    brake: Floats
    handbrake: Flags
    steering: Floats
    drift: Floats
    lock: Floats
    lifts: FloatRows
    turns: FloatRows


class Ground(NamedTuple):
    """What is under each wheel of each vehicle, in the world. The last two are what the wheel got from it."""

    distances: Floats  # from the top of the wheel's travel
    normals: FloatRows
    velocities: FloatRows
    grips: Floats
    forces: FloatRows
    loads: Floats  # the newtons of that force which are the spring's


class Chassis(NamedTuple):
    """One vehicle in this tick."""

    row: int
    first: int  # its first row of the ground
    axes: Axes
    factors: Triple
    center: Triple
    inverse_inertia: Symmetric
    weight: float  # in m/s²
    dt: float


@kernel
def _clamped(value: float, most: float) -> float:
    return min(max(value, -most), most)


@kernel
def _ramp(value: float, low: float, high: float) -> float:
    """Return 0 up to `low`, and 1 from `high` on."""
    return min(max((value - low) / (high - low), 0.0), 1.0)


@kernel
def _is_usable(columns: VehicleColumns, row: int) -> bool:
    """Return whether a vehicle has no NaN and nothing absurd. The solver reports one that has."""
    pos, velocity, spin = (
        get(columns.pos, row, 0),
        get(columns.velocity, row, 0),
        get(columns.angular_velocity, row, 0),
    )
    total = (
        length(pos)
        + length(velocity)
        + length(spin)
        + length(get(columns.force, row, 0))
        + length(get(columns.torque, row, 0))
    )
    is_finite = total + abs(columns.gravity_scale[row]) < 1e18 and 0.0 < columns.mass[row] < inf
    return bool(is_finite and 1e-6 < squared_length(get_rotation(columns.rotation, row, 0)) < 1e6)


@entry
def aim_rays(
    columns: VehicleColumns, wheels: FloatRows, frames: FloatRows, origins: FloatRows, directions: FloatRows
) -> float:
    """Write each wheel's ray, which goes down from the top of its travel. Return the longest's length."""
    reach = 0.0
    for row in range(len(frames)):
        pos, axes, factors = ZERO, axes_of((0.0, 0.0, 0.0, 1.0)), get(frames, row, FACTORS)
        if _is_usable(columns, row):
            pos, axes = get(columns.pos, row, 0), axes_of(unit(get_rotation(columns.rotation, row, 0)))
        for wheel in range(len(wheels)):
            top = multiply(add(get(wheels, wheel, 0), (0.0, wheels[wheel, TRAVEL], 0.0)), factors)
            put(origins, row * len(wheels) + wheel, 0, add(pos, to_world(axes, top)))
            put(directions, row * len(wheels) + wheel, 0, scale(axes[1], -1.0))
            reach = max(reach, (2.0 * wheels[wheel, TRAVEL] + wheels[wheel, RADIUS]) * factors[1])
    return reach


@kernel
def _find_lifts(
    columns: VehicleColumns, car: Chassis, wheels: FloatRows, ground: Ground
) -> tuple[int, Triple]:
    """Put each wheel on the ground, or let it drop. Return how many touch, and the ground's mean velocity.

    A wheel that does not touch is given an infinite distance. Ground that has moved wakes the vehicle.
    """
    touching, velocity = 0, ZERO
    for wheel in range(len(wheels)):
        ray, travel, before = car.first + wheel, wheels[wheel, TRAVEL], columns.lifts[car.row, wheel]
        lift = travel + wheels[wheel, RADIUS] - ground.distances[ray] / car.factors[1]
        if (
            columns.solid[car.row]
            and lift >= -travel
            and dot(get(ground.normals, ray, 0), car.axes[1]) >= STEEPEST
        ):
            touching += 1
            velocity = add(velocity, get(ground.velocities, ray, 0))
        else:
            ground.distances[ray] = inf
            lift = max(-0.5 * travel, before - 8.0 * travel * car.dt)
        lift = min(lift, travel)
        if columns.asleep[car.row] and max(abs(lift - before), length(velocity)) > DISTURBANCE:
            columns.asleep[car.row] = False
        if not columns.asleep[car.row]:
            columns.lifts[car.row, wheel] = lift + 0.0
    return touching, scale(velocity, 1.0 / max(touching, 1))


@kernel
def _steer(columns: VehicleColumns, car: Chassis, wheelbase: float, velocity: Triple) -> None:
    """Ease the steering and the handbrake, and turn the wheels by no more than the tyres can follow."""
    row, steering, wish = car.row, columns.steering[car.row], columns.steer[car.row]
    step = car.dt * (STEER_IN if (wish - steering) * steering >= 0.0 else STEER_OUT)
    steering = wish if abs(wish - steering) <= step else steering + _clamped(wish - steering, step)
    drift = columns.drift[row] + car.dt * (DRIFT_IN if columns.handbrake[row] else -DRIFT_OUT)
    columns.steering[row], columns.drift[row] = steering + 0.0, _ramp(drift, 0.0, 1.0)
    at_the_limit = wheelbase * columns.grip[row] * car.weight / (1.0 + velocity[2] * velocity[2])
    lock = -steering * min(columns.max_steer[row], at_the_limit + 0.4 * FRONT_SLIP)
    if velocity[2] > 0.0:  # in a slide the wheels swing towards the motion, as a driver would steer them
        slip = atan2(velocity[0], velocity[2])
        lock += (slip - _clamped(slip, FRONT_SLIP)) * _ramp(velocity[2], 4.0, 8.0)
    columns.lock[row] = _clamped(lock, columns.max_steer[row]) + 0.0


@kernel
def _pedals(columns: VehicleColumns, row: int, speed: float) -> tuple[float, float]:
    """Return the accelerations of the engine and of the brakes."""
    throttle, brake = columns.throttle[row], columns.brake[row]
    if throttle * speed < 0.0 and abs(speed) > CRAWL:
        return 0.0, columns.braking[row] * max(brake, abs(throttle))
    if abs(speed) < CRAWL and (throttle == 0.0 or columns.handbrake[row]):
        return 0.0, columns.braking[row]
    if throttle == 0.0:
        return 0.0, columns.braking[row] * max(brake, COASTING)
    share = abs(speed) / (1e-9 + columns.top_speed[row] * (1.0 if throttle > 0.0 else REVERSE))
    return throttle * columns.acceleration[row] * max(1.0 - share * share * share, -1.0), columns.braking[
        row
    ] * brake


@kernel
def _motion_of(columns: VehicleColumns, car: Chassis) -> Motion:
    """Return a vehicle's motion at the start of the tick."""
    velocity, spin = get(columns.velocity, car.row, 0), get(columns.angular_velocity, car.row, 0)
    return to_local(car.axes, velocity), to_local(car.axes, spin)


@kernel
def _set_row(rows: FloatRows, row: int, car: Chassis, arm: Triple, direction: Triple, target: float) -> None:
    """Make a hard constraint that the point at `arm` moves along a direction at the speed `target`."""
    moment = cross(arm, direction)
    put(rows, row, DIRECTION, direction)
    put(rows, row, MOMENT, moment)
    put(rows, row, RESPONSE, apply(car.inverse_inertia, moment))
    rows[row, TARGET] = target
    rows[row, SOFTNESS] = rows[row, IMPULSE] = rows[row, WISH] = 0.0


@kernel
def _excess(rows: FloatRows, row: int, motion: Motion) -> float:
    """Return by how much a constraint's speed is above its target."""
    return float(
        dot(get(rows, row, DIRECTION), motion[0]) + dot(get(rows, row, MOMENT), motion[1]) - rows[row, TARGET]
    )


@kernel
def _solve_row(rows: FloatRows, row: int, motion: Motion, low: float, high: float) -> Motion:
    """Solve one constraint, with its whole impulse kept from `low` to `high`."""
    before, softness, response = rows[row, IMPULSE], rows[row, SOFTNESS], get(rows, row, RESPONSE)
    change = -(_excess(rows, row, motion) + softness * before) / (
        1.0 + dot(get(rows, row, MOMENT), response) + softness
    )
    rows[row, IMPULSE] = min(max(before + change, low), high)
    change = rows[row, IMPULSE] - before
    return add_scaled(motion[0], get(rows, row, DIRECTION), change), add_scaled(motion[1], response, change)


@kernel
def _set_wheel(
    columns: VehicleColumns, car: Chassis, wheels: FloatRows, wheel: int, ground: Ground, rows: FloatRows
) -> None:
    """Make the constraints of a wheel that touches.

    Its spring pushes with f = preload + k x - c v at the end of the tick. That is the soft constraint
    v + impulse / (dt (c + k dt)) = (preload + k x) / (c + k dt).
    Its stop keeps the mean of the tick's first and last speeds from closing more than the gap that is left.
    """
    ray, first, lift = car.first + wheel, ROWS_A_WHEEL * wheel, columns.lifts[car.row, wheel]
    normal, moving = (
        to_local(car.axes, get(ground.normals, ray, 0)),
        to_local(car.axes, get(ground.velocities, ray, 0)),
    )
    arm = subtract(
        multiply(add(get(wheels, wheel, 0), (0.0, lift - wheels[wheel, RADIUS], 0.0)), car.factors),
        car.center,
    )
    omega, share, metres = 2.0 * pi * columns.spring[car.row], 1.0 / len(wheels), car.factors[1] * normal[1]
    push = share * (car.weight + omega * omega * lift * metres)
    resistance = 1e-9 + share * omega * (2.0 * columns.spring_damping[car.row] + omega * car.dt)
    _set_row(rows, first + SPRING, car, arm, normal, dot(moving, normal) + push / resistance)
    rows[first + SPRING, SOFTNESS] = 1.0 / (car.dt * resistance)
    ground.loads[ray] = max(push, 0.0) * columns.mass[car.row]
    _set_row(rows, first + STOP, car, arm, normal, dot(moving, normal))
    gap = (wheels[wheel, TRAVEL] - lift) * metres
    closing = -_excess(rows, first + STOP, _motion_of(columns, car))
    rows[first + STOP, TARGET] += min(closing - 2.0 * gap / car.dt, 0.0)
    angle = columns.lock[car.row] * wheels[wheel, STEERS]
    along = normalized(reject((sin(angle), 0.0, cos(angle)), normal), (0.0, 0.0, 1.0))
    across, raised = cross(normal, along), add_scaled(arm, normal, -TYRE_HEIGHT * dot(arm, normal))
    _set_row(rows, first + ALONG, car, raised, along, dot(moving, along))
    _set_row(rows, first + ACROSS, car, raised, across, dot(moving, across))


@kernel
def _solve_wheel(
    columns: VehicleColumns,
    car: Chassis,
    wheels: FloatRows,
    wheel: int,
    grip: float,
    pedals: tuple[float, float],
    rows: FloatRows,
    motion: Motion,
) -> Motion:
    """Solve a wheel's constraints once. A tyre's grip across lessens with the grip that it uses along."""
    first, is_rear = ROWS_A_WHEEL * wheel, wheels[wheel, IS_REAR] != 0.0
    motion = _solve_row(rows, first + SPRING, motion, 0.0, inf)
    motion = _solve_row(rows, first + STOP, motion, 0.0, inf)
    limit = grip * rows[first + SPRING, IMPULSE] * (REAR_GRIP if is_rear else 1.0)
    engine, brake = pedals[0] * wheels[wheel, DRIVE] * car.dt, pedals[1] * car.dt / len(wheels)
    if is_rear and columns.handbrake[car.row]:
        brake = max(brake, 2.0 * HANDBRAKING * columns.braking[car.row] * car.dt / len(wheels))
    motion = _solve_row(
        rows, first + ALONG, motion, _clamped(engine - brake, limit), _clamped(engine + brake, limit)
    )
    used, rolling = rows[first + ALONG, IMPULSE], abs(_excess(rows, first + ALONG, motion))
    rows[first + ALONG, WISH] = max(abs(engine) - brake, brake * _ramp(rolling, CRAWL, 5.0)) / (1e-12 + limit)
    limit = sqrt(max(limit * limit - 0.3 * used * used, 0.0))
    if is_rear:
        limit *= 1.0 + (DRIFT_GRIP / REAR_GRIP - 1.0) * columns.drift[car.row] * _ramp(rolling, CRAWL, 5.0)
    rows[first + ACROSS, SOFTNESS] = rolling * (REAR_SLIP if is_rear else FRONT_SLIP) / (1e-12 + limit)
    return _solve_row(rows, first + ACROSS, motion, -limit, limit)


@kernel
def _catch_slide(
    columns: VehicleColumns, car: Chassis, before: Triple, after: Triple, spin: Triple, grip: float
) -> Triple:
    """Return the spin, with its yaw changed to bring the angle of a slide near to what the driver asks for.

    `before` and `after` are the velocities over the ground at the two ends of the tick.
    """
    if before[2] < 3.0 or after[2] < 3.0:
        return spin
    slip = atan2(before[0], before[2])
    path_rate = (atan2(after[0], after[2]) - slip) / car.dt
    asked = columns.steering[car.row] * columns.drift[car.row] * DRIFT_ANGLE
    usual = FRONT_SLIP + columns.max_steer[car.row] * (1.0 - _ramp(before[2], 3.0, 10.0))
    leeway = usual * (1.0 - abs(asked) / DRIFT_ANGLE)
    asked *= _ramp(before[2], 3.0, 8.0)
    slowest = path_rate + SLIDE_RATE * (slip - asked - leeway)
    fastest = path_rate + SLIDE_RATE * (slip - asked + leeway)
    change = _clamped(
        min(max(spin[1], slowest), fastest) - spin[1], columns.assist[car.row] * grip * car.weight * car.dt
    )
    return spin[0], spin[1] + change, spin[2]


@kernel
def _level_in_the_air(assist: float, up: Triple, spin: Triple, dt: float) -> Triple:
    """Return the spin, eased towards that which turns the vehicle upright. One on its roof is left alone."""
    if up[1] <= 0.0:
        return spin
    wish = scale(cross((0.0, 1.0, 0.0), up), 2.5)
    return add_scaled(spin, subtract(wish, spin), min(1.0, 6.0 * assist * dt))


@kernel
def _note_wheels(
    columns: VehicleColumns, car: Chassis, wheels: FloatRows, ground: Ground, rows: FloatRows, motion: Motion
) -> None:
    """Write each wheel's force and how far it has rolled, and the vehicle's `skid`."""
    row, skid = car.row, 0.0
    for wheel in range(len(wheels)):
        first, rolling = ROWS_A_WHEEL * wheel, columns.speed[row]
        is_locked = columns.handbrake[row] and wheels[wheel, IS_REAR] != 0.0
        if ground.distances[car.first + wheel] < inf:
            impulse = ZERO
            for each in range(first, first + ROWS_A_WHEEL):
                impulse = add_scaled(impulse, get(rows, each, DIRECTION), rows[each, IMPULSE])
            put(
                ground.forces,
                car.first + wheel,
                0,
                scale(to_world(car.axes, impulse), columns.mass[row] / car.dt),
            )
            rolling = _excess(rows, first + ALONG, motion)
            if rows[first + SPRING, IMPULSE] > 0.25 * car.weight * car.dt / len(wheels):
                sliding = abs(_excess(rows, first + ACROSS, motion)) - 1.5 * FRONT_SLIP * abs(rolling)
                skid += max(
                    _ramp(sliding, 0.3, 3.0),
                    _ramp(rows[first + ALONG, WISH], 1.2, 3.0),
                    _ramp(abs(rolling), CRAWL, 10.0) if is_locked else 0.0,
                )
        if not (columns.asleep[row] or is_locked):
            turn = columns.turns[row, wheel] + rolling * car.dt / (wheels[wheel, RADIUS] * car.factors[1])
            columns.turns[row, wheel] = turn - 2.0 * pi * int(turn / (2.0 * pi)) + 0.0
    columns.skid[row] = min(1.0, 2.0 * skid / len(wheels))


@kernel
def _run_vehicle(
    columns: VehicleColumns,
    car: Chassis,
    wheels: FloatRows,
    wheelbase: float,
    ground: Ground,
    gravity: Triple,
    rows: FloatRows,
) -> None:
    row, mass, dt = car.row, columns.mass[car.row], car.dt
    touching, carried = _find_lifts(columns, car, wheels, ground)
    velocity = to_local(car.axes, subtract(get(columns.velocity, row, 0), carried))
    columns.speed[row], columns.grounded[row] = velocity[2] + 0.0, touching > 0
    if not columns.asleep[row]:
        _steer(columns, car, wheelbase * car.factors[2], velocity)
    acceleration = add_scaled(gravity, get(columns.force, row, 0), 1.0 / mass)
    torque = to_local(car.axes, get(columns.torque, row, 0))
    start = _motion_of(columns, car)
    free = (
        add_scaled(start[0], to_local(car.axes, acceleration), dt),
        add_scaled(start[1], apply(car.inverse_inertia, torque), dt / mass),
    )
    motion, pedals, mean_grip = free, _pedals(columns, row, velocity[2]), 0.0
    for wheel in range(len(wheels)):
        if ground.distances[car.first + wheel] < inf:
            _set_wheel(columns, car, wheels, wheel, ground, rows)
            mean_grip += columns.grip[row] * ground.grips[car.first + wheel] / len(wheels)
    for sweep in range(SWEEPS):
        for step in range(len(wheels)):
            wheel = step if sweep % 2 == 0 else len(wheels) - 1 - step  # or it would pull to one side
            if ground.distances[car.first + wheel] < inf:
                grip = columns.grip[row] * ground.grips[car.first + wheel]
                motion = _solve_wheel(columns, car, wheels, wheel, grip, pedals, rows, motion)
    _note_wheels(columns, car, wheels, ground, rows, motion)
    if columns.asleep[row]:
        return
    if touching > 0:
        after = subtract(motion[0], to_local(car.axes, carried))
        spin = _catch_slide(columns, car, velocity, after, motion[1], mean_grip)
    else:
        up = normalized(to_local(car.axes, scale(gravity, -1.0)), ZERO)
        spin = _level_in_the_air(columns.assist[row], up, motion[1], dt)
    force = to_world(car.axes, subtract(motion[0], free[0]))
    torque = to_world(car.axes, apply(inverted(car.inverse_inertia), subtract(spin, free[1])))
    save(columns.force, row, 0, add_scaled(get(columns.force, row, 0), force, mass / dt))
    save(columns.torque, row, 0, add_scaled(get(columns.torque, row, 0), torque, mass / dt))


@entry
def run_wheels(
    columns: VehicleColumns,
    wheels: FloatRows,
    wheelbase: float,
    frames: FloatRows,
    ground: Ground,
    gravity: Triple,
    dt: float,
    rows: FloatRows,
) -> None:
    """Add its wheels' force and torque to each vehicle of one kind, and reset its controls.

    A sleeping vehicle gets neither, but its wheels' forces are found, since it still weighs on its ground.
    """
    for row in range(len(frames)):
        if _is_usable(columns, row):
            own_gravity = scale(gravity, columns.gravity_scale[row])
            car = Chassis(
                row,
                row * len(wheels),
                axes_of(unit(get_rotation(columns.rotation, row, 0))),
                get(frames, row, FACTORS),
                get(frames, row, CENTER),
                get_matrix(frames, row, INVERSE_INERTIA),
                length(own_gravity),
                dt,
            )
            _run_vehicle(columns, car, wheels, wheelbase, ground, own_gravity, rows)
        columns.throttle[row] = columns.steer[row] = 0.0
        columns.brake[row], columns.handbrake[row] = 1.0, False
