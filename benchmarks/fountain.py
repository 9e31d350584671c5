"""The effect of `particles`: a fountain of 100,000 that fall, turn from gold to red, shrink and fade."""

from tercet import Vec3

COUNT, LIFETIME, DT = 100_000, 2.0, 1 / 60
SETTLING = round(LIFETIME / DT) + 5  # updates, after which as many die as are born
SPEEDS, GRAVITY = (3.0, 7.0), 9.8
WIDTH, LAST_WIDTH = 0.25, 0.025  # metres
COLORS = "gold", "red"
SIZE, FOV, EYE = (640, 360), 1.0, Vec3(0, -10, -35)  # the camera looks along +Z, and sees them all
