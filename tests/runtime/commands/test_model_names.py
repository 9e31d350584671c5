"""What `check`, `inspect` and `build` know of sprites, materials' pictures, nodes and clips."""

from pathlib import Path

import tercet as tc
from runtime.commands.declared_assets import declared_assets
from tests import needs
from tests.render_proc.features.scenes import save_picture
from tests.runtime.commands.building.test_selection import taken

GAME = """\
import tercet as tc

TREE = tc.Look("tree.png")
BUSHES = {"low": tc.Look("bush.png")}  #! bush.png: cannot read
HEADLESS = tc.Look("builtin:robot", hide=["arm*", "haed"])  #! has no node like 'haed'; did you mean 'head'?

class Hero(tc.Entity):
    look = tc.Look("builtin:robot")

class Thing(tc.Entity, tc.Oriented, tc.Styled):
    look = tc.Look("builtin:cube")

def act(w):
    hero, thing = w.all(Hero).one(), w.all(Thing).one()
    hero.animate("jump", only="Chest")
    hero.animate("jump", only="spine")  #! builtin:robot has no node called 'spine'; the nodes are hips
    thing.attach(hero, bone="arm.r")
    thing.attach(hero, bone="hed" + "" * w.tick)  #! builtin:robot has no node called 'hed'; did you mean
    thing.animate("walk")
    thing.animate("wlak")  #! none of the game's models has a clip called 'wlak'
    thing.wear(tc.Look("builtin:robot", hide=["tail"]))  #! builtin:robot has no node like 'tail'
    thing.wear(tc.Look("builtin:robot", material=tc.Material(albedo="skin.png")))  #! skin.png: cannot read
    if w.tick > 10**6:
        thing.attach(hero, bone="leg.l")
        thing.attach(hero, bone="chets")  #! none of the game's models has a node called 'chets'; did you mean

game = tc.Game("Names", level=tc.Level(tc.place(Hero), tc.place(Thing)), systems=[act])
"""


def test_check_reports_each_missing_node_and_picture_at_its_line(tercet):
    Path("game.py").write_text(GAME, encoding="utf-8")
    save_picture("tree.png", [[(0, 90, 0)]])
    said = tercet("check", "game.py", "--seconds", 0.1, "--json")
    marked = [(n, line.partition("#! ")[2]) for n, line in enumerate(GAME.splitlines(), 1) if "#!" in line]
    problems = sorted(said.lines[0]["problems"], key=lambda problem: problem["line"])
    assert [problem["line"] for problem in problems] == [line for line, _ in marked]
    for problem, (_, words) in zip(problems, marked, strict=True):
        assert words in problem["message"]


def test_a_games_assets_include_its_sprites_and_its_materials_pictures():
    scope = {"CRATE": tc.Look("builtin:cube", material=tc.Material(albedo="crate.png"))}
    scope["WEAPONS"] = [tc.Look("axe.glb"), tc.Look("bow.png")]
    exec("def act(w): pass", scope)
    game = tc.Game("Assets", systems=[scope["act"]])
    assert declared_assets(game, game.level) == {"crate.png": "image", "axe.glb": "model", "bow.png": "image"}


def test_inspect_describes_a_picture(tercet):
    save_picture("tree.png", [[(0, 90, 0, 255), (0, 0, 0, 0), (0, 0, 0, 0)]])
    (facts,) = tercet("inspect", "tree.png", "--json").lines
    assert facts == {"kind": "picture", "width": 3, "height": 1, "alpha": "cut-out"}


def test_inspect_lists_a_models_clip_lengths_nodes_and_joints(tercet):
    (facts,) = tercet("inspect", needs.data("models/kaykit/Knight.glb"), "--json").lines
    assert list(facts["clip_seconds"]) == facts["clip_names"] and facts["clip_seconds"]["Running_A"] == 0.8
    assert {"handslot.r", "spine"} < set(facts["joint_names"]) < set(facts["node_names"])
    assert "1H_Sword" in set(facts["node_names"]) - set(facts["joint_names"])


def test_a_build_takes_the_pictures_of_looks_that_are_worn_later(tmp_path):
    code = 'def dress(e):\n    e.wear(tc.Look("tree.png"))\n'
    code += '    e.wear(tc.Look("builtin:cube", material=tc.Material(albedo="art/crate.png")))\n'
    files = dict.fromkeys(("tree.png", "art/crate.png", "unused.png"), "x")
    assert taken(tmp_path / "project", code, files, own=False) == {"tree.png", "art/crate.png"}
