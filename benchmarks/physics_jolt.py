"""A scene of `physics` in Jolt. It has a process of its own, since culverin needs Python 3.12 or later.

Each line to that process is JSON: first the arguments of `LocalJolt`, and then a method's name and arguments.
Each line back is a method's result.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.physics_scenes import DT, FLOOR_CENTER, FLOOR_SIZE, FRICTION, GRAVITY, LEG, Engine


class LocalJolt(Engine):
    """culverin cannot set Jolt's iterations, or switch off its sleep or its slight damping."""

    def __init__(self, scene, substeps, slop):
        import culverin

        self._substeps = substeps
        settings = {"gravity": (0, -GRAVITY, 0), "num_threads": 1, "penetration_slop": slop}
        self._world = culverin.PhysicsWorld(settings)
        create, half = self._world.create_body, tuple(side / 2 for side in FLOOR_SIZE)
        create(FLOOR_CENTER, (0, 0, 0, 1), half, motion=culverin.MOTION_STATIC, friction=FRICTION)
        self._cubes = [
            create(tuple(row[:3]), tuple(row[3:]), (0.5, 0.5, 0.5), mass=1.0, friction=FRICTION)
            for row in scene
        ]

    def run(self, ticks):
        """Wake the cubes first, outside the timing. They then stay awake for half a second."""
        assert ticks <= LEG
        for cube in self._cubes:
            self._world.activate(cube)
        return super().run(ticks)

    def step(self):
        for _ in range(self._substeps):
            self._world.step(DT / self._substeps)

    def positions(self):
        return [self._world.get_position(cube) for cube in self._cubes]

    def count_awake(self):
        return sum(map(self._world.is_active, self._cubes))


@cache
def python_with_culverin():
    """Return its command and its environment."""
    if sys.version_info >= (3, 12):
        return [sys.executable], None
    from tests.portability.pythons import another_version

    folder = Path(sys.prefix, "newer-python")
    return another_version(folder, "culverin"), {**os.environ, "PYTHONPATH": str(folder)}


class Jolt:
    """Calls a `LocalJolt` in another process, which does the timing."""

    def __init__(self, scene, **settings):
        python, environment = python_with_culverin()
        self._process = subprocess.Popen(
            [*python, "-m", __name__],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps({"scene": scene.tolist(), **settings}), file=self._process.stdin)

    def run(self, ticks):
        return self._call("run", ticks)

    def positions(self):
        return np.array(self._call("positions"))

    def count_awake(self):
        return self._call("count_awake")

    def close(self):
        self._process.communicate()

    def _call(self, *request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def serve():
    # culverin starts at least one worker, which shares the work with the calling thread. On one core the two
    # take turns.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    jolt = LocalJolt(**json.loads(sys.stdin.readline()))
    for name, *arguments in map(json.loads, sys.stdin):
        print(json.dumps(getattr(jolt, name)(*arguments)), flush=True)


if __name__ == "__main__":
    serve()
