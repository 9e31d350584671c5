"""Small games with one mistake each, and others that only look as if they had one.

A case is the code before `def step`, then `---`, and the body of that function. `#!` marks each line
that must be reported.
"""

from textwrap import dedent, indent

OPENING = """\
import math
import numpy as np
import tercet as tc
from tercet import Vec3

class Pad(tc.Input):
    fire: tc.Button = tc.button("space")

class Ball(tc.Entity):
    heat: float = 1.0
    hits: int = 0

parts, more = [], {}
"""
CLOSING = """
level = tc.Level(*[tc.place(Ball, pos=Vec3(n, 0.1 * n, 1)) for n in range(12)], *parts)
game = tc.Game("Planted", input=Pad, level=level, **{"systems": [step], **more})
"""


def written(folder, case):
    """Return the game's file, and its marked lines."""
    before, _, body = (dedent(part).strip("\n") for part in case.rpartition("---"))
    step = f"def step(w: tc.World) -> None:\n    ball = w.all(Ball)[0]\n{indent(body.strip(' '), '    ')}\n"
    source = f"{OPENING}\n{before}\n\n{step}{CLOSING}"
    (path := folder / "game.py").write_text(source, encoding="utf-8")
    return path, [number for number, line in enumerate(source.splitlines(), 1) if line.endswith("#!")]


