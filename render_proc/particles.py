"""One pool of particles for the whole game."""

from collections.abc import Sequence
from math import cos

import numpy as np
from numpy.typing import NDArray

from protocol.colors import srgb
from protocol.effects import MAX_PARTICLES, ConeEmitter, Span
from protocol.messages import Burst, HeldEffect

LONGEST_UPDATE = 0.25  # seconds; the rest of a stall is discarded
POSITION, VELOCITY, COLOR = slice(0, 3), slice(3, 6), slice(6, 9)
SIZE, AGE, LIFETIME = 9, 10, 11


class Pool:
    def __init__(self, capacity: int = MAX_PARTICLES) -> None:
        self.live = 0
        self.dropped = 0  # because the pool was full
        self._columns = np.empty((LIFETIME + 1, capacity), np.float32)
        self._emitters: dict[int, tuple[float, np.random.Generator]] = {}  # the fraction that each still owes

    def burst(self, burst: Burst) -> None:
        self._emit(burst, burst.effect.count, np.random.default_rng(burst.seed))

    def advance(self, dt: float, held: Sequence[HeldEffect] = ()) -> None:
        dt, live = min(dt, LONGEST_UPDATE), self._columns[:, : self.live]
        live[POSITION] += live[VELOCITY] * dt
        live[AGE] += dt
        if not (alive := live[AGE] < live[LIFETIME]).all():
            self.live = int(alive.sum())
            self._columns[:, : self.live] = live[:, alive]
        before, self._emitters = self._emitters, {}
        for effect in held:
            debt, random = before.get(effect.key) or (0.0, np.random.default_rng(effect.burst.seed))
            count, debt = divmod(debt + effect.per_second * dt, 1)
            self._emitters[effect.key] = debt, random
            self._emit(effect.burst, int(count), random)

    def instances(self) -> NDArray[np.float32]:
        """A row for each particle: position, size, colour and opacity."""
        live = self._columns[:, : self.live]
        left = 1 - live[AGE] / live[LIFETIME]
        return np.vstack(
            (live[POSITION], live[SIZE] * (0.4 + 0.6 * left), live[COLOR], np.minimum(1, 2.5 * left))
        ).T

    def _emit(self, burst: Burst, wanted: int, random: "np.random.Generator") -> None:
        count = min(wanted, self._columns.shape[1] - self.live)
        self.dropped += wanted - count
        if count == 0:
            return

        def draw(span: Span) -> NDArray[np.float64]:
            least, most = span if isinstance(span, tuple) else (span, span)
            return random.uniform(least, most, count)

        effect, emitter = burst.effect, burst.effect.emitter
        widest, radius = (
            (cos(emitter.half_angle), 0.0) if isinstance(emitter, ConeEmitter) else (-1, emitter.radius)
        )
        along, around = draw((widest, 1.0)), draw((0.0, 2 * np.pi))
        axis = burst.direction.array
        side = np.cross(axis, np.identity(3)[np.abs(axis).argmin()])
        side /= np.linalg.norm(side)
        outward = np.outer(side, np.cos(around)) + np.outer(np.cross(axis, side), np.sin(around))
        directions = np.outer(axis, along) + outward * np.sqrt(1 - along * along)

        new = self._columns[:, self.live : self.live + count]
        new[POSITION] = burst.at.array[:, None] + directions * draw(radius)
        new[VELOCITY] = directions * draw(emitter.speed)
        new[COLOR] = np.array(srgb(effect.color))[:, None]
        new[SIZE], new[AGE], new[LIFETIME] = draw(effect.size), 0, draw(effect.lifetime)
        self.live += count
