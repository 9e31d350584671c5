"""Writes random legal kernels from a seed, and random arguments for them, with extreme values preferred."""

import math
import random

import numpy as np

from tercet import Quat, Vec3

BIG = 2**63
INTS = [
    0,
    0,
    1,
    1,
    -1,
    -1,
    2,
    2,
    3,
    -2,
    -3,
    63,
    64,
    1024,
    2**53 + 1,
    2**62,
    -(2**62),
    BIG - 1,
    BIG - 2,
    -BIG,
    1 - BIG,
]
FINITE = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -0.5, 2.5, 0.1, 5e-324, 1e308, -1e300, 2.0**53, 2.0**63, -(2.0**63)]
FLOATS = [*FINITE, 1024.0, 709.782712893384, math.inf, -math.inf, math.nan]
BRANCHES = 8  # in a kernel; its first argument picks one

OPENING = """
import math
import tercet as tc

PAIR, MIXED = (3, -4), (1, 0.5, True)

@tc.kernel
def bump(ints, by):
    ints[0] += by
    return ints[0]

@tc.kernel
def split(x, n=2):
    assert n != 3, "three"
    return x / n, n

@tc.kernel
def trial(branch, i, j, k, x, y, p, floats, others, ints, grid, flags, v):
    total, count = 0.0, 0
"""
ENDING = "    return i, j, k, x, y, p, total, count\n"

