"""Small messages for tests."""

import numpy as np

from protocol.looks import Look, Sun
from protocol.messages import Batch, Camera, Frame, LookOrder, Manifest, Scenery, Stamp
from protocol.vectors import Vec3

TICK = 0.25


def stamp(tick=0, *, time=None, incarnation=1, manifest=1, cut=0, paused=False):
    return Stamp(incarnation, manifest, cut, tick, TICK, tick * TICK if time is None else time, paused)


def manifest(serial=1, folder=""):
    nothing = memoryview(b"")
    return Manifest(1, serial, "Test", str(folder), [], Scenery(Sun(), [], nothing, nothing, nothing), [], [])


def camera(pivot=Vec3(), *, distance=0.0, yaw=0.0, slack=4.0, jumps=0, order=1):
    return Camera(pivot, distance, yaw, 0.0, slack, 1.0, jumps, LookOrder(order, yaw, 0.0))


def batch(positions, *, ids=None, teleports=0, yaws=0, tints=0, look=None, fit="origin", scale=1):
    count = len(positions)

    def cells(values, dtype, *shape):
        return memoryview(np.broadcast_to(np.array(values, dtype), (count, *shape)).tobytes())

    return Batch(
        "Thing",
        look or Look("builtin:cube"),
        fit,
        ids=cells(range(count) if ids is None else ids, "i8"),
        teleports=cells(teleports, "u4"),
        positions=cells(positions, "f4", 3),
        yaws=cells(yaws, "f4"),
        scales=cells(scale, "f4", 3),
        tints=cells(tints, "u4"),
    )


def frame(when=None, *batches, view=None, hud=(), cues=(), commanded=(0, 0)):
    return Frame(when or stamp(), view or camera(), list(batches), list(hud), list(cues), [], commanded)
