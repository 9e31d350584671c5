"""Smooths a camera that the game places itself, and finds how far away the things that it looks at are."""

from math import atan2, exp, isfinite
from typing import NamedTuple

from protocol.values.vectors import UP, Vec3
from sim_proc.game.cameras import Camera, Orthographic, PlacedCamera
from sim_proc.maths.quaternions import FORWARD, Quat
from sim_proc.step.entities import Entity
from sim_proc.step.world import ReadWorld, engine_of

LEAP = 10.0  # metres; a camera that goes further in a tick is cut to its new place
FARTHEST_FOCUS = 2000.0  # metres
# A camera near the ground sees near things large, whatever it looks at. So its focus is at most this many
# metres away, and this many more for each metre of its height.
NEAR_FOCUS, FOCUS_PER_HEIGHT = 3.0, 3.0
STEEP = 0.9  # the sine of a pitch beyond which the picture's top is "forward" for a stick


class CameraPose(NamedTuple):
    """Where a placed camera is in one frame, and what it spans."""

    pos: Vec3
    rotation: Quat
    fov: float
    height: float  # if it is orthographic, and otherwise 0
    focus: float = 0.0  # the metres to what it looks at
    leapt: bool = False


class PlacedCameraRig:
    """Eases a `Camera` or an `Orthographic` from where it was in the last frame."""

    def __init__(self) -> None:
        self._last: CameraPose | None = None

    def update(self, world: ReadWorld, camera: PlacedCamera, jumped: bool, dt: float) -> CameraPose:
        target = camera.look_at.center if isinstance(camera.look_at, Entity) else camera.look_at
        pose = _asked_pose(camera, target)
        last = None if jumped else self._last
        if last and camera.smooth:
            share = 1 - exp(-dt / camera.smooth)
            pose = CameraPose(
                last.pos + (pose.pos - last.pos) * share,
                last.rotation.slerp(pose.rotation, share),
                last.fov + (pose.fov - last.fov) * share,
                last.height + (pose.height - last.height) * share,
            )
        elif last and (pose.pos - last.pos).length > LEAP * dt / world.dt:
            pose = pose._replace(leapt=True)
        self._last = pose
        return pose._replace(focus=_focus(world, pose, target))


def steering_yaw(rotation: Quat) -> float:
    """Return the direction along the ground in which a stick that is pushed up moves things."""
    if abs(rotation.forward.y) < STEEP:
        return rotation.yaw
    x, _, z = UP.cross(rotation.right)
    return atan2(x, z)


def _asked_pose(camera: PlacedCamera, target: Vec3 | None) -> CameraPose:
    rotation = camera.rotation
    if rotation is None:
        way = FORWARD if target is None else target - camera.pos
        rotation = Quat.looking(way.normalized() if way.length > 1e-9 else FORWARD, camera.up)
    fov = float(camera.fov) if isinstance(camera, Camera) else 1.0
    height = float(camera.height) if isinstance(camera, Orthographic) else 0.0
    return CameraPose(camera.pos, rotation, fov, height)


def _focus(world: ReadWorld, pose: CameraPose, target: Vec3 | None) -> float:
    """Return the metres along the view to where shadows are finest: the target, or else the scenery."""
    forward = pose.rotation.forward
    if target is not None:
        distance = (target - pose.pos).length
    else:
        distance = _distance_to_scenery(world, pose.pos, forward)
    if not isfinite(distance):
        low, high = world.bounds
        distance = max(0.0, ((low + high) / 2 - pose.pos).dot(forward))
    if not pose.height:
        distance = min(distance, NEAR_FOCUS + FOCUS_PER_HEIGHT * _distance_to_scenery(world, pose.pos, -UP))
    return min(distance, FARTHEST_FOCUS)


def _distance_to_scenery(world: ReadWorld, start: Vec3, way: Vec3) -> float:
    """Return the metres to the level along a direction, or infinity."""
    physics = engine_of(world).physics
    return float(
        physics.cast(start.array[None], way.array[None], FARTHEST_FOCUS, physics.scenery()).distances[0]
    )
