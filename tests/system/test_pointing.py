"""Real clicks, a real wheel and real typing, in a window."""

import json
from math import dist

import numpy as np
import pytest

from tests import systems
from tests.render_proc.session import middle
from tests.system.conftest import a_screen
from tests.system.runs import STRAIGHT_IN, wait_for
from tests.system.test_keys import set_layout

SPOTS = {"#ff0000": (-6.0, 4.0), "#00ff00": (7.0, -3.0), "#0000ff": (0.5, 1.5)}
CLICKING = f"""
import json
import tercet as tc
from tercet import Vec3

class Pad(tc.Input):
    cursor: tc.Pointer = tc.pointer()
    click: tc.Button = tc.button("mouse_left")
    zoom: float = tc.axis("wheel")

class Seen(tc.State):
    clicks: int = 0
    total: Vec3 = Vec3()

CAMERAS = [
    tc.Camera(Vec3(2, 17, -9), look_at=Vec3(), up=Vec3(0.2, 1, 0)),
    tc.Orthographic(Vec3(-6, 20, -10), look_at=Vec3(), height=16),
]

def tell(w):
    pad, seen = w.input(Pad, 0), w.state(Seen)
    if pad.click.pressed:
        seen.clicks += 1
        seen.total += pad.cursor.on_plane(y=0)
        print(json.dumps(pad.cursor.on_plane(y=0)))
    if pad.zoom:
        w.finish(zoom=pad.zoom, x=seen.total.x)

def view(w, seat):
    second = w.state(Seen).clicks >= 9
    return tc.View(CAMERAS[second], [tc.Rectangle((60, 60), color="#ff00ff")] * second)

spots = [
    tc.Box(Vec3(x, 0, z), Vec3(0.7, 0.002, 0.7), material=tc.Material("#000000", emissive=color))
    for color, (x, z) in {SPOTS}.items()
]
level = tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(90, 1, 90), color="#101010"), *spots)
game = tc.Game("Clicking", input=Pad, level=level, systems=[tell], view=view)
"""

TYPING = """
import tercet as tc

class Pad(tc.Input):
    jump: tc.Button = tc.button("space")
    said: str = tc.typed_text(max_length=12)

def listen(w):
    pad = w.input(Pad, 0)
    if pad.jump.pressed:
        print("jumped")
    if pad.said:
        w.finish(said=pad.said)

game = tc.Game("Typing", input=Pad, systems=[listen], view=lambda w, seat: tc.View(hud=[tc.TextField()]))
"""


def channels_that_are_lit(screen):
    return np.asarray(screen.picture())[..., :3] > 150


@systems.only_linux("an X server of its own")
@pytest.mark.alone
@pytest.mark.parametrize("size", ["400x300", pytest.param("1000x450", marks=pytest.mark.long)])
def test_real_clicks_land_within_a_pixel_under_both_cameras_and_the_run_verifies(start, tmp_path, size):
    (tmp_path / "game.py").write_text(CLICKING, encoding="utf-8")
    with a_screen(size) as screen:
        run = start(
            "play", "game.py", "--size", size, "--seconds", "120", "--record", "a.tape", env=screen.env
        )
        run.until("status", lambda status: status["tick"] > 0)

        def click(x, y):
            before = len(run.complaints)
            screen.do(f"mousemove {x} {y} click 1")
            wait_for(lambda: len(run.complaints) > before, "the click")
            return json.loads(run.complaints[-1])[::2]

        for is_second in False, True:
            wait_for(lambda: channels_that_are_lit(screen)[15, 15, 0] == is_second, "the camera")  # noqa: B023
            lit = channels_that_are_lit(screen)
            for channel, spot in enumerate(SPOTS.values()):
                x, y = map(int, middle(lit[..., channel] & (lit.sum(axis=2) == 1)))
                here, beside, below = click(x, y), click(x + 1, y), click(x, y + 1)
                a_pixel = max(dist(here, beside), dist(here, below))
                assert dist(here, spot) < a_pixel < 0.12
        screen.do("click 4")
        run.ended()
    verified = start("verify", "game.py", "a.tape", "--json").ended().answer
    assert verified["ok"] and verified["result"]["zoom"] == 1


@systems.only_linux("an X server of its own")
def test_typed_text_follows_the_layout_and_its_dead_keys_and_no_key_reaches_the_game(start, screen, tmp_path):
    (tmp_path / "game.py").write_text(TYPING, encoding="utf-8")
    set_layout(screen, "de")
    run = start("play", "game.py", *STRAIGHT_IN, "--seconds", "60", "--json", env=screen.env)
    run.until("status", lambda status: status["tick"] > 30)
    # On a German keyboard 29 is Z, 21 is the acute accent and 47 is Ö.
    screen.do("mousemove 10 10 key shift+29 o 21 e space x BackSpace 47 Home shift+10 Return")
    assert run.ended().answer["result"] == {"said": "!Zoé ö"} and run.complaints == []
