"""A beginner's mistake either works, or gets a message that says what to write instead."""

import copy
import math
from dataclasses import dataclass

import pytest

import tercet as tc
from sim_proc.presenting.signals import Visuals
from sim_proc.step.world import engine_of
from tercet import Vec2, Vec3
from tercet.examples import yard
from tests.portability.runs import sim_under
from tests.sim_proc.games import FLOOR, world_of

HUM = tc.Sound("builtin:grind", loop=True)


class Hero(tc.Character):
    score = 0
    coins: int = 0


def define(**body):
    return type(tc.Entity)("Imp", (tc.Entity,), body)


MISTAKES = [
    (lambda hero, w: setattr(hero.pos, "x", 1), r"cannot be changed; .*`hero.pos \+= Vec3\(x=1\)`"),
    (lambda hero, w: hero.pos.__setitem__(0, 1), "cannot be changed; assign a new one"),
    (lambda hero, w: setattr(hero, "score", 1), r"Hero\.score is a constant.*`score: int = 0`"),
    (lambda hero, w: w.spawn(Hero, score=1), "a constant of the kind, until it is declared with a type"),
    (lambda hero, w: setattr(hero, "look", None), r"Hero\.look is a constant.*`tint`"),
    (lambda hero, w: setattr(hero, "color", "red"), "no field 'color'; an entity's colour is `tint`"),
    (lambda hero, w: hero.position, "an entity's place is `pos`"),
    (lambda hero, w: tc.place(Hero, color="red"), "an entity's colour is `tint`"),
    (lambda hero, w: setattr(hero, "coins", 1.5), "declare the field as a float"),
    (lambda hero, w: hero.walk(Vec2(0, 1)), r"^walk: .*`\.xz`"),
    (lambda hero, w: hero.pos + Vec2(0, 1), r"`\.xz`"),
    (lambda hero, w: w.ray(Vec3(), Vec2(0, 1)), r"`\.xz`"),
    (lambda hero, w: hero.navigate(hero, 3), r"^navigate: .*give its `\.pos`"),
    (lambda hero, w: hero.pos + 1, "adds to and subtracts from another Vec3, and not 1"),
    (lambda hero, w: hero.pos * hero.pos, "use `dot`"),
    (lambda hero, w: w.ray(Vec3(), Vec3()), "ask `if direction:` first"),
    (lambda hero, w: tc.Light(color="#ffffff80"), 'cannot be transparent, so write "#ffffff"'),
    (lambda hero, w: tc.Sun(color="#00ffff40"), 'so write "#00ffff"'),
    (
        lambda hero, w: tc.Look("builtin:cube", texture="a.png"),
        "Look has no argument 'texture'; write material=",
    ),
    (lambda hero, w: tc.Light(colour="red"), "Light has no argument 'colour'; did you mean color"),
    (lambda hero, w: tc.Look(), "Look: missing required argument 'model'; it takes model, color"),
    (lambda hero, w: tc.Game("x", systems=print), r"systems: expected a list; for just one, write \[print\]"),
    (lambda hero, w: tc.Game("x", carry=Hero), r"write \[Hero\]"),
    (lambda hero, w: tc.Game("x", level="a.map"), r"write tc\.Level\.load\('a\.map'\)"),
    (lambda hero, w: tc.View(hud=tc.Text("a")), r"write \[tc\.Text"),
    (lambda hero, w: tc.Body(max_slope=45), "For 45 degrees, write 0.79"),
    (lambda hero, w: tc.Senses(half_angle=60), "For 60 degrees, write 1.05"),
    (lambda hero, w: dataclass(define()), "Imp: remove @dataclass"),
    (lambda hero, w: yard.game.run(), "run `tercet play FILE`"),
    (lambda hero, w: tc.verify("game.py", "a.tape"), "^verify: expected a tc.Game.*from game import game"),
    (lambda hero, w: copy.deepcopy(hero), "keep the values of its fields"),
    (
        lambda hero, w: define(__init__=lambda self: None),
        r"Imp\.__init__ would never be called.*`hp: int = 3`",
    ),
    (lambda hero, w: define(__post_init__=lambda self: None), "would never be called"),
]


