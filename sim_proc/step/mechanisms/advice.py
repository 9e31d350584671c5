"""Warns a game whose player is a plain entity that triggers will not notice it."""

import warnings

import numpy as np

from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.characters import Character, is_player
from sim_proc.step.entities import Entity
from sim_proc.step.mechanisms.triggers import Trigger
from sim_proc.store.store import Store


def warn_of_unnoticed_players(store: Store) -> None:
    """Warn if an entity with a `seat` is in a trigger, in a run that has never had a character for a player.

    In a run that has had one, such an entity is more likely a bullet. The warning changes no result.
    """
    if store.defaults is None or store.defaults.lenient_values:  # an old run cannot be mended
        return
    if any(is_player(table.kind) for table in store.family(Character)):
        return
    for seated in store.nonempty(Entity):
        if "seat" not in seated.fields or issubclass(seated.kind, Trigger | Shaped):
            continue
        place = seated.peek("pos")[store.tick % len(seated)]  # one on each tick, so that many cost no more
        for triggers in store.nonempty(Trigger):
            if (2 * np.abs(triggers.peek("pos") - place) <= triggers.peek("size")).all(axis=1).any():
                warnings.warn(
                    f"a {seated.name} with a seat is inside a {triggers.name}, which notices only "
                    f"characters and shapes. Derive {seated.name} from tc.Character, add tc.Shaped, or use "
                    f"w.touching({seated.name}, trigger.pos, trigger.size)",
                    stacklevel=1,
                )
