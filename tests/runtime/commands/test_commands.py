import re
from pathlib import Path

import numpy as np
import pytest

import tercet as tc
from runtime import cli
from runtime.commands import simulating
from sim_proc.game_kernels.advice import KernelStatus
from sim_proc.runs.timing import report
from tercet.examples import yard
from tests import needs
from tests.sim_proc.net.relay import udp_socket


def test_sim_verify_inspect_and_the_api_agree(tercet):
    api = tc.Sim(yard.game, seed=3)
    api.play(seconds=4)
    facts = {"ticks": 240, "digest": api.digest, "result": None}
    assert (
        tercet("sim", "yard", "--seed", 3, "--seconds", 4, "--record", "a/b.tape", "--json").lines[0].items()
        >= facts.items()
    )
    assert tercet("verify", "yard", "a", "--json").lines[0].items() >= {"ok": True, **facts}.items()
    assert tercet("inspect", "a/b.tape", "--json").lines[0].items() >= {"kind": "tape", **facts}.items()


def test_sim_with_profile_adds_the_time_of_each_system_and_keeps_the_digest(tercet, monkeypatch):
    asked = []

    def kernel_status(system, _world):
        asked.append(system)
        return KernelStatus("compilable", "")

    monkeypatch.setattr(simulating, "kernel_status", kernel_status)
    monkeypatch.setattr(report, "is_costly", lambda time: time.name == "magnet")
    (usual,) = tercet("sim", "yard", "--seconds", 1, "--json").lines
    (timed,) = tercet("sim", "yard", "--seconds", 1, "--json", "--profile").lines
    stages = timed.pop("profile")["stages"]
    assert timed == usual and [system.__name__ for system in asked] == ["magnet"]
    advice = {stage["name"]: stage["advice"] for stage in stages if stage["system"]}
    cheap = dict.fromkeys(("run", "chase", "open_gate", "finish"))
    assert advice == {"magnet": "would gain from @tc.kernel", **cheap}
    assert sum(stage["share"] for stage in stages) == pytest.approx(1)
    table = tercet("sim", "yard", "--seconds", 1, "--profile").out
    assert re.search(r"^  magnet\(\) +[\d.]+ +\d+%  would gain from @tc.kernel$", table, re.MULTILINE)
    assert "no tick was timed" in tercet("sim", "yard", "--seconds", 0.001, "--profile").out


@pytest.mark.parametrize("jobs", [1, 2])
def test_verify_gives_a_line_for_each_tape_and_the_worst_exit_code(tercet, jobs):
    tercet("sim", "yard", "--record", "good.tape")
    Path("short.tape").write_bytes(Path("good.tape").read_bytes()[:200])
    Path("junk.tape").write_text("junk")
    assert [tercet("verify", "yard", f"{name}.tape").code for name in ("good", "short", "junk")] == [0, 1, 2]
    said = tercet("verify", "yard", ".", "--jobs", jobs, "--json")
    assert [(line["tape"], line["ok"], "reason" in line) for line in said.lines] == [
        ("good.tape", True, False),
        ("junk.tape", False, True),
        ("short.tape", False, True),
    ]
    unreadable, summary = said.err.splitlines()
    assert (said.code, unreadable) == (2, "tercet: junk.tape: not a Tercet tape")
    assert summary.startswith("tercet: 3 tapes in ") and summary.endswith(
        "s: 1 verified, 1 unreadable, 1 rejected"
    )


def test_a_tape_names_its_level(tercet):
    level = needs.data("maps/lqdm2.map")
    tercet("sim", "arena", "--level", level, "--seconds", 1, "--record", "a.tape")
    assert "was played on lqdm2.map" in tercet("verify", "arena", "a.tape").err
    Path("copy.map").write_bytes(level.read_bytes().replace(b"\n", b"\r\n"))
    assert tercet("verify", "arena", "a.tape", "--level", "copy.map").code == 0


