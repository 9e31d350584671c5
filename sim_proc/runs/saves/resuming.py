"""Makes a save of a run, and resumes a run from a save."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from protocol.host.errors import BadInput
from sim_proc.game.game import definition_of
from sim_proc.game.rule_versions import RULE_VERSIONS, unknown_rules
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import Save
from sim_proc.runs.saves.soundness import check_bounds, check_contacts
from sim_proc.runs.tapes.recorder import Recorder
from sim_proc.runs.tapes.records import Header, Join, Unverifiable, upgraded
from sim_proc.step.engine_kinds import CurrentLevel
from sim_proc.step.scripts.fitting import TaskFitter
from sim_proc.step.scripts.tasks import Task
from sim_proc.step.world import checked_result
from sim_proc.store.copies import StoreCopy, put_back
from sim_proc.store.images import ImageMismatch, StoreImage, copy_from_image
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Store


def save_of(run: Run, look: tuple[float, float] | None = None) -> Save:
    """Return a save of the run as it stands. `look` is the player's yaw and pitch."""
    recorder = run.recorder
    return Save(
        header=replace(run.header, seed=recorder.header.seed),
        digest=digest(run.store),
        image=definition_of(run.game).image_of(run.store),
        tape=recorder.ending_with(),
        last_inputs=recorder.last_inputs,
        look=look,
    )


def resume(run: Run, save: Save, path: Path) -> str | None:
    """Make a run go on from a save, and return a warning if its tape may not verify.

    A save that is refused raises BadInput, and leaves the run as it was.
    """
    if save.header.rules not in RULE_VERSIONS:
        raise BadInput(f"{path}: {unknown_rules(save.header.rules)}")
    ours = run.header_under(save.header.rules)
    theirs = replace(save.header, seed=run.header.seed)
    if problem := _wrong_game_or_level(ours, theirs):
        raise BadInput(f"{path}: {problem}")
    copy = _saved_state(run, save, path)
    if _digest_of(copy) == save.digest and (ours.words, ours.tick_rate) == (theirs.words, theirs.tick_rate):
        run.jump(copy, Recorder.continuing(save.header, upgraded(save.tape), save.last_inputs))
        if ours == theirs:
            return None
        return f"{path}: was saved by another version of the game, so this run may not verify"
    recorder = Recorder(replace(ours, seed=save.header.seed))
    recorder.add(Unverifiable("it was resumed from a save of another version of the game"))
    for seat in copy.seats:
        recorder.add(Join(seat))
    run.jump(copy, recorder)
    return f"{path}: was saved by another version of the game, so this run will not verify"


def _saved_state(run: Run, save: Save, path: Path) -> StoreCopy:
    """Return the save's world. Its inputs become neutral if the game's input has changed in size."""
    try:
        copy = restored(run, save.image, save.digest)
    except ImageMismatch as error:
        raise BadInput(f"{path}: {error}") from None
    if save.header.words != run.header.words:
        return copy._replace(seats=dict.fromkeys(copy.seats, run.rules.layout.neutral))
    return copy


def restored(run: Run, image: StoreImage, claimed_digest: int) -> StoreCopy:
    """Fit an image from a file or a host to a run. Raises ImageMismatch.

    One that has the digest that it claims is a state that a step made, and is taken as it is. Any other
    was edited, or made by another version of the game, and so each of its values is checked.
    """
    copy = fitted_to(run, image)
    if _digest_of(copy) == claimed_digest:
        return copy
    return fitted_to(run, image, check_cells=True)


def fitted_to(
    run: Run, image: StoreImage, *, check_cells: bool = False, on_restart: Callable[[str], None] | None = None
) -> StoreCopy:
    """Convert an image to the kinds of a run's game, and check what the step relies on.

    Raises ImageMismatch, whose message is written to follow the name of what held the image. With
    `on_restart`, a script that cannot go on begins again, and that function is told.
    """
    if (seat := max(image.seats, default=0)) >= run.game.seats:
        raise ImageMismatch(f"uses seat {seat}, and the game has {run.game.seats}")
    kinds = definition_of(run.game).kinds_in(image, run.level, run.store)
    probe = Store(0)
    try:
        copy = copy_from_image(image, kinds, check_cells=check_cells)
        checked_result(copy.result or {})
        put_back(probe, copy)
        level = probe.table(CurrentLevel).handles()[0].level
    except (ImageMismatch, TypeError, ValueError) as error:
        raise ImageMismatch(f"does not fit this version of the game: {error}") from None
    check_contacts(probe)
    if check_cells:
        check_bounds(probe)
    if run.level_set.level(level) is None:
        raise ImageMismatch(f"is in the level {level!r}, which is missing")
    if probe.nonempty(Task):
        TaskFitter(probe, definition_of(run.game).script_directory, image.scripts, on_restart).fit()
        copy.tables[Task] = probe.table(Task).contents()
    return copy


def _digest_of(copy: StoreCopy) -> int:
    probe = Store(0)
    put_back(probe, copy)
    return digest(probe)


def _wrong_game_or_level(ours: Header, theirs: Header) -> str | None:
    """Return why a save with the header `theirs` belongs elsewhere, or None if it fits."""
    if theirs.game != ours.game:
        return f"is a save of the game {theirs.game!r}, not of {ours.game!r}"
    if theirs.level == ours.level or theirs.level_fingerprint == ours.level_fingerprint:
        return None
    if theirs.level is None:
        return f"was saved on the game's own level, not on {ours.level}"
    return f"was saved on {theirs.level}; say where that is with --level"
