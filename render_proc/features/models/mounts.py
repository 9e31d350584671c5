"""Moves the entities that are attached to bones to where their parents' poses have those bones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.formats.rigs import Array
from protocol.ipc.messages.frame import Mount
from render_proc.features.models import quaternions
from render_proc.features.models.instances import PLACE, ROTATION, SCALE, instances_of
from render_proc.features.models.missing_names import MissingNames
from render_proc.features.models.posing import ModelBatch

NOWHERE = -1  # in place of a batch's number

Indices = NDArray[np.intp]


def with_mounted(entity: int, mounts: Sequence[Mount]) -> list[int]:
    """Return an entity's id, and those of all that is mounted on it, directly or not."""
    found = {entity}
    for mount in mounts:
        if mount.parent in found:
            found.add(mount.entity)
    return list(found)


def place_mounted(
    mounts: Sequence[Mount], batches: list[ModelBatch], seconds: float, missing: MissingNames
) -> None:
    """Give the batches, which have been posed, columns in which each mounted entity is at its bone.

    An entity stays where it is if its parent is in no batch, or if that one's model lacks the bone.
    """
    parents = _find([mount.parent for mount in mounts], batches)
    children = _find([mount.entity for mount in mounts], batches)
    depths: dict[int, int] = {}  # by entity: how many mounts there are above its own
    groups: dict[tuple[int, int], list[tuple[int, int]]] = {}  # by depth and parents' batch: mounts and nodes
    for number, (mount, parent, child) in enumerate(
        zip(mounts, parents[0].tolist(), children[0].tolist(), strict=True)
    ):
        depth = depths[mount.entity] = depths.get(mount.parent, -1) + 1
        if NOWHERE in (parent, child):
            continue
        model = batches[parent].appearance.model
        if (node := model.rig.node_with(mount.bone)) is None:
            missing.report_bone(model.name, model.rig, mount.bone, mount.name)
        else:
            groups.setdefault((depth, parent), []).append((number, node))
    for (_, parent), members in sorted(groups.items()):
        numbers, nodes = np.array(members).T
        places, rotations = _bones(batches[parent], parents[1, numbers], nodes, seconds)
        places = places + quaternions.rotated(rotations, np.array([tuple(mounts[n].offset) for n in numbers]))
        rotations = quaternions.product(rotations, np.array([mounts[n].rotation for n in numbers]))
        child_batches, rows = children[:, numbers]
        for child in set(child_batches.tolist()):
            own = child_batches == child
            _move(batches[child], rows[own], places[own], rotations[own])


def _find(ids: list[int], batches: list[ModelBatch]) -> Indices:
    """Return two rows: the number of each entity's batch or NOWHERE, and its row in that batch."""
    wanted = np.array(ids, np.int64)
    least, most = min(ids), max(ids)
    found = np.full((2, len(ids)), NOWHERE, np.intp)
    for number, batch in enumerate(batches):
        known = batch.columns.ids
        if known[0] <= most and known[-1] >= least:
            rows = np.searchsorted(known[:-1], wanted)
            is_here = known[rows] == wanted
            found[0, is_here] = number
            found[1, is_here] = rows[is_here]
    return found


def _bones(batch: ModelBatch, rows: Indices, nodes: Indices, seconds: float) -> tuple[Array, Array]:
    """Return the place and the rotation in the world of one node for each of some rows of a batch."""
    rig = batch.appearance.model.rig
    if batch.poses is None:
        matrices = rig.placed(rig.rest[None])[0, nodes]
    else:
        assert batch.poses.nodes is not None
        used, choices = np.unique(batch.poses.choices[rows], return_inverse=True)
        matrices = rig.placed(batch.poses.nodes[used])[choices, nodes]
    instances = instances_of(batch.posed.batch, batch.columns.select(rows), batch.appearance, seconds)
    turns = instances[:, ROTATION]
    places = instances[:, PLACE] + quaternions.rotated(turns, matrices[:, :3, 3] * instances[:, SCALE])
    return places, quaternions.product(turns, quaternions.nearest_to(matrices[:, :3, :3]))


def _move(batch: ModelBatch, rows: Indices, places: Array, rotations: Array) -> None:
    """Give a batch new columns, since the frame's own may not be written."""
    columns = batch.columns
    all_places = columns.positions.copy()
    all_rotations = (
        quaternions.about_y(columns.yaws) if columns.rotations is None else columns.rotations.copy()
    )
    all_places[rows] = places
    all_rotations[rows] = rotations
    batch.columns = columns._replace(positions=all_places, rotations=all_rotations)
