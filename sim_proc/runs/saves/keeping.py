"""Keeps a person's save when one of another run, or of another course of the same run, takes its name.

Every decision comes from the files' contents. So it holds across launches, after a simulation's restart, and
between two runs at once.
"""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgpack

from protocol.formats.save_names import BOT_PREFIX, KEPT, kept_stem
from protocol.host.errors import BadInput, escape_controls
from protocol.host.files import explaining_os_errors
from protocol.host.folders import home_folder
from protocol.host.overwriting import keep_copy, refuse_to_clobber
from protocol.host.paths import real_path
from protocol.host.scratch_files import holding_lock, lock_for
from protocol.host.writing import prepare_to_write
from sim_proc.runs.saves.format import MAGIC as SAVE_MAGIC
from sim_proc.runs.saves.format import SUFFIX, Save, read_save, write_save
from sim_proc.runs.tapes.reader import Event, Place, TapeReader
from sim_proc.runs.tapes.records import MAGIC, InputBlock, SeatChange, upgraded

# Of the saves that one name has displaced, so many stay in each of three classes. See `_worth_keeping`.
KEPT_OF_EACH = 5
LOCK_WAIT = 30.0  # seconds for another run to finish its save


class _Kept(NamedTuple):
    """A copy of a displaced save, with what decides whether it stays."""

    path: Path
    ticks: int
    seed: int
    written_at: int


def write_keeping(path: Path, save: Save, *, redone: bool = False) -> str | None:
    """Write a person's save. Return what to tell them, if a longer or unreadable one had the name.

    A save is `redone` when a restarted simulation makes it again, and a later one may be on disk by then.
    """
    prepare_to_write(path)
    with explaining_os_errors(path, "write"), holding_lock(lock_for(path), LOCK_WAIT):
        try:
            old = read_save(path) if path.exists() and path.stat().st_size else None
        except BadInput as error:
            copy = keep_copy(path, ".unreadable-")
            write_save(path, save, over_any_file=True)
            return f"{error}; it is kept as {copy.name}"
        if old is not None and redone and old.image.tick > save.image.tick and continues(old, save):
            return None
        if old is None or continues(save, old):
            write_save(path, save)
            return None
        copy = _keep_save(path, old)
        write_save(path, save)
        _prune(path, save)
    if old.image.tick <= save.image.tick:
        return None
    return f"{path}: held a longer run, which is kept; `--load {copy.stem}` or the Load menu resumes it"


def keep_persons_save(path: Path, own_digest: int | None) -> None:
    """Keep a copy of what a program is about to replace, if that lies among a player's saves.

    The program's own last save to this path, which has `own_digest`, needs no copy.
    """
    saves = real_path(home_folder() / "saves")
    is_among_saves = real_path(path).is_relative_to(saves) or real_path(path.parent).is_relative_to(saves)
    if not is_among_saves or path.name.startswith(BOT_PREFIX):
        return
    refuse_to_clobber(path, SUFFIX, SAVE_MAGIC)
    if not path.exists() or not path.stat().st_size:
        return
    try:
        old = read_save(path)
    except BadInput:
        copy = keep_copy(path, ".unreadable-")
    else:
        if old.digest == own_digest:
            return
        copy = _keep_save(path, old)
    print(
        escape_controls(f"tercet: {path}: held a player's save, which is kept as {copy.name}"),
        file=sys.stderr,
    )


def _keep_save(path: Path, save: Save) -> Path:
    """Copy the file of a save to a name that gives its length of play."""
    stem = kept_stem(path.stem, save.image.tick // save.header.tick_rate)
    return keep_copy(path, "-", first_choice=path.with_name(stem + SUFFIX))


def continues(later: Save, earlier: Save) -> bool:
    """Return whether a save is of the same run as another, and has come as far with the same inputs."""
    if later.image.tick < earlier.image.tick:
        return False
    later_tape, earlier_tape = upgraded(later.tape), upgraded(earlier.tape)
    if later_tape.startswith(earlier_tape):
        return True
    # The later run may have gone on filling the last block, which changes its bytes. So compare its inputs.
    offset = _offset_of_last_block(earlier_tape)
    if offset is None or not later_tape.startswith(earlier_tape[:offset]):
        return False
    seats = tuple(sorted(earlier.image.seats))
    try:
        in_block = list(_moves_from(earlier.tape, offset, seats))
        return in_block == list(islice(_moves_from(later.tape, offset, seats), len(in_block)))
    except BadInput:
        return False


def _moves_from(tape: bytes, offset: int, seats: tuple[int, ...]) -> Iterator[Event]:
    """Yield the moves from an offset on. Inputs are relative to those before the offset."""
    reader = TapeReader(io.BytesIO(tape), "its tape")
    reader.go_to(Place(offset, ticks=0, seats=seats, last_inputs={}))
    return (event for event in reader.events() if isinstance(event, dict | SeatChange))


def _offset_of_last_block(tape: bytes) -> int | None:
    """Return where the tape's last record begins, if that is a block of inputs."""
    records = msgpack.Unpacker(max_buffer_size=len(tape))
    records.feed(tape[len(MAGIC) :])
    last = 0
    try:
        while len(MAGIC) + records.tell() < len(tape):
            last = len(MAGIC) + records.tell()
            records.skip()
        record = msgpack.unpackb(tape[last:])
    except (ValueError, msgpack.UnpackException):
        return None
    is_block = isinstance(record, list) and record[:1] == [InputBlock.__struct_config__.tag]
    return last if is_block else None


def _prune(path: Path, latest: Save) -> None:
    """Delete the kept saves that `latest` continues, and those beyond the bound. Any other file stays."""
    others: list[_Kept] = []
    continued: list[Path] = []
    for name in os.listdir(path.parent):  # noqa: PTH208 (few of the names need a Path)
        match = KEPT.fullmatch(name.removesuffix(SUFFIX))
        if not (match and match["name"] == path.stem and name.endswith(SUFFIX)):
            continue
        file = path.with_name(name)
        with suppress(BadInput, OSError):
            save = read_save(file)
            if continues(latest, save):
                continued.append(file)
            elif save.header.game == latest.header.game:
                others.append(_Kept(file, save.image.tick, save.header.seed, file.stat().st_mtime_ns))
    staying = _worth_keeping(others)
    for file in (*continued, *(kept.path for kept in others if kept not in staying)):
        with suppress(OSError):
            file.unlink()


def _worth_keeping(saves: list[_Kept]) -> set[_Kept]:
    """Return the longest saves, the newest, and the longest of each of the seeds that were played longest.

    The last class is there so that one long run, rewound many times, does not push out all other runs.
    """
    longest = sorted(saves, key=lambda kept: (kept.ticks, kept.written_at), reverse=True)
    newest = sorted(saves, key=lambda kept: kept.written_at, reverse=True)
    by_seed: dict[int, _Kept] = {}
    for kept in longest:
        by_seed.setdefault(kept.seed, kept)
    return {kept for ranked in (longest, newest, [*by_seed.values()]) for kept in ranked[:KEPT_OF_EACH]}
