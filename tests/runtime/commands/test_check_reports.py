"""What `check` says of misspelt names and of what it never reached, and which rules it follows a tape by."""

from pathlib import Path

import msgspec
import pytest

from sim_proc.checking.running import trials
from sim_proc.checking.running.staged_run import CheckTarget
from sim_proc.game.definition import GameDefinition
from sim_proc.game.loader import GameFile
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.recorder import Recorder

NAMES = """\
import tercet as tc
from tercet import Vec3

STROLL = "strol"  #! none of the game's models has a clip called 'strol'; the clips are idle, walk, jump
HUM = tc.Sound("builtin:grind", loop=True, bus="cars")
TUNE = tc.Sound("builtin:grind", bus="musci")  #! has the bus 'musci'; did you mean 'music'?
QUIET = tc.Sound("builtin:grind", bus="sfx_quiet")

class Hero(tc.Character):
    look = tc.Look("builtin:robot", clip="idel")  #! has no clip called 'idel'; did you mean 'idle'?
    body = tc.Body(passes=("watter",))  #! no solid is on the layer 'watter'; did you mean 'water'?

class Box(tc.Entity):
    look = tc.Look("builtin:cube")

def act(w):
    hero = w.all(Hero).one()
    hero.animate("wlak")  #! builtin:robot has no clip called 'wlak'; did you mean 'walk'?
    hero.animate("ju" + str(w.tick % 1))  #! builtin:robot has no clip called 'ju0'
    hero.animate("Walk" if w.tick % 2 else None)
    w.all(Box).one().animate("walk")  #! builtin:cube has no clip called 'walk'; there are no clips
    w.ray(Vec3(), Vec3(0, -1, 0), layers=["level", "water", "lava"])
    w.fire("gate1"), w.fire("gate2")
    if w.tick > 10**6:
        hero.animate("jump" if hero.grounded else "jmup")  #! clip called 'jmup'; did you mean 'jump'?
        hero.animate(STROLL)
        hero.animate("later")  # tercet: allow
        w.fire("gaet1")  #! no mechanism has the name 'gaet1'; did you mean 'gate1'?
        w.inside(Hero, "gaol")  #! no level has the zone 'gaol'; did you mean 'goal'?
        w.go_to("celar")  #! the game has no level 'celar'; did you mean 'cellar'?
        w.keep("best")
        tc.Ghost("bset", Hero)  #! no run is kept under the name 'bset'; did you mean 'best'?
        tc.Quat.euler(3.1, pitch=-45)  #! for -45 degrees, write math.radians(-45)
        tc.clip_passed(hero, 0.5)  #! no call of animate gives `seconds`
        tc.TextField("Name")  #! give the input a tc.typed_text()

def view(w, seat):
    return tc.View(buses={"master": 1, "cras": 0.5})  #! no sound is on the bus 'cras'; did you mean 'cars'?

level = tc.Level(
    tc.Box(Vec3(0, -0.5, 0), Vec3(20, 1, 20)), tc.Box(Vec3(5, 1, 0), Vec3(1, 1, 1), layer="water"),
    tc.place(Hero), tc.place(Box), tc.place(tc.Relay, name="gate1"), tc.Zone("goal", Vec3(), Vec3(1, 1, 1)),
)
game = tc.Game("Typos", level=level, levels={"cellar": tc.Level()}, systems=[act], view=view)
"""


def test_each_misspelt_name_is_reported_once_with_its_line_and_the_near_match(tercet):
    Path("game.py").write_text(NAMES)
    said = tercet("check", "game.py", "--seconds", 0.2, "--json")
    marked = [(n, line.partition("#! ")[2]) for n, line in enumerate(NAMES.splitlines(), 1) if "#!" in line]
    problems = said.lines[0]["problems"]
    assert said.code == 1 and [problem["line"] for problem in problems] == [line for line, _ in marked]
    for problem, (_, words) in zip(problems, marked, strict=True):
        assert words in problem["message"]


PARTLY_REACHED = '''\
import functools
import tercet as tc

class Guard(tc.Actor):
    def think(self, w):
        self.yaw = 1.0

@tc.kernel
def twice(x: float) -> float:
    return 2 * x

@functools.cache
def prize():
    return 3

def build():
    return tc.Level()

def forgotten(w):
    w.finish()

def leave(w, seat):
    w.finish()

def play(w):
    """A docstring is no line that runs."""
    if w.tick == prize():
        w.go_to("hall")
    elif w.tick > 10**6:
        w.spawn(Guard, yaw=twice(1.0))
        w.go_to("vault")
    for guard in w.all(Guard):
        guard.hurt(1)

def bot(w, seat):
    return tc.Input() if w.tick >= 0 else None

def test_it():
    assert game

levels = {"hall": build(), "vault": build()}
game = tc.Game("Partly", levels=levels, systems=[play], on_leave=leave, bot=bot)
'''


def test_what_no_run_reached_is_listed_and_is_no_failure(tercet):
    Path("game.py").write_text(PARTLY_REACHED)
    said = tercet("check", "game.py", "--seconds", 0.2)
    assert said.code == 0 and said.out.splitlines() == [
        "never reached: levels: 'vault'",
        "never reached: functions of game.py: Guard.think (line 5), forgotten (line 19), leave (line 22)",
        "never reached: lines of game.py: 30-31, 33",
        "no problems in the source and in 24 ticks of play",
    ]
    (answer,) = tercet("check", "game.py", "--seconds", 0.2, "--json").lines
    file = str(Path("game.py").absolute())
    assert answer["ok"] and len(answer["unreached"]) == 6
    assert answer["unreached"][0] == {"kind": "level", "name": "vault"}
    assert answer["unreached"][4] == {
        "kind": "lines",
        "name": "play",
        "file": file,
        "line": 30,
        "last_line": 31,
    }


def tape_under(version):
    Path("game.py").write_text("import tercet as tc\ngame = tc.Game('Old')\n")
    run = Run(GameFile("game.py").load(), 0, version=1)
    run.recorder = Recorder(msgspec.structs.replace(run.header, rules=version))
    run.join(0)
    run.step({0: ()})
    run.tape().save("old.tape")


@pytest.mark.parametrize("version", [1, 2])
def test_a_tape_is_followed_under_its_own_version_of_the_rules(tercet, monkeypatch, version):
    tape_under(version)
    begun, begin = [], GameDefinition.begin
    monkeypatch.setattr(GameDefinition, "begin", lambda *given: begun.append(given[3]) or begin(*given))
    # The job for the fresh process is done here, from the same data, so that its world can be seen too.
    monkeypatch.setattr(
        trials, "call_in_fresh_process", lambda _function, job, _environment: trials.replay_tape(job)
    )
    findings = trials.run_trials(trials.Trial(CheckTarget("game.py", None), 0, None, "old.tape"))
    assert (findings.problems, findings.ticks, begun) == ([], 1, [version, version])


def test_a_tape_of_unknown_rules_is_refused(tercet):
    tape_under(99)
    said = tercet("check", "game.py", "old.tape")
    assert said.code == 2 and "old.tape: was made with version 99 of the engine's rules" in said.err
