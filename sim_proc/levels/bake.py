"""Turns a level's parts into what the step collides with and what the renderer draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from protocol.looks import Light, Sky, Sun
from protocol.messages import Paint, Scenery
from protocol.ribbons.ribbon import Ribbon
from protocol.sounds import Bank
from protocol.vectors import ZERO, Vec3
from sim_proc.collision.hulls import Hulls, build_hulls
from sim_proc.collision.trace import HIGH
from sim_proc.collision.tree import build_tree
from sim_proc.levels.parts import FARTHEST, UNSEEN, Box, Brushes, Zone
from sim_proc.step.stage import Bounds, Placement, Stage, Start

Part = Light | Sky | Bank | Ribbon | Box | Brushes | Placement | Start | Sun | Zone


@dataclass(frozen=True, slots=True)
class Baked:
    stage: Stage
    scenery: Scenery
    fingerprint: int  # of all that the step can notice
    degenerate: list[int]  # the lines of brushes that were left out


def bake(parts: Sequence[Part], step_height: float) -> Baked:
    brushes = _joined(
        [p._brushes() if isinstance(p, Box) else p for p in parts if isinstance(p, Box | Brushes)]
    )
    hulls = build_hulls(brushes.faces, brushes.face_counts)
    usable = hulls.valid & (np.abs(hulls.boxes) <= FARTHEST).all(axis=1)
    solids, leaves = build_tree(hulls, np.flatnonzero(usable & brushes.solid))

    root = solids.boxes[0].tolist() if len(solids.boxes) else [*ZERO, *ZERO]
    low, high = Vec3(*root[:HIGH]), Vec3(*root[HIGH:])
    zones: dict[str, list[Bounds]] = {}
    for part in parts:
        if isinstance(part, Zone):
            zones.setdefault(part.name, []).append(part._bounds())
    starts = tuple(p for p in parts if isinstance(p, Start)) or (Start(((low + high) / 2).replace(y=high.y)),)
    placements = tuple(p for p in parts if isinstance(p, Placement))
    layers = [brushes.layers[leaf] if leaf >= 0 else None for leaf in leaves.tolist()]
    stage = Stage(solids, (low, high), zones, starts, placements, step_height, layers)

    degenerate = [brushes.lines[brush] for brush in np.flatnonzero(~usable)]
    return Baked(stage, _scenery(brushes, hulls, usable, parts), _fingerprint(stage), degenerate)


def _joined(sets: list[Brushes]) -> Brushes:
    places: dict[Paint, int] = {}
    painted = [np.empty(0, np.intp)]
    for brushes in sets:
        # UNSEEN is -1, and so picks the last of these.
        shared = [*(places.setdefault(paint, len(places)) for paint in brushes.paints), UNSEEN]
        painted.append(np.array(shared)[brushes.face_paints])
    return Brushes(
        faces=np.concatenate([np.empty((0, 4)), *(brushes.faces for brushes in sets)]),
        face_counts=np.concatenate([np.empty(0, np.intp), *(brushes.face_counts for brushes in sets)]),
        face_paints=np.concatenate(painted),
        solid=np.array([flag for brushes in sets for flag in brushes.solid], bool),
        paints=list(places),
        layers=[layer for brushes in sets for layer in brushes.layers],
        casting=[flag for brushes in sets for flag in brushes.casting],
        lines=[line for brushes in sets for line in brushes.lines],
    )


def _scenery(brushes: Brushes, hulls: Hulls, usable: np.ndarray, parts: Sequence[Part]) -> Scenery:
    shown = (brushes.face_paints != UNSEEN) & np.repeat(usable, brushes.face_counts)
    seen = shown[hulls.triangle_faces]
    faces = hulls.triangle_faces[seen]
    casters = np.where(brushes.casting, np.arange(len(usable)), -1).repeat(brushes.face_counts)
    return Scenery(
        sun=next((part for part in reversed(parts) if isinstance(part, Sun)), Sun()),
        sky=next((part for part in reversed(parts) if isinstance(part, Sky)), Sky()),
        lights=[part for part in parts if isinstance(part, Light)],
        casters=casters[faces].astype(np.int32).data,
        paints=brushes.paints,
        corners=hulls.triangles[seen].astype(np.float32).data,
        normals=brushes.faces[faces, :3].astype(np.float32, order="C").data,
        painted=brushes.face_paints[faces].astype(np.int32).data,
    )


def _fingerprint(stage: Stage) -> int:
    placed = [(placement.kind.__name__, sorted(placement.fields.items())) for placement in stage.placements]
    rest = repr((stage.zones, stage.starts, placed, stage.step_height)).encode()
    return xxh3_64_intdigest(stage.solids.boxes.tobytes() + stage.solids.planes.tobytes() + rest)
