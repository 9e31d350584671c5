"""The scene's part of a tick: rotations follow their yaws, and attached entities follow their parents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.host.errors import GameError
from protocol.values.checks import LARGEST
from sim_proc.step.characters import Character
from sim_proc.step.components import Attachment, Component
from sim_proc.step.entities import Entity
from sim_proc.step.scene import kernels
from sim_proc.step.scene.kernels import Poses, Writes
from sim_proc.step.scene.oriented import MAX_DEPTH, Oriented
from sim_proc.store.store import Store
from sim_proc.store.table import SERIAL_BITS, Table

Indices = NDArray[np.intp]


def settle_after_systems(store: Store) -> None:
    """Act on what the game has written: to a column of yaws or rotations, or to an attached entity's pose."""
    for table in store.nonempty(Oriented):
        if not table.kind._tc_is_reconciled_later:
            reconcile(table)
    for attachments in store.nonempty(Attachment):
        _drop_broken(attachments)
        if attachments.count:
            children = EntityRows(store, attachments.column("owner"))
            writes = _no_writes(children)
            kernels.find_writes(_anchors(attachments), _offsets(attachments), writes)
            writes.turned[children.gather("_tc_turned", bool)] = True
            _follow(attachments, writes, writes.moved | writes.turned)
    for table in store.nonempty(Oriented):
        table.column("_tc_turned").fill(False)


def settle_after_bodies(store: Store) -> None:
    """Move what is attached to the rigid bodies."""
    for attachments in store.nonempty(Attachment):
        children = EntityRows(store, attachments.column("owner"))
        _follow(attachments, _no_writes(children), np.zeros(attachments.count, bool))


def settle_after_characters(store: Store) -> None:
    """Act on the characters' moves. One that is attached stands where it was attached."""
    if not store.family(Oriented) or not store.nonempty(Character):
        return
    for table in store.nonempty(Oriented):
        if issubclass(table.kind, Character):
            reconcile(table)
    for attachments in store.nonempty(Attachment):
        is_character = np.zeros(attachments.count, bool)
        children = EntityRows(store, attachments.column("owner"))
        for table, places, rows in children:
            if issubclass(table.kind, Character):
                is_character[places] = True
                table.column("velocity")[rows] = 0.0
                table.column("grounded")[rows] = True
        _follow(attachments, _no_writes(children), is_character)


def reconcile(table: Table[Any]) -> None:
    """Make the yaws and the rotations of an `Oriented` kind agree."""
    rotations, yaws, agreed_yaws = table.columns(("rotation", "yaw", "_tc_yaw"))
    if not np.abs(yaws).max() <= LARGEST:
        row = np.flatnonzero(~(np.abs(yaws) <= LARGEST))[0]
        raise GameError(f"{table.name}.yaw: its column holds {yaws[row]} in row {row}, which is no angle")
    kernels.reconcile(rotations, yaws, agreed_yaws)


def attached_to(store: Store, roots: list[Table[Any]]) -> set[int]:
    """Return the ids of all that hangs, directly or not, from the entities of these tables."""
    found: set[int] = set()
    for attachments in store.nonempty(Attachment):
        owners, parents = attachments.peek("owner"), attachments.peek("parent")
        hangs = np.isin(parents >> SERIAL_BITS, [table.tag for table in roots])
        for _ in range(MAX_DEPTH):
            hangs |= np.isin(parents, owners[hangs])
        found.update(owners[hangs].tolist())
    return found


def drop_orphaned_components(store: Store) -> None:
    """Remove the components whose entities, or whose parents, were left behind in another level."""
    for table in store.nonempty(Component):
        for component in table.handles():
            has_parent = not isinstance(component, Attachment) or store.find(component.parent) is not None
            if store.find(component.owner) is None or not has_parent:
                table.remove(component)


