"""Carries a running world over to an edited copy of its game, keeping all that still fits."""

from collections.abc import Mapping

from msgspec.structs import replace

from protocol.host.errors import BadInput
from sim_proc.game.game import definition_of
from sim_proc.runs.run import Run
from sim_proc.runs.saves.resuming import fitted_to
from sim_proc.runs.tapes.recorder import Recorder
from sim_proc.runs.tapes.records import Join, Unverifiable
from sim_proc.step.advance import spawn_placed
from sim_proc.step.characters import Character, is_player
from sim_proc.step.level_data import LevelData, Placement
from sim_proc.step.mechanisms.running import begin_mechanisms
from sim_proc.step.scripts.script import script_of
from sim_proc.store.images import ImageMismatch, StoreImage
from sim_proc.store.kinds import Row, fields_of
from sim_proc.store.stored_names import stored_name_of

EDITED = Unverifiable("the game was edited while it ran")


def carry_over(old: Run, new: Run) -> list[str]:
    """Give the `new` run the world of the `old` one, which stays as it is.

    Return a sentence for each script that could not go on where it was.
    Raise BadInput if the new game has a field that cannot be filled.
    """
    image = definition_of(old.game).image_of(old.store)
    restarts: dict[str, None] = {}
    try:
        kinds = definition_of(new.game).kinds_in(image, new.level, new.store)
        copy = fitted_to(new, _pruned(image, kinds), on_restart=restarts.setdefault)
    except ImageMismatch as error:
        raise BadInput(f"the running world {error}") from None
    same_inputs = (old.header.words, old.header.tick_rate) == (new.header.words, new.header.tick_rate)
    recorder = Recorder(old.recorder.header if same_inputs else new.header)
    recorder.add(EDITED)
    if same_inputs:  # the past stays on the tape, after the record that marks it as edited
        header_length = len(Recorder(recorder.header).written)
        past = old.recorder.since(header_length)
        tape = recorder.ending_with() + past
        recorder = Recorder.continuing(recorder.header, tape, old.recorder.last_inputs)
    else:
        copy = copy._replace(seats=dict.fromkeys(copy.seats, new.rules.layout.neutral))
        for seat in copy.seats:
            recorder.add(Join(seat))
    new.jump(copy._replace(result=None), recorder)
    _respawn_changed_placements(new, old.engine.level_data)
    _start_new_scripts(old, new)
    return list(restarts)


def _start_new_scripts(old: Run, new: Run) -> None:
    """Start the scripts that the edit has added to the game's `scripts`."""
    known = {script.name for script in map(script_of, old.rules.scripts) if script}
    for function in new.rules.scripts:
        if (script := script_of(function)) and script.name not in known:
            new.world.start(function)


def _pruned(image: StoreImage, kinds: Mapping[str, type[Row]]) -> StoreImage:
    """Return the image without the kinds and fields that are gone, or the fields whose type has changed."""
    tables = {}
    for name, table in image.tables.items():
        if name in kinds:
            holds = {field.stored_name: field.codec.holds for field in fields_of(kinds[name]).values()}
            kept = {key: column for key, column in table.columns.items() if holds.get(key) == column.holds}
            tables[name] = replace(table, columns=kept)
    return replace(image, tables=tables)


def _respawn_changed_placements(run: Run, before: LevelData) -> None:
    """Replace all entities of each kind whose placements in the level have changed, except the players."""
    was = _placements_by_kind(before)
    now = _placements_by_kind(run.engine.level_data)
    tables = {table.stored_name: table for table in run.store.family(Row)}
    for name in sorted(was | now):
        placements = now.get(name, [])
        if _described(was.get(name, [])) == _described(placements):
            continue
        if table := tables.get(name):
            if issubclass(table.kind, Character) and is_player(table.kind):
                continue
            table.clear()
        for placement in placements:
            spawn_placed(run.world, placement)
    begin_mechanisms(run.world)


def _described(placements: list[Placement]) -> list[str]:
    return [repr(placement.stored_fields()) for placement in placements]


def _placements_by_kind(level: LevelData) -> dict[str, list[Placement]]:
    found: dict[str, list[Placement]] = {}
    for placement in level.placements:
        found.setdefault(stored_name_of(placement.kind), []).append(placement)
    return found
