"""The inputs of a match of arena, as its bot gives them."""

import tercet as tc
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game.callbacks import bot_inputs
from sim_proc.runs.sim import step_headless
from tercet.examples.arena import game

SEATS = 16


def bot_turns(count, seats=SEATS):
    KERNELS.load_now()
    sim, turns = tc.Sim(game), []
    for seat in range(1, seats):
        sim.join(seat)
    for _ in range(count):
        turns.append(bot_inputs(game.bot, sim.world))
        step_headless(sim._run, turns[-1])
    return turns
