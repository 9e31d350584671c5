"""One tick of all mechanisms: touches, then firings, then whatever is moving or due to wake."""

from collections.abc import Iterator

import numpy as np

from sim_proc.collision.bodies import Boxed, find_touches
from sim_proc.mechanisms.mechanism import NEVER, UNBEGUN, Mechanism, named
from sim_proc.mechanisms.triggers import ARRIVING, Trigger
from sim_proc.step.entities import Character
from sim_proc.step.wiring import Contact, Pulse
from sim_proc.step.world import World
from sim_proc.store.table import Table


def begin_mechanisms(w: World) -> None:
    for table in w._store.peopled(Mechanism):
        _begin(w, table)


def run_mechanisms(w: World) -> None:
    store = w._store
    if tables := store.peopled(Mechanism):
        for table in tables:
            if table.peek("_wake")[-1] == UNBEGUN:  # the newest is last
                _begin(w, table)
        _touch(w, tables)
    for pulses in store.peopled(Pulse):
        _deliver(w, pulses)
    for table in tables:
        if len(due := (table.peek("_wake") <= store.tick).nonzero()[0]):
            for mechanism in table.handles(due):
                mechanism._wake = NEVER
                mechanism._woken(w)


def _begin(w: World, table: Table[Mechanism]) -> None:
    for mechanism in table.handles((table.peek("_wake") == UNBEGUN).nonzero()[0]):
        mechanism._wake = NEVER
        mechanism._begin(w)


def _touch(w: World, tables: list[Table[Mechanism]]) -> None:
    store = w._store
    before = {(each.trigger, each.who): each for table in store.peopled(Contact) for each in table.handles()}
    for mechanism, who in list(_touching(w, tables)):
        anew = False
        if isinstance(mechanism, Trigger):
            if anew := before.pop((mechanism.id, who.id), None) is None:
                store.table(Contact).add({"trigger": mechanism.id, "who": who.id})
            mechanism._raise(w, "enter" if anew else "stay", who)
            # Or two teleports that lead to each other would never let go.
            anew = anew and not ((ARRIVING, who.id) in before and not mechanism.players_only)
        mechanism._touched(w, who, anew)
    for (trigger, who_id), contact in before.items():
        contact._table.remove(contact)
        if left := store.find(trigger):
            left._raise(w, "leave", store.find(who_id))


def _touching(w: World, tables: list[Table[Mechanism]]) -> Iterator[tuple[Mechanism, Character]]:
    store, roll = w._store, w._physics.roll
    characters = store.peopled(Character)
    players = [table for table in characters if table.kind._is_player()]
    first, end = roll.call(players + [table for table in characters if table not in players])
    players_end, pairs = first + sum(map(len, players)), np.empty((16, 2), np.int64)
    for table in tables:
        if (sensor := (kind := table.kind)._sensor) is None:
            continue
        sensors = Boxed(table.peek(kind._sensed_at), table.peek("size"), table.peek("_shape"))
        boxes = roll.solids.boxes[first : players_end if kind.players_only else end]
        while (
            count := find_touches(
                w._stage.shapes, sensors, sensor, boxes, players_end - first, store.tick, pairs
            )
        ) > len(pairs):
            pairs = np.empty((count, 2), np.int64)
        if count:
            whom = map(store.find, roll.owners[first + pairs[:count, 1]].tolist())
            yield from zip(table.handles(pairs[:count, 0]), whom, strict=True)


def _deliver(w: World, pulses: Table[Pulse]) -> None:
    """What these set off arrives on a later tick, and a sender counts once, so no wiring can run away."""
    delivered = set()
    for pulse in pulses.handles((pulses.peek("due") <= w.tick).nonzero()[0]):
        name, one, removes, by = pulse.name, pulse.one, pulse.removes, pulse.by
        letter = name, removes, pulse.sender
        pulses.remove(pulse)
        if letter in delivered:
            continue
        delivered.add(letter)
        for mechanism in [one] if isinstance(one, Mechanism) else named(w, name):
            if removes:
                w.despawn(mechanism)
            else:
                mechanism._raise(w, "fired", by)
                mechanism._fired(w, by)