# I, F and B stand for an int, a float and a bool, and N for any of them.
FORMS = {
    "I": [
        *(f"(I {sign} I)" for sign in ("+", "-", "*", "//", "%", "<<", ">>", "&", "|", "^")),
        *(f"{name}(N)" for name in ("int", "round", "math.floor", "math.ceil", "math.trunc")),
        *("(-I)", "(~I)", "abs(I)", "min(I, I)", "max(I, B, I)", "(B + B)", "(I or I)", "(I if N else I)"),
        *("ints[I]", "PAIR[I]", "grid.shape[I]", "len(floats)", "bump(ints, I)", "split(F, I)[1]"),
        *("tc.clamp(I, I, I)", "tc.approach(I, I, I)"),
    ],
    "F": [
        *(f"(F {sign} N)" for sign in ("+", "-", "*", "/", "//", "%")),
        *(f"tc.{name}(N)" for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log")),
        *("tc.atan2(N, N)", "tc.pow(N, N)", "tc.noise(I, I)", "tc.length(tc.Vec3(N, N, N))", "math.sqrt(N)"),
        *("(I / I)", "(-F)", "abs(F)", "min(F, N)", "max(N, F)", "float(N)", "(F and N)", "(N if N else F)"),
        *("floats[I]", "others[I]", "grid[I, I]", "v[I]", "MIXED[I]", "(N, F)[I]", "split(N, I)[0]"),
        *("tc.lerp(N, N, N)", "tc.clamp(F, N, N)", "tc.approach(F, N, N)", "tc.wrap_angle(N)"),
        *("tc.Quat.euler(N, N, N).roll", "(tc.Quat(N, N, N, N) * v).y", "tc.Quat.looking(v * N).w"),
    ],
    "B": [
        *(f"(N {sign} N)" for sign in ("<", "<=", "==", "!=", ">", ">=")),
        *("(N < N <= N)", "(not N)", "bool(N)", "(B & B)", "(B ^ B)", "(B and B)", "(B or B)", "flags[I]"),
        *("math.isinf(N)", "math.isfinite(N)"),
    ],
}
LEAVES = {
    "I": [*"ijk" * 7, *(f"({number})" for number in INTS[::2])],
    "F": [*"xy" * 7, "v.x", "math.inf", "math.nan", *(f"({number})" for number in FINITE[::2])],
    "B": ["p", "p", "True", "False"],
}
STATEMENTS = [
    *("i = I", "j += I", "k //= I", "x = N", "y *= N", "p = B", "x, y = N, N", "total += N"),
    *("floats[I] = N", "floats[I] += N", "ints[I] = I", "ints[I] -= I", "flags[I] = B"),
    *("unused = N", "N", "assert N", "spare = (I, F) if B else (F, I)"),
]
BLOCKS = [
    *("if N:", "while N:", "for f in others:", "for f in (N, N):", "for n in range(I):"),
    *("for n in range(I, I):", "for n in range(I, I, I):", "for n in range(i, j, k):"),
]


# V and Q stand for a Vec3 and a Quat, and F for a float. None of these acts otherwise outside a kernel.
GEOMETRY_OPENING = """
import tercet as tc
from tercet import Quat, Vec3

TILT = Quat.euler(0.3, 0.2, 0.1)

@tc.kernel
def trial(branch, i, x, y, v, q, places, turns):
"""
GEOMETRY_FORMS = {
    "F": [
        *("Q.yaw", "Q.pitch", "Q.roll", "Q.w", "V.z", "V.length", "V.dot(V)", "(F * F)"),
        *("tc.lerp(F, F, F)", "tc.clamp(F, -1.0, F)", "tc.approach(F, F, F)", "tc.wrap_angle(F)"),
    ],
    "V": [
        *("(Q * V)", "Q.forward", "Q.up", "Q.right", "(V + V)", "(V - V)", "(-V)", "(V * F)", "(F * V)"),
        *("(V / F)", "V.cross(V)", "V.normalized()", "tc.lerp(V, V, F)", "tc.approach(V, V, step=F)"),
    ],
    "Q": [
        *("(Q * Q)", "Q.inverse()", "Q.slerp(Q, F)", "Q.aligned(up=V)", "Quat.euler(F, F, F)"),
        *("tc.Quat.euler(roll=F)", "Quat.axis_angle(V, F)", "Quat.looking(V)", "Quat.looking(V, up=V)"),
        *("Quat(F, F, F, F)", "(Q if F else Q)"),
    ],
}
GEOMETRY_LEAVES = {
    "F": ["x", "y", "x", "y", "(0.25)"],
    "V": ["v", "v", "Vec3(x, y, 1.0)", "Vec3(*places[i].tolist())", "Vec3(0.0, -1.0, 0.0)"],
    "Q": ["q", "q", "TILT", "Quat()", "Quat(*turns[i].tolist())"],
}
GEOMETRY_STATEMENTS = ["x = F", "v = V", "v -= V", "q = Q", "q *= Q", "places[i] += V", "turns[-1] = Q"]


def _filled(form, depth, chance, forms, leaves):
    """Replace each letter of a form that stands for a type by a random expression of that type."""
    pieces = []
    for place, letter in enumerate(form):
        stands_alone = not (form[place - 1 : place].isalpha() or form[place + 1 : place + 2].isalpha())
        if letter not in (*forms, "N") or not stands_alone:
            pieces.append(letter)
            continue
        kind = chance.choice("IIFFFB") if letter == "N" else letter
        if depth == 0 or chance.random() < 0.3:
            pieces.append(chance.choice(leaves[kind]))
        else:
            pieces.append(_filled(chance.choice(forms[kind]), depth - 1, chance, forms, leaves))
    return "".join(pieces)


def random_geometry_kernel(seed, forms=None):
    """Return a module's source with a kernel `trial`, and that of its twin in ordinary Python.

    Each branch has a random statement, or else assigns one of `forms`, which are pairs of a type and a form.
    """
    chance = random.Random(seed)
    targets = {"F": "x", "V": "v", "Q": "q"}
    statements = [f"{targets[kind]} = {form}" for kind, form in forms or ()]
    statements += chance.choices(GEOMETRY_STATEMENTS, k=0 if forms else BRANCHES)
    source = GEOMETRY_OPENING
    for branch, statement in enumerate(statements):
        filled = _filled(statement, 0 if forms else 3, chance, GEOMETRY_FORMS, GEOMETRY_LEAVES)
        source += f"    if branch % {len(statements)} == {branch}:\n        {filled}\n"
    source += "    return x, v.x, v.y, v.z, q.x, q.y, q.z, q.w\n"
    return source.replace(".tolist()", ""), source.replace("@tc.kernel", "")


def random_geometry_arguments(seed, call):
    """Right angles and the axes come up often, since rotations have their special cases there."""
    chance = random.Random(f"{seed} {call}")

    def numbers(count):
        special = [0.0, 0.0, -0.0, 1.0, -1.0, math.pi, math.pi / 2]
        return [chance.choice(special) if call % 3 == 0 else chance.uniform(-4, 4) for _ in range(count)]

    places = np.array([numbers(3), numbers(3)])
    turns = np.array([Quat.euler(*numbers(3)), numbers(4)])
    index = chance.choice([0, 0, 1, 1, -1, 2])
    return (
        chance.randrange(1000),
        index,
        *numbers(2),
        Vec3(*numbers(3)),
        Quat.euler(*numbers(3)),
        places,
        turns,
    )


def random_kernel(seed):
    """Return the source of a module whose kernel `trial` takes what `random_arguments` gives."""
    chance, lines = random.Random(seed), []

    def filled(form, depth):
        return _filled(form, depth, chance, FORMS, LEAVES)

    for branch in range(BRANCHES):
        lines.append(f"if branch == {branch}:")
        lines.append(f"    {filled(chance.choice(STATEMENTS), 2)}")
        lines.append(f"    {filled(block := chance.choice(BLOCKS), 1)}")
        lines.append(f"        {filled(chance.choice(STATEMENTS), 2)}")
        if block.startswith("for"):
            lines.append("        j ^= n" if "range" in block else "        total += f")
        if not block.startswith("if"):
            lines += [
                "        count += 1",
                "        if count > 8: break",
                "    else:",
                "        count += 100",
            ]
    return OPENING + "".join(f"    {line}\n" for line in lines) + ENDING


def random_arguments(seed, call):
    """The arrays are aliased, strided, reversed, read-only or empty. Their types depend on the seed alone."""
    chance = random.Random(f"{seed} {call}")
    ints, floats = (INTS, FLOATS) if call % 2 else (INTS[:11], FLOATS[:9])
    memory = np.array(chance.choices(floats, k=12))
    written = memory[::-2] if seed % 2 else memory[: chance.choice([0, 5, 5, 5])]
    others = memory[1:5] if seed % 3 else np.broadcast_to(memory[1:2], 3)
    grid = memory.reshape(3, 4).T if seed % 2 else memory.reshape(3, 4)
    return (
        chance.randrange(BRANCHES),
        *chance.choices(ints, k=3),
        *chance.choices(floats, k=2),
        chance.random() < 0.5,
        *(written, others, np.array(chance.choices(ints, k=4)), grid),
        np.array(chance.choices([False, True], k=4)),
        Vec3(*chance.choices(FINITE, k=3)),
    )
