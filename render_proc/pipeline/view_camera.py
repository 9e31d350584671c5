"""The camera of one picture: where it stands, what it can see, and how it shakes."""

from dataclasses import dataclass
from math import cos, hypot, pi, sin, tan

import numpy as np
from numpy.typing import NDArray

from protocol.ipc.messages.frame import Camera
from protocol.values.vectors import Vec3

NEAR, FAR = 0.08, 4000.0
ORTHOGRAPHIC_DEPTH = 8.0  # metres; the depth of everything that an orthographic camera sees
ORTHOGRAPHIC_EYE = 2000.0  # metres behind such a camera
SHAKE_ANGLE = 0.12  # radians, at strength 1

# Takes the rows of a view-projection matrix to the planes of the view's left, right, bottom and top.
_SIDES = np.array([(1.0, 0, 0, 1), (-1, 0, 0, 1), (0, 1, 0, 1), (0, -1, 0, 1)])

Array = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class ViewCamera:
    """The position, axes and projection from which one picture is drawn."""

    eye: Array  # for an orthographic camera, it is so far back that all rays to it are as good as parallel
    right: Array
    up: Array
    spread: tuple[float, float]  # half of the view's width and height, at a depth of 1
    view_projection: Array
    sides: Array  # of the view; `_reach` has their layout
    focus: Vec3  # what it looks at, where shadows are finest
    reach: float = 0.0  # the metres around the focus that fill the picture, if the game places the camera
    is_orthographic: bool = False

    @staticmethod
    def aimed(
        camera: Camera, look: tuple[float, float], shake: tuple[float, float], aspect: float
    ) -> "ViewCamera":
        """Return the simulation's camera turned towards the player's newest `look` (yaw and pitch).

        It turns by at most the camera's slack. This lets the mouse answer at the frame rate, not the tick
        rate.
        """
        if camera.rotation is None:
            yaw = camera.yaw + min(max(shortest_turn(camera.yaw, look[0]), -camera.slack), camera.slack)
            pitch = camera.pitch + min(max(look[1] - camera.pitch, -camera.slack), camera.slack)
            eye = camera.pivot.array - _axes(yaw, pitch)[2] * camera.distance
            axes = np.array(_axes(yaw + shake[0], pitch + shake[1]))
            return _with_perspective(eye, axes, camera.fov, aspect, camera.pivot, reach=0.0)
        turn = _matrix_of(camera.rotation)
        focus = camera.pivot + Vec3(*turn[:, 2].tolist()) * camera.focus
        if camera.height:  # turning would hardly change its picture, so it shakes from side to side
            eye = camera.pivot.array + turn[:, :2] @ shake * camera.height
            return _orthographic(eye, np.array(_axes(0, 0)) @ turn.T, camera.height, aspect, focus)
        reach = camera.focus * tan(camera.fov / 2) * hypot(1, aspect)
        axes = np.array(_axes(*shake)) @ turn.T
        return _with_perspective(camera.pivot.array, axes, camera.fov, aspect, focus, reach)

    @property
    def forward(self) -> Array:
        """The direction in which it looks. A place's product with this is a depth to sort by."""
        return Vec3(*self.up.tolist()).cross(Vec3(*self.right.tolist())).array

    def ray_through(self, across: float, down: float) -> tuple[Vec3, Vec3]:
        """Return the origin and the direction of the ray through a point, given as shares of the picture."""
        aside = self.right * ((2 * across - 1) * self.spread[0]) + self.up * ((1 - 2 * down) * self.spread[1])
        if self.is_orthographic:
            origin = self.eye + self.forward * ORTHOGRAPHIC_EYE + aside * ORTHOGRAPHIC_DEPTH
            return Vec3(*origin.tolist()), Vec3(*self.forward.tolist())
        return Vec3(*self.eye.tolist()), Vec3(*(self.forward + aside).tolist()).normalized()

    def project(self, point: Vec3) -> tuple[float, float] | None:
        """Return where a point is, as shares of the picture across and down, or None if it is behind."""
        x, y, z, depth = (self.view_projection @ (*point, 1.0)).tolist()
        if depth <= 0.1 or z < -depth:
            return None
        return (x / depth + 1) / 2, (1 - y / depth) / 2

    def sees(self, centers: NDArray[np.floating], halves: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Return which boxes, given by their centres and half sizes, may be in view."""
        return np.asarray(_reach(self.sides, centers, halves).min(axis=1) >= 0)

    def pixel_at(self, centers: NDArray[np.floating], halves: NDArray[np.floating], height: int) -> float:
        """Return the metres that a pixel spans at the nearest of these boxes, in a picture so many high."""
        forward, offset = self.view_projection[3, :3], self.view_projection[3, 3]
        depth = (centers @ forward - halves @ np.abs(forward)).min() + offset
        return max(float(depth), 0.0) * 2 * self.spread[1] / height

    def sees_shadows(
        self,
        centers: NDArray[np.floating],
        halves: NDArray[np.floating],
        light: Array,
        margins: NDArray[np.floating],
    ) -> NDArray[np.bool_]:
        """Return which boxes may cast a shadow into view, when light shines along the direction `light`.

        `margins` is a column of distances by which the boxes are grown. The result has a row for each.
        """
        # A shadow crosses each side that the light shines in through, so only the others can keep it out.
        sides = self.sides[:, light @ self.sides[:3] <= 0]
        metres = _reach(sides, centers, halves) / np.sqrt(np.square(sides[:3]).sum(axis=0))
        return np.asarray(metres.min(axis=1, initial=np.inf) >= -margins)


def _with_perspective(
    eye: Array, axes: Array, fov: float, aspect: float, focus: Vec3, reach: float
) -> ViewCamera:
    right, up, forward = axes
    across, upward = tan(fov / 2) * aspect, tan(fov / 2)
    matrix = np.empty((4, 4))
    matrix[:, :3] = right / across, up / upward, forward * (FAR + NEAR) / (FAR - NEAR), forward
    matrix[:, 3] = -matrix[:, :3] @ eye
    matrix[2, 3] -= 2 * FAR * NEAR / (FAR - NEAR)
    return ViewCamera(eye, right, up, (across, upward), matrix, _sides_of(matrix), focus, reach)


def _orthographic(pos: Array, axes: Array, height: float, aspect: float, focus: Vec3) -> ViewCamera:
    """Return a camera in which everything has the same depth for the shaders, and so the same fog."""
    right, up, forward = axes
    upward = height / 2 / ORTHOGRAPHIC_DEPTH
    across = upward * aspect
    matrix = np.zeros((4, 4))
    matrix[:3, :3] = right / across, up / upward, forward * (2 * ORTHOGRAPHIC_DEPTH / FAR)
    matrix[:, 3] = -matrix[:, :3] @ pos + (0, 0, -ORTHOGRAPHIC_DEPTH, ORTHOGRAPHIC_DEPTH)
    eye = pos - forward * ORTHOGRAPHIC_EYE
    reach = height / 2 * hypot(1, aspect)
    return ViewCamera(eye, right, up, (across, upward), matrix, _sides_of(matrix), focus, reach, True)


def _sides_of(matrix: Array) -> Array:
    planes = (_SIDES @ matrix).T
    return np.concatenate((planes, np.abs(planes[:3])))


def _matrix_of(rotation: tuple[float, float, float, float]) -> Array:
    """Return a quaternion as a matrix, whose columns are where it takes +X, +Y and +Z."""
    x, y, z, w = np.divide(rotation, np.linalg.norm(rotation)).tolist()
    cross = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)])
    return np.asarray(np.identity(3) + 2 * w * cross + 2 * cross @ cross, np.float64)


def _reach(sides: Array, centers: NDArray[np.floating], halves: NDArray[np.floating]) -> Array:
    """Return how far each box reaches to the inside of each side, in lengths of the side's normal.

    `sides` has a column for each: its inward normal, its offset, and the absolute values of the normal.
    """
    reach: Array = centers @ sides[:3] + halves @ sides[4:] + sides[3]
    return reach


def shortest_turn(start: float, end: float) -> float:
    """Return the angle from `start` to `end` the short way round, in radians from -π to π."""
    return (end - start + pi) % (2 * pi) - pi


def _axes(yaw: float, pitch: float) -> tuple[Array, Array, Array]:
    """Return the unit vectors right, up and forward."""
    right = np.array([-cos(yaw), 0.0, sin(yaw)])
    up = np.array([-sin(yaw) * sin(pitch), cos(pitch), -cos(yaw) * sin(pitch)])
    return right, up, np.array([sin(yaw) * cos(pitch), sin(pitch), cos(yaw) * cos(pitch)])


@dataclass(slots=True)
class CameraShake:
    """A shaking of the view, whose strength is at most 2 and dies down by 1 a second."""

    strength: float = 0.0
    _clock: float = 0.0

    def add(self, strength: float) -> None:
        self.strength = min(self.strength + strength, 2.0)

    def advance(self, dt: float, gain: float = 1.0) -> tuple[float, float]:
        """Advance by `dt` seconds, and return the offsets of yaw and pitch in radians."""
        self.strength = max(0.0, self.strength - dt)
        self._clock += dt
        size = SHAKE_ANGLE * self.strength * gain
        return size * sin(self._clock * 47), size * sin(self._clock * 61 + 1)
