"""Keeps one player's profiles in a file, whose body is a `ProfileImage`.

A write changes only the fields that this run has changed. So what another run has written meanwhile stays,
and so do the fields of other versions of the game.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from protocol.host.errors import BadInput
from protocol.host.files import MIB
from protocol.host.overwriting import keep_copy
from sim_proc.runs.players.file_format import FileFormat, locked
from sim_proc.store.images import ImageMismatch
from sim_proc.store.kinds import Field
from sim_proc.store.profiles import (
    ProfileCells,
    ProfileImage,
    ProfileKinds,
    checked_cells,
    known_columns,
    profile_image,
)

PROFILE_FORMAT: FileFormat[ProfileImage] = FileFormat(
    "profile", b"TERCET PROFILE\n", 1, ProfileImage, 4 * MIB
)


class ProfileFile:
    """Reads a player's profiles at once, and then follows a run's changes to them.

    `cells` is the newest state, even while it waits for the disk or cannot be written.
    """

    def __init__(self, path: Path, kinds: ProfileKinds, warn: Callable[[str], None]) -> None:
        self.cells: ProfileCells = {}
        self._path = path
        self._kinds = kinds
        self._is_usable = True
        self._unwritten: ProfileCells = {}  # what a write that failed has left for the next
        try:
            self.cells, misfits = self._fitted(PROFILE_FORMAT.read(path) or {})
        except BadInput as error:
            self._is_usable = False
            warn(
                f"{error}; it is left as it is, and this player starts from the defaults "
                "and keeps nothing until it is moved away"
            )
            return
        if misfits:
            warn(
                f"{path}: does not fit this version of the game: {'; '.join(list(misfits.values())[:3])}. "
                "Such a field starts from its default, and the file is copied before the field is replaced"
            )

    def update(self, now: ProfileCells) -> Callable[[], None] | None:
        """Take the profiles as a world has them. If they have changed, return the call that writes them.

        That call blocks, and raises BadInput. Make such calls one at a time, and in their order.
        """
        changed = {}
        for field in now.keys() | self.cells.keys():
            default = field.blank.tobytes()
            if (row := now.get(field, default)) != self.cells.get(field, default):
                changed[field] = row
        readable: ProfileCells = {}
        for field, column in known_columns(profile_image(changed), self._kinds):
            with suppress(ImageMismatch):  # such as a string with half a character; the last value stays
                checked_cells(field, column)
                readable[field] = bytes(column.cells)
        self.cells = self.cells | readable
        return partial(self._write, readable) if readable and self._is_usable else None

    def _write(self, changed: ProfileCells) -> None:
        self._unwritten |= changed
        with locked(self._path):
            image = PROFILE_FORMAT.read(self._path) or {}
            _, misfits = self._fitted(image)
            if misfits.keys() & self._unwritten.keys():
                keep_copy(self._path, ".before-")
            for name, columns in profile_image(self._unwritten).items():
                image[name] = image.get(name, {}) | columns
            PROFILE_FORMAT.write(self._path, image)
        self._unwritten = {}

    def _fitted(self, image: ProfileImage) -> tuple[ProfileCells, dict[Field, str]]:
        """Return the game's fields that an image holds, and what is wrong with each that does not fit."""
        cells = {}
        misfits = {}
        for field, column in known_columns(image, self._kinds):
            try:
                cells[field] = checked_cells(field, column)
            except ImageMismatch as error:
                misfits[field] = str(error)[:200]
        return cells, misfits
