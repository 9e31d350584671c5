"""Turns two states that should have been equal into a report of the tick, system, line and fields."""

from itertools import islice

from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.review import code_of
from sim_proc.checking.running.staged_run import UNTRACED, StagedRun, StageState
from sim_proc.step.advance import run_scripts
from sim_proc.store.copies import StoreCopy, put_back
from sim_proc.store.differences import differences
from sim_proc.store.images import ImageMismatch, StoreImage, copy_from_image
from sim_proc.store.store import Store

FIELDS_NAMED = 3


def first_difference(ours: list[int], theirs: list[int]) -> int | None:
    """Return the first index at which two lists differ, within the shorter one, or None."""
    return next((index for index, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), None)


def desync_problem(
    run: StagedRun, tick: int, function: object | None, how: str, ours: StageState, theirs: StageState
) -> Problem:
    """Return the problem that `function` gave two results.

    With no `function`, it is the level that differs, or what the engine made of it. `how` says what was done
    differently, and has a `{}` where the differing fields go.
    """
    code = code_of(function)
    if function is run_scripts:
        system = "a script"
        place = str(run.source.path), 1
    elif code:
        system = code.co_name
        place = code.co_filename, code.co_firstlineno
    else:
        system = repr(function) if function else "the level"
        place = str(run.source.path), 1
    file, line = _diverging_line(ours, theirs) or place
    fields = "; ".join(_differing_fields(run, ours.image, theirs.image))
    detail = f" ({fields})" if fields else ""
    return Problem(
        file, line, f"on tick {tick}, {system} gives another result {how.format(detail)}", tick, system
    )


def copy_from(image: StoreImage, run: StagedRun) -> StoreCopy:
    """Return an image as a copy that can be put into this run's store, as loading a save does."""
    return copy_from_image(image, run.definition.kinds_in(image, run.level, run.store))


def _differing_fields(run: StagedRun, *images: StoreImage | None) -> list[str]:
    stores = Store(0), Store(0)
    for store, image in zip(stores, images, strict=True):
        if image is None:
            return []
        store.outline_of = image.scripts.get
        try:
            put_back(store, copy_from(image, run))
        except ImageMismatch:
            return []
    return [str(difference)[:300] for difference in islice(differences(*stores), FIELDS_NAMED)]


def _diverging_line(ours: StageState, theirs: StageState) -> tuple[str, int] | None:
    """Return the last line that both ran from an equal world. It wrote another value, or branched."""
    if ours.state_hash == theirs.state_hash:
        return None
    last = None
    for line, other in zip(ours.lines, theirs.lines, strict=False):
        if line != other:
            break
        last = None if line == UNTRACED else line[:2]
    return last
