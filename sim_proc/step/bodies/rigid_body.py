"""`RigidBody`, the kind that falls, tumbles and collides."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar

from protocol.values import checks
from protocol.values.vectors import ZERO, Vec3
from sim_proc.step.bodies.shaped import Shaped, shape_of
from sim_proc.step.bodies.stored import Departure
from sim_proc.step.entities import Entity
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.advice import refuse_foreign_body_settings
from sim_proc.store.codecs import Cells, FloatCodec
from sim_proc.store.handles import table_of
from sim_proc.store.kinds import DESPAWN, SPAWN, after_writes_of

LEAST_MASS, MOST_MASS = 1e-6, 1e12  # kilograms
LARGEST_LOAD = 1e15  # of each component of an impulse, a force or a torque
LARGEST_KICK = 1e9  # metres a second that one push adds; the next step cuts the speed far lower
# With `yaw` and `rotation`, these are `kinematic` and the fields that `stamp_of` covers.
_WAKING_FIELDS = (
    *("pos", "scale", "stretch", "velocity", "angular_velocity", "_tc_force", "_tc_torque", "kinematic"),
    *("mass", "friction", "restitution", "rolling_resistance", "damping", "angular_damping"),
    *("gravity_scale", "solid"),
)


def _note_write(body: "RigidBody", then: Callable[[Any], None] | None = None) -> None:
    """Have the next step look for changes among the sleeping bodies of this one's kind."""
    table_of(body).changes += 1
    if then is not None:
        then(body)


def _checked_load(value: Any, what: str) -> Vec3:
    """Check a vector as `checks.vector` does, but let it be large enough to move the heaviest body."""
    try:
        return checks.vector(value, what)
    except ValueError:
        pass
    return Vec3(*(checks.number(each, what, -LARGEST_LOAD, LARGEST_LOAD) for each in value))


class _MassCodec(FloatCodec):
    """Stores a mass, and refuses one that the solver could not use."""

    expected = f"from {LEAST_MASS:g} to {MOST_MASS:g} kg"

    def write(self, cells: Cells, row: int, value: Any) -> None:
        if not LEAST_MASS <= value <= MOST_MASS:
            raise ValueError
        cells[row] = value

    def advice_for(self, value: Any) -> str:
        return "; for a body that nothing moves, set `kinematic`"


def _after_spawn(body: "RigidBody") -> None:
    after_writes_of(Oriented)[SPAWN](body)
    shape_of(type(body))


def _before_despawn(body: "RigidBody") -> None:
    if body._tc_island:
        table_of(body).store.table(Departure).add({"low": body._tc_low, "high": body._tc_high})


class RigidBody(Entity, Oriented, Shaped):
    """An entity that physics moves, after the systems have run. The kind gives it a `shape`.

    - `velocity` is that of its centre of mass, in m/s. `angular_velocity` is about the world's axes, in
      rad/s.
    - `mass` is in kilograms (1). `friction` (0.6) and `restitution` (0) are coefficients, and so is
      `rolling_resistance` (0.01), which stops round shapes.
    - `damping` and `angular_damping` (0) are the shares of its speed and of its spin that it loses in a
      second. `gravity_scale` (1) multiplies gravity.
    - A `kinematic` body is moved only by the game and by its own velocities, and pushes the others.
    - `asleep` tells whether it rests. Touching it or changing it wakes it.

    The kind may set `passes`, the layers that do not block it, `center_of_mass` along its own axes, which by
    default is its shape's, and `sleeps` (True).
    """

    _tc_after_writes: ClassVar[dict[str, Callable[[Any], None]]] = {
        **dict.fromkeys(_WAKING_FIELDS, _note_write),
        **{name: partial(_note_write, then=after_writes_of(Oriented)[name]) for name in ("yaw", "rotation")},
        SPAWN: _after_spawn,
        DESPAWN: _before_despawn,
    }
    _tc_is_reconciled_later: ClassVar[bool] = True
    passes: ClassVar[tuple[str, ...]] = ()
    center_of_mass: ClassVar[Vec3 | None] = None
    sleeps: ClassVar[bool] = True
    velocity: Vec3 = ZERO
    angular_velocity: Vec3 = ZERO
    mass: Annotated[float, _MassCodec()] = 1.0
    friction: float = 0.6
    restitution: float = 0.0
    rolling_resistance: float = 0.01
    damping: float = 0.0
    angular_damping: float = 0.0
    gravity_scale: float = 1.0
    kinematic: bool = False
    asleep: bool = False
    _tc_force: Vec3 = ZERO  # these two act throughout the next step, which clears them
    _tc_torque: Vec3 = ZERO  # about the centre of mass
    _tc_still: float = 0.0  # seconds for which it has hardly moved
    _tc_island: int = 0  # while it sleeps, the lowest id among those that fell asleep with it
    _tc_stamp: float = 0.0  # a checksum of its fields at that time, which shows that the game has changed one
    _tc_low: Vec3 = ZERO  # these two are the corners of the box around it at that time
    _tc_high: Vec3 = ZERO

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        refuse_foreign_body_settings(cls)
        checks.names(cls.passes, f"{cls.__name__}.passes")
        if cls.center_of_mass is not None:
            checks.vector(cls.center_of_mass, f"{cls.__name__}.center_of_mass")

    @property
    def center(self) -> Vec3:
        """The body's centre of mass, in the world."""
        from sim_proc.step.bodies.masses import mass_frame  # it needs the kernels, which few games do

        return mass_frame(self).center

    def velocity_at(self, point: Vec3) -> Vec3:
        """Return the velocity of the part of the body that is at a point of the world."""
        return self.velocity + self.angular_velocity.cross(checks.vector(point, "velocity_at") - self.center)

    def push(self, impulse: Vec3, *, at: Vec3 | None = None) -> None:
        """Apply an impulse in N·s, at once. One `at` a point of the world turns the body too."""
        from sim_proc.step.bodies.masses import mass_frame

        impulse = _checked_load(impulse, "push")
        point = None if at is None else checks.vector(at, "push: at")
        if not self.kinematic:
            if impulse.length > LARGEST_KICK * self.mass:
                impulse *= LARGEST_KICK * self.mass / impulse.length
            self.velocity += impulse / self.mass
            if point is not None:
                self.angular_velocity += mass_frame(self).spin_from(impulse, point)

    def force(self, force: Vec3, *, at: Vec3 | None = None) -> None:
        """Apply a force in newtons for this tick. One `at` a point of the world turns the body too."""
        force = _checked_load(force, "force")
        if at is not None:
            self._tc_torque += (checks.vector(at, "force: at") - self.center).cross(force)
        self._tc_force += force
        if force != ZERO:
            self._wake()

    def torque(self, torque: Vec3) -> None:
        """Apply a torque in N·m about the world's axes, for this tick."""
        torque = _checked_load(torque, "torque")
        self._tc_torque += torque
        if torque != ZERO:
            self._wake()

    def teleport(self, pos: Vec3, *, yaw: float | None = None) -> None:
        """Put the body at `pos` and at rest, touching nothing on the way. `yaw` turns it, in radians."""
        super().teleport(pos, yaw=yaw)
        self.velocity = self.angular_velocity = ZERO

    def _wake(self) -> None:
        self.asleep = False
        self._tc_still = 0.0
