"""All that a player meets beside the game: settings, menus, the loading screen and error messages."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from protocol.ipc.messages.frame import Frame, panes_of
from protocol.ipc.messages.manifest import LoadStatus, Manifest
from protocol.ipc.options import RenderOptions
from protocol.values.hud import Bar, Panel, Text, Widget
from render_proc.input.bindings import bound_controls, by_position, captions
from render_proc.input.intents import Intents
from render_proc.input.keyboard.layouts import CHARACTER_KEYS, US_LAYOUT, KeyLayout, label_of
from render_proc.pipeline.passes import PlayerUi, UiLayer
from render_proc.ui.input_router import InputRouter
from render_proc.ui.menus.pages import Pages
from render_proc.ui.menus.preferences import Preferences
from render_proc.ui.menus.settings_pages import SettingsPages
from render_proc.ui.menus.sound_devices import SoundDevices
from render_proc.ui.player_input import PlayerInput

MOST_LINES = 16  # of an error


class FrontEnd:
    """Owns the player's preferences, the menus and the input router, and says what to draw of them.

    `successor` is true if this renderer replaces one that died. A game played by hand then opens paused.
    """

    def __init__(
        self, options: RenderOptions, intents: Intents, warn: Callable[[str], None], *, successor: bool
    ) -> None:
        self.router = InputRouter(intents)
        self.without_devices: Collection[int] = ()  # the players who wait for a gamepad
        self._options = options
        self._intents = intents
        self._warn = warn
        self._successor = successor
        given = {
            "size": options.size,
            "quality": options.quality,
            "shake": options.shake,
            "sound_device": options.audio_device,
        }
        self._flags: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if options.size:
            self._flags["fullscreen"] = False
        self.preferences = Preferences(None, self._flags, warn)
        self._devices = SoundDevices()
        self._manifest: Manifest | None = None
        self._pages: Pages | None = None
        self._keys: dict[bool, dict[str, str]] = {False: {}, True: {}}  # by whether a gamepad is in use
        self._key_layouts: Sequence[KeyLayout] = [US_LAYOUT]

    def set_key_layouts(self, layouts: Sequence[KeyLayout]) -> None:
        """Take the player's keyboard layouts. The first is the one in use, which labels the keys."""
        if layouts != self._key_layouts:
            self._key_layouts = layouts
            self.bind()

    def load(self, manifest: Manifest, screen: tuple[int, int]) -> None:
        """Read a game's preferences and build its menus. `screen` is the screen's size in pixels."""
        options, router = self._options, self.router
        first = self._manifest is None
        if not options.headless and (self._manifest is None or self._manifest.title != manifest.title):
            self.preferences = Preferences(manifest.title, self._flags, self._warn)
            self.preferences.upgrade(partial(by_position, manifest, layouts=self._key_layouts))
        self._manifest = manifest
        router.seat_players(manifest.players)
        for player in router.players:
            player.has_pointer = manifest.has_pointer
            player.editor.limit = manifest.text_limit
        settings = SettingsPages(
            router.menus, self.preferences, manifest, self._devices, screen, self._key_layout
        )
        self._pages = pages = Pages(
            router.menus, settings, manifest, self._intents.command, router.quit, self._key_layout
        )
        router.pause_page = pages.pause
        self.bind()
        if first and options.by_hand and self._successor:
            router.open(pages.pause)
        elif first and options.shows_title:
            router.open(pages.title)

    def observe(self, frame: Frame) -> None:
        """Take note of a new frame: its look order, its acknowledgements, and whether the game is over."""
        for player, pane in zip(self.router.players, panes_of(frame), strict=False):
            player.intents.observe(pane, frame.stamp.incarnation)
        if self._pages is not None:
            self._pages.finished = frame.finished

    def bind(self) -> None:
        """Apply the player's key bindings to the game's controls, and to the key names in its texts."""
        if self._manifest is not None:
            controls = bound_controls(self._manifest, self.preferences.settings.bindings)
            for player in self.router.players:
                player.intents.controls = controls
            labels = self._manifest.offer.labels
            layout = self._key_layout()
            # The engine's own texts name a key that cannot be rebound as "{_comma}".
            fixed = {f"_{name}": label_of(name, layout) for name in CHARACTER_KEYS}
            self._keys = {
                by_pad: fixed | captions(labels, controls, layout, by_pad=by_pad) for by_pad in (False, True)
            }

    def ui_layer(self, now: float, loading: LoadStatus | None, problem: str) -> UiLayer:
        """Return what to draw over the frame: the open menu, the progress of loading, and an error."""
        notes = loading_screen(loading.doing, loading.share) if loading else []
        if problem:
            notes.append(_error_panel(problem))
        menus = self.router.menus
        return UiLayer(
            menu=menus.widgets(now),
            focus=self.router.focus,
            notes=notes,
            shows_hud=not menus.over_title,
            players=[self._player_ui(number, player) for number, player in enumerate(self.router.players)],
        )

    def _player_ui(self, number: int, player: PlayerInput) -> PlayerUi:
        by_pad = player.by_pad or number > 0
        in_menu = self.router.menus.is_open
        lacks_a_pad = number in self.without_devices
        return PlayerUi(
            focus=None if in_menu else player.focus,
            keys=self._keys[by_pad],
            cursor=player.cursor if player.wants_pointer and not in_menu else None,
            draws_cursor=by_pad and player.has_pointer,
            draft=player.editor.draft,
            notes=[Panel([Text(f"Player {number + 1}: connect a gamepad")], "bottom")] if lacks_a_pad else [],
        )

    def _key_layout(self) -> KeyLayout:
        return self._key_layouts[0]


def loading_screen(doing: str, share: float) -> list[Widget]:
    """Return a panel that says what is being loaded, with a bar filled to `share`, from 0 to 1."""
    return [Panel([Text(doing[:100], "top", 24), Bar(share, "top", (440, 12))], padding=24, gap=14)]


def _error_panel(problem: str) -> Panel:
    # A traceback's carets point nowhere in a proportional font.
    lines = [line for line in problem.splitlines() if line.strip(" ^~")]
    ending = "\n".join(lines[-MOST_LINES:])[-1900:]
    return Panel([Text(ending, size=18, width=1100)], "bottom", color="#5c1410", opacity=0.92)
