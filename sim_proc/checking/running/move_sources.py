"""The moves that a staged run is played with: the game's bot's, random ones, or those of a tape."""

from collections.abc import Iterator
from itertools import count

from protocol.values.vectors import Vec2, Vec3
from sim_proc.checking.running.staged_run import Move, StagedRun
from sim_proc.game.callbacks import bot_inputs
from sim_proc.game.game import definition_of
from sim_proc.maths.rng import Rng
from sim_proc.runs.tapes.reader import TapeReader
from sim_proc.runs.tapes.records import Join, Leave, SeatChange, SetProfile
from sim_proc.step.inputs import (
    Action,
    AxisAction,
    ButtonAction,
    ChoiceAction,
    PointerAction,
    StickAction,
    TextAction,
)
from sim_proc.step.pointers import Pointer
from sim_proc.store.profiles import ProfileCells, encode_profile
from sim_proc.store.store import Words

SECOND_JOINS, SECOND_LEAVES = 90, 330  # ticks
CHANGE_CHANCE = 0.06  # the chance on each tick that a random player changes any one of its inputs
TEXT_CHANCE = 0.03  # that it enters a text
TEXTS = "hello", "7", "-1.5", " ", "two words", "/help", "{0} %s \\", "Zoë 世界 🙂", "long " * 200


def bot_moves(run: StagedRun) -> Iterator[Move]:
    """Yield a join, and then the bot's input for each tick without end."""
    yield Join(0)
    while True:
        with run.tracing():
            inputs = bot_inputs(run.game.bot, run.world)
        yield inputs


def random_moves(run: StagedRun, profile: ProfileCells) -> Iterator[Move]:
    """Yield random inputs, to press what a bot never would. With several seats, a second player visits.

    The first player comes with `profile`, and the second is new to the game.
    """
    rng = Rng(1)
    layout = definition_of(run.game).rules.layout
    actions = [action for action in layout.actions.values() if not isinstance(action, TextAction)]
    held = [[_random_words(action, rng) for action in actions] for _seat in range(2)]
    if profile:
        yield SetProfile(0, encode_profile(profile))
    yield Join(0)
    for tick in count():
        if run.game.seats > 1 and tick in (SECOND_JOINS, SECOND_LEAVES):
            yield Join(1) if tick == SECOND_JOINS else Leave(1)
        for words in held:
            for index, action in enumerate(actions):
                if rng.random() < CHANGE_CHANCE:
                    words[index] = _random_words(action, rng)
        inputs = {seat: sum(held[seat], ()) for seat in run.world.seats}
        for seat in inputs:
            if layout.text_limit and rng.random() < TEXT_CHANCE:
                inputs[seat] = layout.with_text(inputs[seat], TEXTS[rng.integer(0, len(TEXTS))])
        yield inputs


def tape_moves(reader: TapeReader) -> Iterator[Move]:
    return (event for event in reader.events() if isinstance(event, dict | SeatChange))


def _random_words(action: Action, rng: Rng) -> Words:
    if isinstance(action, ButtonAction):
        return (rng.integer(0, 2),)
    if isinstance(action, ChoiceAction):
        return (rng.integer(0, 9),)
    if isinstance(action, StickAction):
        return rng.integer(-1, 2) * 127, rng.integer(-1, 2) * 127
    if isinstance(action, AxisAction):
        return (rng.integer(-1, 2) * action.steps,)
    if isinstance(action, PointerAction):  # from above, at somewhere within 16 metres of the origin
        across, along = rng.random(), rng.random()
        direction = Vec3(32 * across - 16, -20.0, 32 * along - 16)
        return action.encode(Pointer(Vec3(0.0, 20.0, 0.0), direction, Vec2(across, along)), "pointer")
    return rng.integer(-32768, 32768), rng.integer(-8000, 8000)
