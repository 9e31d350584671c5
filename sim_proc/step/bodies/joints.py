"""Joints: entities that tie a rigid body to another, or to the world."""

from collections.abc import Callable
from math import inf
from typing import Annotated, Any, ClassVar

from protocol.values import checks
from protocol.values.vectors import UP, ZERO, Vec3
from sim_proc.maths.quaternions import IDENTITY, Quat
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.entities import Entity
from sim_proc.store.codecs import FloatCodec
from sim_proc.store.containers import FixedTupleCodec
from sim_proc.store.handles import stored_value, table_of
from sim_proc.store.kinds import DESPAWN, SPAWN, built_in

Impulses = Annotated[tuple[float, ...], FixedTupleCodec(FloatCodec(), 14)]


def _tie(joint: "Joint") -> None:
    """Fix a joint's place and axis on its two bodies, as they stand now."""
    name = type(joint).__name__
    if not isinstance(joint, HingeJoint | BallJoint | SliderJoint | WeldJoint | RopeJoint):
        raise TypeError(f"{name}: is only the base of the joints; spawn a tc.HingeJoint or another of those")
    for field in "a", "b":
        id_ = stored_value(joint, field)
        if id_ and table_of(joint).store.find(id_) is None:
            raise ReferenceError(f"{name}.{field} was despawned")
    a, b = joint.a, joint.b
    if a is b:
        raise ValueError(f"{name}: `a` and `b` are one body; for the world, leave `b` as None")
    frame = Quat.looking(checks.direction(joint.axis, f"{name}.axis"))
    end = joint.pos
    if isinstance(joint, RopeJoint):
        end = a.pos if joint.end is None else joint.end
        joint._tc_measure = (end - joint.pos).length
        if joint.length is None:
            joint.length = joint._tc_measure
    joint._tc_anchor_a = a.rotation.inverse() * (end - a.pos)
    joint._tc_frame_a = a.rotation.inverse() * frame
    joint._tc_anchor_b = joint.pos if b is None else b.rotation.inverse() * (joint.pos - b.pos)
    joint._tc_frame_b = frame if b is None else b.rotation.inverse() * frame
    joint._tc_bodies = a.id, 0 if b is None else b.id


def _wake_bodies(joint: "Joint") -> None:
    for body in filter(None, map(table_of(joint).store.find, joint._tc_bodies)):
        body.asleep = False


def _tie_anew(joint: "Joint") -> None:
    _wake_bodies(joint)
    _tie(joint)
    _wake_bodies(joint)


class Joint(Entity):
    """The base of the joints. One ties the body `a` to the body `b`, or to the world if that is None.

    `pos` and `axis` (up) are in the world. The joint fixes them on the bodies when it is spawned, and again
    when one of these four is assigned. `force` is the newtons that it bore on the last tick. If that is more
    than `breaks_at`, it is `broken` and holds nothing. The two bodies pass through each other, unless it
    `collides`. A joint is despawned on the tick when one of its bodies is.
    """

    _tc_after_writes: ClassVar[dict[str, Callable[[Any], None]]] = {
        **dict.fromkeys(("a", "b", "pos", "axis"), _tie_anew),
        SPAWN: _tie,
        DESPAWN: _wake_bodies,
    }
    a: RigidBody
    b: RigidBody | None = None
    axis: Vec3 = UP
    breaks_at: float = inf
    broken: bool = False
    collides: bool = False
    force: float = 0.0
    _tc_bodies: tuple[int, int] = (0, 0)  # the ids of `a` and `b`
    _tc_anchor_a: Vec3 = ZERO  # these four are in the bodies' own frames
    _tc_anchor_b: Vec3 = ZERO
    _tc_frame_a: Quat = IDENTITY
    _tc_frame_b: Quat = IDENTITY
    _tc_impulses: Impulses = (0.0,) * 14
    _tc_stamp: float = 0.0  # a checksum of its settings, which shows that the game has changed one
    _tc_measure: float = 0.0  # its angle or its length


class DrivenJoint(Joint):
    """The base of the joints that have a motor and a spring."""

    motor_speed: float = 0.0
    motor_strength: float = 0.0
    spring: float = 0.0
    spring_damping: float = 0.5
    rest: float = 0.0


@built_in
class HingeJoint(DrivenJoint):
    """Lets `a` turn about `axis`, from the angle `low` to `high` (no limits), in radians from where it began.

    A motor turns it at `motor_speed` rad/s, with at most `motor_strength` N·m (0, for none). A spring of
    `spring` hertz (0, for none) pulls it to the angle `rest`, with the damping ratio `spring_damping` (0.5).
    """

    low: float = -inf
    high: float = inf

    @property
    def angle(self) -> float:
        """The radians by which `a` has turned about the axis, relative to `b`."""
        return self._tc_measure


@built_in
class SliderJoint(DrivenJoint):
    """Lets `a` slide along `axis`, from `low` to `high` (no limits), in metres from where it began.

    Its motor and its spring are a hinge's, in metres and newtons.
    """

    low: float = -inf
    high: float = inf

    @property
    def travel(self) -> float:
        """The metres by which `a` has moved along the axis, relative to `b`."""
        return self._tc_measure


@built_in
class BallJoint(DrivenJoint):
    """Lets `a` turn any way about `pos`, as a shoulder does.

    Its `axis` may swing by `max_swing` radians, and it may twist about that by `max_twist` (no limits). Its
    motor and `rest` are a hinge's, for the twist. Its spring pulls the swing back too.
    """

    max_swing: float = inf
    max_twist: float = inf


@built_in
class WeldJoint(Joint):
    """Holds `a` to `b` as they stand."""


@built_in
class RopeJoint(DrivenJoint):
    """Keeps a point of `a` from `min_length` (0) to `length` metres away from `pos`, which is on `b`.

    `end` is that point of `a` in the world, by default its `pos`. `length` is by default their distance. The
    motor winds the rope out, and the spring pulls or pushes it to the length `rest`, as a slider's do.
    """

    end: Vec3 | None = None
    length: float | None = None
    min_length: float = 0.0

    @property
    def distance(self) -> float:
        """The metres between the rope's two ends."""
        return self._tc_measure
