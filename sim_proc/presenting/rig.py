"""The camera rig: where the camera pivots, and how far back it may stand."""

from math import exp, remainder, tau

from msgspec.structs import replace

from protocol.ipc.messages.frame import Camera, LookOrder
from protocol.values.controls import MAX_PITCH
from protocol.values.sounds import Listener
from protocol.values.vectors import Vec3
from sim_proc.game.cameras import AnyCamera, Chase, FirstPerson, Follow, Orbit, PlacedCamera
from sim_proc.maths.functions import facing
from sim_proc.maths.quaternions import Quat
from sim_proc.presenting.placed_cameras import PlacedCameraRig, steering_yaw
from sim_proc.step.characters import EYES, Character, height_of
from sim_proc.step.entities import Entity, teleport_count, yaw_on_arrival
from sim_proc.step.inputs import Aim
from sim_proc.step.world import ReadWorld, engine_of

WAIST, OVERHEAD = 0.5, 1.25  # as shares of a character's height
FOLLOW_RATE, STEP_RATE, BACK_OFF_RATE = 14.0, 16.0, 4.0  # each second
LONGEST_STEP_LAG = 0.6  # metres
CLEARANCE = 0.25  # metres between the camera and a wall
ORBIT_ROOM = 1.0  # metres of clearance, within which the renderer may orbit by itself
UNLIMITED = 4.0  # radians of slack, which is more than the renderer can use


def ease(rate: float, dt: float) -> float:
    """Return the share of a gap that exponential easing at this rate closes in `dt` seconds."""
    return 1 - exp(-rate * dt)


def overview(world: ReadWorld) -> Follow:
    """Return a camera that takes in the whole level, for a view that has none."""
    low, high = world.bounds
    above = ((low + high) / 2).replace(y=high.y + 0.5)
    return Follow(above, distance=min(max(10.0, 0.8 * (high - low).length), 1000.0), pitch=-0.7)


def last_aim(world: ReadWorld, seat: int) -> Aim | None:
    """Return where a seat aimed on the last tick, or None if the game has no aim or has not begun."""
    layout = engine_of(world).layout
    if layout.aim is None or world.tick == 0:
        return None
    return Aim(*getattr(world.input(layout.kind, seat), layout.aim))


