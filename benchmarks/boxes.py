"""The scene of `frame`: 2,000 static and 100 moving boxes under a shadowing sun."""

from math import sin

import numpy as np

from tercet import Vec3

SIZE, FOV, DISTANCE, PITCH = (640, 360), 0.95, 14.0, -0.45
SUN = Vec3(0.6, -1, 0.4).normalized()
SIDE = 110  # metres across the ground
GROUND = Vec3(0, -0.5, 0), Vec3(SIDE, 1, SIDE)  # a box is its centre and its size

_dice = np.random.default_rng(1)
STATIC = [
    (Vec3(x * 2.0 - 49, height / 2, z * 2.4 - 47), Vec3(0.8, height, 0.8))
    for (x, z), height in zip(np.ndindex(50, 40), _dice.uniform(0.5, 2.5, 2000), strict=True)
]
HOMES = _dice.uniform((-20, 3.5, -10), (20, 5, 30), (100, 3))


def movers(tick):
    """Return the places of the moving boxes."""
    return HOMES + np.sin(tick / 30 + np.arange(len(HOMES))[:, None] * (1, 2, 3))


def pivot(tick):
    """Return the point that the camera looks at. It moves at up to 6 m/s, just above the static boxes."""
    return Vec3(12 * sin(tick / 120), 3, 0)
