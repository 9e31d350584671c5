"""The plain end screen, for a finished game whose own view shows nothing for its result."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches

from protocol.values.hud import Choice, Image, Label, Panel, Text, Widget, everything_in
from protocol.values.results import Result
from sim_proc.game.views import View, view_of
from sim_proc.game.widgets import Placed
from sim_proc.step.world import ReadWorld, engine_of
from sim_proc.store.copies import copy_of

MOST_ROWS, LONGEST_ROW = 10, 70
RECENT = 1.0  # seconds of game time
REWORDED = 0.5  # a line this much like an earlier one is that line, as "1 life" is "2 lives"
_WORD = re.compile(r"[^\W\d_]{2}")


class EndScreen:
    """Watches a game's HUD, and adds the result to it unless the game shows an ending of its own.

    Any of these is the game's own ending: a HUD that depends on `w.result`; words or an image that appear
    on the last tick; words in the middle of the screen that have not been there for most of the run.
    """

    def __init__(self, view: Callable[[ReadWorld, int], View] | None) -> None:
        self._view = view
        self._first_seen: dict[str, int] = {}  # the tick since when each wording is in the HUD
        self._last_frame: tuple[int, int] | None = None  # the seat and the tick, while the game went on
        self._checked_frame: object = None  # the finished frame that `_has_own_ending` is about
        self._has_own_ending = False

    def widgets(self, world: ReadWorld, seat: int, hud: Sequence[Widget]) -> list[Widget]:
        """Return the widgets to add to the game's own HUD. Call it for each frame."""
        if (result := world.result) is None:
            self._first_seen = {
                wording: min(self._first_seen.get(wording, world.tick), world.tick)
                for wording in _wordings(hud)
            }
            self._last_frame = seat, world.tick
            self._checked_frame = None
            return []
        frame = seat, world.tick, result
        if frame != self._checked_frame:
            self._has_own_ending = (
                self._has_new_wording(world, seat, hud)
                or self._has_headline(world, hud)
                or self._depends_on_result(world, seat, hud)
            )
            self._checked_frame = frame
        return [] if self._has_own_ending else [_panel(result)]

    def _has_new_wording(self, world: ReadWorld, seat: int, hud: Sequence[Widget]) -> bool:
        if self._last_frame is None:
            return False
        last_seat, last_tick = self._last_frame
        if last_seat != seat or not 0 <= world.tick - last_tick <= max(1, RECENT / world.dt):
            return False
        earlier = list(self._first_seen)
        return any(not get_close_matches(wording, earlier, 1, REWORDED) for wording in _wordings(hud))

    def _has_headline(self, world: ReadWorld, hud: Sequence[Widget]) -> bool:
        middle = [widget for widget in hud if not isinstance(widget, Label) and _is_centred(widget)]
        texts = [widget for widget in everything_in(middle) if isinstance(widget, Text | Choice)]
        return any(self._first_seen.get(wording, world.tick) > world.tick / 2 for wording in _wordings(texts))

    def _depends_on_result(self, world: ReadWorld, seat: int, hud: Sequence[Widget]) -> bool:
        """Return whether the game's view gives another HUD for a copy of the world that has no result."""
        if seat not in world.seats:
            return False
        engine = engine_of(world)
        unfinished = engine.empty_copy()
        unfinished.restore(copy_of(engine.store)._replace(result=None))
        try:
            # Widgets may hold entities, and those of two worlds are equal only as text.
            return repr(list(view_of(self._view, ReadWorld(unfinished), seat).hud)) != repr(list(hud))
        except Exception:  # the view counts on a result, since its own state says that the game is over
            return True


def _is_centred(widget: Widget) -> bool:
    return isinstance(widget, Text | Choice | Panel) and widget.anchor == "center"


def _wordings(hud: Sequence[Widget]) -> set[str]:
    """Return the HUD's images, and its texts that hold a word. Digits are dropped, so a clock is steady."""
    found = set()
    on_screen = [each for each in hud if not isinstance(each, Placed) or type(each.at) is tuple]
    for widget in everything_in(on_screen):
        if isinstance(widget, Image):
            found.add(widget.image)
        elif isinstance(widget, Text | Choice) and _WORD.search(widget.text):
            found.add(re.sub(r"[\W\d]+", " ", widget.text).strip())
    return found


def _panel(result: Result) -> Panel:
    rows = [_row(name, value) for name, value in result.items()]
    if len(rows) > MOST_ROWS:
        rows[MOST_ROWS - 1 :] = [f"and {len(rows) - MOST_ROWS + 1} more"]
    lines = [Text(row, "top", 26, width=1100) for row in rows]
    return Panel([Text("Game over", "top", 48), *lines], "top", padding=24, width=360, offset=(0, 30))


def _row(name: str, value: bool | int | float | str | None) -> str:
    if isinstance(value, bool):
        shown = "yes" if value else "no"
    elif isinstance(value, float):
        shown = f"{value:.10g}"
    else:
        shown = "none" if value is None else str(value)
    row = " ".join(f"{name[:1].upper()}{name[1:30].replace('_', ' ')}: {shown}".split())
    return row if len(row) <= LONGEST_ROW else row[: LONGEST_ROW - 3] + "..."