class EntityRows:
    """Finds entities of any kinds by their ids. `found` tells which of them exist.

    Iterating gives each table, the places of its entities among the ids, and their rows in the table.
    """

    def __init__(self, store: Store, ids: NDArray[np.int64], base: type = Entity) -> None:
        self.found = np.zeros(len(ids), bool)
        self._groups: list[tuple[Table[Any], Indices, Indices]] = []
        tags = ids >> SERIAL_BITS
        for tag in set(tags.tolist()):
            table = store.table_with_tag(tag)
            if table is None or not table.count or not issubclass(table.kind, base):
                continue
            places = np.flatnonzero(tags == tag)
            known = table.peek_ids()
            rows = np.searchsorted(known[:-1], ids[places])
            exists = known[rows] == ids[places]
            self.found[places] = exists
            self._groups.append((table, places[exists], rows[exists]))

    def __iter__(self) -> Iterator[tuple[Table[Any], Indices, Indices]]:
        return iter(self._groups)

    def gather(self, name: str, dtype: type, *shape: int) -> NDArray[Any]:
        """Return a field of each entity. It is zero for one that does not exist."""
        values: NDArray[Any] = np.zeros((len(self.found), *shape), dtype)
        for table, places, rows in self._groups:
            values[places] = table.peek(name)[rows]
        return values

    def poses(self) -> Poses:
        rotations = np.zeros((len(self.found), 4))
        for table, places, rows in self._groups:
            if issubclass(table.kind, Oriented):
                rotations[places] = table.peek("rotation")[rows]
            else:
                upright = np.empty((len(rows), 4))
                kernels.upright_rotations(table.peek("yaw")[rows], upright)
                rotations[places] = upright
        return Poses(self.gather("pos", np.float64, 3), rotations)


def _drop_broken(attachments: Table[Attachment]) -> None:
    """Remove the attachments that lack an end. Only an edited save, or one of an edited game, has any."""
    store = attachments.store
    is_whole = EntityRows(store, attachments.column("owner"), Oriented).found
    is_whole &= EntityRows(store, attachments.column("parent")).found
    for attachment in attachments.handles(np.flatnonzero(~is_whole)):
        attachments.remove(attachment)
    attachments.close_gaps()


def _no_writes(children: EntityRows) -> Writes:
    return Writes(*children.poses(), *np.zeros((2, len(children.found)), bool))


def _follow(attachments: Table[Attachment], writes: Writes, due: NDArray[np.bool_]) -> None:
    """Move the attached entities after their parents, and those that are marked in `due` in any case."""
    store = attachments.store
    owners, parent_ids, seen_teleports = attachments.columns(("owner", "parent", "teleports"))
    children, parents = EntityRows(store, owners), EntityRows(store, parent_ids)
    may_be_chained = not {table for table, _, _ in parents}.isdisjoint(table for table, _, _ in children)
    placed = Poses(np.empty((len(owners), 3)), np.empty((len(owners), 4)))
    for _ in range(MAX_DEPTH if may_be_chained else 1):  # each round carries a move one link further
        teleports = parents.gather("_teleports", np.int64)
        jumped = teleports != seen_teleports
        seen_teleports[:] = teleports
        due |= jumped
        kernels.follow(parents.poses(), _anchors(attachments), _offsets(attachments), writes, due, placed)
        if not due.any():
            return
        for table, places, rows in children:
            chosen = due[places]
            _place(table, rows[chosen], Poses(*(each[places[chosen]] for each in placed)))
            table.column("_teleports")[rows] += jumped[places]
        due[:] = False


def _place(table: Table[Any], rows: Indices, poses: Poses) -> None:
    yaws = table.column("yaw")[rows]
    kernels.reconcile(poses.rotation, yaws, yaws.copy())
    table.column("pos")[rows] = poses.pos
    table.column("rotation")[rows] = poses.rotation
    table.column("yaw")[rows] = yaws
    table.column("_tc_yaw")[rows] = yaws


def _anchors(attachments: Table[Attachment]) -> Poses:
    return Poses(*attachments.columns(("anchor_pos", "anchor_rotation")))


def _offsets(attachments: Table[Attachment]) -> Poses:
    return Poses(*attachments.columns(("offset", "rotation")))
