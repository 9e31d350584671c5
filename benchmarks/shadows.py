"""The shadow pass during the bot's walk on e1m1.map, cached and not."""

import time

import tercet as tc
from benchmarks.measuring import Measure, data_file, race
from benchmarks.pictures import share_of_same_pixels
from tercet.examples import arena
from tests.render_proc.offscreen import OffscreenRenderer

SIZE, FRAMES = (32, 18), 60  # the picture is not timed


class Companion(tc.Entity):
    """A moving caster, which a first person lacks."""

    look = tc.Look("builtin:robot")


def accompany(w):
    companion = w.all(Companion)[0] if w.all(Companion) else w.spawn(Companion)
    companion.pos = w.all(arena.Player)[0].pos + tc.Vec3(1, 0, 1)


def walker(level, pictures, *, cached):
    """Return a contender, which leaves its last picture in `pictures[cached]`."""
    renderer, spent = OffscreenRenderer(SIZE), []
    from pyglet import gl  # it must wait for the context

    shadows, drawers = renderer.pipeline.shadows, renderer.scene._drawers["shadows"]
    shadows.first.cache.enabled = cached

    def timing(function):
        def call(*arguments):
            gl.glFinish()
            start = time.perf_counter()
            function(*arguments)
            gl.glFinish()
            spent.append(time.perf_counter() - start)

        return call

    shadows.prepare, drawers[:] = timing(shadows.prepare), map(timing, drawers)
    seats = {"input": arena.Pad, "on_join": arena.join, "view": arena.view, "bot": arena.bot}
    frames = renderer.play(tc.Game("Walk", level=level, systems=[arena.run, accompany], **seats))

    def walk():
        spent.clear()
        for _ in range(FRAMES):
            next(frames)
        pictures[cached] = renderer.picture()
        return sum(spent) / FRAMES * 1e3

    return walk


def run():
    level = tc.Level.load(data_file("maps/e1m1.map"))
    pictures = {}
    ours, uncached = race(
        walker(level, pictures, cached=True), walker(level, pictures, cached=False), rounds=7
    )
    share_of_same_pixels("shadows", pictures[True], pictures[False], least=0.99)
    note = "Planning and drawing, at the low preset, with a robot beside the walker."
    yield Measure("shadows", "ms a frame", ours, uncached, "the same pass uncached", 3, note)
