"""The mistakes here are hidden from the reading, by an excuse or by `eval`, so that only a run finds them."""

import pytest

import tercet as tc
from sim_proc.game.loader import GameFile
from tests.sim_proc.checking.planted import written

VIEWING = "more['view'] = lambda w, seat: tc.View(hud=[{}])  #!\n--- pass"


def checked(tercet, tmp_path, case, *more):
    path, marked = written(tmp_path, case)
    said = tercet("check", path, *more, "--json", *["--seconds", 2] * (not more))
    (answer,) = said.lines
    assert (said.code, answer["ok"]) == ((1, False) if answer["problems"] else (0, True))
    assert {problem["file"] for problem in answer["problems"]} <= {str(path)}
    return answer["problems"], marked


@pytest.mark.parametrize(
    "game",
    [
        "yard",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ("arena", "gorge", "towers", "marble", "rally", "keep")
        ),
    ],
)
def test_the_bundled_games_have_no_problems(tercet, game):
    said = tercet("check", game, "--json", "--seconds", 7)
    assert (said.code, said.lines[0]["problems"], said.err) == (0, [], "") and said.lines[0]["ticks"] > 700


ONLY_A_RUN_FINDS = {
    "chance": (
        "ball.hits += 1\nif w.tick == 40:\n    ball.heat = eval('np.random.rand()')  #!\nball.hits += 1",
        40,
        "rolled back and run again (Ball #1: heat is 0.",
    ),
    "state that a rollback spoils": (
        "N = [0] --- N[0] += w.tick > 9  # tercet: allow\nif N[0] % 2:  #!\n    w.spawn(Ball)",
        10,
        "(Ball #13: alive is True against False",
    ),
    "state that a save loses": (
        "N = [] --- N.extend([1] * (w.tick == 5))  # tercet: allow\nball.hits = bool(N) and w.tick > 70  #!",
        71,
        "after a save is loaded (Ball #1: hits is 1 against 0)",
    ),
    "the hash seed": (
        "more['systems'] = [lambda w: None, lambda w: None, lambda w: step(w)]\n"
        "--- ball.hits = eval('hash(\"a\")') * (w.tick > 6)  #!",
        7,
        "another hash seed",
    ),
}


@pytest.mark.parametrize("name", ONLY_A_RUN_FINDS)
def test_a_run_that_does_not_repeat_names_the_tick_the_system_the_line_and_the_field(tercet, tmp_path, name):
    case, tick, words = ONLY_A_RUN_FINDS[name]
    (problem,), marked = checked(tercet, tmp_path, case)
    assert (problem["tick"], [problem["line"]]) == (tick, marked)
    assert problem["system"] == ("<lambda>" if "lambda" in case else "step")
    assert words in problem["message"]


def test_maths_that_differs_on_an_older_processor_is_found(tercet, tmp_path):
    from numpy._core._multiarray_umath import __cpu_features__

    if not __cpu_features__.get("FMA3"):
        pytest.skip("this processor has no features to switch off")
    case = "w.all(Ball).column(Ball.heat)[:] = eval('np.exp')(np.arange(12) / 7 + w.tick / 99)  #!"
    (problem,), marked = checked(tercet, tmp_path, case)
    assert [problem["line"]] == marked and "an older processor (Ball #" in problem["message"]


def test_a_level_that_differs_on_each_load_is_found(tercet, tmp_path):
    case = "parts.append(tc.Box(Vec3(), Vec3(1, 1, eval('np.random.rand() + 1')))) --- pass"
    (problem,), _ = checked(tercet, tmp_path, case)
    assert (problem["tick"], problem["system"]) == (0, "the level")


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("if w.input(Pad, 0).fire.released:\n    w.all(Ball)[99]  #!", "fails with IndexError"),
        ("1 / 0  #!\n--- pass", "while loading, the game fails with ZeroDivisionError"),
        ("@tc.kernel\ndef hot(x):\n    return [x]  #!\n--- hot(1)", "in the kernel hot"),
        ("SOUND = tc.Sound('gone.ogg')  #!\n--- pass", "gone.ogg: cannot read"),
        (VIEWING.format("tc.Panel([tc.Image('gone.png')])"), "gone.png: cannot read"),
        (VIEWING.format("tc.Text('a', font='game.py.ttf')"), "game.py.ttf: cannot read"),
    ],
)
def test_a_crash_a_bad_kernel_and_a_missing_asset_are_problems_too(tercet, tmp_path, case, words):
    (problem,), marked = checked(tercet, tmp_path, case)
    assert [problem["line"]] == marked and words in problem["message"]


def test_a_tape_leads_it_to_where_no_bot_goes(tercet, tmp_path):
    case = "if w.tick == 1300:\n    ball.heat = eval('np.random.rand()')  #!"
    sim = tc.Sim(GameFile(str(written(tmp_path, case)[0])).load())
    sim.play(seconds=23)
    sim.tape.save("late.tape")
    assert "tercet check GAME TAPE" in tercet("verify", "game.py", "late.tape").err
    (problem,), marked = checked(tercet, tmp_path, case, "late.tape")
    assert (problem["tick"], [problem["line"]]) == (1300, marked)
    (tmp_path / "cut.tape").write_bytes(bytes(sim.tape)[:200])
    assert "cut.tape: is incomplete" in tercet("check", "game.py", "cut.tape").err
    said = tercet("check", "arena", "late.tape")
    assert said.code == 2 and "late.tape: is a tape of 'Planted'" in said.err


def test_people_get_a_line_for_each_problem(tercet, tmp_path):
    _, (line,) = written(tmp_path, "ball.heat = math.sqrt(2) ** 2  #!")
    said = tercet("check", "game.py", "--seconds", 0)
    assert said.code == 1 and said.out.splitlines() == [
        f"game.py:{line}: ** on floats gives other bits on other machines; "
        "use x * x, math.sqrt(x) or tc.pow(x, y)",
        "1 problem in the source and in 0 ticks of play",
    ]
