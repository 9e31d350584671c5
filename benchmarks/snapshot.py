"""Rollback's save and restore of 10,000 entities, against plainly copying their bytes out and back."""

import numpy as np

import tercet as tc
from benchmarks.measuring import Measure, race, timed
from sim_proc.store.copies import copy_of, put_back
from sim_proc.store.snapshot import digest

COUNT, TIMES = 10_000, 200


class Mote(tc.Entity):
    velocity: tc.Vec3
    energy: float


def run():
    numbers = np.random.default_rng(1).normal(size=(COUNT, 7)).tolist()
    level = tc.Level(*(tc.place(Mote, pos=n[:3], velocity=n[3:6], energy=n[6]) for n in numbers))
    store = tc.Sim(tc.Game("Motes", level=level)).world._store
    before, size = digest(store), copy_of(store).size
    live, spare = np.ones(size, np.uint8), np.ones(size, np.uint8)

    def save_and_restore():
        for _ in range(TIMES):
            put_back(store, copy_of(store))

    def copy_out_and_back():
        for _ in range(TIMES):
            spare[:] = live
            live[:] = spare

    ours, peer = race(timed(save_and_restore), timed(copy_out_and_back), rounds=30)
    assert digest(store) == before
    note = f"{size / 1000:.0f} kB. The plain copy is one block, into memory that it already has."
    yield Measure("snapshot", "µs", ours / TIMES * 1e6, peer / TIMES * 1e6, "a plain copy", 0.33, note)
