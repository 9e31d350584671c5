"""The cameras that a view may hold: rigs that follow a target, and cameras that the game places itself."""

from dataclasses import KW_ONLY, dataclass

from protocol.values import checks
from protocol.values.angles import angle
from protocol.values.controls import MAX_PITCH
from protocol.values.vectors import UP, Vec3
from sim_proc.maths.quaternions import Quat, checked_rotation
from sim_proc.step.entities import Entity

USUAL_SMOOTH = 0.15  # seconds, for `smooth=True`


@dataclass(frozen=True, slots=True)
class Follow:
    """A camera that looks at its target from behind. The mouse orbits it, and it moves in at walls.

    - `target`: an entity, or a point in metres.
    - `distance`: the metres from the target. Default 6.
    - `pitch`: the angle that it starts at, in radians. A negative one looks down. Default -0.38.
    - `fov`: the field of view from the top of the window to the bottom, in radians. Default 0.95.
    - `collide`: whether it moves in at walls. Default True.
    """

    target: Entity | Vec3
    _: KW_ONLY
    distance: float = 6.0
    pitch: float = -0.38
    fov: float = 0.95
    collide: bool = True

    def __post_init__(self) -> None:
        name = type(self).__name__
        checks.instance(self.target, f"{name}.target", Entity, Vec3)
        checks.vector(self.target if isinstance(self.target, Vec3) else self.target.pos, f"{name}.target")
        checks.number(self.distance, f"{name}.distance", 0, 100_000)
        angle(self.pitch, f"{name}.pitch", -MAX_PITCH, MAX_PITCH)
        angle(self.fov, f"{name}.fov", 0.01, 3)


@dataclass(frozen=True, slots=True)
class Orbit(Follow):
    """A camera that looks at its target from a direction that the game sets, and may circle it.

    The mouse does not turn it, but still moves an input's `tc.aim()`.

    - `target`: an entity, or a point in metres.
    - `distance`: the metres from the target. Default 6.
    - `pitch`: the angle that it looks at, in radians. A negative one looks down. Default -0.38.
    - `fov`: the field of view from the top of the window to the bottom, in radians. Default 0.95.
    - `collide`: whether it moves in at walls. Default True.
    - `yaw`: the direction that it looks in, in radians. Default 0.
    - `speed`: the radians that are added to `yaw` each second. Default 0.
    """

    _: KW_ONLY
    yaw: float = 0.0
    speed: float = 0.0

    def __post_init__(self) -> None:
        Follow.__post_init__(self)
        checks.number(self.yaw, "Orbit.yaw")
        checks.number(self.speed, "Orbit.speed")


@dataclass(frozen=True, slots=True)
class Chase(Follow):
    """A camera that stays behind an entity, and swings round as its heading changes.

    - `target`: the entity.
    - `distance`: the metres from the target. Default 6.
    - `pitch`: the angle that it looks at, in radians. A negative one looks down. Default -0.25.
    - `fov`: the field of view from the top of the window to the bottom, in radians. Default 0.95.
    - `collide`: whether it moves in at walls. Default True.
    - `height`: how far above the target's centre it looks, in metres. Default 1.
    - `smooth`: the seconds by which it trails the heading. Default 0.25.
    """

    target: Entity
    _: KW_ONLY
    pitch: float = -0.25
    height: float = 1.0
    smooth: float = 0.25

    def __post_init__(self) -> None:
        checks.instance(self.target, "Chase.target", Entity)
        Follow.__post_init__(self)
        checks.number(self.target.yaw, "Chase.target")
        checks.number(self.height, "Chase.height", -1000, 1000)
        object.__setattr__(self, "smooth", _checked_smooth(self.smooth, "Chase.smooth"))


@dataclass(frozen=True, slots=True)
class FirstPerson:
    """A camera that looks from an entity's eyes, and that the mouse turns.

    - `target`: the entity, which is not drawn. When it is teleported, the view turns to its `yaw`.
    - `fov`: the field of view from the top of the window to the bottom, in radians. Default 1.25.
    """

    target: Entity
    _: KW_ONLY
    fov: float = 1.25

    def __post_init__(self) -> None:
        checks.vector(checks.instance(self.target, "FirstPerson.target", Entity).pos, "FirstPerson.target")
        angle(self.fov, "FirstPerson.fov", 0.01, 3)


@dataclass(frozen=True, slots=True)
class PlacedCamera:
    """The base of the cameras that stand where the game says."""

    pos: Vec3
    look_at: Vec3 | Entity | None = None
    _: KW_ONLY
    rotation: Quat | None = None
    up: Vec3 = UP
    smooth: float = 0.0

    def __post_init__(self) -> None:
        name = type(self).__name__
        object.__setattr__(self, "pos", checks.vector(self.pos, f"{name}.pos"))
        object.__setattr__(self, "up", checks.direction(self.up, f"{name}.up"))
        object.__setattr__(self, "smooth", _checked_smooth(self.smooth, f"{name}.smooth"))
        if isinstance(self.look_at, Entity):
            checks.vector(self.look_at.pos, f"{name}.look_at")
        elif self.look_at is not None:
            object.__setattr__(self, "look_at", checks.vector(self.look_at, f"{name}.look_at"))
        if self.rotation is not None:
            if self.look_at is not None or self.up != UP:
                raise ValueError(f"{name}: give `rotation`, or else `look_at` and `up`; not both")
            object.__setattr__(self, "rotation", checked_rotation(self.rotation, f"{name}.rotation"))


@dataclass(frozen=True, slots=True)
class Camera(PlacedCamera):
    """A camera with perspective, which stands where the game says and ignores walls.

    - `pos`: where it stands, in metres.
    - `look_at`: a point or an entity that it faces. Default None, which faces +Z.
    - `up`: the direction that is up in the picture, as nearly as can be. Default +Y.
    - `rotation`: a `Quat`, in place of those two. Default None.
    - `smooth`: the seconds by which it trails its place and rotation. Default 0.
    - `fov`: the field of view from the top of the window to the bottom, in radians. Default 0.95.
    """

    _: KW_ONLY
    fov: float = 0.95

    def __post_init__(self) -> None:
        PlacedCamera.__post_init__(self)
        angle(self.fov, "Camera.fov", 0.01, 3)


@dataclass(frozen=True, slots=True)
class Orthographic(PlacedCamera):
    """A camera with no perspective, in which far things are as large as near ones.

    - `pos`: where it stands, in metres. It shows nothing that is behind it.
    - `look_at`: a point or an entity that it faces. Default None, which faces +Z.
    - `up`: the direction that is up in the picture, as nearly as can be. Default +Y.
    - `rotation`: a `Quat`, in place of those two. Default None.
    - `smooth`: the seconds by which it trails its place, rotation and height. Default 0.
    - `height`: the metres from the top of the picture to the bottom. Default 20.
    """

    _: KW_ONLY
    height: float = 20.0

    def __post_init__(self) -> None:
        PlacedCamera.__post_init__(self)
        checks.number(self.height, "Orthographic.height", 0.01, 100_000)


AnyCamera = Follow | FirstPerson | PlacedCamera


def checked_camera(value: object, what: str) -> AnyCamera:
    if not isinstance(value, AnyCamera):
        raise TypeError(f"{what}: expected a camera, such as tc.Follow or tc.Camera; got {value!r:.200}")
    return value


def _checked_smooth(value: float, what: str) -> float:
    return USUAL_SMOOTH if value is True else checks.number(value, what, 0, 60)
