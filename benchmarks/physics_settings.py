"""Each peer's cheapest settings that hold the pyramid as well as Tercet does, and the search for them.

`python -m benchmarks.physics_settings [PEER ...]` searches again. Do so when the solver or a peer changes.
"""

import sys
from contextlib import closing

from benchmarks.physics_engines import Bullet, Rapier, Tercet
from benchmarks.physics_jolt import Jolt
from benchmarks.physics_scenes import LEG, LEGS, SETTLING_LEGS, Quality, pyramid

SETTINGS = {
    Bullet: {"iterations": 8},
    Jolt: {"substeps": 1, "slop": 0.02},
    Rapier: {"substeps": 3, "relaxations": 1, "hertz": 30},
}

# Each inner list rises in cost, so its search ends at the first settings that hold the pyramid.
CANDIDATES = {
    Bullet: [[{"iterations": count} for count in (*range(1, 11), 15, 20, 30)]],
    Jolt: [[{"substeps": count, "slop": slop} for count in (1, 2, 3) for slop in (0.02, 0.005)]],
    Rapier: [
        [
            {"substeps": count, "relaxations": relaxations, "hertz": hertz}
            for count in range(1, 7)
            for hertz in (30, 60, 120)
        ]
        for relaxations in (0, 1)
    ],
}


def describe(settings):
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def trial(engine_type, settings, ours=None):
    """Print and return the quality and the milliseconds of a tick. A pyramid that fails is given up early."""
    scene, seconds, samples = pyramid(), 0.0, []
    with closing(engine_type(scene, **settings)) as engine:
        engine.run(1)
        for _ in range(LEGS):
            seconds += engine.run(LEG)[0]
            samples.append(engine.positions())
            quality = Quality.of(scene, samples[SETTLING_LEGS:] or samples[-1:])
            has_settled = len(samples) > SETTLING_LEGS
            if ours and (has_settled or max(quality) > 0.1) and not quality.is_as_good_as(ours):
                break
    ticks = LEG * len(samples)
    cost = 1000 * seconds / ticks
    print(
        f"{engine_type.__name__}({describe(settings)}) {quality} in {ticks} ticks of {cost:.1f} ms",
        flush=True,
    )
    return quality, cost


def search(peer, ours):
    """Return the cheapest of a peer's settings that hold the pyramid, or None."""
    found = []
    for candidates in CANDIDATES[peer]:
        for settings in candidates:
            quality, cost = trial(peer, settings, ours)
            if quality.is_as_good_as(ours):
                found.append((cost, describe(settings)))
                break
    return min(found)[1] if found else None


if __name__ == "__main__":
    our_quality, _ = trial(Tercet, {})
    for each in CANDIDATES:
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"The cheapest for {each.__name__}: {search(each, our_quality)}")