# Each with a part of the advice that it must get.
MISTAKES = {
    "random": ("w.rng", "import random --- ball.heat = random.random()  #!"),
    "random, renamed": ("w.rng", "from random import uniform as u --- ball.heat = u(0, 1)  #!"),
    "random, imported late": ("w.rng", "import random as r\nball.hits = r.randint(0, 9)  #!"),
    "numpy.random": ("w.rng", "import numpy.random as nr --- ball.heat = nr.rand()  #!"),
    "a seeded generator": ("w.rng", "DICE = np.random.default_rng(1)  #! --- ball.heat = DICE.normal()  #!"),
    "time": ("w.tick", "from time import perf_counter --- ball.heat = perf_counter()  #!"),
    "datetime": ("w.tick", "from datetime import datetime as d --- ball.hits = d.now().second  #!"),
    "uuid": ("counter", "import uuid --- ball.hits = uuid.uuid4().int % 99  #!"),
    "math.sin": ("tc.sin", "ball.heat = math.sin(w.tick)  #!"),
    "a star import": ("tc.atan2", "from math import * --- ball.heat = atan2(1, sqrt(w.tick))  #!"),
    "an alias": ("tc.cos", "m = math\nwave = m.cos --- ball.heat = wave(w.tick)  #!"),
    "getattr": ("tc.exp", "ball.heat = getattr(math, 'exp')(w.dt)  #!"),
    "numpy.arccos": ("tc.acos", "import numpy as xp --- ball.heat = xp.arccos(w.dt)  #!"),
    "hypot": ("tc.length", "ball.heat = math.hypot(ball.pos.x, ball.pos.z)  #!"),
    "linalg": ("tc.length", "from numpy import linalg as la --- ball.heat = la.norm(ball.pos.array)  #!"),
    "**": ("x * x", "ball.heat = ball.pos.x**2  #!"),
    "**=": ("tc.pow", "ball.heat **= 0.9  #!"),
    "a negative power": ("tc.pow", "ball.heat = 3**-ball.hits  #!"),
    "pow": ("tc.pow", "ball.heat = pow(ball.heat, 2)  #!"),
    "sum": ("math.fsum", "ball.heat = sum(b.heat for b in w.all(Ball)) / 12  #!"),
    "sum of a list": ("math.fsum", "seen = []\nseen.append(w.dt)\nball.heat = sum(seen)  #!"),
    "a column's mean": ("math.fsum", "ball.heat = w.all(Ball).column(Ball.heat).mean()  #!"),
    "dot": ("Vec3.dot", "pos = w.all(Ball).column(Ball.pos)\nball.heat = pos[1].dot(pos[2])  #!"),
    "dot in a helper": ("Vec3.dot", "def along(a):\n    return a.dot(a)  #! --- along(ball.pos.array)"),
    "@": ("Vec3.dot", "ball.heat = ball.pos.array @ ball.pos.array  #!"),
    "einsum": ("Vec3.dot", "ball.heat = np.einsum('i,i', ball.pos.array, ball.pos.array)  #!"),
    "argsort": ("stable", "ball.hits = int(w.all(Ball).column(Ball.heat).argsort()[0])  #!"),
    "a loop over a set": ("sorted", "for name in {'a', 'bb'}:  #!\n    ball.hits = len(name)"),
    "a global set": ("sorted", "TAGS = frozenset('abc') --- ball.hits = ord(list(TAGS)[0])  #!"),
    "a difference of sets": ("sorted", "far = set(w.all(Ball)) - {ball}\nfar.pop().hits += 1  #!"),
    "sets in a dict": ("sorted", "near = {}\nnear.setdefault(0, set()).add(ball)\nlist(near[0])  #!"),
    "the values of a dict": (
        "sorted",
        "cells: dict[int, set[Ball]] = {}\nfor key, cell in cells.items():\n"
        "    a, b = key\n    list(cell)  #!",
    ),
    "ties": ("no ties", "sorted(set(w.all(Ball)), key=lambda b: b.heat)  #!"),
    "dot of a result": ("Vec3.dot", "top = w.all(Ball).column(Ball.pos).max(axis=0)\ntop.dot(top)  #!"),
    "an array, in a helper": ("GRID", "GRID = np.zeros(3)\ndef age(a):\n    a += 1  #! --- age(GRID)"),
    "a registered function": (
        "tc.sin",
        """
        MOVES = {}
        def move(function):
            MOVES[function.__name__] = function
            return function
        @move
        def spiral(w):
            return math.sin(w.tick)  #!
        --- MOVES["spiral"](w)""",
    ),
    "hash": ("tc.noise", "ball.hits = hash('ball') % 9  #!"),
    "id": (".id", "ball.hits = sorted(w.all(Ball), key=id)[0].hits  #!"),
    "open": ("I/O", "with open(__file__) as file:  #!\n    pass"),
    "a path": ("I/O", "from pathlib import Path --- ball.hits = len(Path(__file__).read_text())  #!"),
    "print": ("I/O", "print(ball)  #!"),
    "the environment": ("constant", "import os\nHARD = 'X' in os.environ  #! --- ball.hits += HARD"),
    "a global": ("the global count", "count = 0 --- global count\ncount += 1  #!"),
    "a global list": ("the global TRAIL", "TRAIL = [] --- TRAIL.append(ball.pos)  #!"),
    "a global, by an alias": ("the global BEST", "BEST = {} --- best = BEST\nbest['heat'] = ball.heat  #!"),
    "a global, in a helper": ("LOG", "LOG = []\ndef note(log):\n    log.append(1)  #! --- note(LOG)"),
    "a global array": ("the global GRID", "GRID = np.zeros(3) --- grid = GRID\ngrid += 1  #!"),
    "a counter": ("the global IDS", "import itertools\nIDS = itertools.count() --- next(IDS)  #!"),
    "a class attribute": ("an attribute of Ball", "Ball.made = 0 --- Ball.made += 1  #!"),
    "a class's list": (
        "class attribute",
        "class Bag(tc.State):\n    ids = [] --- w.state(Bag).ids.append(1)  #!",
    ),
    "a default": ("the default of", "def once(seen=[]):\n    seen.append(1)  #! --- once()"),
    "a cache": (
        "cache",
        "from functools import cache\n@cache  #!\ndef lead(w):\n    return w.tick --- lead(w)",
    ),
    "a closure": (
        "left in a closure",
        """
        def timer(left):
            def tick(w):
                nonlocal left
                left -= 1  #!
            return tick
        more["systems"] = [timer(9)]
        --- pass""",
    ),
    "an object as a system": (
        "made while loading",
        """
        class Waves:
            def __init__(self):
                self.count = 0
            def __call__(self, w):
                self.count += 1  #!
        more["systems"] = [Waves()]
        --- pass""",
    ),
    "a method of a kind": (
        "tc.log",
        """
        class Fuse(Ball):
            def burn(self):
                self.heat = math.log(2)  #!
        --- w.spawn(Fuse).burn()""",
    ),
    "a table of rules": ("tc.tan", "RULES = {1: lambda x: math.tan(x)}  #! --- ball.heat = RULES[1](1)"),
    "on_join": ("w.rng", "import random\nmore['on_join'] = lambda w, seat: random.random()  #! --- pass"),
    "a level": (
        "tc.cos",
        """
        for turn in range(5):
            x = 9 * math.cos(turn)  #!
            parts.append(tc.Box(Vec3(x, 0, 0), Vec3(1, 1, 1)))
        --- pass""",
    ),
    "a table made at loading": ("tc.sin", "WAVE = np.sin(np.arange(9))  #! --- ball.heat = WAVE[1]"),
    "a view that the step reads": (
        "the global SEEN",
        """
        SEEN = []
        def view(w, seat):
            SEEN.append(1)  #!
            return tc.View()
        more["view"] = view
        --- ball.hits = len(SEEN)""",
    ),
}

