"""What a script cannot do is refused with its line, and with what to write instead."""

import re
import textwrap

import pytest

import tercet as tc
from protocol.host.errors import GameErrorAtLine

OPENING = """\
import asyncio, trio
from trio import sleep
async def plain(w): ...
@tc.script
async def other(w, value=None):
    await tc.next_tick()
    return value
@tc.script
async def main(w):
"""
FIRST_LINE = 11


def script(body):
    return OPENING + textwrap.indent(body, "    ") + "\nasync def later(w): ...\n"


def line_of_mark(body):
    return FIRST_LINE + next((n for n, line in enumerate(body.splitlines()) if line.endswith("#")), 0)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("print(await other(w))", "give it a line of its own"),
        ("x = 1 + await other(w)", "give it a line of its own"),
        ("if not await other(w): pass", "the whole condition"),
        ("if x := await other(w): pass", "the whole condition"),
        ("for x in await other(w): pass", "give it a line of its own"),
        ("await other(w, await other(w))", "give it a line of its own"),
        ("TRACE[0] += await other(w)", "update of an item"),
        ("x = [await other(w) for _ in 'ab']", "write a `for` loop"),
        ("with open('x'):  #\n    await other(w)", "use `try` and `finally`"),
        ("async with trio.open_nursery(): pass", "the step has neither"),
        ("async for x in w: pass", "cannot use `async for`"),
        (
            "".join(f"{' ' * n}for _ in 'ab':\n" for n in range(19)) + " " * 19 + "await other(w)",
            "nested too deeply",
        ),
        ("yield 1", "await tc.next_tick()"),
        ("async def inner(): pass", "move it to the top"),
        ("try: await other(w)\nexcept* ValueError: pass", "use a plain `except`"),
        ("await trio.sleep(1)", "cannot await trio.sleep: it waits for the clock or for I/O"),
        ("await sleep(1)", "the step has neither"),
        ("await trio.Event().wait()\nawait asyncio.sleep(1)  #", "the step has neither"),
        ("await tc.race(other(w), asyncio.gather())", "the step has neither"),
        ("await plain(w)", "put @tc.script above"),
        ("await later(w)", "put @tc.script above"),
        ("await tc.next_tick", "write tc.next_tick(...)"),
        ("tc.sleep(1)", "does nothing unless it is awaited"),
        ("other(w)", "does nothing unless it is awaited"),
        ("wait = tc.until(lambda: True)", "write tc.until in the await"),
        ("await tc.until(w.tick > 3)", "takes a lambda"),
        ("await tc.race(*[tc.until(lambda: x) for x in 'ab'])", "all(...) or any(...)"),
        ("seen = []\nawait other(w)  #\nprint(seen)", "`seen` is used after this await, and holds a list"),
        ("def done(): ...\nawait tc.until(done)  #", "`done` is used after this await, and holds a function"),
        (
            "; ".join(f"v{n} = 0" for n in range(256))
            + "\nawait other(w)  #\n"
            + ", ".join(f"v{n}" for n in range(256)),
            "the limit is 256",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_it_is_refused_when_the_game_loads(load, body, advice):
    with pytest.raises(GameErrorAtLine, match=f"in the script main: .*{re.escape(advice)}") as raised:
        load(script(body))
    assert raised.value.line == line_of_mark(body) - ("deeply" in advice) and raised.value.file.endswith(
        "game.py"
    )


@pytest.mark.parametrize(
    ("value", "what"),
    [
        ("list('ab')", "a list; make it a tuple"),
        ("(1, {2})", "a set"),
        ("w.ray", "a method"),
        ("tc.Sound('builtin:coin')", "a Sound"),
        ("float('nan')", "NaN"),
        ("Vec3(0, float('nan'), 0)", "NaN"),
        ("2**63", "more than 64 bits"),
        ("'x' * 4097", "the limit is 4,096"),
        ("(0,) * 4097", "the limit is 4,096"),
        ("((0,) * 4096,) * 17", "in all"),
        ("ValueError()", "a ValueError"),
        ("__import__('enum').Enum('Late', 'A').A", "name it at the top of a file"),
    ],
)
def test_a_value_that_no_field_could_hold_is_refused_by_name_at_its_await(load, value, what):
    sim = tc.Sim(load(script(f"thing = {value}\nawait other(w)\nprint(thing)")).game)
    with pytest.raises(
        GameErrorAtLine, match=f"`thing` is used after this await, and holds .*{what}"
    ) as raised:
        sim.step()
    assert raised.value.line == FIRST_LINE + 1


@pytest.mark.parametrize(
    "body",
    [
        "seen = [1]\nawait other(w, len(seen))\nseen = [2]\nprint(seen)",
        "for _ in 'ab':\n    if w and (hit := object()):\n        print(hit)\n    await other(w)",
        "each = object()\nawait other(w)\nprint([each for each in 'ab'])",
        "for _ in 'ab':\n try:\n  await other(w)\n  got = [1]\n"
        " except KeyError:\n  await other(w)\n  continue\n print(got)",
        "if w.tick:\n    late = 1\nawait other(w)\nif not w.tick:\n    print(late)",
    ],
    ids=range(5),
)
def test_a_variable_that_is_not_used_after_an_await_may_hold_anything(load, body):
    sim = tc.Sim(load(script(f"{body}\nw.finish()")).game)
    sim.play(seconds=0.1)
    assert sim.result == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("await trio.Event().wait()", "cannot await Event.wait: it waits for the clock"),
        ("await 3", "cannot await 3; it can await a call of a script"),
        ("await w.start(other)", "write tc.until"),
        ("w.start(plain)", "put @tc.script above its"),
        ("w.start(other(w))", "give the arguments after it"),
        ("w.start(tc.sleep(1))", "write a script that awaits it"),
        ("w.start(other, [1])", "`value` is kept until the script starts, and holds a list"),
        ("for x in ([1], [2]):\n    await other(w)", "the loop `for x` awaits, and has yet to reach a list"),
        ("for x in iter(int, 1):\n    await other(w)", "at most 65,536 items"),
        ("await (lambda: tc.until(bool))()", "must be written in the await"),
    ],
    ids=lambda text: text[:30],
)
def test_what_only_a_run_can_show_is_refused_when_it_is_reached(load, body, message):
    with pytest.raises(Exception, match=re.escape(message)):
        tc.Sim(load(script(body)).game).step()


def test_a_script_in_the_wrong_place_is_told_where_it_goes(load):
    game = load(script("pass"))
    with pytest.raises(TypeError, match="main is a script; list it in `scripts=`"):
        tc.Game("Wrong", systems=[game.main])
    with pytest.raises(TypeError, match=r"put @tc\.script above it"):
        tc.Game("Wrong", scripts=[game.plain])
    with pytest.raises(TypeError, match="must be written with `async def`"):
        tc.script(script)
    with pytest.warns(RuntimeWarning, match=r"never ran; await it, or write w\.start\(main"):
        game.main(None)
