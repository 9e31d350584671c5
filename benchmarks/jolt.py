"""The work of `characters` and `rays`, beside Jolt. Its binding, culverin, needs Python 3.12 or later."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import tercet as tc
from benchmarks import e1m1, walkers
from benchmarks.measuring import Measure, race, timed
from sim_proc.kernels import KERNELS

RAYS, REACH, SOLID = 20_000, 100.0, ("level", "clip")
DT, ORIGIN, UPRIGHT = 1 / 60, (0, 0, 0), (0, 0, 0, 1)


def worlds(level):
    """Both ways that it offers for static geometry."""
    import culverin

    solids = e1m1.solids(level)
    meshed, hulled = (culverin.PhysicsWorld({"gravity": (0, -24, 0), "num_threads": 1}) for _ in range(2))
    vertices, indices = np.unique(
        np.concatenate(solids).reshape(-1, 3).astype("f4"), axis=0, return_inverse=True
    )
    meshed.create_mesh_body(ORIGIN, UPRIGHT, vertices.tobytes(), indices.astype("u4").tobytes())
    for triangles in solids:
        middle = (points := e1m1.corners(triangles)).mean(axis=0)
        hulled.create_convex_hull(
            tuple(middle), UPRIGHT, (points - middle).astype("f4").tobytes(), motion=culverin.MOTION_STATIC
        )
    for world in meshed, hulled:
        world.step(DT)  # which adds the bodies, and optimises the broad phase
    return {"a triangle mesh": meshed, "convex hulls": hulled}


def walking(world, feet):
    crowd = [world.create_character((x, y + 0.95, z), 1.8, 0.35, 0.5625, 60) for x, y, z in feet.tolist()]
    legs, rises = iter(range(walkers.LEGS)), [0.0] * len(crowd)

    def walk_a_leg():
        leg = next(legs)
        orders = list(zip(range(len(crowd)), crowd, walkers.HEADINGS[leg].tolist(), strict=True))
        jumps = set(np.flatnonzero(walkers.JUMPS[leg]).tolist())
        for _ in range(walkers.LEG):
            for number, one, (x, _, z) in orders:
                grounded = one.is_grounded() and rises[number] <= 0
                rises[number] = rise = (8.0 * (number in jumps) if grounded else rises[number]) - 24 * DT
                one.move((x, rise, z), DT)
            jumps = ()

    return walk_a_leg, crowd, world


def characters(level):
    feet = walkers.settled(level)
    sim, peers = (
        walkers.ours(level, feet),
        {name: walking(world, feet) for name, world in worlds(level).items()},
    )
    ours, peer, setup = walkers.against_the_fastest(
        sim, {name: timed(each[0]) for name, each in peers.items()}
    )
    ends = np.array([one.get_position() for one in peers[setup][1]])
    assert np.median(tc.length(ends - feet)) > 2 and np.mean(ends[:, 1] > sim.world.bounds[0].y) > 0.9
    note = f"Ours includes input, tape and digests. Jolt has capsules on {setup}, moved by a Python loop."
    return Measure("characters_jolt", "µs a tick", ours, peer, "Jolt", 3, note)


def rays(level):
    w, (origins, directions) = tc.Sim(tc.Game("Rays", level=level)).world, e1m1.rays(RAYS)
    given, peers = (origins.astype("f4").tobytes(), directions.astype("f4").tobytes(), REACH), worlds(level)
    ours, *times = race(
        timed(lambda: w.rays(origins, directions, REACH, layers=SOLID)),
        *(timed(lambda world=world: world.raycast_batch(*given)) for world in peers.values()),
        rounds=25,
    )
    peer, setup = min(zip(times, peers, strict=True))
    hits = np.frombuffer(peers[setup].raycast_batch(*given), [("body", "u8"), ("share", "f4"), ("", "V36")])
    theirs = np.where(hits["body"] != 0, hits["share"], 1) * REACH
    agreeing = np.mean(
        np.abs(np.minimum(w.rays(origins, directions, REACH, layers=SOLID), REACH) - theirs) < 0.05
    )
    assert agreeing > 0.9, f"only {agreeing:.1%} of the distances agree, so the two do not do the same work"
    note = (
        f"One call each. Jolt is on {setup}, in float32. {agreeing:.1%} of the distances agree within 5 cm."
    )
    return Measure("rays_jolt", "µs a ray", ours / RAYS * 1e6, peer / RAYS * 1e6, "Jolt", 1, note)


def on_a_newer_python():
    from tests.portability.pythons import another_version

    python = another_version(folder := Path(sys.prefix, "newer-python"), "culverin")
    environment = {**os.environ, "PYTHONPATH": str(folder)}
    said = subprocess.run(
        [*python, "-m", "benchmarks", "jolt", "--json"], env=environment, stdout=subprocess.PIPE, check=True
    )
    for facts in map(json.loads, said.stdout.splitlines()):
        yield Measure(**{key: value for key, value in facts.items() if key != "ratio"})


def run():
    if sys.version_info < (3, 12):
        yield from on_a_newer_python()
        return
    KERNELS.load_now()
    yield characters(level := e1m1.level())
    yield rays(level)