@pytest.mark.parametrize(("mistake", "advice"), MISTAKES, ids=[advice for _, advice in MISTAKES])
def test_the_message_says_what_to_write(mistake, advice):
    w = world_of(tc.place(Hero))
    with pytest.raises((AttributeError, TypeError, ValueError), match=advice):
        mistake(w.all(Hero).one(), w)


def test_a_name_that_gets_advice_is_still_free_for_a_kind_or_its_mixin():
    class Coloured:
        __slots__ = ()

        def color(self):
            return "red"

    class Tile(Hero, Coloured):
        x: int = 4

    tile = world_of().spawn(Tile)
    assert (tile.color(), tile.x, tile.score, Tile.score) == ("red", 4, 0, 0)
    assert not hasattr(tile, "position") and "position" not in dir(tc.Entity)


def test_a_tuple_adds_as_a_vector_does_and_a_zero_vector_is_false():
    sums = [(1, 0, 0) + Vec3(1, 2, 3), (3, 4, 6) - Vec3(1, 2, 3), (1, 0) + Vec2(1, 2)]  # noqa: RUF005
    assert list(map(repr, sums)) == [repr(Vec3(2, 2, 3))] * 2 + [repr(Vec2(2, 2))]
    assert list(map(bool, (Vec2(), Vec3(-0.0), Vec2(0, 1), Vec3(z=1e-300)))) == [False, False, True, True]
    numbers = [0]
    numbers += Vec2(1, 2)
    assert numbers == [0, 1, 2]


def test_an_old_run_keeps_the_old_meanings_and_so_its_digests():
    def play(w):
        hero = w.spawn(Hero, tint="#ffffff80")
        w.finish(idle=bool(Vec2()), items=len((1, 0, 0) + hero.pos), tint=hero.tint)  # noqa: RUF005

    (sim := sim_under(1, game := tc.Game("Old", systems=[play]))).step()
    assert tc.verify(game, sim.tape).result == {"idle": True, "items": 6, "tint": "#ffffff"}
    assert not Vec2()


def test_a_cast_of_no_length_meets_nothing():
    w, above, down = world_of(FLOOR), Vec3(0, 1, 0), Vec3(0, -1, 0)
    assert w.sweep(above, Vec3(1, 1, 1), Vec3(), 0) is w.ray(above, Vec3(), 0) is None
    assert w.sweeps(above, Vec3(1, 1, 1), [Vec3(), down], 0).tolist() == [math.inf] * 2


def test_what_is_only_presented_is_clamped_and_ends_no_run():
    w = world_of()
    w.hold(HUM, rate=0, gain=-1)
    w.hold(HUM, rate=500)
    w.hold(tc.Effect(), per_second=-3, direction=Vec3())
    slow, fast, sparks = engine_of(w).output.held
    assert (slow.rate, slow.gain, fast.rate) == (1 / 16, 0, 16)
    assert (sparks.per_second, sparks.direction) == (0, Vec3(0, 1, 0))


def test_a_deep_copy_of_a_sim_goes_its_own_way():
    (sim := tc.Sim(yard.game)).play(seconds=1)
    before, twin = sim.digest, copy.deepcopy(sim)
    twin.rewind(seconds=0.5)
    twin.play(seconds=1)
    assert sim.digest == before
    sim.play(seconds=0.5)
    assert sim.digest == twin.digest and tc.verify(yard.game, twin.tape).ok


def test_a_level_file_may_give_a_colour_an_alpha(tmp_path):
    (path := tmp_path / "a.json").write_text('{"entities": [{"type": "door", "color": "#ff000080"}]}')
    tc.Level.load(path).save(path)
    sim = tc.Sim(tc.Game("Old", level=tc.Level.load(path)))
    assert sim.world.all(tc.Door).one().tint == "#ff000080"


def test_an_effect_at_the_origin_is_there_and_not_at_the_listener():
    w, visuals = world_of(), Visuals()
    w.hold(tc.Effect(), at=Vec3())
    visuals.restate(engine_of(w).output.held, here=Vec3(5, 5, 5))
    visuals.add(tc.Effect(), engine_of(w).output.held[0], seed=0, now=0, here=Vec3(5, 5, 5))
    assert visuals.held[0].burst.at == visuals.cues[0].show.at == Vec3()