class CameraRig:
    """Turns the camera that a game's view asks for into a `Camera` that moves smoothly and avoids walls.

    Without `slack`, the renderer may not turn the camera by itself.
    """

    def __init__(self, *, slack: bool = True) -> None:
        self._gives_slack = slack
        self.order = LookOrder(0, 0.0, 0.0)
        self._subject: object = None  # the type of the last camera, and the id of its target
        self._teleports = 0
        self._jumps = 0
        self._pivot = Vec3()
        self._distance = 0.0
        self._cut = False
        self._afresh = True
        self._orbit: Aim | None = None  # the angles of the last camera, if the game had set them
        self._placed = PlacedCameraRig()
        self.turn_to: Aim | None = None

    def cut(self, look: Aim | None) -> None:
        """Move without easing, and turn the player only if there is a `look`."""
        self._cut = True
        self.turn_to = look

    def start_afresh(self) -> None:
        """Turn the player to where the camera's target faces, as at the beginning of a run."""
        self._afresh = True

    def update(self, world: ReadWorld, camera: AnyCamera, look: Aim, dt: float) -> Camera:
        """Move the camera on by `dt` seconds, and return it.

        `look` is where the player looks, unless this call orders the player to turn. A camera that has angles
        of its own, as an `Orbit` does, leaves the player's look to the mouse.
        """
        jumped = self._notice_jumps(camera)
        if isinstance(camera, PlacedCamera):
            return self._place(world, camera, jumped, dt)
        own = self._own_angles(world, camera, jumped, dt)
        ordered = self._order_turns(camera, own, jumped)
        look = own or ordered or look
        hidden = 0
        if isinstance(camera, FirstPerson):
            pivot = self._eyes(camera.target, jumped, dt)
            distance = 0.0
            hidden = camera.target.id
        else:
            pivot, distance = self._behind(world, camera, look, jumped, dt)
        if own or not self._gives_slack:
            slack = 0.0
        elif isinstance(camera, FirstPerson) or not camera.collide:
            slack = UNLIMITED
        else:
            slack = _room_at(world, pivot - facing(*look) * distance) / max(distance, 0.01)
        return Camera(pivot, distance, *look, slack, float(camera.fov), self._jumps, self.order, hidden)

    def _place(self, world: ReadWorld, camera: PlacedCamera, jumped: bool, dt: float) -> Camera:
        pose = self._placed.update(world, camera, jumped, dt)
        if pose.leapt:
            self._jumps += 1
        pitch = min(max(pose.rotation.pitch, -MAX_PITCH), MAX_PITCH)
        own = Aim(steering_yaw(pose.rotation) % tau, pitch)
        self._order_turns(camera, own, jumped)
        x, y, z, w = pose.rotation
        return Camera(
            pose.pos,
            0.0,
            *own,
            0.0,
            pose.fov,
            self._jumps,
            self.order,
            0,
            (x, y, z, w),
            pose.focus,
            pose.height,
        )

    def _own_angles(
        self, world: ReadWorld, camera: Follow | FirstPerson, jumped: bool, dt: float
    ) -> Aim | None:
        """Return the angles of a camera that the mouse does not turn, or else None."""
        if isinstance(camera, Orbit):
            return Aim(float(camera.yaw + camera.speed * world.tick * world.dt) % tau, float(camera.pitch))
        if not isinstance(camera, Chase):
            return None
        yaw = camera.target.yaw
        if camera.smooth and self._orbit and not jumped:
            yaw -= remainder(yaw - self._orbit.yaw, tau) * exp(-dt / camera.smooth)
        return Aim(float(yaw) % tau, float(camera.pitch))

    def _order_turns(self, camera: AnyCamera, own: Aim | None, jumped: bool) -> Aim | None:
        """Order the player to turn if that is due, and return the angles of such an order."""
        turn_to = self.turn_to
        teleported = jumped and not self._cut and isinstance(camera, FirstPerson)
        if turn_to is None and (teleported or self._afresh):
            turn_to = own or _first_look(camera)
        if turn_to is None and own is None:
            turn_to = self._orbit  # a camera that follows an orbit starts where that one was
        if turn_to is not None:
            turn_to = Aim(turn_to.yaw % tau, float(turn_to.pitch))
            self.order = LookOrder(self.order.number + 1, *turn_to)
        self.order = replace(self.order, fixed_yaw=own.yaw if own else None)
        self._cut = False
        self._afresh = False
        self.turn_to = None
        self._orbit = own
        return turn_to

    def _notice_jumps(self, camera: AnyCamera) -> bool:
        """Return whether the camera must jump: after a cut, a teleport, or a change of camera or target."""
        target = _target_of(camera)
        subject = type(camera), target.id if isinstance(target, Entity) else None
        teleports = teleport_count(target) if isinstance(target, Entity) else 0
        jumped = self._cut or (subject, teleports) != (self._subject, self._teleports)
        self._subject, self._teleports = subject, teleports
        if jumped:
            self._jumps += 1
        return jumped

    def _eyes(self, target: Entity, jumped: bool, dt: float) -> Vec3:
        eyes = _point_on(target, EYES)
        if not jumped and isinstance(target, Character) and target.grounded:
            # A stair lifts the feet in one tick. The eyes follow, and never rise above their place by much.
            lag = (eyes.y - self._pivot.y) * (1 - ease(STEP_RATE, dt))
            headroom = height_of(target) * (1 - EYES) / 2
            eyes = eyes.replace(y=eyes.y - min(max(lag, -headroom), LONGEST_STEP_LAG))
        self._pivot = eyes
        return eyes

    def _behind(
        self, world: ReadWorld, camera: Follow, look: Aim, jumped: bool, dt: float
    ) -> tuple[Vec3, float]:
        """Return the pivot and the distance of a camera that follows its target."""
        anchor = _point_on(camera.target, WAIST)
        if isinstance(camera, Chase):
            goal = anchor + Vec3(0.0, float(camera.height), 0.0)
        else:
            goal = _point_on(camera.target, OVERHEAD)
        self._pivot = goal if jumped else self._pivot + (goal - self._pivot) * ease(FOLLOW_RATE, dt)
        if not camera.collide:
            self._distance = float(camera.distance)
            return self._pivot, self._distance
        # Walls shorten only what is shown. Fed back into the easing, they would make the camera jitter.
        away = self._pivot - anchor
        followed = camera.target.id if isinstance(camera.target, Entity) else 0
        pivot = anchor + away.normalized() * _free_distance(
            world, anchor, away, away.length, CLEARANCE + 0.01, followed
        )
        back = -facing(*look)
        free = _free_distance(world, pivot, back, camera.distance, CLEARANCE, followed)
        recovered = self._distance + (free - self._distance) * ease(BACK_OFF_RATE, dt)
        self._distance = free if jumped else min(free, recovered)
        return pivot, self._distance


