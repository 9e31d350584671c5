"""Menus, gamepads and edits, in a real window."""

import json
import os

import numpy as np
import pytest
import soundfile
from PIL import Image

import tercet as tc
from sim_proc.game.loader import GameFile
from tests import needs
from tests.system.runs import SMALL, STRAIGHT_IN, wait_for

TELLING = """
import tercet as tc

class Pad(tc.Input):
    move: tc.Vec2 = tc.stick("wasd", "left_stick")
    jump: tc.Button = tc.button("space", "pad_south")
    pick: int = tc.choice()

class Seen(tc.State):
    x: float = 0

def tell(w):
    pad, seen = w.input(Pad, 0), w.state(Seen)
    if pad.jump.pressed:
        print("down")
    if pad.jump.released:
        print("up")
    if pad.move.x != seen.x:
        seen.x = pad.move.x
        print(f"{seen.x:.1f}")
    if pad.pick:
        w.finish(picked=pad.pick)

shown = {}
game = tc.Game("Telling", input=Pad, systems=[tell], view=lambda w, seat: tc.View(**shown))
"""

# The renderer's main thread runs each line that the test adds to a file.
PAD_IN_THE_RENDERER = """
import sys
if sys.orig_argv[-1] == "render_proc":
    from render_proc.input.gamepads import Gamepads
    from tests.render_proc.input import virtual_pad
    poll, orders, scope = Gamepads.poll, open("orders"), vars(virtual_pad)
    def obeying(pads):
        scope.setdefault("pad", virtual_pad.VirtualPad())
        exec(orders.readline(), scope)
        return poll(pads)
    Gamepads.poll = obeying
"""


def seen(screen):
    return np.asarray(screen.picture()).astype(int)


def share_of(picture, color):
    red, green, blue = np.moveaxis(picture, -1, 0)
    return {"red": (red > 2 * green) & (red > 2 * blue), "blue": blue > 2 * red + 40}[color].mean()


@pytest.mark.long
def test_a_rebound_key_and_the_musics_volume_hold_at_the_next_launch(start, screen, tmp_path, home):
    soundfile.write(tmp_path / "tone.wav", 0.4 * np.sin(np.arange(48000) * 2 * np.pi / 100), 48000)
    (tmp_path / "game.py").write_text(TELLING + "shown['music'] = tc.Music('tone.wav', crossfade=0)")

    def launch():
        run = start("play", "game.py", *SMALL, "--record-audio", "a.wav", env=screen.env)
        run.ready("audio"), run.ready("render")
        assert run.next_status()["tick"] == run.next_status()["tick"] == 0  # at the title
        screen.do("mousemove 310 10 key Return")
        run.until("status", lambda status: status["tick"] > 0)
        return run

    run = launch()
    screen.do("key Escape Up Up Return")  # Settings
    screen.do("key Down Return Down" + " Left" * 10 + " Escape")  # Sound, Music
    screen.do("key Down Return Return Down Down Down Down Return j")  # Controls, Keys, Jump
    screen.do("key Escape Escape Escape q")
    assert run.ended().complaints == []
    loud = np.abs(soundfile.read(tmp_path / "a.wav")[0]).max()

    run = launch()
    screen.do("key space keydown d sleep 0.1 key j")
    wait_for(lambda: "up" in run.complaints, "the jump")
    screen.do("key Escape q")
    assert run.ended().complaints[:3] == ["1.0", "down", "up"]
    assert np.abs(soundfile.read(tmp_path / "a.wav")[0]).max() == pytest.approx(loud / 2, rel=0.02)
    (kept,) = home.glob("settings/*/settings.json")
    assert json.loads(kept.read_text()) == {"bindings": {"jump": ["j", "pad_south"]}, "version": 2}


@pytest.mark.unhurried
def test_a_pad_plays_is_pulled_out_with_a_button_held_and_plays_again(start, screen, tmp_path):
    (tmp_path / "game.py").write_text(TELLING)
    (tmp_path / "sitecustomize.py").write_text(PAD_IN_THE_RENDERER)
    with (tmp_path / "orders").open("w", buffering=1) as orders:
        run = start(
            "play",
            "game.py",
            *STRAIGHT_IN,
            env=screen.env | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{needs.ROOT}"},
        )
        for order, answer in [
            ("pad.plug()\npad.tilt(LEFT_X, 0.6)", ["0.5"]),
            ("pad.press(SOUTH)", ["down"]),
            ("pad.unplug()", ["0.0", "up"]),
            ("pad.plug()\npad.press(SOUTH)", ["down"]),
        ]:
            before = len(run.complaints)
            print(order, file=orders)
            wait_for(lambda before=before, answer=answer: sorted(run.complaints[before:]) == answer, order)
        print("pad.press(START)", file=orders)
        wait_for(lambda: run.next_status()["tick"] == run.next_status()["tick"], "the pause")


