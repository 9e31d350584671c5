"""Works out where in its clip each entity is at a game time, for whole arrays of entities."""

import numpy as np

from protocol.formats.rigs import Array
from protocol.values.clips import ClipSettings


def rates_of(orders: ClipSettings, lengths: Array, tick_length: float) -> Array:
    """Return the seconds of each clip that play in a second. `lengths` are those in the clips' file."""
    fitted_rates = lengths / (np.maximum(orders.ticks, 1) * tick_length)
    rates: Array = np.where(orders.ticks, fitted_rates, orders.speed)
    return rates


def within_clip(times: Array, orders: ClipSettings, lengths: Array) -> Array:
    """Return times that have gone round in the clips that loop, and stopped at the ends of the others."""
    return np.where(orders.loops, times % lengths, np.minimum(times, lengths))


def eased(shares: Array) -> Array:
    """Return the smoothstep of shares from 0 to 1."""
    return shares * shares * (3 - 2 * shares)
