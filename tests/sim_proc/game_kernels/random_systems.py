"""Writes random systems for the world of `system_world.py`, and runs each compiled and as plain Python."""

import random
import runpy
import traceback

import tercet as tc
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game_kernels.source import source_of
from tests.sim_proc.game_kernels.system_world import Tally, sim_of

HEAD = """import math, random
import tercet as tc
from tercet import Vec2, Vec3
from tests.sim_proc.game_kernels.system_world import *
def system(w):
    tally = w.state(Tally)
    for m in w.all(Mote):
        x, n, v, e = 0, m.count, m.way, m
"""
# For each type, the expressions that give one. The first few have no parts. `x` may be an int or a float.
EXPRESSIONS = {
    "int": [
        *("n", "m.count", "w.tick", "0", "-3", "tally.count", "m.pair[1]", "len(w.all(Spark))"),
        *("({int} + {int})", "({int} - {bool})", "({int} * {int})", "({int} // (abs({int}) + 1))", "-{int}"),
        *("({int} % -5)", "({int} & 6 | {int} >> 1 ^ ~{int} << 2)", "int({number})", "round({number})"),
        *("math.floor({number})", "math.ceil({number})", "min({int}, {int})", "tc.clamp({int}, -2, 4)"),
        *("tc.approach({int}, {int}, 2)", "w.rng.integer(-2, 5)", "len(w.near(Mote, {vec}, {number}))"),
        *("w.input(Pad, {int} % 4).pick", "{mote}.rank + 1", "len({mote}.trail)", "len({mote}.crowd)"),
        *(
            "sum(o.count for o in w.all(Mote) if o.heat > {number})",
            "PACES[{int} % 2].steps",
            "{mote}.id % 7",
        ),
        *("len([o for o in w.all(tc.Entity) if o.pos.x < {number}])", "{mote}.perks.value", "len(w.seats)"),
        *("len(w.inside(tc.Entity, 'middle'))", "({int} if {bool} else {int})", "w.level_tick"),
    ],
    "number": [
        *("x", "m.heat", "w.dt", "-0.0", "0", "2.5", "n", "m.weight"),
        *("({number} + {number})", "({number} - {number})", "({number} * {number})", "-{number}", "{int}"),
        *("({number} / (abs({number}) + 1))", "({number} // 2)", "({number} % -3)", "max(0, {number})"),
        *("min({number}, {number}, 1)", "({number} if {bool} else {int})", "({number} or {number})"),
        *(
            "tc.sin({number})",
            "tc.atan2({number}, {number})",
            "math.sqrt(abs({number}))",
            "tc.noise({int}, 2)",
        ),
        *("tc.lerp({number}, {number}, 0.3)", "tc.clamp({number}, -1, 1)", "tc.approach({number}, 2, 1)"),
        *("tc.wrap_angle({number})", "math.radians({number})", "{vec}.length", "{vec}.dot({vec})", "{vec}.y"),
        *("{vec}[{int} % 3]", "w.rng.random()", "w.rng.uniform({number}, 3)", "w.rng.choice((1, 2.5, -4))"),
        *("{mote}.boost({number})", "steer({number}, {number}, limit={int})", "SPEEDS[{mood}]", "{quat}.yaw"),
        *(
            "{mote}.trail[{int} % 2]",
            "w.input(Pad, {int} % 3).zoom",
            "scramble({int}, {vec})",
            "m.flat.length",
        ),
        *("(h.distance if (h := {hit}) else -1)", "max((o.heat for o in w.all(Spark)), default=0)"),
    ],
    "bool": [
        *("m.lit", "m.is_hot", "True", "(e is m)"),
        *("({number} < {number})", "({number} == {number})", "(-1 <= {number} <= {int})", "(not {number})"),
        *(
            "({bool} and {bool})",
            "({bool} or {bool})",
            "({mood} is {mood})",
            "({mood} in (Mood.CALM, Mood.WARY))",
        ),
        *("({mote}.friend is None)", "({mote}.friend == {mote})", "isinstance({mote}, Spark)", "bool({vec})"),
        *("({vec} == {vec})", "(Perk.TALL in {mote}.perks)", "({mote}.rank > {int})", "({mote} in m.crowd)"),
        *("any(o.lit for o in w.near(Mote, {vec}, 2))", "all(o.count < {int} for o in w.all(Spark))"),
        *("w.input(Pad, {int} % 3).fire.pressed", "bool(w.input(Pad, 0).fire)", "({int} in w.seats)"),
        *("(({hit}) is None)", "bool((h := {hit}) and isinstance(h.entity, tc.Mover | Crate))"),
        *("w.overlap({vec}, Vec3(1, 1, 1))", "w.sees(w.all(Hero)[0], {mote})", "(m.goal != {vec})"),
    ],
    "vec": [
        *("v", "m.pos", "m.way", "Vec3(0, -1, 0)"),
        *(
            "Vec3({number}, {number}, 0)",
            "({vec} + {vec})",
            "({vec} - (1, 0, 2))",
            "({vec} * {number})",
            "-{vec}",
        ),
        *(
            "({number} * {vec})",
            "({vec} / 4)",
            "{vec}.normalized()",
            "{vec}.cross({vec})",
            "({quat} * {vec})",
        ),
        *("{vec}.replace(y={number})", "tc.lerp({vec}, {vec}, 0.5)", "tc.approach({vec}, {vec}, 1)"),
        *(
            "CORNERS[{int} % 3]",
            "w.input(Pad, 2).move.xz",
            "w.input(Pad, 0).look.direction",
            "{quat}.forward",
        ),
        *("({mote}.goal or {vec})", "(w.input(Pad, 2).cursor.on_plane(y=1) or v)", "w.all(Hero)[-1].eyes"),
        *(
            "(h.point + h.normal if (h := {hit}) else v)",
            "(h.entity.pos if (h := {hit}) and h.entity else v)",
        ),
        *("({vec} if {bool} else {vec})", "(m.flat * {number}).xz", "w.bounds[1]"),
    ],
    "quat": [
        *("m.turn", "tc.Quat()"),
        *(
            "tc.Quat.euler({number}, roll=0.3)",
            "({quat} * {quat})",
            "{quat}.inverse()",
            "m.turn.slerp({quat}, 0.3)",
        ),
        *("tc.Quat.axis_angle(Vec3(0, 1, 1), {number})", "{quat}.aligned(up=Vec3(1, 2, 0))"),
    ],
    "mood": ["m.mood", "Mood.WARY", "{mote}.mood", "(Mood.ANGRY if {bool} else {mood})"],
    "mote": [
        *("m", "e"),
        *("({mote}.friend or m)", "w.all(Mote)[{int} % 3 - 1]", "w.rng.choice(w.all(Mote))"),
        *("(w.nearest(Spark, {vec}) or m)", "min(w.all(Mote), key=lambda o: (o.pos - {vec}).length)"),
        "next((o for o in w.all(Mote) if o.count > {int}), m)",
    ],
    "hit": [
        "w.ray(m.pos, Vec3(0, -1, 0))",
        "w.ray(m.pos, {vec} + (0.01, 0, 0), 9)",
        "w.ray(m.pos, w.all(Hero)[0].center - m.pos, layers=('characters', 'glass'))",
        "w.sweep({vec}, Vec3(0.5, 1, 0.5), Vec3(1, -0.2, -0.3), 5)",
    ],
}
LEAVES = {"int": 8, "number": 8, "bool": 4, "vec": 4, "quat": 2, "mood": 2, "mote": 2, "hit": 1}
STATEMENTS = [
    *("x = {number}", "x += {number}", "n = {int} % 50", "v = tc.approach(Vec3(), {vec}, 9)", "e = {mote}"),
    *("m.heat = tc.clamp({number}, -9, 9) if w.tick % 2 else -x * 0", "{mote}.count = {int} % 100"),
    *("m.lit = {bool}", "{mote}.way = tc.approach(Vec3(), {vec}, 5)", "m.pos += {vec}.normalized() * w.dt"),
    *("m.flat = Vec2({number}, 0).normalized()", "m.turn = {quat}", "{mote}.mood = {mood}", "m.yaw = x % 6"),
    *("m.rank = Rank.HIGH if {bool} else Rank.LOW", "m.perks ^= Perk.TALL", "m.pair = n, {int} % 9"),
    *("m.friend = {mote} if {bool} else None", "m.goal = {vec} if {bool} else None", "cool({mote}, 0.1)"),
    *(
        "m.tint = 'red' if {bool} else None",
        "m.tint = (abs(tc.sin(x)), 0, 1)",
        "w.cue(DING, at=v.normalized())",
    ),
    *("tally.total = tally.total / 2 + tc.sin({number})", "w.profile(Career, n % 3).count += {bool}"),
    "{mote}.teleport(v.normalized(), yaw=1)",
    "for s in w.all(Spark):\n    s.rotation = {quat} * s.rotation",
    "for hero in w.all(Hero):\n    hero.walk({vec}.normalized())\n    if {bool}:\n        hero.jump()",
    "w.all(Hero).one(lambda hero: hero.seat == 2).hurt(abs(x) % 3)",
    "w.all(Hero)[0].navigate(v.normalized(), 2)",
    "w.all(Slab)[0].move_toward({vec}.normalized(), 20)",
    "for crate in w.all(Crate):\n    crate.push({vec}.normalized(), at=m.pos if {bool} else None)",
    "for crate in w.all(Crate):\n    crate.pos += Vec3(0.01, 0, 0)\n    crate.force(Vec3(0, n, 0))",
    "for j, o in enumerate(w.near(Mote, m.pos, 2)):\n    o.count += j\n    x, n = n, j",
]
# These may raise, or need more than 64 bits.
HAZARDS = [
    *("x = 1 / {number}", "n = 7 // {int}", "x = m.friend.heat", "v = CORNERS[{int}]", "assert {bool}"),
    *("n = ({int} + 3) * 2**62 % 11", "m.count = {number}", "m.heat = math.inf * {number}", "x = m.trail[n]"),
    *("x = math.sqrt({number})", "x = ({int} + 2**60) / 3 % 2", "tally.count = 2**62 * {int}"),
]


