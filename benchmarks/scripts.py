"""1,000 scripts that wake on every tick, beside as many trio tasks; and 10,000 scripts that sleep."""

import time

import trio

import tercet as tc
from benchmarks.measuring import Measure, race, timed

AWAKE, ASLEEP, TICKS = 1_000, 10_000, 60
SLEEP_BUDGET = 0.1  # milliseconds a tick


class Mote(tc.Entity):
    heat: float = 0.0


@tc.script
async def warm(w: tc.World, mote: Mote) -> None:
    count = 0
    while True:
        count += 1
        mote.heat = count / 2
        await tc.next_tick()


@tc.script
async def doze(w: tc.World, mote: Mote) -> None:
    await tc.sleep(3600)
    mote.heat = 1.0


def sim_with(script, count):
    def begin(w, _seat):
        for _ in range(count):
            mote = w.spawn(Mote)
            w.start(script, mote, owner=mote)

    return tc.Sim(tc.Game("Scripts", on_join=begin))


def trio_with(make_waiting, motes):
    """Return the seconds that trio takes for `TICKS` rounds of its tasks, without starting or ending them."""

    async def task(mote, wait):
        count = 0
        while True:
            count += 1
            mote.heat = count / 2
            await wait()

    async def main():
        wait, tick = make_waiting()
        async with trio.open_nursery() as nursery:
            for mote in motes:
                nursery.start_soon(task, mote, wait)
            await trio.lowlevel.checkpoint()
            await tick()
            heat, start = motes[0].heat, time.perf_counter()
            for _ in range(TICKS):
                await tick()
            seconds = time.perf_counter() - start
            assert abs(motes[0].heat - heat - TICKS / 2) <= 0.5
            nursery.cancel_scope.cancel()
        return seconds

    return trio.run(main)


def by_checkpoints():
    """Each task yields once in each round of trio's scheduler. It has no tick, and is trio's fastest."""
    return trio.lowlevel.checkpoint, trio.lowlevel.checkpoint


def by_a_parking_lot():
    """Each task waits for a tick, which wakes them all."""
    lot = trio.lowlevel.ParkingLot()

    async def tick():
        lot.unpark_all()
        while len(lot) < AWAKE:
            await trio.lowlevel.checkpoint()

    return lot.park, tick


def run():
    sim = sim_with(warm, AWAKE)
    motes = list(sim_with(doze, AWAKE).world.all(Mote))
    ours, *peers = race(
        timed(lambda: sim.play(seconds=TICKS / 60)),
        lambda: trio_with(by_checkpoints, motes),
        lambda: trio_with(by_a_parking_lot, motes),
        rounds=11,
    )
    assert sim.world.all(Mote)[-1].heat == sim.world.tick / 2
    note = (
        "Ours is the whole step, and stores each script's variables. The peer is trio's faster way to wait."
    )
    yield Measure("scripts", "ms a tick", ours / TICKS * 1e3, min(peers) / TICKS * 1e3, "trio", 1, note)

    sim = sim_with(doze, ASLEEP)
    (ours,) = race(timed(lambda: sim.play(seconds=10)), rounds=11)
    note = "The whole step, with its digests and keyframes. Each script has an entity as its owner."
    yield Measure("scripts_asleep", "ms a tick", ours / 600 * 1e3, SLEEP_BUDGET, "the budget", 1, note)
