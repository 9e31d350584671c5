"""Turns the `layers` of a game's query into a mask, and remembers the answer."""

from collections.abc import Iterable

from protocol.values import checks
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity
from sim_proc.step.layers import CLIP_LAYER, Layers
from sim_proc.step.movers import Mover
from sim_proc.store.store import Store
from sim_proc.store.table import Table

LayerNames = str | Iterable[str] | None
MOST_REMEMBERED = 256


class QueryMasks:
    """The masks of one level's queries. Each holds until another kind of entity is first spawned."""

    def __init__(self, store: Store, layers: Layers) -> None:
        self._store = store
        self._layers = layers
        self._usual = ~layers.bit(CLIP_LAYER)
        self._family: list[Table[Entity]] = []  # as it was when `_known` was emptied
        self._known: dict[LayerNames, int] = {}

    def of(self, names: LayerNames) -> int:
        """Return the mask of a name, or of several. None means every layer but "clip"."""
        if names is None:
            return self._usual
        if self._store.family(Entity) is self._family:
            try:
                return self._known[names]
            except (KeyError, TypeError):  # a list has no hash
                pass
        return self._work_out(names)

    def _work_out(self, names: str | Iterable[str]) -> int:
        family = self._store.family(Entity)
        if family is not self._family:  # every layer that has a solid must have its bit first
            self._layers.mask(table.kind.layer for table in self._store.family(Mover))
            self._layers.mask(table.kind.layer for table in self._store.family(Character))
            self._layers.mask(table.kind.layer for table in self._store.family(Shaped))
            self._family = family
            self._known.clear()
        mask = self._layers.known_mask(checks.names(names, "layers"))
        if type(names) in (str, tuple, frozenset) and len(self._known) < MOST_REMEMBERED:
            self._known[names] = mask
        return mask
