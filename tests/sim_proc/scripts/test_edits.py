"""A save, or a reload, goes on where a script's place can be recognised, and otherwise says which cannot."""

import importlib
from pathlib import Path

import pytest

import tercet as tc
from protocol.host.errors import BadInput
from sim_proc.drivers.edits import carry_over
from sim_proc.game.loader import GameFile
from tests.sim_proc.samples import saga_v1

GAME = """
@tc.script
async def say(w, word, times=1):
    for count in range(times):
        TRACE.append(word)
        await tc.sleep(2 / 60)

@tc.script
async def main(w):
    gold = 5
    TRACE.append("a")
    await tc.sleep(2 / 60)
    TRACE.append("b")
    await tc.sleep(2 / 60)
    TRACE.append("c")
    await say(w, "d", 2)
    TRACE.append(gold)
"""
AFTER_B, IN_SAY = 3, 5  # ticks
SAMPLE = Path(__file__).parents[1] / "samples"


def waiting(load, ticks):
    sim = tc.Sim(load(GAME).game)
    sim.play(seconds=ticks / 60)
    return sim


def edited(load, old, new):
    assert old in GAME
    return load(GAME.replace(old, new))


def rest_of(sim, game):
    sim.play(seconds=0.5)
    return "".join(map(str, game.TRACE))


def test_comments_and_blank_lines_change_no_digest(load):
    sims = tc.Sim(load(GAME).game), tc.Sim(edited(load, "\n", "\n# Wait.\n\n").game)
    for _ in range(9):
        for sim in sims:
            sim.step()
        assert sims[0].digest == sims[1].digest


@pytest.mark.parametrize(
    ("ticks", "old", "new", "rest"),
    [
        (AFTER_B, "    gold = 5\n", "    gold = 5\n    await tc.sleep(2 / 60)\n", "cdd5"),
        (AFTER_B, '("c")\n', '("x")\n    await tc.sleep(2 / 60)\n    TRACE.append("c")\n', "xcdd5"),
        (AFTER_B, '    TRACE.append("a")\n    await tc.sleep(2 / 60)\n', "", "cdd5"),
        (AFTER_B, "sleep(2 / 60)", "sleep(3 / 60)", "cdd5"),
        (AFTER_B, "append(gold)", "append(w.dt and gold * 2)", "cdd10"),
        (AFTER_B, "append(gold)", "append(0)", "cdd0"),
        (IN_SAY, '    await say(w, "d", 2)', '    if gold:\n        await say(w, "d", 2)', "d5"),
        (IN_SAY, "append(word)", "append(word * times)", "dd5"),
        (0, "    gold = 5\n", "    gold = 6\n", "abcdd6"),
    ],
)
def test_a_save_and_a_reload_go_on_after_an_edit(load, tmp_path, ticks, old, new, rest):
    before = waiting(load, ticks)
    before.save(tmp_path / "old.save")
    loaded, reloaded = edited(load, old, new), edited(load, old, new)
    sim = tc.Sim(loaded.game)
    sim.load(tmp_path / "old.save")
    assert rest_of(sim, loaded) == rest
    sim = tc.Sim(reloaded.game)
    assert carry_over(before._run, sim._run) == []
    assert rest_of(sim, reloaded) == rest


@pytest.mark.parametrize(
    ("ticks", "old", "new", "cause", "restarted", "rest"),
    [
        (
            AFTER_B,
            '("b")\n    await tc.sleep(2 / 60)',
            '("b")',
            "main was waiting at line 14, and that await is gone",
            "main",
            "abcdd5",
        ),
        (AFTER_B, "gold", "silver", "main was waiting at line 14, and now needs `silver`", "main", "abcdd5"),
        (
            IN_SAY,
            "        await tc.sleep(2 / 60)",
            "        await tc.next_tick()",
            "say was waiting at line 6",
            "say",
            "dd5",
        ),
        (IN_SAY, "for count in", "for other in", "now needs `for other`", "say", "dd5"),
        (IN_SAY, "say(", "tell(", "main was waiting at line 16", "main", "abcdd5"),
    ],
)
def test_otherwise_a_save_is_refused_and_a_reload_restarts_the_script(
    load, tmp_path, ticks, old, new, cause, restarted, rest
):
    before = waiting(load, ticks)
    before.save(tmp_path / "old.save")
    game = edited(load, old, new)
    sim = tc.Sim(game.game)
    untouched = sim.digest
    with pytest.raises(
        BadInput, match=rf"old\.save: does not fit this version of the game: the script .*{cause}"
    ):
        sim.load(tmp_path / "old.save")
    assert sim.digest == untouched
    (said,) = carry_over(before._run, sim._run)
    assert cause in said and said.endswith(f"so {restarted} was restarted")
    assert rest_of(sim, game) == rest


def test_a_reload_stops_a_script_that_is_gone_and_starts_one_that_is_new(load):
    game = load(GAME.replace("main", "fresh") + "game = tc.Game('Test', scripts=[fresh])")
    sim = tc.Sim(game.game)
    said = carry_over(waiting(load, AFTER_B)._run, sim._run)
    assert said == ["the script main was running, and the game no longer has it, so it was stopped"]
    assert rest_of(sim, game) == "abcdd5"


