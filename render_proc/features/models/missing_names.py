"""Warns, once for each, of the clips and the nodes that a game names and a model lacks."""

from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

from protocol.formats.rigs import Rig
from protocol.values.clips import code_of
from render_proc.features.models.clip_table import REST, ClipTable

MOST_LISTED = 20
MOST_COMPARED = 2000
LONGEST_LISTED = 80  # characters of a name


class MissingNames:
    """Looks names up in models, and reports each that is missing the first time."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._seen: set[tuple[str, str, str | int]] = set()

    def check_clips(self, model: str, table: ClipTable | None, names: Iterable[str]) -> None:
        for name in names:
            if self._is_new(model, "clip", name) and (not table or table.number_of(code_of(name)) == REST):
                self._report(model, f"clip called {name!r}", name, table.names if table else [])

    def check_joints(self, model: str, rig: Rig, names: Iterable[str]) -> None:
        for name in names:
            if self._is_new(model, "joint", name) and rig.node_with(code_of(name)) is None:
                self._report(model, f"joint called {name!r} to play a clip on", name, rig.node_names)

    def check_patterns(self, model: str, rig: Rig, patterns: Iterable[str]) -> None:
        for pattern in patterns:
            if self._is_new(model, "pattern", pattern) and not rig.matching(pattern):
                self._report(model, f"node like {pattern!r} to hide", pattern, rig.node_names)

    def report_bone(self, model: str, rig: Rig, code: int, name: str) -> None:
        """Report a bone that was not found. Its name is "" if a save has kept only its code."""
        if self._is_new(model, "bone", code):
            what = (
                f"bone called {name!r} to attach to" if name else "bone for an attachment in the saved game"
            )
            self._report(model, what, name, rig.node_names)

    def _is_new(self, model: str, use: str, name: str | int) -> bool:
        key = model, use, name
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _report(self, model: str, what: str, wanted: str, names: list[str]) -> None:
        self._warn(f"{model}: has no {what}; it has {listed(names, wanted) or 'none'}")


def listed(names: list[str], wanted: str) -> str:
    """Return names as a list to read. Of many it has those like the wanted one, and then the first."""
    shown = [name[:LONGEST_LISTED] for name in names[:MOST_COMPARED]]
    if len(names) <= MOST_LISTED:
        return ", ".join(shown)
    bare = wanted.replace("*", "").casefold()
    shown.sort(key=lambda name: -_likeness(bare, name.casefold()))
    more = len(names) - MOST_LISTED
    return f"{', '.join(shown[:MOST_LISTED])} and {more:,} more, which `tercet inspect` lists"


def _likeness(wanted: str, name: str) -> int:
    """Return how many letters two names have in common, or 0 if so few may be by chance."""
    shared = sum(block.size for block in SequenceMatcher(None, wanted, name).get_matching_blocks())
    return shared if shared > 0.8 * len(wanted) else 0
