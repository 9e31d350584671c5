"""`Actor`, a character with health, senses and a `think` method."""

from dataclasses import dataclass
from math import pi
from typing import TYPE_CHECKING, ClassVar

from protocol.values import checks
from protocol.values.angles import angle
from protocol.values.vectors import ZERO, Vec3
from sim_proc.step.characters import Character
from sim_proc.store.kinds import settings_of

if TYPE_CHECKING:
    from sim_proc.step.world import World


@dataclass(frozen=True, slots=True, kw_only=True)
class Senses:
    """How far an actor sees and hears. Set it on the kind, as in `senses = tc.Senses(sight=15)`.

    - `sight`: the furthest that it sees, in metres (30).
    - `half_angle`: how far it sees to either side, in radians (1.05). Up and down it sees all.
    - `hearing`: multiplies the reach of each noise (1).
    """

    sight: float = 30.0  # metres
    half_angle: float = 1.05  # of the cone that it sees
    hearing: float = 1.0  # how many times as far as a noise carries

    def __post_init__(self) -> None:
        object.__setattr__(self, "sight", checks.number(self.sight, "Senses.sight", 0, 1e6))
        object.__setattr__(self, "half_angle", angle(self.half_angle, "Senses.half_angle", 0, pi))
        object.__setattr__(self, "hearing", checks.number(self.hearing, "Senses.hearing", 0, 1000))


class Actor(Character):
    """A character with `health` (100 at first) and `senses`, which decides what to do in `think`.

    Keep whatever `think` must remember in fields, so that it is saved and rolled back.
    """

    _settings: ClassVar[dict[str, tuple[type, ...]]] = {**settings_of(Character), "senses": (Senses,)}
    senses: ClassVar[Senses] = Senses()
    health: float = 100.0
    _heard_at: Vec3 = ZERO
    _heard_on: int = -1  # a tick
    _think_on: int = 0

    def think(self, w: "World") -> None:
        """Decide what to do. Override this; it is called before the systems, while the actor has health.

        It runs 15 times a second within 20 metres of a player, 5 times within 60 metres, and twice beyond.
        """

    def hurt(self, amount: float) -> bool:
        """Take `amount` from `health`, and return whether that was the last of it.

        An actor with no health stops navigating.
        """
        before = self.health
        self.health = max(0.0, before - checks.number(amount, "hurt: amount", 0))
        if self.health == 0:
            self.nav_speed = 0.0
        return before > 0 and self.health == 0

    def heard(self, within: float = 1.0) -> Vec3 | None:
        """Return where the last noise that it heard was, or None if that is over `within` seconds ago (1)."""
        store = self._table.store
        fresh = self._heard_on >= 0 and store.tick - self._heard_on <= within * store.tick_rate
        return self._heard_at if fresh else None


def hear(actor: Actor, at: Vec3, tick: int) -> None:
    """Record the noise that `Actor.heard` returns."""
    actor._heard_at = at
    actor._heard_on = tick
