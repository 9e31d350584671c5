"""`Contact`, what a game learns of two things that touch."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from protocol.values.vectors import ZERO, Vec3
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.stored import DormantManifold, Manifold
from sim_proc.step.entities import Entity
from sim_proc.store.store import Store
from sim_proc.store.table import SERIAL_BITS, Table

E = TypeVar("E", bound=Entity)


@dataclass(frozen=True, slots=True)
class Contact(Generic[E]):
    """Two things that touched when the bodies last moved, at least one of which is a rigid body that moves.

    `a` is of the kind that was asked for. `b` is the other entity, or None for the level. `point` is where
    they press on each other, and `normal` points from `b` to `a`. `impulse` is how hard they pressed in that
    tick, in N·s. `began` is true on the first tick of their touching.
    """

    a: E
    b: Entity | None
    point: Vec3
    normal: Vec3
    impulse: float
    began: bool


def contacts_of(store: Store, kind: type[E]) -> list[Contact[E]]:
    """Return one contact for each pair that touches and has an entity of a kind, in order of ids."""
    tags = [table.tag for table in store.nonempty(kind)]
    pairs: dict[tuple[int, int], list[tuple[list[float], bool]]] = {}
    tables: list[Table[Any]] = [*store.nonempty(Manifold), *store.nonempty(DormantManifold)]
    for table in tables:
        from sim_proc.dynamics.manifolds import (  # few games need these
            APART,
            BEGAN,
            LAST_NORMAL,
            PARTS,
            TOUCH,
        )

        keys, values = table.peek("keys"), table.peek("values")
        is_wanted = np.isin(keys[:, :PARTS] >> SERIAL_BITS, tags).any(axis=1) & (keys[:, TOUCH] != APART)
        for key, row in zip(keys[is_wanted].tolist(), values[is_wanted, LAST_NORMAL:].tolist(), strict=True):
            pairs.setdefault((key[0], key[1]), []).append(
                (row, key[TOUCH] == BEGAN and table.kind is Manifold)
            )
    found = []
    for ids, manifolds in sorted(pairs.items()):
        low, high = map(store.find, ids)
        exists = high is not None and (low is not None or ids[0] == 0)
        if exists and (isinstance(low, RigidBody) or isinstance(high, RigidBody)):
            found.append(_merged(low, high, kind, manifolds))
    return found


def _merged(low: Any, high: Any, kind: type[E], manifolds: list[tuple[list[float], bool]]) -> Contact[E]:
    """Merge the manifolds of two entities. Each is a normal, a point and an impulse, and whether it began."""
    point, normal, impulse, weights = ZERO, ZERO, 0.0, 0.0
    for (nx, ny, nz, x, y, z, own), _ in manifolds:
        weight = own + 1e-12
        point += Vec3(x, y, z) * weight
        normal += Vec3(nx, ny, nz) * weight
        impulse += own
        weights += weight
    normal = (normal / weights).normalized()
    began = any(began for _, began in manifolds)
    if isinstance(low, kind):
        return Contact(low, high, point / weights, ZERO - normal, impulse, began)
    return Contact(high, low, point / weights, normal, impulse, began)
