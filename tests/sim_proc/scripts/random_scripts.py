"""Writes random scripts, which use every statement that an await may stand in, and note all that they do."""

import random

HEAD = """
class Oops(Exception):
    pass


def note(w, label, *values):
    TRACE.append((w.tick, label, *values))
    return label % 3
"""
MAIN = """
@tc.script
async def main(w, a):
    for b in range(3):
        try:
            c = await {}(w, a, b)
            note(w, 0, c)
        except Exception as error:
            note(w, 0, type(error).__name__, error.args)
"""
NUMBERS = "a", "b", "c"
ERRORS = "Oops", "KeyError", "ZeroDivisionError"


def random_scripts(seed):
    """Return the source of some scripts, of which `main` calls the others."""
    return _Writer(random.Random(seed)).module()


def indented(lines):
    return [f"    {line}" for line in lines]


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.labels = 0
        self.callable = []

    def module(self):
        lines = HEAD.splitlines()
        for name in ("first", "second", "third")[: self.rng.randint(1, 3)]:
            body = ["c = a - b", "t = (a, 'x')", *self.block(3, in_loop=False), f"return {self.number()}"]
            lines += ["@tc.script", f"async def {name}(w, a, b=2):", *indented(body)]
            self.callable.append(name)
        return "\n".join(lines) + MAIN.format(name)

    def note(self, *values):
        self.labels += 1
        return f"note(w, {self.labels}, {', '.join(values or self.rng.sample((*NUMBERS, 't'), 2))})"

    def number(self):
        x, y = self.rng.choices(NUMBERS, k=2)
        options = x, f"({x} + {y} + 1) % 7", f"({x} * 3 + w.tick) % 5", self.note(), f"len(t) + {x} % 4"
        return self.rng.choice((*options, f"sum(a for a in range({x} % 3))", f"(lambda: {x})()"))

    def test(self):
        walrus = f"{self.number()} and ({self.rng.choice(NUMBERS)} := {self.number()}) > 1"
        return self.rng.choice(
            (f"{self.number()} > 1", f"({self.number()}) % 2", f"not {self.note()}", walrus)
        )

    def wait(self, depth=2):
        """Return something to await."""
        if depth > 0 and self.rng.random() < 0.3:
            return self.counted(depth)
        if depth > 0 and self.rng.random() < 0.2:
            return f"tc.gather({self.wait(depth - 1)}, {self.wait(depth - 1)})"
        until = f"tc.until(lambda: (w.tick + {self.rng.choice(NUMBERS)}) % 3 == 0)"
        return self.rng.choice(("tc.next_tick()", f"tc.sleep({self.rng.randint(1, 3)} / 60)", until))

    def counted(self, depth=2):
        """Return something to await that gives a number."""
        if self.callable and self.rng.random() < 0.6:
            return f"{self.rng.choice(self.callable)}(w, {self.number()}{self.rng.choice(('', ', b=c'))})"
        return f"tc.race({', '.join(self.wait(depth - 1) for _ in range(self.rng.randint(2, 3)))})"

    def block(self, depth, *, in_loop):
        lines = [line for _ in range(self.rng.randint(1, 2)) for line in self.statement(depth, in_loop)]
        if self.rng.random() < 0.25:
            jumps = [f"return {self.number()}", f"return await {self.counted()}"]
            jumps += [f"raise Oops({self.number()})", "raise KeyError('k', a)"]
            jumps += ["break", "continue"] * 3 if in_loop else []
            lines += [f"if {self.test()}:", f"    {self.rng.choice(jumps)}"]
        return lines

    def suite(self, head, depth, in_loop):
        return [head, *indented(self.block(depth - 1, in_loop=in_loop))]

    def maybe(self, head, depth, in_loop):
        return self.suite(head, depth, in_loop) if self.rng.random() < 0.4 else []

    def statement(self, depth, in_loop):
        if self.rng.random() < (0, 0.4, 0.6, 0.9)[depth]:
            compound = self.if_, self.for_, self.while_, self.match_, self.try_, self.try_
            return self.rng.choice(compound)(depth, in_loop)
        x, y = self.rng.sample(NUMBERS, 2)
        return self.rng.choice(
            (
                [self.note()],
                [f"{x} = {self.number()}"],
                [f"t = ({x}, (0.5, None), {y} > 1)"],
                [f"{x} = 6 // ({y} % 4)"],
                [f"items = [{x}, {y}]", self.note("*items")],
                [f"await {self.wait()}", self.note()],
                [f"await {self.wait()}"],
                [f"{x} = await {self.counted()}"],
                [f"{x} += await {self.counted()}", f"{x} %= 11"],
                [f"{x}, {y} = await tc.gather({self.counted()}, {self.counted()})"],
                [f"t = await tc.gather({self.wait()}, {self.counted()})"],
            )
        )

    def condition(self):
        return f"await {self.counted()}" if self.rng.random() < 0.3 else self.test()

    def if_(self, depth, in_loop):
        lines = self.suite(f"if {self.condition()}:", depth, in_loop)
        return (
            lines
            + self.maybe(f"elif {self.condition()}:", depth, in_loop)
            + self.maybe("else:", depth, in_loop)
        )

    def for_(self, depth, in_loop):
        x, y = self.rng.sample(NUMBERS, 2)
        heads = (
            f"{x} in range({y} % 3)",
            "_ in range(5, 0, -3)",
            f"{x} in (3, {y})",
            f"{x}, {y} in enumerate([4, 1])",
        )
        return self.suite(f"for {self.rng.choice(heads)}:", depth, True) + self.maybe("else:", depth, in_loop)

    def while_(self, depth, in_loop):
        self.labels += 1
        count = f"rounds{self.labels}"
        head = f"while {self.rng.choice((self.condition(), 'True', f'{count} < 2'))}:"
        _, *body = self.suite(head, depth, True)
        counting = indented([f"{count} += 1", f"if {count} > 2:", "    break"])
        return [f"{count} = 0", head, *counting, *body, *self.maybe("else:", depth, in_loop)]

    def match_(self, depth, in_loop):
        subject = f"await {self.counted()}" if self.rng.random() < 0.5 else self.number()
        x = self.rng.choice(NUMBERS)
        cases = self.suite("case 0:", depth, in_loop) + self.maybe(
            f"case {x} if {self.test()}:", depth, in_loop
        )
        return [f"match {subject}:", *indented(cases + self.maybe("case _:", depth, in_loop))]

    def try_(self, depth, in_loop):
        lines = self.suite("try:", depth, in_loop)
        caught = self.rng.sample((*ERRORS, "Exception"), self.rng.randint(0, 2))
        for error in caught:
            self.labels += 1
            name = f"error{self.labels}"
            is_named = self.rng.random() < 0.5
            lines += self.suite(
                f"except {error} as {name}:" if is_named else f"except {error}:", depth, in_loop
            )
            if is_named:
                lines += indented([self.note(f"{name}.args")])
            if self.rng.random() < 0.3:
                lines += indented(["raise"])
        if caught and self.rng.random() < 0.15:
            lines += ["except:", *indented([self.note(), "raise"])]
        if caught:
            lines += self.maybe("else:", depth, in_loop)
        if not caught or self.rng.random() < 0.5:
            lines += self.suite("finally:", depth, in_loop)
        return lines
