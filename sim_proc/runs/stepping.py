"""Applies moves to a world, for play, replay, verification, `tercet check` and both ends of a match.

A *move* is anything that changes a world: one tick's inputs, or a seat that joins, leaves or gets its
profile between two ticks. Nothing else calls the step, so all of these agree on what a move does.
"""

from collections.abc import Iterator, Mapping

from protocol.host.errors import BadInput
from sim_proc.runs.tapes.records import Join, Leave, SeatChange, SetProfile
from sim_proc.step.advance import StepRules
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import World, engine_of
from sim_proc.store.images import ImageMismatch
from sim_proc.store.store import Words

Inputs = Mapping[int, Words]  # for one tick, by seat
Move = Inputs | SeatChange
Profiles = Mapping[int, bytes]  # the data of `SetProfile`, by seat
NO_PROFILES: Profiles = {}


def run_tick(rules: StepRules, world: World, inputs: Inputs, *, may_change_level: bool = True) -> TickOutput:
    """Run one tick, with an input for every seat that is taken, and return its output."""
    return rules.step(world, inputs, may_change_level=may_change_level)


def change_seat(rules: StepRules, world: World, move: SeatChange) -> None:
    """Let a seat join, leave or get its profile. What the game asks for comes in the next tick's output.

    A profile that does not fit the game raises BadInput.
    """
    if isinstance(move, Join):
        rules.join(world, move.seat)
    elif isinstance(move, Leave):
        rules.leave(world, move.seat)
    else:
        try:
            rules.set_profile(world, move.seat, move.data)
        except ImageMismatch as error:
            raise BadInput(f"the profile of seat {move.seat} does not fit the game: {error}") from None


def apply(rules: StepRules, world: World, move: Move) -> TickOutput | None:
    """Make a move of either sort. Return the output of a tick, or None for a seat's change."""
    if isinstance(move, SeatChange):
        change_seat(rules, world, move)
        return None
    return run_tick(rules, world, move)


def run_turn(rules: StepRules, world: World, inputs: Inputs, profiles: Profiles = NO_PROFILES) -> TickOutput:
    """Make all of `moves_for` these inputs, and return the output, even if the game ends before the tick."""
    for move in moves_for(world, inputs, profiles):
        if (output := apply(rules, world, move)) is not None:
            return output
    return engine_of(world).take_output()


def moves_for(world: World, inputs: Inputs, profiles: Profiles = NO_PROFILES) -> Iterator[Move]:
    """Yield the leaves and joins after which just these seats are taken, and then their tick.

    The `profiles` come before the joins. Apply each move before asking for the next, since any of them may
    finish the game, which ends the moves.
    """
    store = engine_of(world).store
    taken = store.seats.keys()
    moves: list[Move] = []
    if profiles or taken != inputs.keys():
        moves += map(Leave, sorted(taken - inputs.keys()))
        moves += (SetProfile(seat, profiles[seat]) for seat in sorted(profiles))
        moves += map(Join, sorted(inputs.keys() - taken))
    for move in (*moves, inputs):
        if store.result is not None:
            return
        yield move