class _Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.depth = 0
        self.in_generator = 0

    def __getitem__(self, kind):
        options = EXPRESSIONS[kind]
        if self.depth > 2 or self.rng.random() < 0.25 * self.depth:
            options = options[: LEAVES[kind]]
        if self.in_generator:  # where Python allows no `:=`
            options = [each for each in options if ":=" not in each]
        return self.fill(self.rng.choice(options))

    def fill(self, template):
        is_generator = " for o " in template or "lambda" in template or template.startswith("for ")
        self.depth += 1
        self.in_generator += is_generator
        text = template.format_map(self)
        self.in_generator -= is_generator
        self.depth -= 1
        return text

    def block(self, depth, count):
        return [line for _ in range(count) for line in self.statement(depth)]

    def suite(self, head, depth, *ending):
        body = [*self.block(depth - 1, self.rng.randint(1, 2)), *map(self.fill, ending)]
        return [self.fill(head), *(f"    {line}" for line in body)]

    def statement(self, depth):
        rng = self.rng
        if not depth or rng.random() < 0.65:
            return self.fill(rng.choice(HAZARDS if rng.random() < 0.02 else STATEMENTS)).splitlines()
        jump = rng.choice(("pass", "break", "continue", "continue", "return"))
        return rng.choice(
            (
                lambda: self.suite("if {bool}:", depth) + self.suite("else:", depth),
                lambda: self.suite("if {bool} and w.tick % 2:", depth, jump),
                lambda: self.suite("for i in range({int} % 3):", depth, "x += i", f"if {{bool}}: {jump}"),
                lambda: (
                    self.suite("for i in (1, -2.5):", depth, "if x > i: break") + self.suite("else:", depth)
                ),
                lambda: ["k = 0", *self.suite("while (k := k + 1) < 3 and {bool}:", 1)],
                lambda: [
                    self.fill("match {mood}:"),
                    *(f"    {line}" for line in self.suite("case Mood.CALM | Mood.ANGRY:", depth)),
                    *(f"    {line}" for line in self.suite("case _ if {bool}:", depth)),
                ],
            )
        )()


def random_system(seed):
    lines = [*_Writer(seed).block(2, 5), "m.scale = x", "m.count += n % 2", "m.goal = m.goal and v"]
    return HEAD + "".join(f"        {line}\n" for line in lines)


def history(system, path, *, with_bodies, ticks=12, count=0):
    """Return each tick's digest and cues, up to the error and the author's line of the first that raises."""
    sim = sim_of(system, with_bodies=with_bodies)
    sim.world.state(Tally).count = count
    run = sim._run
    seen = []
    try:
        for _ in range(ticks):
            output = run.step(
                {seat: run.rules.layout.encode(run.game.bot(run.world, seat)) for seat in (0, 2)}
            )
            seen.append((sim.digest, output.cues))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        seen.append((type(error), str(error), lines, sim.digest))
    return seen


def compare(source, path, *, with_bodies=False):
    """Assert that a system does the same with `@tc.kernel`, and return its `CompiledSystem`."""
    path.write_text(source)
    function = runpy.run_path(str(path))["system"]
    kernel = tc.kernel(function)
    assert history(kernel, path, with_bodies=with_bodies) == history(
        function, path, with_bodies=with_bodies
    ), path
    system = source_of(kernel).system
    assert system.runs and not system.problem, KERNELS.problem
    return system