def test_scripts_of_one_name_and_those_of_a_factory_are_found_again(tmp_path):
    part = "import tercet as tc\n@tc.script\nasync def intro(w):\n await tc.sleep(0.1)\n w.rng.state += {}"
    (tmp_path / "one.py").write_text(part.format(1))
    (tmp_path / "two.py").write_text(part.format(20))
    (tmp_path / "game.py").write_text(
        "import tercet as tc, one, two\n"
        "def make(step):\n    @tc.script\n    async def intro(w):\n"
        "        await tc.sleep(0.1)\n        w.rng.state += step\n    return intro\n"
        "game = tc.Game('Test', scripts=[two.intro, one.intro, make(300), make(4000)])"
    )
    first, second = (tc.Sim(GameFile(str(tmp_path / "game.py")).load()) for _ in range(2))
    start = first.world.rng.state
    first.step()
    first.save(tmp_path / "a.save")
    second.load(tmp_path / "a.save")
    second.play(seconds=0.2)
    assert second.world.rng.state - start == 4321


def test_the_frozen_save_with_every_type_of_frame_goes_on_to_its_digest():
    sim = tc.Sim(saga_v1.game)
    sim.load(SAMPLE / "saga-v1.save")
    sim.play(seconds=2)
    assert (sim.result, sim.digest) == ({"total": 126}, "a2d1d71a4487e834")
    assert tc.verify(saga_v1.game, sim.tape).ok


STORY = """
@tc.script
async def say(w, word):
    TRACE.append(word)
    await tc.sleep(0.1)
@tc.script
async def main(w):
    {}
"""


@pytest.mark.parametrize(
    ("old", "ticks", "new", "rest"),
    [
        ("a .1 b .2 c", 8, "a .2 b .3 c", "c"),
        ("a .1 b .2 c", 1, "a .15 b .2 c .1 d", "bcd"),
        ("a .1 b .1 c", 8, "a .1 c", "c"),
        ("a .1 b .2 c .3 d", 1, "b .2 c .3 d a .1 e", "e"),
        ("A B C", 8, "X A B C", "C"),
        ("A B C", 8, "A Y C", "C"),
        ("A B C", 8, "A X Y C", None),
        (".1|.2 a", 1, ".2|.1 a", None),
    ],
)
def test_a_save_never_goes_on_at_another_await(load, tmp_path, old, ticks, new, rest):
    def game(words):
        def line(word):
            if "|" in word:
                return "await tc.race(tc.sleep({}), tc.sleep({}))".format(*word.split("|"))
            if word.isalpha():
                return f"await say(w, {word!r})" if word.isupper() else f"TRACE.append({word!r})"
            return f"await tc.sleep({word})"

        return load(STORY.format("; ".join(map(line, words.split()))))

    sim = tc.Sim(game(old).game)
    sim.play(seconds=ticks / 60)
    sim.save(tmp_path / "old.save")
    after = game(new)
    sim = tc.Sim(after.game)
    if rest is None:
        with pytest.raises(BadInput, match="that await is gone or has changed"):
            sim.load(tmp_path / "old.save")
    else:
        sim.load(tmp_path / "old.save")
        assert rest_of(sim, after) == rest


def test_what_else_the_process_has_imported_changes_no_digest(load, tmp_path, monkeypatch):
    script = "import tercet as tc\n@tc.script\nasync def {}(w):\n await tc.sleep(1)"
    (tmp_path / "plot_kit").mkdir()
    for module, name in {"used": "fade", "unused": "story", "spare": "fade"}.items():
        (tmp_path / "plot_kit" / f"{module}.py").write_text(script.format(name))
    monkeypatch.syspath_prepend(tmp_path)
    source = """
        import plot_kit.used
        @tc.script
        async def story(w):
            await plot_kit.used.fade(w)
        main = story
        """

    def state():
        sim = tc.Sim(load(source).game)
        sim.step()
        return sim.digest

    alone = state()
    for module in "plot_kit.unused", "plot_kit.spare", "tercet.examples.keep":
        importlib.import_module(module)
        assert state() == alone, module


def test_a_save_goes_on_in_the_same_script_of_a_factory_and_in_that_of_a_library(load, tmp_path, monkeypatch):
    (tmp_path / "stage_kit").mkdir()
    library = "import tercet as tc\n@tc.script\nasync def fade(w):\n await tc.sleep(0.1)"
    (tmp_path / "stage_kit" / "scenes.py").write_text(library)
    monkeypatch.syspath_prepend(tmp_path)
    source = """
        import stage_kit.scenes
        def make(word):
            @tc.script
            async def wave(w):
                await stage_kit.scenes.fade(w)
                TRACE.append(word)
            return wave
        easy, main = make("easy"), make("hard")
        """
    sim = tc.Sim(load(source).game)
    sim.step()
    sim.save(tmp_path / "old.save")
    after = load(source.replace("easy, main = ", "first, easy, main = make('first'), "))
    sim = tc.Sim(after.game)
    sim.load(tmp_path / "old.save")
    assert rest_of(sim, after) == "hard"
