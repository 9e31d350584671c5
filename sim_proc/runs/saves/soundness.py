"""Checks what the step takes for granted, in a world that comes from a file or a host."""

import numpy as np

from sim_proc.collision.bodies import FARTHEST
from sim_proc.collision.controller import FASTEST
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.bodies.stored import Departure, DormantManifold, LastPose, Manifold
from sim_proc.step.characters import Character
from sim_proc.step.engine_kinds import Contact
from sim_proc.step.mechanisms.mechanism import Mechanism
from sim_proc.step.mechanisms.sliders import Platform, Slider
from sim_proc.step.movers import Mover
from sim_proc.step.riding import CarrierPose
from sim_proc.store.images import ImageMismatch
from sim_proc.store.kinds import fields_of
from sim_proc.store.store import Store

LARGEST_IMPULSE = 1e30
_BOUNDS = {"velocity": FASTEST, "wish": FASTEST}


def check_bounds(store: Store) -> None:
    """Raise ImageMismatch if a position or a speed in the engine's own fields is too large.

    The game's own fields are not checked, since a game may keep infinity in them.
    """
    for kind in (Character, Mover, Slider, Platform, CarrierPose):
        vectors = [name for name, field in fields_of(kind).items() if field.codec.holds == "Vec3"]
        for table in store.nonempty(kind):
            for name in vectors:
                most = _BOUNDS.get(name, FARTHEST)
                if not (np.abs(table.peek(name)) < most).all():
                    raise ImageMismatch(f"is damaged: {table.name}.{name} is beyond the limit of {most:g}")
    for stored in (Manifold, DormantManifold, LastPose, Departure):
        for table in store.nonempty(stored):
            for name, field in table.fields.items():
                if field.codec.dtype == "float64" and not (np.abs(table.peek(name)) < LARGEST_IMPULSE).all():
                    raise ImageMismatch(
                        f"is damaged: {table.name}.{name} is beyond the limit of {LARGEST_IMPULSE:g}"
                    )


def check_contacts(store: Store) -> None:
    """Raise ImageMismatch if a contact is not between a trigger and a character or a shape.

    No game can write to a contact, so a wrong one is damage, whatever the digest says.
    """
    for contact in (each for table in store.nonempty(Contact) for each in table.handles()):
        trigger, who = store.find(contact.trigger), store.find(contact.who)
        if not (isinstance(trigger, Mechanism | None) and isinstance(who, Character | Shaped | None)):
            raise ImageMismatch("is damaged: it has a contact that is not of a trigger and a character")
