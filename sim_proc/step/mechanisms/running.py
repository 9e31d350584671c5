"""One tick of all mechanisms: touches, then firings, then whatever is moving or due to wake."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sim_proc.collision.bodies import PATH_WIDTH, MoveColumns, Paths, Touches, find_touches, record_paths
from sim_proc.maths.functions import Array
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.characters import Character, is_player
from sim_proc.step.engine_kinds import Contact, Firing
from sim_proc.step.entities import Entity, teleport_count
from sim_proc.step.mechanisms.advice import warn_of_unnoticed_players
from sim_proc.step.mechanisms.mechanism import (
    NOT_BEGUN,
    Mechanism,
    begin_new,
    deliver_firing,
    deliver_touch,
    named,
    raise_event,
    sensors_of,
    wake_due,
)
from sim_proc.step.mechanisms.shape_entries import shapes_in
from sim_proc.step.mechanisms.triggers import ARRIVING, Trigger, deliver_entry
from sim_proc.step.world import World, engine_of
from sim_proc.store.handles import table_of
from sim_proc.store.table import Table

_MOVED = "pos", "_tc_came_from", "_tc_came_to"


class Touch(NamedTuple):
    """An entity that is in a mechanism's sensor on this tick, or a character that has passed through it."""

    mechanism: Mechanism
    who: Entity
    crossed: bool  # it went right through in its last move
    time: float  # the fraction of that move at which it came in, or 0 if it was in already


def begin_mechanisms(w: World) -> None:
    """Set up the mechanisms that a level has just placed."""
    for table in engine_of(w).store.nonempty(Mechanism):
        begin_new(w, table)


def run_mechanisms(w: World) -> None:
    store = engine_of(w).store
    if tables := store.nonempty(Mechanism):
        for table in tables:
            if table.peek("_wake")[-1] == NOT_BEGUN:  # the newest is last
                begin_new(w, table)
        _deliver_touches(w, tables)
    for firings in store.nonempty(Firing):
        _deliver_firings(w, firings)
    for table in tables:
        wake_due(w, table)


def _deliver_touches(w: World, tables: list[Table[Mechanism]]) -> None:
    """Tell each mechanism who touches it, in the order of the crossings, and raise the triggers' events."""
    store = engine_of(w).store
    before = {(each.trigger, each.who): each for table in store.nonempty(Contact) for each in table.handles()}
    teleported_at: dict[int, float] = {}  # by character, the time at which its move was cut short
    for touch in sorted(_all_touches(w, tables), key=attrgetter("time")):
        mechanism, who, _, time = touch
        if time > teleported_at.get(who.id, time):
            continue
        anew = False
        teleports = teleport_count(who)
        if isinstance(mechanism, Trigger):
            anew = _note_contact(w, touch, before.pop((mechanism.id, who.id), None))
            # Or two teleports that lead to each other would never let go.
            anew = anew and not ((ARRIVING, who.id) in before and not mechanism.players_only)
        if isinstance(who, Character):
            deliver_touch(w, mechanism, who, anew)
        elif isinstance(mechanism, Trigger):
            deliver_entry(w, mechanism, who, anew)
        if teleport_count(who) != teleports:
            teleported_at[who.id] = time
    for (trigger, who_id), contact in before.items():
        table_of(contact).remove(contact)
        if left := store.find(trigger):
            raise_event(w, left, "leave", store.find(who_id))


def _note_contact(w: World, touch: Touch, contact: Contact | None) -> bool:
    """Raise a trigger's events for a touch, given the last tick's contact. Return whether it is an entry."""
    trigger, who, crossed, _ = touch
    anew = contact is None or contact.crossed
    if contact is None:
        engine_of(w).store.table(Contact).add({"trigger": trigger.id, "who": who.id, "crossed": crossed})
    elif contact.crossed:
        raise_event(w, trigger, "leave", who)
        contact.crossed = crossed
    raise_event(w, trigger, "enter" if anew else "stay", who)
    return anew


def _all_touches(w: World, tables: list[Table[Mechanism]]) -> Iterable[Touch]:
    if not engine_of(w).store.nonempty(Shaped):
        return _find_touches(w, tables)
    touches = [
        each for each in _find_touches(w, tables) if not isinstance(each.who, Shaped) or each.who.solid
    ]
    return touches + [Touch(trigger, entity, False, 0.0) for trigger, entity in shapes_in(w)]


def _find_touches(w: World, tables: list[Table[Mechanism]]) -> Iterator[Touch]:
    engine = engine_of(w)
    store = engine.store
    colliders = engine.physics.colliders
    characters = store.nonempty(Character)
    players = [table for table in characters if is_player(table.kind)]
    if not players:
        warn_of_unnoticed_players(store)
    characters = players + [table for table in characters if table not in players]
    colliders.update_movers()
    first = colliders.pieces
    end = colliders.lay_characters(characters, first)
    all_boxes = colliders.solids.boxes[first:end]
    paths = _last_moves(characters, all_boxes)
    player_count = sum(map(len, players))
    found = np.empty(len(paths), np.int64)
    of_players, of_everyone = engine.physics.path_indexes
    of_everyone.set_boxes(paths, 0, len(paths))
    if player_count < len(paths):
        of_players.set_boxes(paths, 0, player_count)
    else:
        of_players = of_everyone
    touches = _empty_touches(16)
    for table in tables:
        if (sensing := sensors_of(table, colliders)) is None:
            continue
        sensor, sensors = sensing
        boxes = all_boxes[:player_count] if table.kind.players_only else all_boxes
        tree = (of_players if table.kind.players_only else of_everyone).tree(table.count)
        search = (
            engine.level_data.shapes,
            sensors,
            sensor,
            boxes,
            Paths(paths, tree, found),
            player_count,
            store.tick,
        )
        while (count := find_touches(*search, touches)) > len(touches.times):
            touches = _empty_touches(count)
        if count:
            rows, bodies, crossed = touches.pairs[:count].T
            whom = map(store.find, colliders.owners[first + bodies].tolist())
            times = touches.times[:count].tolist()
            yield from map(Touch, table.handles(rows), whom, map(bool, crossed.tolist()), times)


def _last_moves(characters: list[Table[Character]], boxes: Array) -> Array:
    """Return the path of each character's last move, in the order of their boxes."""
    paths = np.empty((len(boxes), PATH_WIDTH))
    first = 0
    for table in characters:
        record_paths(MoveColumns._make(map(table.peek, _MOVED)), boxes, paths, first)
        first += len(table)
    return paths


def _empty_touches(count: int) -> Touches:
    return Touches(np.empty((count, 3), np.int64), np.empty(count))


def _deliver_firings(w: World, firings: Table[Firing]) -> None:
    """Deliver the firings that are due.

    What they set off arrives on a later tick, and a sender counts once, so no loop of mechanisms can run
    away.
    """
    delivered = set()
    for firing in firings.handles((firings.peek("due") <= w.tick).nonzero()[0]):
        name, one, removes, by = firing.name, firing.one, firing.removes, firing.by
        key = name, removes, firing.sender
        firings.remove(firing)
        if key in delivered:
            continue
        delivered.add(key)
        targets = [one] if isinstance(one, Mechanism) else named(w, name)
        for mechanism in targets:
            if removes:
                w.despawn(mechanism)
            else:
                deliver_firing(w, mechanism, by)
