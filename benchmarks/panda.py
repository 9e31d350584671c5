"""Panda3D, off screen on the same driver as ours. It runs in a process of its own."""

import multiprocessing
import time
from contextlib import contextmanager

import numpy as np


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


def z_up(x, y, z):
    """Return one of our places in Panda3D's axes."""
    return x, -z, y


def screenshot(base):
    """Wait for the rasteriser, and return what it drew as RGB, with the top row first."""
    texture = base.win.getScreenshot()
    shape = texture.getYSize(), texture.getXSize(), texture.getNumComponents()
    return np.frombuffer(texture.getRamImage(), np.uint8).reshape(shape)[::-1, :, 2::-1].copy()


def cpu_seconds(work, *arguments):
    """Return the processor time that all threads spend on a call, the rasteriser's included."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def _serve(pipe, make):
    peer = make()
    while True:
        method, arguments = pipe.recv()
        pipe.send(getattr(peer, method)(*arguments))


@contextmanager
def elsewhere(make):
    """Call `make` in another process, and yield a function that calls a method of its result by name."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (process := context.Process(target=_serve, args=(theirs, make), daemon=True)).start()
    theirs.close()

    def call(method, *arguments):
        ours.send((method, arguments))
        return ours.recv()

    try:
        yield call
    finally:
        process.kill()
