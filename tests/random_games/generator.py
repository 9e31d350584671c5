"""Writes a random game from a seed, as source files that a person can read and play.

Every game keeps the rules of determinism, and raises no error that it does not catch.
"""

import random
import shutil
import textwrap
from pathlib import Path

from tests.needs import ROOT
from tests.random_games import body_snippets, script_snippets, snippets

MESH = ROOT / "tercet" / "examples" / "gorge" / "models" / "deck.glb"
# Each kind that is spawned, with its base. A game has no rows of some, or only in ticks that it undoes.
BASES = {
    "Hero": "tc.Character, tc.Styled",
    "Golem": "tc.Character, tc.Oriented",
    "Guard": "tc.Actor",
    "Crate": "tc.Mover, tc.Oriented",
    "Mote": "tc.Entity",
    "Shot": "tc.Entity, tc.Oriented, tc.Styled, tc.Shaped",
    "Rocket": "Shot",
}
FIXED_FIELDS = {
    "Hero": ["seat: int = 0", "coins: int = 0"],
    "Mote": ["perks: Perk = Perk.FAST", "trail: Annotated[tuple[float, ...], tc.MaxLength(2)] = (1.0, 2.0)"],
    "Shot": ["seat: int = 1", "shape = tc.Compound(tc.Capsule(0.3, 1), (tc.Cuboid(), Vec3(1, 0, 0)))"],
    "Rocket": ["fuel: float = 9.0", "shape = tc.Cylinder(2, 0.5)"],
}
# Each sorts on the other side of some other kind than its class's name does, and so changes a query's order.
STORED_NAMES = {"Golem": "Troll", "Crate": "Pallet", "Rocket": "Arrow", "Mote": "Dust", "Hero": "Avatar"}
WALKERS = "Hero", "Golem", "Guard"
LEAVES = [name for name in BASES if name not in BASES.values()]

KINDS_OPENING = """\
import enum
from types import SimpleNamespace
from typing import Annotated

import tercet as tc

from tercet import Vec2, Vec3

Mood = enum.Enum("Mood", "CALM ANGRY")
Rank = enum.IntEnum("Rank", {"LOW": -4, "HIGH": 9})
Perk = enum.IntFlag("Perk", "FAST TALL")


class Tally(tc.State):
    checksum: int = 0


class Extra(tc.State):
    count: int = 0
    tasks: int = 0
    task: tc.Task | None = None


class Career(tc.Profile):
    count: int = 0
"""

GAME_OPENING = '''\
import math
import zlib

import numpy as np
import tercet as tc
from kinds import K
from tercet import Vec2, Vec3

DING, HUM = tc.Cue(tc.Sound("builtin:coin"), tc.Effect()), tc.Sound("builtin:grind", loop=True)
HAPPENINGS = "enter", "stay", "leave", "fired", "taken", "locked", "arrive", "depart"


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    look: tc.Aim = tc.aim()
    fire: tc.Button = tc.button("space")
    rare: tc.Button = tc.button("r")
    pick: int = tc.choice()
    cursor: tc.Pointer = tc.pointer()
    zoom: float = tc.axis("wheel")
    said: str = tc.typed_text(max_length=4)


def note(w, value):
    """Fold a value into the state, so that the digest shows it."""
    tally, value = w.state(K.Tally), value.tolist() if isinstance(value, np.ndarray) else value
    tally.checksum = zlib.crc32(ascii(value).encode(), tally.checksum)


def attempt(action):
    try:
        return action()
    except (AttributeError, TypeError):
        return "refused"


def attach(w, child, parent, **options):
    try:
        child.attach(parent, **options)
    except ValueError:  # a cycle
        note(w, "refused")


def pick(w, kind):
    return [w.rng.choice(w.all(kind))] if w.all(kind) else []


def spawn(w, kind, **fields):
    if len(w.all(kind)) < (150 if kind is K.Mote else 6):
        w.spawn(kind, **fields)


@tc.kernel
def first_few(start: int, stop: int, step: int) -> int:
    count = 0
    for _ in range(start, stop, step):
        count += 1
        if count == 3:
            break
    return count


@tc.kernel
def spread(pos, salt):
    total = 0.0
    for i in range(len(pos)):
        salt = salt * 6364136223846793005 + i
        total += tc.sin(pos[i, 0]) * tc.noise(salt) + salt // -7 % 5
    return total


def steer(w):
    for hero in w.all(K.Hero):
        pad = w.input(Pad, hero.seat)
        hero.walk(pad.move.xz * 9)
        if pad.fire.pressed:
            hero.jump()
'''

