"""A level, built in Python or read from a file."""

from functools import cached_property
from os import PathLike
from pathlib import Path

from protocol import checks
from protocol.errors import BadInput
from protocol.files import beside_caller
from protocol.looks import Light, Sky, Sun
from protocol.ribbons.ribbon import Ribbon
from protocol.sounds import Bank
from sim_proc.levels import quake
from sim_proc.levels.bake import Baked, Part, bake
from sim_proc.levels.parts import Box, Brushes, Zone
from sim_proc.levels.quake_syntax import MapFile, read_map
from sim_proc.step.stage import Placement, Start


class Level:
    def __init__(self, *parts: Part, step_height: float = 0.4) -> None:
        for part in parts:
            checks.instance(
                part, "Level", Box, Zone, Start, Sun, Placement, Brushes, Bank, Ribbon, Light, Sky
            )
        self._parts = parts
        self._step_height = checks.number(step_height, "Level: step_height", 0, 100)
        self._file: Path | None = None
        self._skipped: list[int] = []  # lines of the file

    @staticmethod
    def load(path: str | PathLike[str], *parts: Part) -> "Level":
        """Read a level, by its path from the calling file, and add `parts` to it."""
        return read_level(beside_caller(path), *parts)

    @cached_property
    def _baked(self) -> Baked:
        return bake(self._parts, self._step_height)

    def _warning(self) -> str | None:
        if not (lines := sorted([*self._skipped, *self._baked.degenerate])):
            return None
        first = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
        return f"{self._file}: line {first}: skipped {len(lines)} that are patches, or open or flat brushes"


def read_level(path: Path, *parts: Part) -> Level:
    if path.suffix.lower() != ".map":
        raise BadInput(f"{path}: not a kind of level that Tercet reads; expected a Quake .map")
    return level_of(read_map(path), *parts)


def level_of(source: MapFile, *parts: Part) -> Level:
    level = Level(*quake.parts_of(source), *parts, step_height=quake.STEP_HEIGHT)
    level._file, level._skipped = source.path, source.patch_lines
    return level
