"""Rigid bodies beside Bullet, Jolt and Rapier, and how their cost grows. Every time is processor time."""

import time
import tracemalloc
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from benchmarks.measuring import Measure, begin, race
from benchmarks.physics_engines import Bullet, Cube, Rapier, Tercet
from benchmarks.physics_jolt import Jolt
from benchmarks.physics_scenes import LEG, LEGS, SETTLING_LEGS, Quality, pile, pyramid, stacks
from benchmarks.physics_settings import SETTINGS, describe

TARGETS = {Bullet: 2, Jolt: 1, Rapier: 0.7}
DEPTH = 8  # ticks that a rollback runs again
MOST_GROWTH = 13  # for ten times the bodies


@dataclass
class Outcome:
    """What an engine made of a scene."""

    processor: float = 0.0  # seconds
    wall: float = 0.0
    samples: list = field(default_factory=list)  # the positions after each leg

    @property
    def milliseconds(self):
        return 1000 * self.processor / (LEG * len(self.samples))

    @property
    def height(self):
        return self.samples[-1][:, 1].mean()


def play(engines):
    """Run engines by turns, so that a noisy moment hits all alike. Return an outcome for each."""
    outcomes = [Outcome() for _ in engines]
    for engine in engines:
        engine.run(1)  # in which it builds its broad phase and allocates
    for _ in range(LEGS):
        for engine, outcome in zip(engines, outcomes, strict=True):
            processor, wall = engine.run(LEG)
            outcome.processor += processor
            outcome.wall += wall
            outcome.samples.append(engine.positions())
            assert engine.count_awake() == len(outcome.samples[-1]), f"cubes sleep in {type(engine).__name__}"
    for engine, outcome in zip(engines, outcomes, strict=True):
        assert outcome.processor < 1.05 * outcome.wall, f"{type(engine).__name__} uses more than one core"
    return outcomes


def play_in_all(scene):
    with ExitStack() as stack:
        peers = [stack.enter_context(closing(peer(scene, **SETTINGS[peer]))) for peer in TARGETS]
        return dict(zip((Tercet, *TARGETS), play([Tercet(scene), *peers]), strict=True))


def against_the_peers():
    scenes = {"pile": play_in_all(pile()), "pyramid": play_in_all(pyramid())}
    piles = scenes["pile"]
    qualities = {
        engine: Quality.of(pyramid(), outcome.samples[SETTLING_LEGS:])
        for engine, outcome in scenes["pyramid"].items()
    }
    for peer, target in TARGETS.items():
        name = peer.__name__
        held = f"Its pyramid {qualities[peer]}; ours {qualities[Tercet]}."
        assert qualities[peer].is_as_good_as(qualities[Tercet]), (
            f"{name} needs other settings; run `python -m benchmarks.physics_settings {name}`. {held}"
        )
        heights = f"Its pile's cubes end {piles[peer].height:.2f} m up on average,"
        heights += f" and ours {piles[Tercet].height:.2f} m."
        assert abs(piles[peer].height / piles[Tercet].height - 1) < 0.25, f"{name} differs. {heights}"
        costs = {
            scene: (each[Tercet].milliseconds, each[peer].milliseconds) for scene, each in scenes.items()
        }
        better, worse = sorted(costs, key=lambda scene, costs=costs: costs[scene][0] / costs[scene][1])
        ours, theirs = costs[better]
        cores = max(each[peer].processor / each[peer].wall for each in scenes.values())
        note = f"On the {worse}. On the {better}, {ours:.3g} against {theirs:.3g}; ratio {theirs / ours:.3g}."
        note += (
            f" {name} has {describe(SETTINGS[peer])}, and used {cores:.2f} of a core.\n    {held} {heights}"
        )
        yield Measure(f"physics_{name.lower()}", "ms a tick", *costs[worse], name, target, note)


def repeated(work, times):
    """Make a contender that returns the mean processor time of a function, in seconds."""

    def contender():
        start = time.process_time()
        for _ in range(times):
            work()
        return (time.process_time() - start) / times

    return contender


def snapshots(engine):
    return repeated(lambda: engine.restore(engine.save()), 20)


def rollbacks(engine, saved):
    def roll_back():
        engine.restore(saved)
        for _ in range(DEPTH):
            engine.step_again()

    return repeated(roll_back, 3)


def rolling_back():
    """200 cubes, which have landed and still tumble."""
    engines = Tercet(pile(200)), Rapier(pile(200), **SETTINGS[Rapier])
    for engine in engines:
        engine.run(120)
    saves = [engine.save() for engine in engines]
    sizes = [engine.size_of(saved) / 1000 for engine, saved in zip(engines, saves, strict=True)]
    ours, peer = race(*map(snapshots, engines), rounds=15)
    note = f"A save and a restore of 200 cubes. Ours is {sizes[0]:.0f} kB of columns, and Rapier's is"
    note += f" {sizes[1]:.0f} kB of serialised bytes, from which it builds a new world."
    yield Measure("physics_snapshot", "µs", ours * 1e6, peer * 1e6, "Rapier", 20, note)

    for engine in engines:
        engine.run(DEPTH)
    expected = [engine.positions() for engine in engines]
    ours, peer = race(*map(rollbacks, engines, saves), rounds=15)
    misses = [abs(engine.positions() - first).max() for engine, first in zip(engines, expected, strict=True)]
    assert misses[0] == 0
    note = f"A restore and {DEPTH} ticks of 200 cubes. Ours end exactly where they did the first time, and"
    note += f" Rapier's within {1000 * misses[1]:.2g} mm."
    yield Measure("physics_rollback", "ms", ours * 1e3, peer * 1e3, "Rapier", 1, note)


def sleeping():
    asleep, awake = Tercet(stacks(10_000), Cube), Tercet(stacks(1000))
    asleep.run(60)
    awake.run(60)
    ours, peer = race(repeated(asleep.step, 60), repeated(awake.step, 60), rounds=10)
    assert (asleep.count_awake(), awake.count_awake()) == (0, 1000)
    note = "10,000 sleeping cubes. Both sides are stacks of two, in the whole step."
    yield Measure("physics_sleeping", "ms a tick", ours * 1e3, peer * 1e3, "1,000 awake ones", 10, note)


def peak_megabytes(scene):
    """Return the most that Python and numpy allocate to make a scene and to run it."""
    tracemalloc.start()
    Tercet(scene).run(LEG * LEGS)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def growth():
    scenes = pile(500), pile(5000)
    times = [outcome.milliseconds for outcome in play([Tercet(scene) for scene in scenes])]
    memory = [peak_megabytes(scene) for scene in scenes]
    for name, unit, (small, large) in (
        ("physics_growth", "ms a tick", times),
        ("physics_growth_memory", "MB", memory),
    ):
        note = f"A falling pile of 5,000 costs {large / small:.1f} times as much as one of 500."
        yield Measure(
            name, unit, large, MOST_GROWTH * small, f"{MOST_GROWTH} times the {small:.3g} of 500", 1, note
        )


def run():
    for part in against_the_peers, rolling_back, sleeping, growth:
        begin()
        yield from part()
