"""A frame of 10,000 placed and turned entities goes to another process, which reads it and answers.

`transport_turning` times the whole way from a world to the poses that the renderer draws, for entities that
turn about every axis and for upright ones.
"""

import multiprocessing
import os
import pickle
import time
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

import tercet as tc
from benchmarks.measuring import Measure, race, timed
from protocol.host.shared_memory import OwnedSharedMemory
from protocol.ipc import channels
from protocol.ipc.messages.soundscape import Voices
from protocol.ipc.slot import slot_size
from render_proc.pipeline.interpolator import Interpolator
from sim_proc.compiling.kernels import KERNELS
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.run import Run

COUNT, TRIPS, TICKS = 10_000, 200, 40
COLUMNS = {"ids": "i8", "positions": "f4", "yaws": "f4"}  # a frame leaves out those at their defaults


class Mote(tc.Entity):
    look = tc.Look("builtin:cube")


class Tumbler(tc.Entity, tc.Oriented):
    look = Mote.look


def a_frame():
    places = np.random.default_rng(1).normal(size=(COUNT, 3)).tolist()
    run = Run(
        tc.Game("Motes", level=tc.Level(*(tc.place(Mote, pos=pos, yaw=pos[0]) for pos in places))), seed=0
    )
    return Presenter(run.game, run.world, Path(), 1).present(0.0, tc.Aim(), FrameOptions(), (0, 0))[0]


def columns_of(frame):
    return {name: np.frombuffer(getattr(frame.batches[0], name), dtype) for name, dtype in COLUMNS.items()}


def far_end(pipe, frame_memory, answer_memory):
    """Waits on the pipe between rounds, so that it takes no time from the side that is being measured."""
    frames, answers = (
        channels.Reader(channels.FRAME, frame_memory),
        channels.Writer(channels.VOICES, answer_memory),
    )
    while way := pipe.recv():
        for _ in range(TRIPS):
            if way == "slot":
                while (frame := frames.poll()) is None:
                    os.sched_yield()
                answers.write(Voices(1, frame.stamp.tick, len(columns_of(frame)["ids"])))
            else:
                while way == "polled pipe" and not pipe.poll():
                    os.sched_yield()
                tick, _rest, columns = pickle.loads(pipe.recv_bytes())
                pipe.send((tick, len(columns["ids"])))


@contextmanager
def far_process(target):
    """Run the far end in a process. Give a pipe to it, the writer of frames and the reader of its answers."""
    with (
        closing(OwnedSharedMemory("frame", slot_size(channels.FRAME.capacity))) as there,
        closing(OwnedSharedMemory("answer", slot_size(channels.VOICES.capacity))) as back,
    ):
        pipe, far_pipe = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        reader = context.Process(target=target, args=(far_pipe, there.memory, back.memory), daemon=True)
        reader.start()
        yield (
            pipe,
            channels.Writer(channels.FRAME, there.memory),
            channels.Reader(channels.VOICES, back.memory),
        )
        pipe.send(None)
        reader.join()


def against_a_pipe():
    frame = a_frame()
    columns = columns_of(frame)
    rest = msgspec.to_builtins(
        replace(frame, batches=[replace(frame.batches[0], **dict.fromkeys(COLUMNS, b""))])
    )
    with far_process(far_end) as (pipe, frames, answers):

        def by_slot():
            pipe.send("slot")
            for tick in range(TRIPS):
                frames.write(replace(frame, stamp=replace(frame.stamp, tick=tick)))
                while (answer := answers.poll()) is None:
                    os.sched_yield()
                assert answer == Voices(1, tick, COUNT)

        def by_pipe(way):
            pipe.send(way)
            for tick in range(TRIPS):
                pipe.send_bytes(pickle.dumps((tick, rest, columns), pickle.HIGHEST_PROTOCOL))
                while way == "polled pipe" and not pipe.poll():
                    os.sched_yield()
                assert pipe.recv() == (tick, COUNT)

        ours, *peers = race(
            timed(by_slot), timed(lambda: by_pipe("pipe")), timed(lambda: by_pipe("polled pipe")), rounds=15
        )
    size = sum(column.nbytes for column in columns.values())
    note = f"Both carry the same frame, with {size // 1000} kB of columns."
    note += " The pipe blocks or polls, whichever is faster."
    peer_name = "a multiprocessing Pipe with pickle"
    return Measure(
        "transport", "µs a round trip", ours / TRIPS * 1e6, min(peers) / TRIPS * 1e6, peer_name, 2, note
    )


def swirl(w):
    """Move and turn every entity, each to a pose of its own."""
    phases = np.arange(COUNT) + w.tick / 20
    for kind in Mote, Tumbler:
        if entities := w.all(kind):
            entities.column(kind.pos)[:] = np.sin(phases)[:, None]
            if kind is Mote:
                entities.column(kind.yaw)[:] = phases % (2 * np.pi)
            else:
                axis = np.sin(phases / 2)[:, None] * (0.48, 0.6, 0.64)
                entities.column(kind.rotation)[:] = np.column_stack((axis, np.cos(phases / 2)))


def rendering_end(pipe, frame_memory, answer_memory):
    """Takes each frame as the renderer does, blends it with the one before, and answers."""
    frames = channels.Reader(channels.FRAME, frame_memory)
    answers = channels.Writer(channels.VOICES, answer_memory)
    while pipe.recv():
        interpolator = Interpolator()
        for _ in range(TICKS):
            while (frame := frames.poll()) is None:
                os.sched_yield()
            interpolator.add(frame)
            (posed,) = interpolator.at(frame.stamp.time + frame.stamp.tick_length / 2).posed
            turned = posed.columns.yaws if posed.columns.rotations is None else posed.columns.rotations
            answers.write(Voices(1, frame.stamp.tick, len(turned)))


def delivering(kind, pipe, frames, answers):
    """Return a contender, which gives the seconds from each tick's end until the renderer has its poses."""
    run = Run(tc.Game("Swirl", level=tc.Level(*[tc.place(kind)] * COUNT), systems=[swirl]), seed=0)
    presenter = Presenter(run.game, run.world, Path(), 1)

    def deliver():
        pipe.send(True)
        seconds = 0.0
        for _ in range(TICKS):
            run.step({})
            tick = run.world.tick
            start = time.perf_counter()
            frames.write(presenter.present(tick * run.world.dt, tc.Aim(), FrameOptions(), (0, 0))[0])
            while (answer := answers.poll()) is None:
                os.sched_yield()
            seconds += time.perf_counter() - start
            assert answer == Voices(1, tick, COUNT)
        return seconds

    return deliver


def turning_against_upright():
    KERNELS.load_now()
    with far_process(rendering_end) as ends:
        times = race(delivering(Tumbler, *ends), delivering(Mote, *ends), rounds=15)
    turning, upright = (seconds / TICKS * 1e6 for seconds in times)
    note = "Both move and turn on every tick, and are presented, sent, decoded and interpolated."
    note += " A rotation is four numbers, and a yaw one."
    return Measure("transport_turning", "µs a frame", turning, upright, "upright entities", 0.5, note)


def run():
    yield against_a_pipe()
    yield turning_against_upright()
