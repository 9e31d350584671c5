"""Reads gamepads through SDL. Run as a module, it prints what `tercet doctor` says of them."""

import ctypes
import importlib
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from math import hypot
from typing import Any

from protocol.values.controls import WAYS

# In SDL's order.
_BUTTONS = (
    *("pad_south", "pad_east", "pad_west", "pad_north", "pad_back", None, "pad_start"),
    *("left_stick_click", "right_stick_click", "left_shoulder", "right_shoulder"),
    *("pad_up", "pad_down", "pad_left", "pad_right"),
)
_STICKS = {"left_stick": (0, 1), "right_stick": (2, 3)}  # the numbers of their axes
_TRIGGERS = {"left_trigger": 4, "right_trigger": 5}
FULL = 32767  # the value of an axis at full tilt
DOWN_AT, UP_AT = 0.55, 0.4  # the tilts at which a trigger or a stick, used as a button, goes down and up
RUMBLE_TIME = 220  # milliseconds


def import_sdl() -> Any:
    """Import SDL, or raise ImportError or OSError. It is slow, so a thread may call this first."""
    # Without these hints SDL would swallow SIGTERM, and ignore every pad because it has no window.
    for hint in "SDL_NO_SIGNAL_HANDLERS", "SDL_JOYSTICK_THREAD", "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS":
        os.environ.setdefault(hint, "1")
    # SDL would name a Nintendo pad's buttons by their labels, which are the other way round.
    os.environ["SDL_GAMECONTROLLER_USE_BUTTON_LABELS"] = "0"
    warnings.filterwarnings("ignore", "Using SDL2 binaries")
    return importlib.import_module("sdl2")


class Gamepads:
    """All connected gamepads, shared out among the `players`. They may be plugged in and out at any time.

    A pad keeps its player for as long as it is plugged in. The first player has the keyboard, and so gets a
    pad only if there are enough for everyone. Spare pads are the first player's too.
    """

    def __init__(self) -> None:
        self.dead_zone = 0.2
        self.players = 1
        # For each player, tilts from 0 to 1, by names such as left_stick_up.
        self.tilts: list[dict[str, float]] = [{}]
        self._sdl = sdl = import_sdl()
        if sdl.SDL_Init(sdl.SDL_INIT_GAMECONTROLLER) != 0:
            raise OSError(sdl.SDL_GetError().decode(errors="replace"))
        self._pads: dict[int, Any] = {}  # by instance id
        self._buttons: dict[int, set[str]] = defaultdict(set)
        self._owners: dict[int, int] = {}  # each pad's player
        self._pulled: set[tuple[str, int]] = set()  # the sticks and triggers that count as pressed, by player
        self._down: set[tuple[str, int]] = set()

    @property
    def seated(self) -> set[int]:
        """The players who have a pad."""
        return set(self._owners.values())

    @property
    def names(self) -> list[str]:
        return [
            (self._sdl.SDL_GameControllerName(pad) or b"").decode(errors="replace")
            for pad in self._pads.values()
        ]

    def poll(self) -> Iterator[tuple[str, bool, int]]:
        """Yield (name, is down, player) for each button that changes. Unplugging a pad releases its own."""
        event = self._sdl.SDL_Event()
        while self._sdl.SDL_PollEvent(ctypes.byref(event)):
            self._handle(event)
            yield from self._changes()
        self._share_out()
        self.tilts = [self._tilts(player) for player in range(self.players)]
        self._pulled = {
            (name, player)
            for player, tilts in enumerate(self.tilts)
            for name, tilt in tilts.items()
            if tilt > (UP_AT if (name, player) in self._pulled else DOWN_AT)
        }
        yield from self._changes()

    def _share_out(self) -> None:
        """Give each new pad to a player. A spare one goes to a player whose own has been pulled out."""
        owners: dict[int, int] = {}
        for pad, player in self._owners.items():
            if pad in self._pads and player < self.players and player not in owners.values():
                owners[pad] = player
        spare = [pad for pad in self._pads if pad not in owners]
        waiting = [player for player in range(self.players) if player not in owners.values()]
        if len(spare) < len(waiting) and 0 in waiting:
            waiting.remove(0)
        self._owners = owners | dict(zip_longest(spare, waiting[: len(spare)], fillvalue=0))

    def rumble(self, strength: float) -> None:
        for pad in self._pads.values():
            motor = round(0xFFFF * min(strength, 1.0))
            self._sdl.SDL_GameControllerRumble(pad, motor, motor // 2, RUMBLE_TIME)

    def _handle(self, event: Any) -> None:
        sdl = self._sdl
        if event.type == sdl.SDL_CONTROLLERDEVICEADDED:  # only this event names a pad by its index
            if pad := sdl.SDL_GameControllerOpen(event.cdevice.which):
                self._pads[sdl.SDL_JoystickInstanceID(sdl.SDL_GameControllerGetJoystick(pad))] = pad
        elif event.type == sdl.SDL_CONTROLLERDEVICEREMOVED:
            self._buttons.pop(event.cdevice.which, None)
            if pad := self._pads.pop(event.cdevice.which, None):
                sdl.SDL_GameControllerClose(pad)
        elif event.type in (sdl.SDL_CONTROLLERBUTTONDOWN, sdl.SDL_CONTROLLERBUTTONUP):
            button = event.cbutton
            if button.button < len(_BUTTONS) and (name := _BUTTONS[button.button]):
                held = self._buttons[button.which]
                if button.state:
                    held.add(name)
                else:
                    held.discard(name)

    def _changes(self) -> list[tuple[str, bool, int]]:
        before = self._down
        buttons = {
            (name, player) for pad, player in self._owners.items() for name in self._buttons.get(pad, ())
        }
        self._down = self._pulled | buttons
        return [(name, (name, player) in self._down, player) for name, player in sorted(before ^ self._down)]

    def _tilts(self, player: int) -> dict[str, float]:
        """Return the furthest that any of a player's pads tilts each stick direction and trigger."""
        tilts: dict[str, float] = {}
        for pad in (self._pads[each] for each, owner in self._owners.items() if owner == player):
            axes = [self._sdl.SDL_GameControllerGetAxis(pad, axis) / FULL for axis in range(6)]
            found = {name: axes[axis] for name, axis in _TRIGGERS.items()}
            for stick, (across, down) in _STICKS.items():
                x, y = apply_dead_zone(axes[across], axes[down], self.dead_zone)
                found |= {f"{stick}_{way}": tilt for way, tilt in zip(WAYS, (-y, -x, y, x), strict=True)}
            tilts |= {name: tilt for name, tilt in found.items() if tilt > tilts.get(name, 0)}
        return tilts


def apply_dead_zone(x: float, y: float, dead_zone: float) -> tuple[float, float]:
    """Remove a round dead zone from a stick's tilt, and rescale the rest to run from 0 to 1."""
    tilt = hypot(x, y)
    if tilt <= dead_zone:
        return 0.0, 0.0
    stretch = (min(tilt, 1.0) - dead_zone) / (1 - dead_zone) / tilt
    return x * stretch, y * stretch


if __name__ == "__main__":  # for `tercet doctor`
    import json

    try:
        pads = Gamepads()
        list(pads.poll())
        print(json.dumps({"ok": True, "text": ", ".join(pads.names) or "none is plugged in"}))
    except (ImportError, OSError) as error:
        print(json.dumps({"ok": False, "text": f"SDL did not start ({error}), so none is read"}))