def test_inspect_agrees_with_the_reference_figures(tercet):
    for name, figures in needs.expected().items():
        said = tercet("inspect", needs.data(name), "--json")
        if "requires" in figures:  # the Draco box, which is to be as the plain one is
            figures = needs.expected()[name.replace("glTF-Draco", "glTF")]
        assert (said.code, said.lines[0]["kind"] + "s") == (0, name.split("/")[0]), name
        for key, value in figures.items():
            assert np.allclose(said.lines[0][key], value, rtol=0, atol=0.0011), (name, key)


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("sim gone.py", None, "gone.py: no such file or folder"),
        ("sim game.py", "def f(:\n", "game.py: line 1: invalid syntax"),
        ("sim game.py", "x = 1\n", "game.py: defines no game"),
        ("sim game.py", "x\0", "game.py: is not Python source"),
        (
            "sim game.py",
            "import tercet\ntercet.Level.load('gone.map')\n",
            "gone.map: cannot read: no such file",
        ),
        ("sim .", None, "holds no game"),
        ("sim yard --level a.map", "{\n{", "a.map: line 2: the file ends"),
        ("sim yard --level a.txt", "x", "a.txt: not a kind of level"),
        ("sim yard --record .", None, "cannot write: it exists, and is not a file"),
        ("sim yard --seconds nan", None, "--seconds: expected a number"),
        ("verify yard gone.tape", None, "gone.tape: cannot read: no such file"),
        ("verify yard .", None, "holds no .tape files"),
        ("inspect a.glb", "glTF", "a.glb: byte 12: expected the JSON chunk"),
        ("inspect a.wav", "RIFF", "a.wav: cannot be decoded as a sound"),
        ("inspect a.tape", "TERCET TAPE\n\1", "a.tape: damaged at byte 13"),
        ("inspect a.doc", "x", "a.doc: not a kind of file"),
        ("play --size 0x9", None, "--size: expected a size"),
        ("dance", None, "invalid choice: 'dance'"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(tercet, arguments, content, message):
    if content is not None:
        Path(arguments.split()[-1]).write_text(content, newline="")
    said = tercet(*arguments.split())
    assert (said.code, said.out, said.err.count("\n")) == (2, "", 1)
    assert message in said.err


CRASHING = """\
import tercet as tc

def fall(w):
    print("chatter")
    if w.tick == 45:
        w.spawn(tc.Entity, pos="high")

game = tc.Game("Crash", systems=[fall])
"""


def test_an_exception_shows_one_traceback_that_ends_at_the_authors_line_and_keeps_the_tape(tercet):
    Path("crash.py").write_text(CRASHING)
    played = tercet("sim", "crash.py", "--record", "a.tape", "--json")
    replayed = tercet("verify", "crash.py", "a.tape", "--json")
    for said in (played, replayed):
        assert (said.code, said.err.count("Traceback"), said.err.count('File "')) == (1, 1, 1)
        assert 'crash.py", line 6, in fall' in said.err and "Entity.pos: expected a Vec3" in said.err
    assert played.out == "" and "failed on tick 45" in replayed.lines[0]["reason"]


def test_a_games_modules_import_each_other_and_shadow_none_of_ours(tercet):
    files = {
        "protocol.py": "A = 1\n",
        "runtime.py": "import protocol\nB = protocol.A + 1\n",
        "shaders/__init__.py": "",
        "shaders/deep.py": "from runtime import B\nC = B + 1\n",
        "game.py": "import shaders.deep, tercet as tc\nfrom . import runtime\n"
        "game = tc.Game('Own', systems=[lambda w: w.finish(sum=runtime.B + shaders.deep.C)])\n",
    }
    for name, text in files.items():
        (path := Path("my gämé", name)).parent.mkdir(exist_ok=True)
        path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert tercet("sim", "my gämé", "--json").lines[0]["result"] == {"sum": 5}


@pytest.mark.parametrize(
    "flag", ["sim yard --record", "sim yard --events", "play --screenshot", "play --record-audio"]
)
def test_an_output_never_replaces_a_file_of_another_kind(tercet, flag):
    Path("game.py").write_text(CRASHING)
    said = tercet(*flag.split(), "game.py")
    assert said.code == 2 and "game.py: exists, and is no" in said.err
    assert Path("game.py").read_text() == CRASHING


def test_an_edit_to_an_imported_module_is_named_as_the_likely_cause(tercet):
    Path("rules.py").write_text("SCORE = 1")
    game = "game = tc.Game('A', systems=[lambda w: w.finish(score=SCORE)])"
    Path("game.py").write_text(f"import tercet as tc\nfrom rules import SCORE\n{game}")
    tercet("sim", "game.py", "--record", "a.tape")
    Path("rules.py").write_text("SCORE = 2")
    assert "recorded with other game code" in tercet("verify", "game.py", "a.tape").out


SAVING = """
import tercet as tc
game = tc.Game("My Game!", systems=[lambda w: (w.rng.random(), w.tick == 44 and w.save("level-2"))])
"""


def test_a_games_save_goes_to_its_folder_and_load_resumes_it_by_name_or_path(tercet, tmp_path, home):
    (tmp_path / "game.py").write_text(SAVING)
    whole = tercet("sim", "game.py", "--seed", 5, "--seconds", 2, "--json").lines[0]
    (save,) = home.glob("saves/my-game-*/*")
    facts = tercet("inspect", save, "--json").lines[0]
    assert (save.name, facts["kind"], facts["ticks"], facts["seed"]) == ("bot-level-2.save", "save", 45, 5)
    for name in (save, "bot-level-2"):
        said = tercet("sim", "game.py", "--load", name, "--seconds", 1.25, "--record", "a.tape", "--json")
        assert (said.lines[0]["ticks"], said.lines[0]["digest"], said.err) == (120, whole["digest"], "")
    save.unlink()
    assert tercet("verify", "game.py", "a.tape", "--json").lines[0]["digest"] == whole["digest"]
    assert not save.exists()


def test_a_save_that_is_refused_is_one_line_and_spares_the_tape(tercet, tmp_path):
    tercet("sim", "yard", "--record", "a.tape")
    tc.Sim(yard.game).save("yard.save")
    for save, words in (
        ("yard.save", "of the game 'Yard'"),
        ("a.tape", "is a tape"),
        ("gone", "holds no saves"),
    ):
        said = tercet("sim", "arena", "--load", save, "--record", "a.tape")
        assert (said.code, said.err.count("\n")) == (2, 1) and words in said.err
    assert tercet("verify", "yard", "a.tape").code == 0


def test_inspect_describes_ribbons_and_names_a_bad_line(tercet, tmp_path):
    facts = tercet(
        "inspect", sample := needs.ROOT / "tests/protocol/samples/ribbons-v1.jsonl", "--json"
    ).lines[0]
    assert (facts["kind"], facts["ribbons"], facts["bounds"]) == ("ribbons", 2, [[0, 0, 0], [11, 0, 10]])
    (tmp_path / "ribbonData.audioSFX.json").write_bytes(sample.read_bytes() + b"oops")
    said = tercet("inspect", "ribbonData.audioSFX.json")
    assert said.code == 2 and "ribbonData.audioSFX.json: line 3" in said.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("host yard --seats 3", "--seats 3: the game has 2"),
        ("host yard --seats 1 --wait-for 2", "--wait-for 2: the match has 1 seat"),
        ("host yard --bind 4500", "expected HOST:PORT"),
        ("host yard --bot", "give --play too"),
        ("host yard --password " + "x" * 257, "expected a password of up to 256 characters"),
        ("join yard localhost:4500", "expected a join code"),
        (f"join yard localhost:4500/{'a' * 48} --sim-only --screenshot a.png", "--sim-only has no picture"),
    ],
)
def test_a_wrong_call_of_a_match_is_explained(tercet, arguments, cause):
    said = tercet(*arguments.split())
    assert said.code == 2 and cause in said.err and said.err.count("\n") == 1


def test_a_port_that_is_taken_is_named(tercet):
    with udp_socket() as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        said = tercet("host", "yard", "--bind", address)
    assert (said.code, said.err) == (
        2,
        f"tercet: --bind {address}: cannot listen there: address already in use\n",
    )


def test_a_built_program_offers_only_its_own_commands_under_its_own_name(capsys):
    built = cli.parser(built="island")
    assert built.parse_args(["join", "inside/game.py", "CODE"]).game == "inside/game.py"
    assert set(re.findall(r"^    (\w+)", built.format_help(), re.MULTILINE)) == set(cli.BUILT_COMMANDS)
    with pytest.raises(SystemExit):
        built.parse_args(["join", "--help"])
    said = capsys.readouterr().out
    assert said.startswith("usage: island join") and "CODE" in said and "GAME" not in said
