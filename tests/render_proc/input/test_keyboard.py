"""Positions, labels and stored bindings, with no window."""

import json
import re
from pathlib import Path

import pyglet
import pytest
from msgspec.structs import replace

from protocol.formats.settings import settings_file
from protocol.ipc.messages.manifest import MenuOptions
from protocol.values.controls import KEYS
from render_proc.input.bindings import by_position
from render_proc.input.keyboard import positions
from render_proc.input.keyboard.held import HeldKeys
from render_proc.input.keyboard.layouts import CHARACTER_KEYS, US_LAYOUT, label_of
from tests.protocol.ipc.snapshots import manifest
from tests.render_proc.ui.test_menus import SimulatedPlayer

_ROWS = "1234qwertyasdfghzxc"
FRENCH = {**US_LAYOUT, **dict(zip(_ROWS, "&é\"'azertyqsdfghwxc", strict=True))}
FRENCH |= {"semicolon": "m", "m": ",", "comma": ";", "period": ":", "apostrophe": "ù"}
RUSSIAN = dict.fromkeys(US_LAYOUT, "ю") | dict(zip(_ROWS, "1234йцукенфывапрячс", strict=True))
RUSSIAN |= {"slash": "."}


@pytest.mark.parametrize("codes", [positions.X11_CODES, positions.WINDOWS_CODES, positions.MACOS_CODES])
def test_each_system_has_every_key_and_one_position_for_each_that_types(codes):
    assert {*codes.values(), *positions.SYMBOLS.values()} == {*KEYS, "escape"}
    assert sorted(name for name in codes.values() if name in CHARACTER_KEYS) == sorted(CHARACTER_KEYS)


def test_the_codes_of_macos_are_those_that_pyglet_lists():
    source = Path(pyglet.__file__).with_name("libs") / "darwin" / "quartzkey.py"  # only a Mac can import it
    listed = dict(re.findall(r"^QZ_(\w+) = (0x\w+)", source.read_text("utf-8"), re.MULTILINE))
    spellings = {"grave": "BACKQUOTE", "equal": "EQUALS", "apostrophe": "QUOTE"}
    for code, name in positions.MACOS_CODES.items():
        spelling = name if len(name) == 1 else name.replace("num_", "KP").replace("_", "").upper()
        if not name.startswith("intl"):
            assert int(listed[spellings.get(name, spelling)], 16) == code


def test_a_name_is_held_until_its_last_key_is_up_and_repeats_are_no_presses():
    told = []
    held = HeldKeys(lambda name: told.append(f"+{name}"), lambda name: told.append(f"-{name}"))
    held.down(50, "shift"), held.down(50, "shift"), held.down(62, "shift"), held.down(9, None), held.up(50)
    assert told == ["+shift", "+shift"]
    held.up(62), held.up(9)
    held.down(25, "w"), held.forget(), held.down(25, "w")
    assert told[2:] == ["-shift", "+w", "+w"]


def test_a_key_is_labelled_with_what_the_layout_has_on_it():
    names = "w", "1", "m", "semicolon", "apostrophe", "space"
    assert [label_of(name, FRENCH) for name in names] == ["Z", "1", "Comma", "M", "Ù", "Space"]
    assert [label_of("w", layout) for layout in (RUSSIAN, {}, {"w": "ß"}, {"w": "\x1b"})] == list("ЦWßW")


def test_the_menus_and_a_games_text_follow_a_change_of_layout():
    me = SimulatedPlayer(layouts=[FRENCH]).pause()
    assert me.shown[0].parts[-1].text.endswith("A: quit")
    me.pick("Settings", "Controls", "Keys and buttons", "Jump").tap("w")
    assert me.rows["Jump"][1].detail == "Z, Pad south"
    me.front_end.set_key_layouts([RUSSIAN, FRENCH])
    me.wait(1)
    assert (me.rows["Jump"][1].detail, me.front_end.ui_layer(0, None, "").players[0].keys["fire"]) == (
        "Ц, Pad south",
        "А",
    )


@pytest.mark.parametrize(
    ("layouts", "stored", "key"),
    [
        ([US_LAYOUT], "z", "z"),
        ([FRENCH], "z", "w"),
        ([FRENCH], "apostrophe", "4"),
        ([FRENCH], "1", "1"),
        ([RUSSIAN], "z", "z"),
        ([RUSSIAN, US_LAYOUT], "period", "period"),
        ([RUSSIAN, FRENCH], "z", "w"),
        ([US_LAYOUT | {"backslash": "#", "intl_backslash": "\\"}], "backslash", "intl_backslash"),
    ],
)
def test_a_binding_of_version_1_stays_on_its_key_and_is_converted_once(layouts, stored, key):
    (path := settings_file("Test")).parent.mkdir(parents=True)
    path.write_text(text := json.dumps({"bindings": {"jump": [stored, "pad_north"]}, "version": 1}))
    me = SimulatedPlayer(layouts=layouts)
    assert me.held_by(key) == ["jump"] and path.read_text() == text
    me.pause().pick("Settings", "Picture", "Window")
    assert json.loads(path.read_text())["bindings"] == {"jump": [key, "pad_north"]}
    assert SimulatedPlayer(layouts=layouts).held_by(key) == ["jump"]


def test_a_converted_binding_shares_its_key_with_no_default():
    defaults = {"up": ("w", "up"), "left": ("a",), "jump": ("space",), "zoom": ("z",)}
    game = replace(manifest(), controls=list(defaults.values()), offer=MenuOptions(list(defaults)))
    assert by_position(game, {"jump": ("z",), "zoom": ("space",)}, [FRENCH]) == {
        "jump": ("w",),
        "zoom": ("space",),
        "up": ("z", "up"),
    }
