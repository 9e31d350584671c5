"""`Character`, the kind that walks."""

from typing import ClassVar

from protocol.values.vectors import ZERO, Vec3, advice_for_vec3
from sim_proc.step.body import Body, crouched_height
from sim_proc.step.components import component_of
from sim_proc.step.entities import Entity
from sim_proc.step.liquids.liquid import Swimmer
from sim_proc.step.movers import Mover
from sim_proc.store.advice import replaceable_property
from sim_proc.store.kinds import fields_of, settings_of

ARRIVED = 0.25  # metres
EYES = 0.9  # as a share of a character's height


class Character(Entity):
    """An entity that walks and collides, as an upright box with `pos` at its feet.

    Systems say what it should do with `walk`, `jump`, `crouch` and `navigate`, and it moves after they have
    all run. `velocity` is in metres a second. `grounded` and `crouched` tell how its last move ended. The
    kind sets `body` and `layer`. A kind that has a field `seat` is a player.
    """

    _settings: ClassVar[dict[str, tuple[type, ...]]] = {
        **settings_of(Entity),
        "body": (Body,),
        "layer": (str,),
    }
    layer: ClassVar[str] = "characters"
    body: ClassVar[Body] = Body()
    velocity: Vec3 = ZERO
    wish: Vec3 = ZERO  # what `walk` sets; each tick clears it
    grounded: bool = False
    crouched: bool = False
    squeezed_by: Entity | None = None  # a mover or a shape that pushed it on the last tick, against a solid
    nav_goal: Vec3 = ZERO  # these two are what `navigate` sets
    nav_speed: float = 0.0
    _crouching: bool = False  # whether `crouch` was called on this tick
    # The next six are the state of navigation; see `SteeringColumns`.
    _asked: Vec3 = ZERO
    _planned: Vec3 = ZERO
    _waypoint: Vec3 = ZERO
    _manner: int = 0
    _steered: Vec3 = ZERO
    _yield_left: float = 0.0
    # A released game may have private fields of any plain name, so newer ones begin with `_tc_`.
    _tc_stalled: float = 0.0  # seconds for which someone who comes the other way has held it up
    _coyote_left: float = 0.0  # seconds for which it can still jump, though it has left the ground
    _jump_left: float = 0.0  # seconds for which a jump still waits for a landing
    _carrier: int = 0  # the id of the mover or the shape that it stands on
    _carrier_at: Vec3 = ZERO  # where that mover was
    _tc_carried: Vec3 = ZERO  # the velocity of the ground that it last stood on
    _tc_inherited: Vec3 = ZERO  # the horizontal part of `velocity` that came from a mover that it left
    _tc_flown: Vec3 = ZERO  # its horizontal velocity after the last move, while some of that is inherited
    _tc_slope: Vec3 = ZERO  # the gradient of the ground under it
    _tc_came_from: Vec3 = ZERO  # these two are the ends of its last move, along which triggers look for it
    _tc_came_to: Vec3 = ZERO

    @property
    def center(self) -> Vec3:
        """The middle of the character's box, which is lower while it crouches."""
        x, y, z = self.pos
        return Vec3(x, y + self._height / 2, z)

    @replaceable_property
    def eyes(self) -> Vec3:
        """The point from which the character sees, at 0.9 of its height. `FirstPerson` looks from there."""
        return self.pos + Vec3(0.0, EYES * self._height, 0.0)

    @replaceable_property
    def swimming(self) -> bool:
        """Whether the character swam in a `tc.Liquid` on its last move. One who wades does not."""
        return component_of(self, Swimmer) is not None

    @property
    def _height(self) -> float:
        return crouched_height(self.body) if self.crouched else self.body.height

    def walk(self, velocity: Vec3) -> None:
        """Speed up towards this velocity along the ground, in metres a second. It lasts for this tick.

        Its vertical part counts only while the character swims.
        """
        try:
            self.wish = velocity
        except (TypeError, ValueError) as error:
            advice = advice_for_vec3(velocity)
            raise type(error)(f"walk: expected a Vec3 of numbers, got {velocity!r}{advice}") from None

    def jump(self) -> None:
        """Jump now, or on landing if that comes within the body's `jump_buffer`."""
        self._jump_left = self.body.jump_buffer or 1e-9

    def crouch(self) -> None:
        """Crouch for this tick. The character stands up afterwards, once there is room."""
        self._crouching = True

    def navigate(self, goal: Vec3, speed: float) -> bool:
        """Walk to `goal` by the shortest way, at `speed` metres a second. Return whether it is there.

        The order stands until the character arrives or the speed is set to 0. It counts as there within 0.25
        metres along the ground, and less than its own height above or below.
        """
        try:
            self.nav_goal, self.nav_speed = goal, speed
        except (TypeError, ValueError) as error:
            advice = "; for an entity, give its `.pos`" if isinstance(goal, Entity) else advice_for_vec3(goal)
            raise type(error)(
                f"navigate: expected a Vec3 and a speed, got {goal!r:.80} and {speed!r}{advice}"
            ) from None
        x, y, z = self.pos
        to_x, to_y, to_z = goal
        dx, dz = to_x - x, to_z - z
        return dx * dx + dz * dz < ARRIVED * ARRIVED and abs(to_y - y) < self.body.height

    def teleport(self, pos: Vec3, *, yaw: float | None = None) -> None:
        """Put the character at `pos` and at rest, touching nothing on the way. `yaw` turns it, in radians."""
        super().teleport(pos, yaw=yaw)
        self.velocity = ZERO
        self.grounded = False
        self._coyote_left = 0.0
        self._carrier = 0
        self._tc_carried = self._tc_inherited = self._tc_flown = self._tc_slope = ZERO
        self._tc_came_from = self._tc_came_to = ZERO
        self._manner = 0
        self._tc_stalled = 0.0


def is_player(kind: type[Entity]) -> bool:
    """Return whether a kind stands for players, which it does if it has a field `seat`."""
    return "seat" in fields_of(kind)


def height_of(character: Character) -> float:
    """Return how tall a character is in metres, which is less while it crouches."""
    return character._height


def stands_on(character: Character, mover: Mover) -> bool:
    """Return whether a character's last move ended on top of a mover."""
    return character._carrier == mover.id
