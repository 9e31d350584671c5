"""Reduces each effect's affectors to a style: a few forces, and curves that depend on age alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from protocol.values import affectors
from protocol.values.colors import alpha_of, srgb
from protocol.values.effects import Effect

STOPS = 64  # as in particle.vert
MAX_STYLES = 1024  # with particles alive

# The columns of the forces.
PULL = slice(0, 3)  # the constant acceleration of gravity and wind
DRAG = 3
STIRRING = 4  # the strength of turbulence
EDDIES = 5  # π / the size of its eddies
FLOOR = 6  # the height at which particles bounce
RESTITUTION = 7
GLOW = 8
_AGES = np.linspace(0, 1, STOPS)


@dataclass(slots=True)
class _Style:
    """The effect that has one row of the tables."""

    effect: Effect
    until: float  # when its last particle will have died


class StyleTable:
    """The forces and curves of effects. Each effect with live particles has a row in the tables."""

    def __init__(self) -> None:
        self.forces = np.zeros((0, GLOW + 1), np.float32)
        self.curves = np.zeros((0, 2, STOPS, 4), np.float32)  # colours with opacity, and size factors
        self.spins: list[tuple[float, float] | None] = []
        self.version = 0  # rises whenever a row changes
        self._styles: list[_Style] = []
        self._rows: dict[Effect, int] = {}

    def row_of(self, effect: Effect, now: float) -> int | None:
        """Return the row for an effect's particles that are born `now`, or None if the table is full."""
        if (row := self._rows.get(effect)) is None:
            row = next((n for n, style in enumerate(self._styles) if style.until < now), len(self._styles))
            if row == MAX_STYLES:
                return None
            self._fill(row, effect)
        self._styles[row].until = now + float(np.max(effect.lifetime)) + 1
        return row

    def alive(self, now: float) -> list[int]:
        """Return the rows that may still have live particles."""
        return [row for row, style in enumerate(self._styles) if style.until >= now]

    def effect(self, row: int) -> Effect:
        return self._styles[row].effect

    def over_life(self, rows: NDArray[np.intp], ages: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each particle's colour and size factor at its age, with the shape (particles, 2, 4)."""
        at = ages * (STOPS - 1)
        stops = np.minimum(at.astype(np.intp), STOPS - 2)
        before, after = self.curves[rows, :, stops], self.curves[rows, :, stops + 1]
        shares = (at - stops)[:, None, None].astype(np.float32)
        values: NDArray[np.float32] = before + (after - before) * shares
        return values

    def _fill(self, row: int, effect: Effect) -> None:
        if row == len(self._styles):
            self._styles.append(_Style(effect, 0))
            self.spins.append(None)
            self.forces = np.resize(self.forces, (row + 1, *self.forces.shape[1:]))
            self.curves = np.resize(self.curves, (row + 1, *self.curves.shape[1:]))
        self._rows.pop(self._styles[row].effect, None)
        self._rows[effect] = row
        self._styles[row].effect = effect
        self.spins[row] = None
        self.version += 1
        forces = self.forces[row]
        forces[:] = 0
        forces[FLOOR] = -np.inf
        forces[GLOW] = effect.glow
        colors, sizes = self.curves[row]
        colors[:] = (*srgb(effect.color), alpha_of(effect.color))
        sizes[:] = (1 - 0.6 * _AGES)[:, None]
        fade = affectors.Fade()
        for affector in effect.affectors:
            match affector:
                case affectors.Gravity(strength):
                    forces[PULL] -= (0, strength, 0)
                case affectors.Wind(velocity, grip):
                    forces[: DRAG + 1] += (*velocity * grip, grip)
                case affectors.Drag(rate):
                    forces[DRAG] += rate
                case affectors.Turbulence(strength, size):
                    forces[[STIRRING, EDDIES]] = strength, np.pi / size
                case affectors.Bounce(floor, restitution):
                    forces[[FLOOR, RESTITUTION]] = floor, restitution
                case affectors.SizeCurve(factors):
                    sizes[:] = _spread(np.array(factors)[:, None])
                case affectors.ColorGradient(gradient):
                    colors[:] = _spread(np.array([(*srgb(color), alpha_of(color)) for color in gradient]))
                case affectors.Spin(tuple(rates)):
                    self.spins[row] = rates
                case affectors.Fade():
                    fade = affector
        rising = (_AGES + 1e-9) / (fade.rise + 1e-9)
        falling = (1 - _AGES + 1e-9) / (fade.fall + 1e-9)
        colors[:, 3] *= effect.opacity * np.minimum(1, np.minimum(rising, falling))


def _spread(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Resample points that are spread evenly over a particle's life to STOPS of them."""
    return np.column_stack([np.interp(_AGES, np.linspace(0, 1, len(points)), part) for part in points.T])