def _target_of(camera: AnyCamera) -> Entity | Vec3 | None:
    return camera.look_at if isinstance(camera, PlacedCamera) else camera.target


def _first_look(camera: AnyCamera) -> Aim:
    """Return where a player looks at first: the way that the camera's target faces."""
    target = _target_of(camera)
    yaw = yaw_on_arrival(target) if isinstance(target, Entity) else 0.0
    return Aim(yaw, camera.pitch if isinstance(camera, Follow) else 0.0)


def look_at_rest(world: ReadWorld, seat: int, camera: AnyCamera) -> Aim:
    """Return where a rig looks when no mouse turns it: along the seat's last aim, if the game has one."""
    if aim := last_aim(world, seat):
        return aim
    if isinstance(camera, PlacedCamera):
        return Aim()
    if isinstance(camera, FirstPerson):
        return Aim(camera.target.yaw, 0.0)
    if not isinstance(camera.target, Entity):
        return Aim(0.0, camera.pitch)
    if engine_of(world).layout.aim is not None:
        return Aim(camera.target.yaw, camera.pitch)
    # A character turns as it walks. A camera that turned with it would change what "forward" looks like.
    return Aim(world.starts[seat % len(world.starts)].yaw, camera.pitch)


def listener_of(camera: Camera, wanted: AnyCamera) -> Listener:
    """Return where a camera hears from.

    The ears are at what it looks at, or a distant camera would make the player's own sounds faint. A camera
    with perspective and only a rotation, as in a cockpit, hears from where it is.
    """
    if camera.rotation is None or not isinstance(wanted, PlacedCamera):
        return Listener(camera.pivot, camera.yaw)
    rotation = Quat(*camera.rotation)
    ahead = camera.focus if camera.height or wanted.look_at is not None else 0.0
    return Listener(camera.pivot + rotation.forward * ahead, rotation.forward, rotation.up)


def _room_at(world: ReadWorld, eye: Vec3) -> float:
    """Return the metres by which the renderer may move a camera that stands here."""
    physics = engine_of(world).physics
    near_a_wall = physics.overlap(eye.array[None], physics.scenery(), _cube(ORBIT_ROOM + CLEARANCE))[0]
    return CLEARANCE / 2 if near_a_wall else ORBIT_ROOM


def _point_on(target: Entity | Vec3, share_of_height: float) -> Vec3:
    if isinstance(target, Character):
        return target.pos + Vec3(0.0, height_of(target) * share_of_height, 0.0)
    return target.pos if isinstance(target, Entity) else Vec3(*map(float, target))


def _cube(radius: float) -> Vec3:
    return Vec3(radius, radius, radius)


def _free_distance(
    world: ReadWorld, start: Vec3, way: Vec3, reach: float, radius: float, ignoring: int
) -> float:
    """Return how far a cube can go. One that starts in a wall would ignore it, so a ray is cast too."""
    if reach < 1e-6:
        return 0.0
    physics = engine_of(world).physics
    origin, direction = start.array[None], way.array[None]
    layers = physics.scenery()
    cube = physics.cast(origin, direction, float(reach), layers, _cube(radius), ignoring).distances[0]
    ray = physics.cast(origin, direction, reach + radius, layers, ignoring=ignoring).distances[0]
    return max(0.0, float(min(reach, cube, ray - radius)))
