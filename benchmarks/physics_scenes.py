"""The scenes that every engine of `physics` gets, and the measure of how well one holds the pyramid.

A scene is an array with a row for each cube: its position, and its rotation as x, y, z and w. Y is up.
"""

import time
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

DT, GRAVITY, FRICTION = 1 / 60, 9.81, 0.6  # the cubes are of 1 m and 1 kg, and do not bounce
FLOOR_CENTER, FLOOR_SIZE = (0.0, -0.5, 0.0), (400.0, 1.0, 400.0)
LEG, LEGS = 20, 12  # a scene runs for 4 s, in legs of this many ticks
SETTLING_LEGS = 6  # the pyramid is judged at the end of each leg after these
TOLERANCE = 0.01  # metres by which a peer's pyramid may sink, or drift, further than ours


def upright(positions):
    return np.array([(*pos, 0, 0, 0, 1) for pos in positions], float)


def pyramid(layers=15):
    """Square layers in which each cube rests on four. Fifteen have 1,240 cubes, and the top one is last."""
    return upright(
        ((x - side / 2) * 1.1, layers - side + 0.5, (z - side / 2) * 1.1)
        for side in range(layers, 0, -1)
        for x, z in np.ndindex(side, side)
    )


def grid(count, layers, gap):
    """Return positions in layers above the floor, which are equally dense whatever their number."""
    side = ceil(sqrt(count / layers))
    column, layer = np.divmod(np.arange(count), layers)
    return np.column_stack((column % side - side / 2, layer, column // side - side / 2)) * gap + (0, 0.5, 0)


def pile(count=1000):
    """Ten layers of cubes in the air, turned at random, which fall on one another."""
    random = np.random.default_rng(1)
    rotations = random.normal(size=(count, 4))
    rotations /= np.linalg.norm(rotations, axis=1, keepdims=True)
    positions = grid(count, 10, 1.85) + random.uniform(-0.05, 0.05, (count, 3))
    positions[:, 1] += 1
    return np.hstack((positions, rotations))


def stacks(count):
    """Stacks of two cubes, a metre apart, which soon come to rest."""
    return upright(grid(count, 2, 2.0) * (1, 0.5, 1) + (0, 0.25, 0))


class Quality(NamedTuple):
    """The metres by which the top cube has sunk or risen, and the most that any cube has moved sideways."""

    sink: float
    drift: float

    @classmethod
    def of(cls, scene, samples):
        """Take the worst of several samples of all the positions, so that a bouncing pyramid shows."""
        moves = np.asarray(samples) - scene[:, :3]
        return cls(float(abs(moves[:, -1, 1]).max()), float(np.hypot(moves[..., 0], moves[..., 2]).max()))

    def is_as_good_as(self, other):
        return self.sink <= other.sink + TOLERANCE and self.drift <= other.drift + TOLERANCE

    def __str__(self):
        return f"sinks {1000 * self.sink:.1f} mm and drifts {1000 * self.drift:.1f} mm"


class Engine:
    """A scene in one engine. A subclass has `step`, `positions` and `count_awake`."""

    def run(self, ticks):
        """Return the seconds that some ticks take: the processor time of all threads, and the wall time."""
        wall, processor = time.perf_counter(), time.process_time()
        for _ in range(ticks):
            self.step()
        return time.process_time() - processor, time.perf_counter() - wall

    def close(self):
        """End whatever the engine has started."""