@pytest.mark.unhurried
def test_a_click_on_a_games_own_button_is_on_the_tape(start, screen, tmp_path):
    shop = "[tc.Choice('Hat', 4, 'left', 200), tc.Choice('Boots', 9, 'right', 200, 'red')]"
    (tmp_path / "game.py").write_text(f"{TELLING}shown['hud'] = {shop}")
    run = start("play", "game.py", *STRAIGHT_IN, "--record", "a.tape", env=screen.env)
    run.until("status", lambda status: status["tick"] > 0)
    wait_for(
        lambda: screen.do("mousemove 281 90 mousemove 280 90") or share_of(seen(screen), "red"), "the focus"
    )
    screen.do("click 1")
    game = GameFile(str(tmp_path / "game.py")).load()
    wait_for(lambda: tc.verify(game, tmp_path / "a.tape").result == {"picked": 9}, "the choice")


WATCHED = """
import tercet as tc

SPEED = 1

class Dot(tc.Entity):
    pass

def go(w):
    dot = w.all(Dot).one()
    dot.pos += tc.Vec3(SPEED, 0, 0)
    if w.tick % 10 == 0:
        print(w.tick, int(dot.pos.x), SPEED)

level = tc.Level.load("room.json", tc.place(Dot))
view = lambda w, seat: tc.View(tc.Follow(tc.Vec3(0, 1, 0), pitch=-1.5), [tc.Image("flag.png", "top", 200)])
game = tc.Game("Watched", level=level, systems=[go], view=view)
"""


@pytest.mark.unhurried
def test_edits_take_effect_in_place_and_a_mistake_is_shown_while_the_old_code_runs(start, screen, tmp_path):
    def paint_floor(color):
        room = {
            "materials": {"m": {"baseColor": color}},
            "brushes": [{"at": [0, -1, 0], "size": [50, 1, 50], "material": "m"}],
        }
        (tmp_path / "room.json").write_text(json.dumps(room))

    def steps():
        lines = (line.split() for line in run.complaints)
        return [tuple(map(int, words)) for words in lines if len(words) == 3 and words[0].isdigit()]

    def until_shown(color, test):
        wait_for(lambda: test(share_of(seen(screen), color)), color)

    paint_floor("#ffffff")
    Image.new("RGB", (4, 4), "white").save(tmp_path / "flag.png")
    (game := tmp_path / "game.py").write_text(WATCHED)
    run = start("play", "game.py", "--watch", *SMALL, "--record", "a.tape", env=screen.env)
    run.until("status", lambda status: status["tick"] > 40)

    game.write_text(WATCHED.replace("SPEED = 1", "SPEED = 3"))
    tick, x, _ = wait_for(lambda: [step for step in steps() if step[2] == 3], "the new speed")[0]
    assert tick > 30 and tick + 1 < x <= tick + 21

    for mistake, said in ("SPEED = (", "line 4: "), ("SPEED = None", "TypeError"):
        game.write_text(WATCHED.replace("SPEED = 1", mistake))
        wait_for(lambda said=said: said in run.err, said)
        until_shown("red", lambda share: share > 0.02)
        count = len(steps())
        assert wait_for(lambda count=count: steps()[count:], "the old code")[0][2] == 3

    game.write_text(WATCHED)
    until_shown("red", lambda share: share == 0)
    (tmp_path / "flag.png").write_text("no picture")
    until_shown("red", lambda share: share > 0.02)
    Image.new("RGB", (4, 4), "blue").save(tmp_path / "flag.png")
    until_shown("red", lambda share: share == 0)
    Image.new("RGB", (4, 4), "red").save(tmp_path / "flag.png")
    until_shown("red", lambda share: share > 0.02)
    paint_floor("#0000ff")
    until_shown("blue", lambda share: share > 0.5)
    run.interrupt()
    run.ended()
    assert "edited while it ran" in start("verify", "game.py", "a.tape").ended(1).out


@pytest.mark.unhurried
def test_a_module_that_is_written_after_its_import_is_found(start, screen, tmp_path):
    (game := tmp_path / "game.py").write_text(TELLING)
    (tmp_path / "parts").mkdir()
    run = start("play", "game.py", "--watch", *SMALL, env=screen.env)
    run.ready("sim")
    game.write_text(TELLING + "import parts.extra")
    wait_for(lambda: "No module named" in run.err, "the mistake")
    (tmp_path / "parts" / "extra.py").write_text("print('found', flush=True)")
    wait_for(lambda: "found" in run.complaints, "the module")
