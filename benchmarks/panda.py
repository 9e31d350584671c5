"""Panda3D, off screen on the same driver as ours. It runs in a process of its own."""

import multiprocessing
import time
from contextlib import contextmanager


def show_base(size):
    from direct.showbase.ShowBase import ShowBase
    from panda3d.core import loadPrcFileData

    settings = "load-display p3headlessgl", "window-type offscreen", "audio-library-name null", "sync-video 0"
    loadPrcFileData(
        "",
        "\n".join(
            (
                *settings,
                "gl-version 3 3",
                "textures-power-2 none",
                "notify-level fatal",
                "notify-level-display fatal",
                "print-pipe-types 0",
                f"win-size {size[0]} {size[1]}",
            )
        ),
    )
    return ShowBase()


def cpu_timed(work):
    """A contender that returns the processor time of all its threads, the rasteriser's included."""

    def contender():
        start = time.process_time()
        work()
        return time.process_time() - start

    return contender


def _serve(pipe, make):
    contender = cpu_timed(make())
    while pipe.recv():
        pipe.send(contender())


@contextmanager
def elsewhere(make):
    """`make` sets the peer up, and returns its work."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (process := context.Process(target=_serve, args=(theirs, make), daemon=True)).start()
    theirs.close()
    try:
        yield lambda: ours.send(True) or ours.recv()
    finally:
        process.kill()
