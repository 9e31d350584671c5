"""Ten minutes of a busy player, through the same path as real keys."""

import random
import tracemalloc
from math import sin

import pytest

import tercet as tc
from protocol.ipc.messages.frame import LookOrder
from render_proc.input.intents import Intents
from sim_proc.drivers.input_sampler import InputSampler
from sim_proc.runs.run import Run
from tercet.examples import arena, yard
from tests.lengths import long

TICKS = 36_000
COUNT = 0.0025  # radians


def bytes_a_tick(pad, mouse):
    """Each of five keys changes about twice a second. The game has no rules, since only its inputs matter."""
    run, dice, intents = Run(tc.Game("Keys", input=pad), seed=1), random.Random(1), Intents(1)
    player = InputSampler(run.rules.layout, incarnation=0)
    intents.controls = player.controls
    run.join(0)
    for tick in range(TICKS):
        for key in ("w", "a", "s", "d", "space"):
            if dice.random() < 2 / 60:
                (intents.release if key in intents._down else intents.press)(key)
        if mouse:  # sweeps of up to 300° a second, from a hand that shakes
            across, up = 30 * sin(tick / 23) + dice.gauss(0, 5), 8 * sin(tick / 17) + dice.gauss(0, 3)
            intents.turn((round(across) or 1) * COUNT, (round(up) or 1) * COUNT)
        player.receive(intents.intent())
        run.step({0: player.take_input(LookOrder(0, 0.0, 0.0))})
    assert tc.verify(run.game, run.tape()).ticks == TICKS
    return len(bytes(run.tape())) / TICKS


@pytest.mark.parametrize("pad", [arena.Pad, *long(yard.Pad)])
@pytest.mark.parametrize(("mouse", "most"), [(False, 2), (True, 6)])
def test_ten_minutes_of_play_take_few_bytes_a_tick_digests_included(pad, mouse, most):
    size = bytes_a_tick(pad, mouse)
    print(f"{size:.2f} bytes a tick")
    assert most / 6 < size <= most


@pytest.mark.long
def test_a_verifier_holds_no_more_of_a_tape_ten_times_as_long(tmp_path):
    def peak(ticks):
        sim, dice = tc.Sim(game := tc.Game("Noise", input=arena.Pad)), random.Random(1)
        for _ in range(ticks):
            sim.step(arena.Pad(look=tc.Aim(dice.uniform(-3, 3), dice.uniform(-1, 1))))
        sim.tape.save(tmp_path / "a.tape")
        tracemalloc.start()
        try:
            assert tc.verify(game, tmp_path / "a.tape").ticks == ticks
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < peak(4_000) + 30_000  # the longer tape alone has 200,000 bytes
