"""Describes what casts shadows. A feature adds these to the frame's context, for the shadow cache."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEVEL = "the level"  # in place of a model's name
FAINTEST_CASTER = 0.505  # opacity; what is no more than half opaque, in 8 bits too, casts no shadow


@dataclass(frozen=True, slots=True)
class ShadowCasters:
    """A group of shadow casters that are drawn together. Each array has a row for each caster."""

    name: Hashable  # the same from frame to frame
    static: bool  # whether they seldom move, so that their shadows are worth caching
    centers: NDArray[np.floating]  # of their boxes
    halves: NDArray[np.floating]
    keys: NDArray[np.uint64]  # each changes whenever its caster's shadow would
    # Takes the indices of the casters to draw, the cascade's number and the pass's `DrawCounts`.
    draw: Callable[[NDArray[np.intp], int, Any], None]


def hash_rows(rows: NDArray[np.float32]) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row's bits."""
    words: Any = np.ascontiguousarray(rows).view(np.uint32).astype(np.uint64)
    words += np.arange(1, rows.shape[1] + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    words *= 0xBF58476D1CE4E5B9
    keys: NDArray[np.uint64] = ((words ^ words >> 29) * 0x94D049BB133111EB).sum(axis=1)
    return keys