HARMLESS = {
    "our own maths": "ball.heat = tc.sin(math.sqrt(2)) + math.floor(w.dt) + math.fsum([0.1]) + math.pi",
    "whole numbers": """
        def level_of(n):
            return n // 2
        ---
        ball.hits = 2**ball.hits % 7 + sum(b.hits for b in w.all(Ball)) + level_of(w.tick) ** 2
        ball.hits = sum(1 for b in w.all(Ball) if b.heat > 0) + sum(len(n) for n in {"a", "b"})
        hot = w.all(Ball).column(Ball.heat) > 0.5
        ball.hits = int(hot.sum() + np.sum(w.all(Ball).column(Ball.hits)))
        for place, other in enumerate(w.all(Ball)):
            other.hits = pow(place, 2)""",
    "vectors": "ball.heat = ball.pos.dot(Vec3(1, 0, 0)) + sum((b.pos for b in w.all(Ball)), start=Vec3()).x",
    "a cache of numbers": "from functools import *\n@cache\ndef area(w, h):\n    return w * h --- area(1, 2)",
    "sets whose order is unused": """
        TAGS = {"a", "b"}
        ---
        ball.hits = len(TAGS) + ("a" in TAGS) + any(t > "a" for t in TAGS) + len({t * 2 for t in TAGS})
        tags = sorted(TAGS, key=lambda t: (len(t), t))
        ball = sorted(set(w.all(Ball)), key=lambda b: (b.heat, b.id))[0]
        for tag in tags:
            ball.hits += ord(tag) + ord(min(TAGS))""",
    "state of one call": """
        START, ORDER = 3, [1, 2]
        class Tally:
            def __init__(self):
                self.items = []
            def note(self, item):
                self.items.append(item)
        ---
        total, mine, order = START, list(ORDER), ORDER[:]
        def add(n):
            nonlocal total
            total += n
            mine.append(n)
        add(1), order.sort(), Tally().note(1)
        pos = w.all(Ball).column(Ball.pos)
        pos[0] += np.add(pos[1], 1)""",
    "names that only look alike": """
        def sin(x):
            return x
        def random(w):
            return w.rng.random()
        ---
        time = id = ball.id
        ball.heat = sin(random(w)) + id + "a-b".partition("-").count("a")""",
    "the view, the bot and looks": """
        import random, time
        STARS, frames = [], []
        for n in range(9):
            STARS.append(math.sin(n) ** 2)
        TINT = random.choice(["red", "gold"])
        class Star(tc.Entity):
            look = tc.Look("builtin:cube", color=TINT, spin=math.exp(1))
            def twinkle(self):
                return math.cos(time.time())
        def fade(x):
            return math.exp(-x)
        def view(w, seat):
            frames.append(time.time())
            return tc.View(hud=[tc.Text(f"{fade(sum(STARS))} {[s.twinkle() for s in w.all(Star)]}")])
        more.update(view=view, bot=lambda w, seat: Pad(fire=random.random() < 0.5))
        parts.append(tc.Box(Vec3(), Vec3(1, 1, 1), color=random.choice(["red", "gold"])))
        DING = tc.Sound("builtin:coin", rate=2 ** (1 / 12))
        --- w.spawn(Star), w.cue(DING)""",
    "tools, tests and files read at loading": """
        import pathlib, time
        SIZE = len(pathlib.Path(__file__).read_text())
        def test_speed():
            print(time.time())
        if __name__ == "__main__":
            test_speed()
        --- ball.hits = SIZE""",
    "excused lines": """
        print(math.sin(1))  # tercet: allow
        # tercet: allow (only for debugging)
        print(ball)""",
}
