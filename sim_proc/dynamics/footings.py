"""Lets a character that stands on a body press straight down on it, however that body is tilted.

To the solver a character has no friction, and yet the controller does not let it slide. With the true normal,
its weight would push a tilted raft or plank sideways for ever.

A contact bears a load by giving a little, and the controller lifts the character out of that on each tick. So
while it stands idle on a body, the solver's box goes on from its own last height and speed. Otherwise each
lift would be free energy, which keeps a light bridge shaking.
"""

from protocol.kernels.decorators import entry
from sim_proc.dynamics.geometry.algebra import UNCHECKED, put
from sim_proc.dynamics.geometry.clipping import GAP
from sim_proc.dynamics.manifolds import COUNT, NORMAL, POINTS, A, B, Manifolds
from sim_proc.dynamics.slots import (
    AIRBORNE,
    AWAKE,
    CHARACTER,
    CLIMB,
    FOOTING,
    FREE_VELOCITY,
    ON_BODY,
    ROLE,
    SIDEWAYS,
    START_VELOCITY,
    VELOCITY,
    Slots,
)

KERNEL_OPTIONS = UNCHECKED


@entry
def level_footings(slots: Slots, manifolds: Manifolds, count: int) -> None:
    """Make each manifold between a body and the feet of a grounded character horizontal."""
    links, shapes, data = manifolds.links, manifolds.shapes, slots.data
    for row in range(count):
        for slot, body, up in ((links[row, B], links[row, A], 1.0), (links[row, A], links[row, B], -1.0)):
            is_standing = slots.info[slot, ROLE] == CHARACTER and slots.info[slot, FOOTING] != AIRBORNE
            if not is_standing or slots.states[body] != AWAKE or links[row, COUNT] == 0:
                continue
            cosine = up * shapes[row, NORMAL + 1]
            if cosine >= SIDEWAYS:
                slots.info[slot, FOOTING] = ON_BODY
                put(shapes, row, NORMAL, (0.0, up, 0.0))
                for point in range(links[row, COUNT]):
                    shapes[row, POINTS + 4 * point + GAP] /= cosine
                # On level ground it does not climb, or it would weigh nothing while it walks uphill.
                slots.motion[slot, VELOCITY + 1] -= data[slot, CLIMB]
                slots.motion[slot, FREE_VELOCITY + 1] -= data[slot, CLIMB]
                data[slot, START_VELOCITY + 1] -= data[slot, CLIMB]
                data[slot, CLIMB] = 0.0