FIXED_PARTS = [
    "tc.Box(Vec3(0, -0.5, 0), Vec3(16, 1, 16))",
    "tc.Zone('middle', Vec3(0, 1, 0), Vec3(6, 4, 6))",
    "tc.Route('round', [tc.Stop('near', Vec3(0, 0, 2)), tc.Stop('far', Vec3(3, 0.5, 2), wait=0.1)])",
]


class Dice:
    """Fills the names in a snippet's braces. Each public method gives the source of one value."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fields = {name: self.random.sample(snippets.FIELDS, 3) for name in BASES}
        self.has_bodies = seed % 5 == 4
        self.has_scripts = seed % 3 == 0
        self._kept = {}
        names = random.Random(f"names {seed}")  # apart, so that the names change nothing else in a game
        self.renamed_kinds = names.sample(sorted(STORED_NAMES), names.randint(0, 2))
        self.renamed_fields = {name: names.randrange(6) for name in BASES}  # from 3 up, it is no field

    def fill(self, snippet):
        self._kept = {}
        return snippet.format_map(self)

    def fill_some(self, options, least, most):
        return [self.fill(each) for each in self.random.choices(options, k=self.random.randint(least, most))]

    def __getitem__(self, name):
        if not name.endswith("_1"):
            return getattr(self, name)()
        if name not in self._kept:
            self._kept[name] = getattr(self, name.removesuffix("_1"))()
        return self._kept[name]

    def leaf(self):
        return f"K.{self.random.choice(LEAVES)}"

    def walker(self):
        return f"K.{self.random.choice(WALKERS)}"

    def oriented(self):
        return f"K.{self.random.choice(['Golem', 'Crate', 'Rocket'])}"

    def styled(self):
        return f"K.{self.random.choice(['Hero', 'Rocket'])}"

    def body(self):
        return self.random.choice(["K.Block", "K.Pebble"])

    def shaped(self):
        return self.random.choice(["K.Tower", "K.Paddle"])

    def liquid(self):
        return self.random.choice(["tc.Liquid", "K.Oil"])

    def flag(self):
        return self.random.choice([False, True])

    def near(self):
        """A place so close to the middle that the bodies meet one another."""
        x, y, z = (round(self.random.uniform(-1.2, 1.2), 2) for _ in range(3))
        return f"Vec3({x}, {y + 1.5:.2f}, {z})"

    def rotation(self):
        return f"tc.Quat.euler({self.size()}, {self._across()} / 5, {self._across()} / 3)"

    def kind(self):
        return self.random.choice(
            [self.leaf(), self.leaf(), "K.Shot", "tc.Character", "tc.Mover", "tc.Entity"]
        )

    def field(self):
        return f"{self['leaf_1'].removeprefix('K.').lower()}_{self.random.randrange(3)}"

    def value(self):
        _, _, values = self.fields[self["leaf_1"].removeprefix("K.")][int(self["field_1"][-1])]
        return self.random.choice(values).format_map(self)

    def size(self):
        return round(self.random.uniform(0.2, 4), 2)

    def count(self):
        return self.random.choice([2, 3, 7, 40])

    def extreme(self):
        return self.random.choice(["math.inf", "-math.inf", "1e300", "5e-324"])

    def ground(self):
        return f"Vec3({self._across()}, 0, {self._across()})"

    def place(self):
        return f"Vec3({self._across()}, {self.random.uniform(0, 2):.2f}, {self._across()})"

    def box(self):
        return f"Vec3({self.size()}, {self.size()}, {self.size()})"

    def direction(self):
        rise, ahead = self.random.uniform(-2, 1), self.size() * self.random.choice([-1, 1])
        return f"Vec3({self._across()}, {rise:.2f}, {ahead}).normalized()"

    def layer(self):
        return repr(self.random.choice(["level", "movers", "characters", "glass", "clip"]))

    def layers(self):
        return self.random.choice(["None", self.layer(), f"[{self.layer()}, {self.layer()}]"])

    def wire(self):
        return repr(self.random.choice("abc"))

    def key(self):
        return repr(self.random.choice(["", "iron"]))

    def _across(self):
        return self.random.choice(
            [0, round(self.random.uniform(-2, 2), 2), round(self.random.uniform(-7, 7), 2)]
        )


def write_game(seed, folder):
    """Write the game of this seed into a folder, and return the path of its main file."""
    dice, folder = Dice(seed), Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(MESH, folder)
    (folder / "kinds.py").write_text(kinds_source(dice), encoding="utf-8")
    (folder / "game.py").write_text(_game(dice, seed), encoding="utf-8")
    return folder / "game.py"


def kinds_source(dice):
    """The game gets these through a namespace, so that its own file names none of them."""
    classes = []
    for name, base in BASES.items():
        lines = list(FIXED_FIELDS.get(name, []))
        for number, (annotation, default, _) in enumerate(dice.fields[name]):
            if number == dice.renamed_fields[name]:
                annotation = f"Annotated[{annotation}, tc.StoredAs('an_old_{name.lower()}')]"
            lines.append(f"{name.lower()}_{number}: {annotation} = {default}")
        if name in WALKERS:
            lines.append(f"body = tc.Body({', '.join(dice.random.sample(snippets.BODY_OPTIONS, 3))})")
        if name in ("Golem", "Crate"):
            lines.append(f"layer = {dice.random.choice([dice.layer(), repr('movers')])}")
        if name == "Guard":
            lines.append(
                f"senses = tc.Senses(sight={dice.size() * 9:g}, half_angle=3, hearing={dice.size()})"
            )
            lines.append("def think(self, w):\n    K.think(self, w)")
        stored_as = f", stored_as={STORED_NAMES[name]!r}" if name in dice.renamed_kinds else ""
        classes.append(_block(f"class {name}({base}{stored_as}):", lines))
    physical = _physical_kinds(dice) if dice.has_bodies else {}
    names = ", ".join(
        f"{name}={name}" for name in (*BASES, *physical, "Tally", "Extra", "Career", "Mood", "Rank", "Perk")
    )
    return "\n\n".join([KINDS_OPENING, *classes, *physical.values(), f"K = SimpleNamespace({names})\n"])


def _physical_kinds(dice):
    classes = dict(body_snippets.OTHER_KINDS)
    for name, base in body_snippets.SHAPED_BASES.items():
        settings = dice.random.sample(body_snippets.SETTINGS, 2) if "RigidBody" in base else []
        shape = dice.random.choice(body_snippets.SHAPES)
        classes[name] = _block(f"class {name}({base}):", [f"shape = {shape}", *settings])
    return classes


def _game(dice, seed):
    chance = dice.random.random
    queries = snippets.QUERIES + (snippets.KERNEL_QUERIES * 3 if chance() < 0.2 else [])
    queries += body_snippets.QUERIES if dice.has_bodies else []
    reads = [f"note(w, {query})" for query in queries]
    statements = reads + snippets.CHANGES * 2 + snippets.SYSTEM_CHANGES
    systems = {f"system_{n}": _conditional(dice, statements, 5, 9) for n in range(dice.random.randint(1, 3))}
    # Ticks that are undone spawn much, and a survey of most queries then shows any trace that they left.
    spawns = [*dice.fill_some(snippets.CHANGES[:3], 1, 3), dice.fill("spawn(w, K.Golem, pos={ground})")]
    systems["rarely"] = [_block(f"if {snippets.CONDITIONS[-1]}:", spawns)]
    if dice.has_bodies:
        systems["tie_early"] = [_block("if w.level_tick == 2:", dice.fill_some(body_snippets.SPAWNS, 3, 6))]
        systems["disturb"] = _conditional(dice, body_snippets.CHANGES, 3, 8)
        undone = dice.fill_some(body_snippets.CHANGES, 2, 4)
        systems["disturb_rarely"] = [_block(f"if {snippets.CONDITIONS[-1]}:", undone)]
    survey = [dice.fill(read) for read in reads if chance() < 0.7]
    systems["survey"] = [_block("if w.tick % 16 == 15:", survey)]
    thoughts = [
        "if (goal := self.heard()) is not None:\n    self.navigate(goal, 4)",
        *dice.fill_some(reads, 0, 1),
    ]
    functions = {
        **{f"{name}(w)": lines for name, lines in systems.items()},
        "think(self, w)": thoughts,
        "on_join(w, seat)": [
            dice.fill("w.spawn(K.Hero, seat=seat, pos={ground})"),
            *dice.fill_some(snippets.CHANGES, 0, 2),
        ],
        "on_leave(w, seat)": [
            "for hero in w.all(K.Hero):\n    if hero.seat == seat:\n        w.despawn(hero)"
        ],
        "view(w, seat)": [*dice.fill_some(queries, 3, 6), "return tc.View()"],
        "bot(w, seat)": [*dice.fill_some(queries, 1, 3), _BOT_ANSWER],
    }
    carried = "K.Tally, K.Mote, K.Guard, K.Crate"
    if dice.has_bodies:
        carried += dice.random.choice(["", ", K.Block", ", tc.RigidBody, tc.Joint, K.Oil"])
    arguments = [
        f"'Random {seed}'",
        "input=Pad",
        f"level={_level(dice)}",
        f"levels={{'second': {_level(dice)}}}",
        f"carry={dice.random.choice(['None', f'[{carried}]'])}",
        "seats=3",
        "on_join=on_join",
        f"on_leave={dice.random.choice(['None', 'on_leave'])}",
        f"systems=[steer, {', '.join(systems)}]",
        "view=view",
        "bot=bot",
        f"tick_rate={dice.random.choice([20, 30, 60, 60, 144])}",
        f"digest_every={dice.random.choice([1, 7, 30, 600])}",
    ]
    definitions = [_block(f"def {head}:", lines) for head, lines in functions.items()]
    if dice.has_bodies:
        arguments.append(f"physics={dice.random.choice(body_snippets.PHYSICS)}")
        definitions.insert(0, body_snippets.OPENING)
    if dice.has_scripts:
        steps = [*dice.fill_some(script_snippets.AWAITS, 2, 5), *dice.fill_some(snippets.CHANGES, 1, 4)]
        dice.random.shuffle(steps)
        story = _block("while True:", [*steps, "await tc.next_tick()"])
        definitions += [script_snippets.OPENING, _block("@tc.script\nasync def story(w):", [story])]
        definitions.append(_block("def direct(w):", _conditional(dice, script_snippets.CHANGES, 2, 5)))
        arguments = [each.replace("[steer, ", "[steer, direct, ") for each in arguments] + ["scripts=[story]"]
    if seed % 4 == 1:
        definitions.append("steer = tc.kernel(steer)\n")
    ending = _block("K.think = think\ngame = tc.Game(", [f"{each}," for each in arguments]) + ")\n"
    return "\n\n".join([GAME_OPENING, *definitions, ending])


_BOT_ANSWER = """\
now = w.tick // 5
return Pad(
    move=Vec2(tc.noise(now, seat) - 0.5, tc.noise(now, seat, 1) - 0.5) * 3,
    fire=tc.Button(held=tc.noise(now, seat, 2) < 0.3),
    rare=tc.Button(held=tc.noise(now, seat, 3) < 0.02),
    cursor=tc.Pointer(Vec3(tc.noise(now, seat, 5), 9, 0), Vec3(0.3, -1, tc.noise(now, seat, 6))),
    zoom=tc.noise(w.tick, seat, 7) * (w.tick % 3 - 1),
    said=f'é{w.tick}!?' if tc.noise(w.tick, seat, 4) < 0.05 else '',
)"""


def _conditional(dice, statements, least, most):
    return [
        _block(f"if {dice.fill(dice.random.choice(snippets.CONDITIONS))}:", [statement])
        for statement in dice.fill_some(statements, least, most)
    ]


def _level(dice):
    parts = [*FIXED_PARTS, *dice.fill_some(snippets.PARTS, 5, 12)]
    parts += [dice.fill(part) for part in snippets.PARTS if "K.Guard" in part or "K.Crate" in part]
    if dice.has_bodies:
        parts += [*map(dice.fill, body_snippets.PARTS[:3]), *dice.fill_some(body_snippets.PARTS[3:], 0, 3)]
    return _block("tc.Level(", [f"{part}," for part in parts]) + ")"


def _block(head, lines):
    body = "\n".join(line.rstrip("\n") for line in lines)
    return f"{head}\n{textwrap.indent(body, '    ')}\n"
