"""The menus, from a press to the intent and the settings file, with no window."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import tercet as tc
from protocol.formats.settings import Settings, read_settings, settings_file
from protocol.formats.volumes import read_volumes, volumes_file
from protocol.host.folders import game_folder
from protocol.ipc.messages.intent import Choose, Load, Pause, Restart, Save
from protocol.ipc.messages.manifest import MenuOptions
from protocol.ipc.options import Options
from protocol.values.controls import BUTTONS, PAD_STICKS, WAYS
from protocol.values.hud import everything_in
from render_proc.input.bindings import captions
from render_proc.input.intents import Intents
from render_proc.input.keyboard.layouts import US_LAYOUT
from render_proc.pipeline.panes import Rect
from render_proc.pipeline.passes import PlayerUi
from render_proc.ui import front_end
from render_proc.ui.hud.layout import SLIDER_FROM, SLIDER_TO, Layout
from render_proc.ui.hud.text_renderer import TextRenderer
from render_proc.ui.menus.menus import Item, Menus, Page
from render_proc.ui.player_input import ShownPane
from tests.protocol.ipc.snapshots import frame, manifest

CONTROLS = {"jump": ("space", "pad_south"), "fire": ("f", "mouse_left")}
ALONE = MenuOptions(list(CONTROLS), saves=True, loads=True)
DEVICES = {
    "keys": {"down": "down", "use": "enter", "more": "right", "pause": "escape"},
    "pad": {"down": "pad_down", "use": "pad_south", "more": "left_stick_right", "pause": "pad_start"},
}


class SimulatedPlayer:
    def __init__(self, device="keys", *, offer=ALONE, hud=(), layouts=(US_LAYOUT,), **options):
        self.warnings, self.intents, self.now, self.hud = [], Intents(1), 0.0, hud
        self._device = device
        options = Options(subject="game.py", **{"no_title": True} | options)
        self.front_end = front_end.FrontEnd(
            options.for_role("render"), self.intents, self.warnings.append, successor=False
        )
        self.front_end.set_key_layouts(layouts)
        self.front_end.load(replace(manifest(), controls=list(CONTROLS.values()), offer=offer), (1920, 1080))
        self.router = self.front_end.router
        self.wait(0)

    def wait(self, seconds):
        """As the renderer does for each frame."""
        self.now += seconds
        self.router.advance(seconds, {})
        self.front_end.bind()
        self.shown = self.front_end.ui_layer(self.now, None, "").menu
        layout = Layout((1280, 720), lambda content: (12 * len(content.text), 30)).add(self.shown or self.hud)
        self.rows = {choice.text: (rect, choice) for rect, choice in layout.targets}
        pane = ShownPane(Rect(0, 0, 1280, 720), targets=[] if self.shown else layout.targets)
        self.router.show(layout.targets if self.shown else [], [pane])

    def tap(self, *names):
        for name in names:
            self.router.press(name)
            self.router.release(name)
            self.wait(0)

    def pause(self):
        self.tap(DEVICES.get(self._device, DEVICES["keys"])["pause"])
        return self

    def point(self, text, across=0.2):
        rect, _ = self.rows[text]
        self.router.move_pointer(rect.left + rect.width * across, rect.top + 5)

    def go_to(self, text):
        for _ in range(40):
            if text in self.rows and self.rows[text][1].value == self.router.focus:
                return
            self.tap(DEVICES[self._device]["down"])
        pytest.fail(f"there is no {text} among {list(self.rows)}")

    def pick(self, *texts):
        for text in texts:
            self.point(text) if self._device == "mouse" else self.go_to(text)
            self.tap("mouse_left" if self._device == "mouse" else DEVICES[self._device]["use"])
        return self

    @property
    def commands(self):
        return [command.action for command in self.intents.intent().commands]

    def held_by(self, name):
        self.router.menus.close()
        self.tap("")
        self.router.press(name)
        held = self.intents.intent().held
        self.router.release(name)
        return [label for label, down in zip(CONTROLS, held, strict=True) if down]


@pytest.fixture(autouse=True)
def _sound_devices(monkeypatch):
    monkeypatch.setattr(front_end, "SoundDevices", lambda: lambda: ["Headphones"])


def kept():
    return read_settings(settings_file("Test"))[0]


def a_save(name, when):
    (path := game_folder("saves", "Test") / f"{name}.save").parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (when, when))


@pytest.mark.parametrize("device", ["keys", "pad", "mouse"])
def test_each_device_reaches_every_page_and_what_it_sets_holds_at_the_next_launch(device):
    me = SimulatedPlayer(device).pause().pick("Settings", "Picture", "Window", "Size", "Quality", "Back")
    me.pick("Sound", "Device", "Back", "Controls", "Look up and down", "Keys and buttons", "Jump")
    me.tap({"keys": "j", "pad": "pad_north", "mouse": "mouse_middle"}[device])
    me.pick("Back", "Back", "Back", "Resume")
    jump = {"keys": ("j", "pad_south"), "pad": ("pad_north", "space"), "mouse": ("mouse_middle", "pad_south")}
    wanted = Settings(True, (1600, 900), "low", invert_look=True, sound_device="Headphones")
    assert SimulatedPlayer().front_end.preferences.settings == replace(
        wanted, bindings={"jump": jump[device]}
    )
    assert me.commands == [Pause(True), Pause(False)] and me.intents.intent().presses == [0, 0]
    assert SimulatedPlayer().held_by(jump[device][0]) == ["jump"]


@pytest.mark.parametrize("device", ["keys", "pad"])
def test_a_held_way_repeats_and_stops_at_a_sliders_end(device):
    me = SimulatedPlayer(device).pause().pick("Settings", "Picture")
    me.go_to("Field of view")
    me.router.press(DEVICES[device]["more"])
    me.wait(0.3)
    assert kept().field_of_view == 1.05
    for _ in range(20):
        me.wait(0.1)
    assert kept().field_of_view == 1.4


def test_a_slider_is_dragged_and_a_click_on_its_name_leaves_it_be():
    me = SimulatedPlayer("mouse").pause().pick("Settings", "Sound", "Music")
    assert not volumes_file("Test").exists()
    me.point("Music", SLIDER_TO)
    me.router.press("mouse_left")
    me.point("Effects", (SLIDER_FROM + SLIDER_TO) / 2)
    assert read_volumes(volumes_file("Test")) == {"music": 0.5}


@pytest.mark.parametrize("across", [0.1, 0.95, 1.5])
def test_a_slider_stays_when_an_unsteady_click_falls_beside_its_track(across):
    me = SimulatedPlayer("mouse").pause().pick("Settings", "Picture", "Camera shake")
    me.point("Camera shake", across)
    me.router.press("mouse_left")
    me.point("Camera shake", across + 0.01)
    assert me.front_end.preferences.settings.shake == 1


def test_a_click_on_a_settings_left_arrow_goes_back():
    me = SimulatedPlayer("mouse").pause().pick("Settings", "Picture")
    rect, choice = me.rows["Size"]
    me.router.move_pointer(rect.left + rect.width - 12 * len(choice.detail) - 8, rect.top + 5)
    me.tap("mouse_left")
    assert kept().size == (960, 540)


def test_a_key_that_is_taken_is_exchanged_and_reset_undoes_it():
    me = SimulatedPlayer().pause().pick("Settings", "Controls", "Keys and buttons", "Jump")
    me.tap("f")
    assert [me.held_by(name) for name in ("f", "space", "pad_south")] == [["jump"], ["fire"], ["jump"]]
    me.pause().pick("Settings", "Controls", "Keys and buttons", "Reset all")
    assert me.held_by("space") == ["jump"]


@pytest.mark.parametrize(
    "give_up", [lambda me: me.tap("escape"), lambda me: me.tap("pad_start"), lambda me: me.wait(6)]
)
def test_rebinding_can_be_given_up(give_up):
    me = SimulatedPlayer().pause().pick("Settings", "Controls", "Keys and buttons", "Jump")
    give_up(me)
    me.tap("j")
    assert "Reset all" in me.rows and not settings_file("Test").exists()


def test_a_pause_lets_go_of_all_that_is_held():
    me = SimulatedPlayer()
    me.router.press("f")
    assert me.intents.intent().held == [False, True]
    assert me.pause().intents.intent().held == [False, False]


def test_the_title_holds_the_game_back_and_continues_from_the_newest_save():
    me = SimulatedPlayer(no_title=False)
    me.tap("escape")
    assert list(me.rows) == ["Play", "Settings", "Quit"] and me.commands == [Pause(True)]
    for name, when in ("old", 1000), ("new", 2000), ("bot-checkpoint", 3000):
        a_save(name, when)
    me.wait(1)
    assert me.pick("Continue").commands[1:] == [Load("new"), Pause(False)]


def test_a_long_name_leaves_the_titles_buttons_in_the_window():
    menus, text_renderer = Menus(), TextRenderer(Path(), pytest.fail)
    name = "The Remarkable Adventures of Captain Wombat: Deluxe Edition"
    menus.open(lambda: Page(name, [Item("Play")] * 5, is_title=True))
    layout = Layout((1280, 720), lambda content: text_renderer.render(content).shape[1::-1]).add(
        menus.widgets(0)
    )
    assert all(0 <= rect.top <= 720 - rect.height for rect, *_ in layout.quads)


def test_saving_takes_a_new_name_and_starting_again_asks_first():
    a_save("save-1", 1000)
    me = SimulatedPlayer().pause().pick("Save").pause().pick("Load", "save-1")
    me.pause().pick("Start again", "No", "Start again", "Yes")
    assert me.commands[1::3] == [Save("save-2"), Load("save-1"), Restart()] and len(me.commands) == 9


def test_after_the_end_the_menu_leads_with_another_go():
    me = SimulatedPlayer()
    me.front_end.observe(frame(finished=True))
    assert list(me.pause().rows) == ["Play again", "Look around", "Settings", "Quit"]
    assert Restart() in me.pick("Play again").commands


def test_a_match_offers_no_saves():
    a_save("mine", 1000)
    me = SimulatedPlayer(offer=MenuOptions(list(CONTROLS), in_match=True)).pause()
    assert list(me.rows) == ["Resume", "Settings", "Leave the match"]
    assert me.pick("Leave the match").router.quitting


def test_a_long_page_scrolls():
    for number in range(30):
        a_save(f"s{number}", 1000 - number)
    me = SimulatedPlayer().pause().pick("Load")
    me.router.scroll(100)
    me.wait(0)
    assert list(me.rows) == [*(f"s{number}" for number in range(21, 30)), "Back"]


@pytest.mark.parametrize("device", ["keys", "pad", "mouse"])
def test_a_games_own_choice_is_a_command_and_presses_nothing(device):
    shop = [tc.Panel([tc.Choice("Hat", 4), tc.Choice("Sold", 5, enabled=False), tc.Choice("Boots", 9)])]
    me = SimulatedPlayer(device, hud=shop).pick("Boots")
    assert me.commands == [Choose(9)] and me.intents.intent().presses == [0, 0] and "Sold" not in me.rows


def test_the_free_stick_and_the_mouse_turn_the_view_as_the_settings_say():
    me = SimulatedPlayer()
    me.router.advance(0.1, {"right_stick_left": 1.0})
    me.router.settings = Settings(sensitivity=2, invert_look=True)
    me.router.move_mouse(0, 100)
    assert (me.intents.yaw, me.intents.pitch) == pytest.approx((0.32, -0.5))


def test_a_flag_holds_for_one_run_and_is_not_kept():
    me = SimulatedPlayer(quality="high").pause().pick("Settings", "Controls", "Look up and down")
    assert (me.front_end.preferences.settings.quality, kept().quality) == ("high", "auto")


def test_a_damaged_file_is_set_aside_and_one_of_a_newer_version_is_left_alone():
    (path := settings_file("Test")).parent.mkdir(parents=True)
    for count, text in enumerate(('{"quality": "lo', '{"shake": 99}'), 1):
        path.write_text(text)
        (warning,) = SimulatedPlayer().warnings
        assert str(path) in warning and f"it is now settings.damaged-{count}.json" in warning
        assert path.with_name(f"settings.damaged-{count}.json").read_text() == text and not path.exists()
    path.write_text('{"version": 3}')
    me = SimulatedPlayer().pause().pick("Settings", "Picture", "Window")
    assert "is of version 3" in me.warnings[0] and path.read_text() == '{"version": 3}'


def test_keys_that_this_version_does_not_know_are_kept():
    (path := settings_file("Test")).parent.mkdir(parents=True)
    path.write_text('{"later": [1]}')
    SimulatedPlayer().pause().pick("Settings", "Picture", "Window")
    assert json.loads(path.read_text()) == {"later": [1], "fullscreen": True, "version": 2}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.lists(st.sampled_from(["enter", "down", "right", "escape"]) | st.sampled_from(BUTTONS), min_size=40)
)
def test_any_mashing_leaves_a_way_out_and_settings_that_load(names):
    me = SimulatedPlayer().pause().pick("Settings")
    me.tap(*names)
    assert len(list(everything_in(me.shown))) < 20
    for _ in range(6):
        me.tap(*["escape"] * me.router.menus.is_open)
    assert me.commands[-1] == Pause(False) and SimulatedPlayer().warnings == []


def test_a_text_names_the_keys_that_the_player_has_on_the_device_in_hand():
    def said(me, **options):
        keys = me.front_end.ui_layer(0, None, "").players[0].keys
        layout = Layout((1280, 720), lambda content: (1, 1), PlayerUi(keys=keys)).add(
            [tc.Text("{jump} {x}", **options)]
        )
        return layout.quads[0].content.text

    me = SimulatedPlayer().pause().pick("Settings", "Controls", "Keys and buttons", "Jump")
    me.tap("j")
    assert (said(me, keys=True), said(me)) == ("J {x}", "{jump} {x}")
    me.tap("pad_west")
    assert said(me, keys=True) == "Pad south {x}"


def test_an_axis_is_named_by_its_keys():
    labels = ["steer less", "steer more", "gas less", "gas more"]
    found = captions(labels, [("a",), ("d",), (), ("w",)], {}, by_pad=False)
    assert (found["steer"], found["gas"]) == ("A D", "W")


def test_a_stick_is_named_as_one():
    labels, controls = [f"go {way}" for way in WAYS], list(zip("wasd", PAD_STICKS["left_stick"], strict=True))
    assert [captions(labels, controls, {}, by_pad=by_pad)["go"] for by_pad in (False, True)] == [
        "W A S D",
        "Stick",
    ]


def test_a_kept_save_is_listed_with_its_length_and_continue_takes_the_latest_run():
    for name, when in ("auto.kept-10m05s", 1000), ("auto", 2000), ("auto.unreadable-1", 3000):
        a_save(name, when)
    assert Load("auto") in SimulatedPlayer(no_title=False).pick("Continue").commands
    assert Load("auto.kept-10m05s") in SimulatedPlayer().pause().pick("Load", "auto (kept, 10:05)").commands


def test_comments_and_what_a_person_changes_during_the_run_survive_the_menus_writes():
    (path := settings_file("Test")).parent.mkdir(parents=True)
    path.write_text('{"shake": 0.5}')
    preferences = SimulatedPlayer().front_end.preferences
    path.write_text('// Mine\n{\n  "shake": 0, // calm\n  "later": 1,\n  "bindings": {"fire": ["x"]}\n}\n')
    preferences.change(bindings={"jump": ("j",)})
    assert path.read_text() == (
        '// Mine\n{\n  "shake": 0, // calm\n  "later": 1,\n'
        '  "bindings": {"jump": ["j"], "fire": ["x"]},\n  "version": 2\n}\n'
    )
    (volumes := path.with_name("volumes.json")).write_text('{"music": 0.2, /* at night */ "version": 1}')
    preferences.set_volume("music", 0.5)
    assert volumes.read_text() == '{"music": 0.5, /* at night */ "version": 1}'


@pytest.mark.parametrize(
    ("text", "place"), [('{"shake": ', "*.damaged-1.json"), ('{"version": 9}', "*s.json")]
)
def test_a_file_that_becomes_unreadable_during_the_run_survives_the_menus_writes(text, place):
    me = SimulatedPlayer()
    (path := settings_file("Test")).parent.mkdir(parents=True)
    path.write_text(text)
    path.with_name("volumes.json").write_text(text)
    me.front_end.preferences.change(shake=0.0)
    me.front_end.preferences.set_volume("music", 0.5)
    assert [each.read_text() for each in path.parent.glob(place)] == [text, text] and len(me.warnings) == 2
