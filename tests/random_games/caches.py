"""Looks for state that the rigid bodies' solver keeps outside the store, in longer and quieter runs.

One world keeps its solver, and often runs other ticks and undoes them. The other gets a new solver for every
tick. Changes are rare, so that bodies fall asleep, which they seldom have the time to do in a random game.

python -m tests.random_games.caches FIRST_SEED COUNT FOLDER
"""

import random
import runpy
import sys
import textwrap
from pathlib import Path

import tercet as tc
from sim_proc.compiling.kernels import DYNAMICS, KERNELS
from sim_proc.step.world import engine_of
from tests.random_games import body_snippets, generator, snippets

TICKS = 240
# The changes of a random game that concern the other things that a body can meet.
OTHER_CHANGES = [
    each
    for each in snippets.CHANGES
    if any(word in each for word in ("{walker}", "K.Crate", "{oriented}", "teleport", "each.scale"))
]
SOURCE = """
def change(w, number):
{changes}

def system(w):
    if (number := w.input(Order, 0).number) > 0:
        change(w, number - 1)

class Order(tc.Input):
    number: int = tc.choice()

level = tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(60, 1, 60)), {parts})
game = tc.Game("Caches", input=Order, level=level, systems=[system], tick_rate=20)
"""


def first_disagreement(seed, folder):
    """Return a description of the first tick on which the two worlds differ, or None."""
    dice = generator.Dice(5 * seed + 4)
    changes = dice.fill_some(body_snippets.CHANGES * 2 + OTHER_CHANGES, 40, 40)
    scope = _load(dice, changes, Path(folder, f"caches_{seed}.py"))
    kept, fresh = (tc.Sim(scope["game"], seed=seed) for _ in range(2))
    order, chance, done = scope["Order"], random.Random(seed), []
    for tick in range(TICKS):
        if chance.random() < 0.1:
            detour = chance.randint(1, 14)
            for _ in range(detour):
                kept.step(order(number=chance.randint(1, 40) if chance.random() < 0.3 else 0))
            kept.rewind(seconds=detour / 20)
        number = chance.randint(1, 40) if chance.random() < 0.12 else 0
        if number:
            done.append(f"tick {tick}: {changes[number - 1]}")
        engine_of(fresh.world).bodies = None
        kept.step(order(number=number))
        fresh.step(order(number=number))
        if kept.digest != fresh.digest:
            return "\n".join(
                [f"seed {seed}, tick {tick}:", *done[-2:], str(tc.diff(kept.world, fresh.world))]
            )
    return None


def _load(dice, changes, path):
    cases = (f"if number == {n}:\n{textwrap.indent(each, '    ')}\n" for n, each in enumerate(changes))
    parts = [*map(dice.fill, body_snippets.PARTS[:2]), *dice.fill_some(body_snippets.PARTS[2:], 4, 7)]
    parts.append(dice.fill("tc.place(K.Crate, pos={near}, size={box} / 2)"))
    ending = SOURCE.format(changes=textwrap.indent("".join(cases), "    "), parts=", ".join(parts))
    opening = generator.GAME_OPENING.replace("from kinds import K\n", "")
    source = generator.kinds_source(dice), opening, body_snippets.OPENING, ending
    path.write_text("\n".join(source), encoding="utf-8")
    scope = runpy.run_path(str(path))
    scope["K"].think = lambda actor, w: None
    return scope


if __name__ == "__main__":
    KERNELS.include(DYNAMICS)
    KERNELS.load_now()
    first, count = int(sys.argv[1]), int(sys.argv[2])
    failures = [
        text for seed in range(first, first + count) if (text := first_disagreement(seed, sys.argv[3]))
    ]
    print(*failures, f"{count - len(failures)} of {count} scenes agree", sep="\n\n")
    sys.exit(bool(failures))
